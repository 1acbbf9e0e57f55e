"""Decides whether a failed run's failures become regression cases."""

from typing import Any

from gate_action.manifest.project import Project
from gate_action.model.run import FinishedRun, Run
lazy from gate_action.pipeline.promote_rows import Promoter

_WHY = {
    "policy_disabled": "`regressions.promote_failures` is disabled.",
    "partial_run": "Only a whole run promotes its failures.",
    "no_regression_suites": "Name a folder in `suite.regression_suites` to write the cases into.",
    "pull_request_event": "`auto_on_main` promotes nothing from a pull request.",
    "missing_default_branch": "`auto_on_main` needs to know the default branch.",
    "non_default_branch": "`auto_on_main` promotes only on the default branch.",
}


def promote_failures(project: Project, run: FinishedRun) -> dict[str, Any]:
    """What was done, for the run's record; nothing unless the verdict is `fail`."""
    if run.record.decision.gate_verdict != "fail":
        return {}
    policy = project.manifest.regressions.promote_failures
    summary: dict[str, Any] = {"policy": policy}
    summary |= {key: [] for key in ("created", "existing", "skipped", "blocked", "errors")}
    if reason := _obstacle(project, run.record):
        entry = {"reason": reason, "message": _WHY[reason]}
        return summary | {"skipped" if reason == "policy_disabled" else "blocked": [entry]}
    promoter = Promoter(project, run, "proposed" if policy == "proposed" else "active")
    for key, item in promoter.promote():
        summary[key].append(item)
    return summary | {"case_status": promoter.status}


def _obstacle(project: Project, record: Run) -> str | None:
    policy, ci = project.manifest.regressions.promote_failures, record.ci
    automatic = policy == "auto_on_main"
    obstacles = {
        "policy_disabled": policy == "disabled",
        "partial_run": record.partial,
        "no_regression_suites": not project.manifest.suite.regression_suites,
        "pull_request_event": automatic and ci.is_proposal,
        "missing_default_branch": automatic and not ci.default_branch,
        "non_default_branch": automatic and not ci.on_default_branch,
    }
    return next((reason for reason, applies in obstacles.items() if applies), None)
