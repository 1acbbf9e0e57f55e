"""Sets the bar that a run must clear: its policy and its baseline."""

from dataclasses import dataclass, field

from msgspec import structs

from gate_action.decision.words import ACCEPT_LABEL
from gate_action.manifest.project import Project
from gate_action.model.baseline import Baseline, BaselineResolution
from gate_action.model.decision import Note
from gate_action.model.errors import Problem, ServiceError
from gate_action.model.policy import Policy
from gate_action.pipeline.baseline import Found, RunWithReruns, find_baseline, run_as_baseline
from gate_action.pipeline.request import BaseCommit, Request
lazy from gate_action.pipeline.base_bar import BaseBar
lazy from gate_action.pipeline.base_commit import git_base


@dataclass
class Bar:
    policy: Policy
    found: Found = field(default_factory=Found)
    warnings: list[Note] = field(default_factory=list)
    notices: list[Note] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)  # The run goes on, and then ends so.

    @property
    def baseline(self) -> Baseline | None:
        return self.found.baseline

    @property
    def baseline_digest(self) -> str | None:
        return self.found.digest

    @property
    def resolution(self) -> BaselineResolution:
        return self.found.resolution


def set_bar(project: Project, request: Request, base: BaseCommit | None) -> Bar:
    if request.trials:  # A new baseline owes nothing to the old one, however stale or damaged.
        return Bar(project.policy)
    bar, ci = _own_bar(project, request), request.ci
    queued = ci.event == "merge_group"
    accepted = queued or ACCEPT_LABEL in map(str.lower, ci.labels)
    if not queued and (base or request.base or ci.is_proposal):
        _consult_base(bar, project, request, base, accepted=accepted)
    else:
        accepted |= ci.on_default_branch
    return _settled(bar, request, accepted=accepted)


def given_bar(project: Project, request: Request, run: RunWithReruns | None) -> Bar:
    """For a run without a repository, whose caller holds the agent's last green run."""
    found = run_as_baseline(project, "branch_latest_green", "server", run).resolved(
        next_action="The next green run becomes the baseline."
    )
    return _settled(Bar(project.policy, found), request, accepted=not request.ci.is_proposal)


def _settled(bar: Bar, request: Request, *, accepted: bool) -> Bar:
    age, limit = bar.resolution.age_days or 0, bar.policy.max_baseline_age_days
    bar.found = bar.found.resolved(stale=0 < limit < age, accepted=accepted)
    bar.policy = structs.replace(bar.policy, max_score_drop=request.max_score_drop)
    if not (bar.baseline or bar.problems or request.partial):
        bar.notices.append(Note("no_baseline", f"No baseline yet. {bar.resolution.next_action}"))
    return bar


def _own_bar(project: Project, request: Request) -> Bar:
    if request.shard:
        return Bar(project.policy)
    try:
        return Bar(project.policy, find_baseline(project, request))
    except ServiceError as error:
        told = "The baseline could not be fetched, so this run was compared with none."
        warning = Note("baseline_unavailable", told)
        # The default branch may have none. Whether it has is asked when the run is reported again.
        settings = project.manifest.baseline
        found = Found().resolved(unavailable=bool(settings.run_id or settings.branch))
        return Bar(project.policy, found, [warning], problems=[error.problem])


def _consult_base(
    bar: Bar, project: Project, request: Request, base: BaseCommit | None, *, accepted: bool
) -> None:
    if (base := base or git_base(project.root, request)) is None:
        told = "No base commit is known, so this change's own baseline and settings apply."
        bar.notices.append(Note("no_base_commit", f"{told} Name one with `--base`."))
        return
    theirs = BaseBar(project, request, base, bar.found)
    theirs.read(with_baseline=not (request.shard or bar.problems), accepted=accepted)
    if not accepted:
        bar.policy, bar.found = theirs.policy, theirs.found
    if request.shard:  # The merge says what was weakened, once and with the baseline at hand.
        return
    bar.warnings += theirs.warnings
    bar.notices += theirs.notices
    if theirs.differs:
        told = (
            f"The label `{ACCEPT_LABEL}` makes this change's own baseline and settings apply."
            if accepted
            else f"The baseline of `{base.label}` applies, and its settings where they are "
            f"stricter. The label `{ACCEPT_LABEL}` makes this change's own apply."
        )
        bar.notices.append(Note("whose_bar", told))
