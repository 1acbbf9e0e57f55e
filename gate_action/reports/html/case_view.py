"""One case: as a row of a run's table, and in full."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from msgspec import json

from gate_action.decision.words import counted
from gate_action.model.result import Result
from gate_action.model.run import Run
from gate_action.reports.escape import one_line
from gate_action.reports.findings import MAX_VALUE, Finding, compared, explain, why
from gate_action.reports.html.diff import Piece, diff
from gate_action.reports.html.engine import clip
from gate_action.reports.html.spans import SpanRow, extent, span_rows
from gate_action.reports.standing import MAX_NAME


class Limits(NamedTuple):
    characters: int  # Of the prompt, the expectation and the reply.
    detail: int  # Characters of a turn, or of a tool's arguments or result.
    items: int  # Checks, turns, and tool calls in all.
    spans: int


ON_A_PAGE = Limits(characters=66_000, detail=8_000, items=200, spans=500)
IN_A_FILE = Limits(characters=4_000, detail=1_000, items=20, spans=60)


class CaseRow(NamedTuple):
    finding: Finding
    marks: list[str]
    note: str  # What a row that passed says in place of a failed check.
    result: Result
    url: str


class Marks:
    """What a run's record says of single cases."""

    def __init__(self, record: Run) -> None:
        self._by_id: dict[str, str] = {}
        if comparison := record.decision.comparison:
            baseline = one_line(record.baseline.label, MAX_NAME)
            for mark, ids in (
                ("edited", comparison.changed_ids),
                ("fixed", comparison.newly_passing_ids),
                (f"also fails on {baseline}", comparison.still_failing_ids),
                ("newly failing", comparison.newly_failing_ids),
                ("flaky", comparison.flaky_ids),
            ):
                self._by_id |= dict.fromkeys(ids, mark)
        self._by_id |= {each.case: f"waived until {each.until}" for each in record.decision.waivers}

    def row(self, result: Result, url: str) -> CaseRow:
        finding, note = _passing(result) if result.verdict == "PASS" else (explain(result), "")
        marks = [self._by_id.get(result.id, ""), finding.tag, "proposed" * result.advisory]
        return CaseRow(finding, list(filter(None, marks)), note, result, url)


def _passing(result: Result) -> tuple[Finding, str]:
    expected, got = (text and one_line(text, MAX_VALUE) for text in compared(result))
    passed = sum(check.status == "PASS" for check in result.checks)
    others = len(result.checks) - passed
    note = f"{counted(passed, 'check')} passed" + f"; {others} advisory did not" * bool(others)
    return explain(result)._replace(expected=expected, got=got, reason=""), note


class Sides(NamedTuple):
    title: str
    expected: list[Piece] | None
    got: list[Piece] | None


@dataclass(frozen=True)
class CaseView:
    row: CaseRow
    limits: Limits

    @property
    def result(self) -> Result:
        return self.row.result

    @property
    def reason(self) -> str:
        return self.row.note or why(self.result)

    def comparisons(self) -> Iterator[Sides]:
        """What the failed check compared, where that is less than the whole texts; then those."""
        whole = self.result.expected, self.result.output
        if (part := compared(self.result)) != whole:
            yield self._sides("What the check compared", *part)
        if whole[0] is not None or not self.result.transcript:
            yield self._sides("Reply" if whole[0] is None else "Expected and got", *whole)

    @property
    def spans(self) -> list[SpanRow]:
        return span_rows(self.result.spans, self.limits.spans)

    @property
    def trace_ms(self) -> float:
        return extent(self.result.spans)

    @property
    def calls_a_turn(self) -> int:
        return max(self.limits.items // len(self.result.transcript), 3)

    def value(self, value: Any) -> str:
        """A tool's arguments or result."""
        if not isinstance(value, str):
            value = json.format(json.encode(value), indent=0).decode()
        return clip(value, self.limits.detail)

    def _sides(self, title: str, expected: str | None, got: str | None) -> Sides:
        texts = [text and clip(text, self.limits.characters) for text in (expected, got)]
        if texts[0] is None or texts[1] is None or self.result.verdict != "FAIL":
            return Sides(title, *(None if t is None else [Piece(t, False)] for t in texts))
        return Sides(title, *diff(texts[0], texts[1]))
