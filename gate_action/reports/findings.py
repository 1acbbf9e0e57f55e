"""The cases that did not pass, explained and sorted by what a reader should look at first."""

from dataclasses import dataclass, field
from itertools import islice
from typing import Literal, NamedTuple
from weakref import WeakKeyDictionary

from gate_action.model.decision import Decision
from gate_action.model.result import Check, Result
from gate_action.model.run import FinishedRun, Outcome
from gate_action.model.text import shared_start
from gate_action.reports.escape import one_line

MAX_LISTED = 500  # Cases of one group that a report can name; the rest are counted.
MAX_VALUE = 120
MAX_REASON = 300
MAX_DIVERGENCE = 1500
MAX_TURNS = 12
_MISMATCH = "differs from the expected text"  # Exact match's reason, which the two values show.
_LEAD_IN = 20  # Characters kept before the first difference between two long values.

GroupName = Literal["broken", "failing", "unchecked", "old", "flaky", "advisory"]
ORDER: tuple[GroupName, ...] = ("broken", "failing", "unchecked", "old", "flaky", "advisory")
PRESSING = ORDER[:3]


class Finding(NamedTuple):
    """One case, with its text cut down to what a report shows."""

    id: str
    label: str  # What a person knows it by.
    own_id: str  # Empty when the id is the label, or only a digest.
    verdict: str
    tag: str  # What makes it block alone, if anything does.
    file: str
    line: int
    check: str  # The first at fault; the reason names the others.
    reason: str
    expected: str | None
    got: str | None
    divergence: str  # Empty when the reason gives it.
    transcript: tuple[tuple[str, str], ...]  # Who, and what they said or did.

    @property
    def remark(self) -> str:
        """The reason, unless it says no more than `expected` beside `got`."""
        plain = self.reason in (_MISMATCH, f"expected {self.expected}, got {self.got}")
        return "" if plain and self.expected != self.got else self.reason


@dataclass
class Group:
    total: int = 0
    blocking: list[Finding] = field(default_factory=list)
    others: list[Finding] = field(default_factory=list)

    def add(self, result: Result, blocks_alone: bool) -> None:
        self.total += 1
        kept = self.blocking if blocks_alone else self.others
        if len(kept) < MAX_LISTED:
            kept.append(explain(result))

    def first(self, limit: int) -> list[Finding]:
        return (self.blocking + self.others)[:limit]


# All of a run's reports share one pass over its results.
_SORTED = WeakKeyDictionary[FinishedRun, dict[GroupName, Group]]()


def groups(outcome: Outcome) -> dict[GroupName, Group]:
    """The groups that have cases, most pressing first."""
    if outcome.run is None:
        return {}
    if outcome.run not in _SORTED:
        _SORTED[outcome.run] = _sort(outcome.run)
    return _SORTED[outcome.run]


def pressing(outcome: Outcome, limit: int) -> list[Finding]:
    """The cases to look at first; old failures only when they alone explain a block."""
    found = groups(outcome)
    chosen = [found[name] for name in PRESSING if name in found]
    if not chosen and outcome.exit_code:
        chosen = [group for name, group in found.items() if name != "advisory"]
    return [finding for group in chosen for finding in group.first(limit)][:limit]


def telling(cases: list[Finding]) -> list[Finding]:
    """Every failure, but one unchecked case for each cause: a missing key is one piece of news."""
    kept: dict[str, Finding] = {}
    for case in cases:
        kept.setdefault(case.id if case.verdict == "FAIL" else case.reason, case)
    return list(kept.values())


def _sort(run: FinishedRun) -> dict[GroupName, Group]:
    decision = run.record.decision
    known = _known_cases(decision)
    found = {name: Group() for name in ORDER}
    for result in islice(run.unpassed(), decision.counts.total - decision.counts.passed):
        name = known.get(result.id, "failing")
        blocks_alone = bool(_tag(result))
        if result.advisory:
            name = "advisory"
        elif name != "advisory" and result.verdict != "FAIL":
            name = "unchecked"
        elif blocks_alone and name in ("old", "flaky"):
            name = "failing"
        found[name].add(result, blocks_alone)
    return {name: group for name, group in found.items() if group.total}


def _known_cases(decision: Decision) -> dict[str, GroupName]:
    known: dict[str, GroupName] = {}
    if comparison := decision.comparison:
        known.update(dict.fromkeys(comparison.still_failing_ids, "old"))
        known.update(dict.fromkeys(comparison.newly_failing_ids, "broken"))
        known.update(dict.fromkeys(comparison.flaky_ids, "flaky"))
    known.update({waiver.case: "advisory" for waiver in decision.waivers})
    return known


def _tag(result: Result) -> str:
    if result.kind != "row":
        return result.kind
    for check in result.checks:
        if check.critical and check.required and check.status == "FAIL":
            return "critical"
    return "critical" if result.critical else ""


def faults(result: Result) -> list[Check]:
    """The required checks that gave a case its verdict, critical ones first."""
    if result.verdict != "FAIL" and result.execution and not result.execution.completed:
        return []  # There was nothing to check, which is no check's doing.
    status = "FAIL" if result.verdict == "FAIL" else "UNAVAILABLE"
    found = [check for check in result.checks if check.required and check.status == status]
    return sorted(found, key=lambda check: not check.critical)


def why(result: Result) -> str:
    """The execution's own account and the first faulty check's, as far as they differ."""
    checked = next((check.reason for check in faults(result)), "")
    reasons = ("" if result.reason in checked else result.reason, checked)
    text = "; ".join(reason.removesuffix(".") for reason in reasons if reason)
    return text or result.error or "no required check applied to it"


def compared(result: Result) -> tuple[str | None, str | None]:
    """Expected and got: what the first faulty check compared, else the whole texts."""
    check = next(iter(faults(result)), None)
    if check and (check.expected is not None or check.got is not None):
        return check.expected, result.output if check.got is None else check.got
    return result.expected, result.output


def explain(result: Result) -> Finding:
    shows_values = result.verdict == "FAIL" and not result.transcript
    expected, got = _excerpts(*compared(result)) if shows_values else (None, None)
    check, *others = [short_name(check.name) for check in faults(result)] or [""]
    also = f" (also {one_line(', '.join(others), MAX_VALUE)})" if others else ""
    divergence = (result.execution and result.execution.divergence) or ""
    # Such a reason ends with the command that records the case again, so it is not cut as short.
    told = bool(divergence) and divergence in result.reason
    prompt = one_line(result.prompt, MAX_VALUE) if result.kind == "row" else ""
    name = one_line(result.id, MAX_VALUE)
    return Finding(
        id=result.id,
        label=prompt or name,
        own_id=name if prompt and not result.id.startswith(result.input_digest) else "",
        verdict=result.verdict,
        tag=_tag(result),
        file=result.file,
        line=result.line,
        check=one_line(check, MAX_VALUE),
        reason=one_line(why(result), MAX_DIVERGENCE if told else MAX_REASON) + also,
        expected=expected,
        got=got,
        divergence="" if told else divergence[:MAX_DIVERGENCE],
        transcript=tuple(
            (who, one_line(text, MAX_REASON)) for who, text in transcript(result, MAX_TURNS)
        ),
    )


def short_name(check: str) -> str:
    return check.removesuffix("Evaluator") or check


def transcript(result: Result, limit: int) -> list[tuple[str, str]]:
    """A conversation's last turns, where it went wrong or ended."""
    earlier = len(result.transcript) - limit
    lines = [("…", f"{earlier} earlier turns are left out")] if earlier > 0 else []
    for turn in result.transcript[-limit:]:
        tools = ", ".join(call.name for call in turn.tools or ())
        lines.append(("user", turn.user))
        lines += [("tools", tools)] if tools else []
        lines += [("agent", turn.reply)] if turn.reply is not None else []
        lines += [("error", turn.error)] if turn.error else []
    return lines


def _excerpts(expected: str | None, got: str | None) -> tuple[str | None, str | None]:
    """Two long values that start alike are shown from just before they differ."""
    same = shared_start(expected or "", got or "")
    start = same - _LEAD_IN if same > MAX_VALUE - _LEAD_IN else 0

    def excerpt(text: str | None) -> str | None:
        return text and one_line("…" + text[start:] if start else text, MAX_VALUE)

    return excerpt(expected), excerpt(got)
