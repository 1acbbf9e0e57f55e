"""Renews the baseline file from a run on the default branch, as `baseline.refresh` asks."""

from msgspec import structs

from gate_action.decision.floor import LIVE_TRIALS
from gate_action.decision.reruns import has_failed
from gate_action.decision.tally import Tally
from gate_action.evidence.folder import RunFolder
from gate_action.manifest.project import Project
from gate_action.model.baseline import Baseline
from gate_action.model.decision import Note
from gate_action.pipeline.baseline import baseline_path, find_baseline
from gate_action.pipeline.baseline_file import write_baseline
from gate_action.pipeline.request import Request
lazy from gate_action.decision.snapshot import NotABaseline, snapshot


def trials_wanted(project: Project, request: Request, tally: Tally) -> int:
    """How often every case must run: a refresh keeps the trials of the baseline it replaces."""
    if request.trials:
        return request.trials
    counts = tally.deciding
    complete = counts.passed + counts.failed == counts.total
    if not (tally.live and complete and _is_due(project, request)) or has_failed(tally):
        return 1
    return tally.pairs.trials if tally.pairs else LIVE_TRIALS


def refresh_baseline(project: Project, request: Request, run: RunFolder) -> list[Note]:
    """Only a failure stops a refresh: an old or missing baseline is the reason for one."""
    if not _is_due(project, request):
        return []
    if run.record.decision.status == "FAIL":
        return _kept("the run failed")
    try:
        baseline = snapshot(run.record, run.results(), run.reruns())
    except NotABaseline as why:
        return _kept(str(why))
    if (
        project.manifest.baseline.refresh == "auto_on_main"
        and run.record.baseline.strategy == "file"
    ):
        # Nobody reviews these, so small drops must not add up from one refresh to the next.
        least = ((find_baseline(project, request).baseline) or baseline).header.manual_pass_rate
        if (rate := baseline.header.pass_rate) < least:
            return _kept(f"{rate:.1%} passed, under the {least:.1%} of the last manual baseline")
        baseline = Baseline(
            structs.replace(baseline.header, manual_pass_rate=least), baseline.cases
        )
    path = baseline_path(project)
    write_baseline(path, baseline)
    told = f"`{project.relative(path)}` now holds this run, for the workflow to commit."
    return [Note("baseline_refreshed", told)]


def _is_due(project: Project, request: Request) -> bool:
    settings = project.manifest.baseline
    wanted = settings.refresh != "manual" and not (settings.run_id or settings.branch)
    return wanted and request.ci.on_default_branch and not (request.partial or request.trials)


def _kept(why: str) -> list[Note]:
    return [Note("baseline_not_refreshed", f"The baseline was not refreshed: {why}.")]
