"""The one object of `gate run --json` and the result file. It stays small at any size of run."""

from typing import Any

from msgspec import structs, to_builtins

from gate_action.model.baseline import BaselineResolution
from gate_action.model.decision import Comparison, Counts, Decision
from gate_action.model.run import Outcome
from gate_action.reports.standing import notices, standing


def result_object(outcome: Outcome) -> dict[str, Any]:
    """Has the same keys on every ending; what an ending does not know is null or empty."""
    record = outcome.run.record if outcome.run else None
    decision = record.decision if record else None
    now = standing(outcome)
    result: dict[str, Any] = to_builtins(
        {
            "manifest_path": outcome.manifest_path,
            "workspace_id": outcome.workspace_id,
            "candidate": _candidate(outcome),
            "baseline_resolution": record.baseline if record else BaselineResolution(),
            "baseline": {"run_id": record.baseline.run_id if record else None},
            "release_gate": _release_gate(outcome, decision),
            "gate_verdict": outcome.gate_verdict,
            "failure_reason": now.reason if now.blocks else "",
            "counts": decision.counts if decision else Counts(),
            "pass_rate": decision.counts.pass_rate if decision else None,
            "comparison": _figures(decision.comparison) if decision else None,
            "warnings": decision.warnings if decision else [],
            "notices": notices(outcome),
            "errors": [structs.asdict(problem) for problem in outcome.problems],
            "partial": outcome.partial,
            "reports": outcome.reports,
            "regression_promotions": record.regression_promotions if record else {},
            "run_dir": outcome.run.location if outcome.run else None,
            "exit_code": outcome.exit_code,
        }
    )
    return result


def _candidate(outcome: Outcome) -> dict[str, Any]:
    record = outcome.run.record if outcome.run else None
    return {
        "run_id": record.run_id if record else None,
        "run_status": ("failed" if record.problem else "completed") if record else None,
        "run_url": outcome.report_url,
        "agent_id": outcome.agent_id,
        "agent_version": record.agent_version if record else "",
        "agent_kind": record.agent_kind if record else None,
        "suite": outcome.suite,
        "ci_metadata": outcome.ci,
    }


def _release_gate(outcome: Outcome, decision: Decision | None) -> dict[str, Any]:
    now = standing(outcome)
    return {
        "status": now.status,
        "reason_code": now.reason_code,
        "reason": now.reason,
        "regression": bool(decision and decision.regression),
    }


def _figures(comparison: Comparison | None) -> dict[str, Any] | None:
    """Leaves out the lists that grow with the run; `comparison.json` has them."""
    if comparison is None:
        return None
    fields = structs.asdict(comparison).items()
    growing = ("_ids", "retried", "score_drops")
    return {name: value for name, value in fields if not name.endswith(growing)}
