"""Where a gate stands, in the words that every report uses, so that no two disagree."""

from typing import NamedTuple

from gate_action.model.decision import Counts, Note
from gate_action.model.run import Outcome, Run
from gate_action.reports.escape import one_line

MAX_NAME = 80

UNSIGNED = Note("unsigned", "This run is unsigned. Set `GATE_SIGNING_KEY` to sign runs.")


class Standing(NamedTuple):
    status: str  # The run's status; `ERROR` or `SKIPPED` where there is no verdict.
    label: str  # The status for people: never a bare PASS for a run that blocks or warns.
    reason_code: str
    reason: str
    blocks: bool


def standing(outcome: Outcome) -> Standing:
    record = outcome.run.record if outcome.run else None
    if problem := outcome.problem:
        # A verdict reached before a report or an upload failed is still that run's status.
        decided = record and (not record.problem or record.decision.status != "PASS")
        status = record.decision.status if record and decided else "ERROR"
        return Standing(status, "ERROR", problem.code, problem.summary, blocks=True)
    if record is None:
        reason = f"Skipped, not checked: {outcome.skip_reason}"
        return Standing("SKIPPED", "SKIPPED", "skipped", reason, blocks=False)
    decision = record.decision
    blocks = bool(decision.exit_code)
    label: str = decision.status
    if label == "PASS" and blocks:
        label = "BLOCKED"
    elif label == "PASS" and decision.warnings:
        label = "PASS with warnings"
    return Standing(decision.status, label, decision.reason_code, decision.reason, blocks)


def subject(outcome: Outcome) -> str:
    """What was gated: the agent and its version or, before those are known, the manifest."""
    version = outcome.run.record.agent_version if outcome.run else ""
    name = f"{outcome.agent_id} {version}" if outcome.agent_id else outcome.manifest_path
    return one_line(name, MAX_NAME) or "gate"


def notices(outcome: Outcome) -> list[Note]:
    """Those of the run, of its verdict and of publishing it, each once."""
    record = outcome.run.record if outcome.run else None
    stored = (*record.notices, *record.decision.notices) if record else ()
    return list(dict.fromkeys((*stored, *outcome.notices)))


def warnings(outcome: Outcome) -> tuple[Note, ...]:
    return outcome.run.record.decision.warnings if outcome.run else ()


def remarks(outcome: Outcome) -> list[Note]:
    """The notices that are worth a line; most runs are unsigned, and one word says so."""
    return [note for note in notices(outcome) if note != UNSIGNED]


def cautions(outcome: Outcome) -> list[Note]:
    """The warnings, less the one that a failed run's reason and list of cases already give."""
    failed = standing(outcome).status == "FAIL"
    return [note for note in warnings(outcome) if not (failed and note.code == "newly_failing")]


def grounds(record: Run) -> str:
    """The verdict's reason; empty for a pass, whose reason only counts its cases and warnings."""
    decision = record.decision
    counts_only = decision.reason_code in ("passed", "warnings") and not record.shard
    return "" if counts_only else decision.reason


def untold_tally(record: Run) -> str:
    """The tally, unless the grounds give it."""
    counts, reason = record.decision.counts, grounds(record)
    forms = (f"({counts.passed}/{counts.total})", f" of {counts.total:,} case")
    return "" if not counts.total or any(form in reason for form in forms) else tally(counts)


def partial_note(outcome: Outcome) -> str:
    return f"Partial run ({outcome.partial}): not a verdict on the whole suite."


def tally(counts: Counts) -> str:
    """Such as `3/4 passed (75.0%), 1 failed`."""
    if not counts.total:
        return "no cases"
    others = {
        "failed": counts.failed,
        "incomplete": counts.incomplete,
        "skipped": counts.skipped,
        "ungraded": counts.ungraded,
    }
    passed = f"{counts.passed}/{counts.total} passed ({percent(counts.passed / counts.total)})"
    return ", ".join([passed, *(f"{number} {word}" for word, number in others.items() if number)])


def percent(rate: float) -> str:
    """Never rounds up to 100% or down to 0%."""
    return f"{min(max(rate, 0.001), 0.999) if 0 < rate < 1 else rate:.1%}"
