"""What the step does between reading its inputs and reporting: skip, or run the gate."""

import sys
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from gate_action.action.change import Change
from gate_action.action.inputs import Inputs
from gate_action.evidence.files import HOME
from gate_action.github.client import GitHub
from gate_action.manifest.project import Project, load_project
from gate_action.model.ci import CiContext
from gate_action.model.decision import Note
from gate_action.model.errors import GateError, InputError, ServiceError
from gate_action.model.run import Outcome
from gate_action.pipeline.request import Hooks
from gate_action.pipeline.run import run
from gate_action.pipeline.trigger import decide_trigger, has_trigger
from gate_action.publish import Targets, announce
from gate_action.remote.settings import configured
from gate_action.reports.escape import log_text
from gate_action.reports.progress import Progress, follow_line
lazy from gate_action.evidence.folder import find_run
lazy from gate_action.pipeline.merge import merge
lazy from gate_action.pipeline.update import update_baseline
lazy from gate_action.publish.reopening import reopen
lazy from gate_action.remote.checks import check_server
lazy from gate_action.remote.client import connect


class Step:
    """`outcome` always holds what is known so far, so that any ending can be reported."""

    def __init__(self, inputs: Inputs, ci: CiContext, targets: Targets) -> None:
        self.inputs, self.targets = inputs, targets
        self.request = request = inputs.request(ci)
        self.outcome = Outcome(
            request.manifest, ci, dataset_path=request.dataset_path, partial=request.partial
        )
        self._project: Project | None = None

    def work(self) -> None:
        inputs, ci = self.inputs, self.request.ci
        if inputs.command == "report":
            self._reopen()
            return
        if not any(Path.cwd().iterdir()):
            fix = "Add the step `uses: actions/checkout@v5` before this one."
            raise InputError("the workspace is empty.", fix=fix, code="no_manifest")
        project = load_project(self.request.manifest, dataset_path=self.request.dataset_path)
        self._project = project
        self.outcome.agent_id = project.manifest.agent.agent_id
        self.outcome.suite = project.manifest.suite.name or ""
        if self.outcome.problems:
            return  # The manifest was read only for the names to report under.
        change = Change(GitHub(self.targets.token_for(ci), ci), project, inputs.base, inputs.head)
        if self._skips(project, change):
            return
        announce(self.outcome, self.targets)
        self._check_server()
        base = change if ci.pull_request is not None or inputs.base else None
        notices = self.outcome.notices
        with closing(Progress(sys.stderr, inputs.poll_interval)) as progress:
            following = Hooks(base=base, follow=lambda result: _log(follow_line(result)))
            hooks = following if inputs.follow else Hooks(base=base, progress=progress.update)
            self.outcome = self._run(hooks)
        self.outcome.notices += notices

    def written(self) -> Iterator[Path]:
        """Every file and folder that the gate may have written."""
        inputs = self.inputs
        reports = (inputs.artifact_dir, inputs.result_file, inputs.summary_file, inputs.junit_file)
        yield from (HOME, *map(Path, filter(None, reports)))
        if project := self._project:
            for name in (project.baseline_file, *project.manifest.suite.regression_suites[:1]):
                with suppress(GateError):
                    yield project.resolve(name)

    def _reopen(self) -> None:
        """Nothing is posted until the run is known to be of this job's change."""
        ci, wanted = self.request.ci, self.targets
        self.targets = replace(wanted, pr_comment=False, commit_status=False)
        if not self.outcome.problems:
            self.outcome = reopen(find_run(self.inputs.run_dir), ci, wanted.token_for(ci))
            self.targets = wanted

    def _skips(self, project: Project, change: Change) -> bool:
        inputs = self.inputs
        if not (inputs.skip_if_unmatched and has_trigger(project)) or inputs.command == "baseline":
            return False
        changed, doubt = list(inputs.changed_files) or None, ""
        try:
            changed = changed or change.changed()
        except ServiceError as error:
            doubt = f"{error.problem.cause} {error.problem.fix}".strip()
        decision = decide_trigger(project, changed, self.request.ci.labels)
        if decision.should_run:
            _log(f"Running: {decision.reason}. {doubt}".strip())
        else:
            self.outcome.skip_reason = decision.reason
        return not decision.should_run

    def _check_server(self) -> None:
        """Says early what is wrong, and goes on: no server may hide a verdict or lose a run."""
        server = configured()
        if server is None or self.inputs.remote_validate is False:
            return
        for check in check_server(connect(server)):
            if not check.valid:
                _log(f"The {check.resource} check failed; running all the same.")
                self.outcome.notices.append(Note("remote_check_failed", check.message))

    def _run(self, hooks: Hooks) -> Outcome:
        if self.inputs.merge:
            return merge(self.request, hooks, self.inputs.merge)
        if self.inputs.command == "baseline":
            return update_baseline(self.request, hooks)
        return run(self.request, hooks)


def _log(text: str) -> None:
    print(log_text(text), file=sys.stderr, flush=True)
