"""The step's outputs. Both `action.yml` files and the manual are checked against this table."""

import os
from pathlib import Path

from gate_action.model.run import Outcome
from gate_action.reports.standing import standing

OUTPUTS = {
    "gate-verdict": "`pass`, `warn`, `fail`, `insufficient_evidence`, `skipped` or `error`.",
    "gate-status": (
        "`PASS`, `FAIL`, `INCOMPLETE`, `NO_COVERAGE` or `UNGRADED`; "
        "without a verdict, `SKIPPED` or `ERROR`."
    ),
    "passed": "`true` only when the gate ran and does not block.",
    "score": "The pass rate, from 0 to 1; empty when no case ran.",
    "regression": "`true` when the comparison with the baseline fails, or a regression case does.",
    "should-run": "`false` when the gate skipped, else `true`.",
    "skip-reason": "Why the gate skipped; empty when it did not.",
    "run-id": "The run's id; empty without a run.",
    "run-dir": "The run's folder; empty without a run.",
    "exit-code": "The gate's exit code, which `fail-on-gate-failure` does not change.",
    "result-file": "The file with the result object.",
    "artifact-dir": "The folder with the reports.",
    "report_url": "The run's page on the server; without one, the comment or the workflow run.",
}


def outputs_of(outcome: Outcome) -> dict[str, str]:
    run, reports = outcome.run, outcome.reports
    decision = run.record.decision if run else None
    rate = decision.counts.pass_rate if decision else None
    skipped = outcome.gate_verdict == "skipped"
    return {
        "gate-verdict": outcome.gate_verdict,
        "gate-status": standing(outcome).status,
        "passed": _flag(run and not outcome.exit_code),
        "score": "" if rate is None else str(rate),
        "regression": _flag(decision and decision.regression),
        "should-run": _flag(not skipped),
        "skip-reason": outcome.skip_reason if skipped else "",
        "run-id": run.record.run_id if run else "",
        "run-dir": _path(run.location if run else None),
        "exit-code": str(int(outcome.exit_code)),
        "result-file": _path(reports.get("result_file")),
        "artifact-dir": _path(reports.get("artifact_dir")),
        "report_url": outcome.report_url
        or reports.get("comment_url")
        or outcome.ci.workflow_run_url,
    }


def _flag(value: object) -> str:
    return "true" if value else "false"


def _path(path: str | None) -> str:
    """From the workspace, since the runner does not translate a container's paths back."""
    if not path:
        return ""
    return os.path.relpath(path) if Path(path).absolute().is_relative_to(Path.cwd()) else path
