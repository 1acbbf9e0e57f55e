"""The verdict table. The Action, the CLI and the server all decide through `decide`."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from gate_action.decision.facts import Facts
from gate_action.decision.statistics import median
from gate_action.decision.tally import Tally
from gate_action.decision.words import counted, listed
from gate_action.model.baseline import BaselineResolution
from gate_action.model.decision import Decision, GateVerdict, Note, Status
from gate_action.model.errors import Exit


class Ending(NamedTuple):
    status: Status
    gate_verdict: GateVerdict
    exit_code: Exit


class Rule(NamedTuple):
    ending: Ending
    code: str
    reason: Callable[[Facts], str]  # Empty when the rule does not apply.


FAIL = Ending("FAIL", "fail", Exit.FAILED)
NO_COVERAGE = Ending("NO_COVERAGE", "insufficient_evidence", Exit.INSUFFICIENT_EVIDENCE)
INCOMPLETE = Ending("INCOMPLETE", "insufficient_evidence", Exit.INSUFFICIENT_EVIDENCE)
UNGRADED = Ending("UNGRADED", "insufficient_evidence", Exit.INSUFFICIENT_EVIDENCE)
BLOCKING_WARNING = Ending("PASS", "warn", Exit.WARNED)
WARN = Ending("PASS", "warn", Exit.PASSED)
PASS = Ending("PASS", "pass", Exit.PASSED)

RULES = (
    Rule(INCOMPLETE, "shards_incomplete", lambda facts: " ".join(facts.gaps)),
    Rule(FAIL, "regression_failed", lambda f: f.hard_failures("regression", "regression case")),
    Rule(FAIL, "scenario_failed", lambda f: f.hard_failures("scenario", "scenario")),
    Rule(FAIL, "critical_failed", lambda f: f.hard_failures("row", "row", "failed critically")),
    Rule(FAIL, "control_below_threshold", Facts.controls_missed),
    Rule(FAIL, "pass_rate_below_floor", Facts.floor_missed),
    Rule(FAIL, "comparison_failed", Facts.comparison_failed),
    Rule(NO_COVERAGE, "nothing_checked", Facts.nothing_checked),
    Rule(INCOMPLETE, "cases_unchecked", Facts.cases_unchecked),
    Rule(INCOMPLETE, "reruns_incomplete", Facts.reruns_missing),
    Rule(INCOMPLETE, "baseline_unavailable", Facts.baseline_unavailable),
    Rule(INCOMPLETE, "baseline_stale", Facts.baseline_stale),
    Rule(INCOMPLETE, "baseline_shares_no_case", Facts.baseline_unrelated),
    Rule(UNGRADED, "cases_ungraded", Facts.cases_ungraded),
    Rule(INCOMPLETE, "baseline_missing", Facts.baseline_missing),
    Rule(INCOMPLETE, "dimension_unavailable", Facts.evidence_missing),
    Rule(BLOCKING_WARNING, "blocked_by_warning", Facts.blocked_by_warning),
    Rule(WARN, "warnings", Facts.warned),
    Rule(PASS, "passed", Facts.passed),
)


def first_rule(facts: Facts) -> tuple[Rule, str]:
    return next((rule, reason) for rule in RULES if (reason := rule.reason(facts)))


def decide(
    tally: Tally,
    resolution: BaselineResolution,
    warnings: Sequence[Note] = (),
    gaps: Sequence[str] = (),
) -> Decision:
    """`gaps` say why merged shards are not one whole run; no rate over them means anything."""
    facts = Facts(tally, resolution, warnings, gaps)
    rule, reason = first_rule(facts)
    comparison = facts.comparison
    if rule.ending is FAIL and comparison and (broken := len(comparison.broken_ids)):
        where = "the baseline" if resolution.label == "baseline" else f"`{resolution.label}`"
        passes, fails = ("passes", "fails") if broken == 1 else ("pass", "fail")
        reason = f"{counted(broken, 'case')} that {passes} on {where} now {fails}. {reason}"
    return Decision(
        **rule.ending._asdict(),
        reason_code=rule.code,
        reason=reason,
        counts=tally.counts,
        regression=rule.ending is FAIL
        and bool(tally.hard_failures["regression"] or facts.comparison_failed()),
        floor=facts.floor,
        checks=tally.checks,
        controls=facts.controls,
        comparison=comparison,
        waivers=tuple(tally.waived),
        warnings=facts.warnings,
        notices=tuple(_notices(tally)),
        usage=tally.usage,
        median_latency_ms=median(tally.latencies),
        retries=tally.retries,
        reruns=tally.reruns,
    )


def _notices(tally: Tally) -> Iterator[Note]:
    if expired := [waiver.case for waiver in tally.policy.waivers if waiver.until < tally.today]:
        yield Note("waiver_expired", listed(expired, "waiver", "expired"))
