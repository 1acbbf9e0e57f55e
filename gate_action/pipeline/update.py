"""Records a baseline: runs every case, and reduces the run to the baseline file."""

from msgspec import structs

from gate_action.decision.floor import LIVE_TRIALS
from gate_action.decision.snapshot import NotABaseline, snapshot
from gate_action.decision.words import counted
from gate_action.evidence.folder import RunFolder
from gate_action.manifest.paths import read_bytes
from gate_action.manifest.project import Project, load_project
from gate_action.model.decision import Note
from gate_action.model.errors import Exit, Problem, as_problem
from gate_action.model.run import Outcome
from gate_action.pipeline.baseline import baseline_path
from gate_action.pipeline.baseline_file import MAX_BASELINE_BYTES, write_baseline
from gate_action.pipeline.conceal import conceal_ci, conceal_problem
from gate_action.pipeline.request import Hooks, Request
from gate_action.pipeline.run import run
from gate_action.privacy import environment_masker


def update_baseline(request: Request, hooks: Hooks) -> Outcome:
    """Never raises. Failing cases are recorded too, so the exit code is `process_exit(False)`."""
    masker = environment_masker()
    outcome = Outcome(request.manifest, conceal_ci(request.ci, masker))
    try:
        project = load_project(request.manifest, dataset_path=request.dataset_path)
        _require_replaceable(project)  # A path that will be refused must not cost a run first.
        trials = request.trials or (LIVE_TRIALS if project.manifest.agent.live else 1)
        outcome = run(structs.replace(request, trials=trials), hooks)
        if outcome.run and not outcome.problems:
            _record(project, RunFolder(outcome.run.location, outcome.run.record), outcome)
    except NotABaseline as why:
        cause, fix = f"no baseline was recorded: {why}.", "Mend that, and run this again."
        outcome.problems.append(Problem(Exit.INSUFFICIENT_EVIDENCE, "run_incomplete", cause, fix))
    except Exception as error:
        outcome.problems.append(as_problem(error))
    outcome.problems[:] = [conceal_problem(problem, masker) for problem in outcome.problems]
    return outcome


def _require_replaceable(project: Project) -> None:
    """A damaged baseline may be recorded again; a dataset named by mistake must not be lost."""
    data = read_bytes(baseline_path(project), MAX_BASELINE_BYTES)
    named = project.manifest.baseline.file
    if named and data and data.strip() and b'"manual_pass_rate"' not in data:
        raise project.error(
            ("baseline", "file"),
            f"`{named}` is not a baseline, and recording one would overwrite it.",
            "Name a new file, which `gate baseline update` then writes, or delete that one.",
        )


def _record(project: Project, finished: RunFolder, outcome: Outcome) -> None:
    baseline = snapshot(finished.record, finished.results(), finished.reruns())
    header, path = baseline.header, baseline_path(project)
    write_baseline(path, baseline)
    outcome.reports["baseline"] = name = project.relative(path)
    told = (
        f"Wrote `{name}`: {counted(header.cases, 'case')}, {counted(header.trials, 'trial')}, "
        f"{header.pass_rate:.1%} passing. Commit it."
    )
    outcome.notices.append(Note("baseline_recorded", told))
    settings = project.manifest.baseline
    if key := (settings.run_id and "run_id") or (settings.branch and "branch"):
        told = f"The manifest compares with `baseline.{key}`; remove that key to use this file."
        outcome.notices.append(Note("baseline_unused", told))
