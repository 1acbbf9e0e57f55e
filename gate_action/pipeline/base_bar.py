"""A pull request does not set its own bar: its base commit does."""

from gate_action.decision.strictness import stricter, weakened_baseline, weakened_checks
from gate_action.decision.words import ACCEPT_LABEL, WEAKENED
from gate_action.manifest.models import JudgeSettings
from gate_action.manifest.project import Project
from gate_action.model.decision import Note
from gate_action.model.errors import GateError, InputError
from gate_action.pipeline.base_cases import weakened_cases
from gate_action.pipeline.base_files import weakened_files
from gate_action.pipeline.base_manifest import earlier_project
from gate_action.pipeline.baseline import Found, find_baseline
from gate_action.pipeline.conceal import conceal_problem
from gate_action.pipeline.request import BaseCommit, Request
from gate_action.privacy import environment_masker


class BaseBar:
    """Starts as the change's own bar, and takes from the base whatever can be read of it.

    What cannot be read is a warning and no error, or a change could never mend its base.
    """

    def __init__(self, project: Project, request: Request, base: BaseCommit, own: Found) -> None:
        self._project, self._request, self._base, self._own = project, request, base, own
        self.policy, self.found = project.policy, own
        self.warnings: list[Note] = []
        self.notices: list[Note] = []

    @property
    def differs(self) -> bool:
        return self.policy != self._project.policy or self.found.digest != self._own.digest

    def read(self, *, with_baseline: bool, accepted: bool) -> None:
        try:
            earlier = earlier_project(self._project, self._base)
            if earlier is None:
                told = f"`{self._base.label}` lacks the manifest, so this change's own applies."
                self.notices.append(Note("no_base_manifest", told))
                return
            if with_baseline:
                self._take_baseline(earlier)
            self._take_settings(earlier)
            if not self._request.shard:
                self.warnings += weakened_files(self._project, earlier, self._base)
            if not self._request.partial:
                compared = (self._own if accepted else self.found).baseline
                self.warnings += weakened_cases(self._project, earlier, self._base, compared)
        except GateError as error:
            self._unreadable(error)

    def _take_settings(self, earlier: Project) -> None:
        project, now, then = self._project, self._project.manifest, earlier.manifest
        checks = [spec.check_name for spec in earlier.evaluators if spec.required]
        self.policy, looser = stricter(
            project.policy, earlier.policy, self.found.baseline, live=now.agent.live, checks=checks
        )
        self.warnings += looser + weakened_checks(project.evaluators, earlier.evaluators)
        if not now.agent.live and then.agent.kind not in ("recorded", now.agent.kind):
            self._weakened("The agent no longer runs: recorded answers are graded.")
        if now.judge and then.judge and _opinion(now.judge) != _opinion(then.judge):
            self._weakened(f"The judge was changed; it was `{then.judge.model}`.")

    def _take_baseline(self, earlier: Project) -> None:
        own = self._own
        try:
            theirs = find_baseline(earlier, self._request, self._base, known=own)
        except GateError as error:
            self._unreadable(error)
            if isinstance(error, InputError):  # It has none to use; a passing fault keeps ours.
                self.found = Found()
            return
        if theirs.resolution.strategy == "file":
            theirs = theirs.resolved(label=self._base.label)
        self.found = theirs if theirs.digest == own.digest else self._replaced(theirs)

    def _replaced(self, theirs: Found) -> Found:
        own = self._own
        if theirs.baseline is None:
            return theirs.resolved(next_action="This change adds one, which applies once merged.")
        self.warnings += weakened_baseline(own.baseline, theirs.baseline)
        if own.baseline is None:
            return theirs
        # The change that renews an old baseline is not blocked by its age.
        ages = own.resolution.age_days or 0, theirs.resolution.age_days or 0
        accept = f"Add the label `{ACCEPT_LABEL}` to use this change's own."
        return theirs.resolved(age_days=min(ages), next_action=accept)

    def _weakened(self, how: str) -> None:
        self.warnings.append(Note(WEAKENED, how))

    def _unreadable(self, error: GateError) -> None:
        problem = conceal_problem(error.problem, environment_masker())
        told = f"The bar of `{self._base.label}` could not be read in full: {problem.summary}"
        self.warnings.append(Note("base_unreadable", f"{told} {problem.fix}".strip()))


def _opinion(judge: JudgeSettings) -> object:
    return judge.model_dump(exclude={"api_key_env"})
