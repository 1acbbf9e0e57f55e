"""The five JSON artifacts, each in the same envelope."""

from datetime import datetime
from typing import Any

from msgspec import structs

from gate_action.model.decision import Decision
from gate_action.model.run import Outcome
from gate_action.reports.result import result_object

SCHEMA_VERSION = "2026-05-04"

_SCORECARD = ("counts", "checks", "controls", "usage", "median_latency_ms", "retries", "reruns")
_GATE = ("floor", "waivers")


def artifacts(outcome: Outcome, now: datetime) -> dict[str, dict[str, Any]]:
    """By file name. All five exist on every ending, so that none is left from an earlier run."""
    result = result_object(outcome)
    record = outcome.run.record if outcome.run else None
    decision = record.decision if record else None
    verdict = ("gate_verdict", "failure_reason", "exit_code", "warnings", "notices")
    payloads = {
        "run": {k: v for k, v in structs.asdict(record).items() if k != "decision"}
        if record
        else {},
        "scorecard": {"pass_rate": result["pass_rate"], **_pick(decision, _SCORECARD)},
        "comparison": decision.comparison if decision and decision.comparison else {},
        "gate": {
            **result["release_gate"],
            **{name: result[name] for name in verdict},
            **_pick(decision, _GATE),
        },
        "result": result,
    }
    shared = ("manifest_path", "workspace_id", "candidate", "baseline")
    return {
        f"{name}.json": {
            "schema_version": SCHEMA_VERSION,
            "kind": f"gate.ci.{name}",
            "generated_at": now,
            **{key: result[key] for key in shared},
            "dataset_digest": record.digests.dataset if record else None,
            "configuration_digest": record.digests.configuration if record else None,
            "payload": payload,
        }
        for name, payload in payloads.items()
    }


def _pick(decision: Decision | None, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: getattr(decision, name) for name in names} if decision else {}
