"""Sums results as they stream past, so that a verdict needs no second pass over them."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date

from gate_action.decision.floor import Rows
from gate_action.decision.pairs import Pairs
from gate_action.model.attempt import Execution, Usage
from gate_action.model.baseline import Baseline
from gate_action.model.decision import CheckTotals, Counts
from gate_action.model.policy import Policy, Waiver
from gate_action.model.result import Result


@dataclass(slots=True)
class _CheckSums:
    passed: int = 0
    failed: int = 0
    unavailable: int = 0
    scored: int = 0
    score: float = 0


class Tally:
    """`live` means that the agent can be run again. A `shard` leaves all rates to the merge."""

    def __init__(
        self,
        policy: Policy,
        baseline: Baseline | None,
        *,
        live: bool,
        today: date,
        partial: bool = False,
        shard: bool = False,
    ) -> None:
        self.policy, self.live, self.today = policy, live, today
        self.partial, self.shard = partial or shard, shard
        self.rows = Rows(policy, baseline, live=live)
        self.pairs = Pairs(baseline) if baseline and not shard else None
        self.deciding = Counts()  # Without advisory and waived cases.
        self.waived: list[Waiver] = []
        self.hard_failures: dict[str, list[str]] = {"regression": [], "scenario": [], "row": []}
        self.first_unchecked: Result | None = None
        self.weakly_paired: list[str] = []
        self.not_replayed: list[str] = []
        self.usage = Usage()
        self.latencies: list[float] = []
        self.retries = self.reruns = 0
        self._aside = Counts()
        self._waivers = {waiver.case: waiver for waiver in policy.waivers if today <= waiver.until}
        self._required: defaultdict[str, _CheckSums] = defaultdict(_CheckSums)
        self._advisory: defaultdict[str, _CheckSums] = defaultdict(_CheckSums)

    def add(self, result: Result) -> None:
        """A case's first trial. Runs once a row, so the common path makes few calls."""
        if result.execution:
            self._add_execution(result, result.execution)
        if result.advisory or result.id in self._waivers:
            self._set_aside(result)
            return
        if result.verdict == "PASS":
            self.deciding.total += 1
            self.deciding.passed += 1
        else:
            self._add_unpassed(result)
        for check in result.checks:
            sums = (self._required if check.required else self._advisory)[check.name]
            if check.status == "PASS":
                sums.passed += 1
            elif check.status == "FAIL":
                sums.failed += 1
            else:
                sums.unavailable += 1
            if check.score is not None:
                sums.scored += 1
                sums.score += check.score
        if result.kind == "row":
            self.rows.add(result)
        if self.pairs:
            self.pairs.add(result)

    def add_rerun(self, result: Result) -> None:
        """A later trial: it adds evidence, and never replaces the first result."""
        self.reruns += 1
        self._add_spending(result)
        self.rows.add_rerun(result)
        if self.pairs:
            self.pairs.add_rerun(result)

    @property
    def counts(self) -> Counts:
        names = Counts.__struct_fields__
        return Counts(*(getattr(self.deciding, n) + getattr(self._aside, n) for n in names))

    @property
    def checks(self) -> tuple[CheckTotals, ...]:
        return tuple(
            CheckTotals(
                name,
                required,
                sums.passed,
                sums.failed,
                sums.unavailable,
                sums.score / sums.scored if sums.scored else None,
                sums.scored,
            )
            for required, checks in ((True, self._required), (False, self._advisory))
            for name, sums in checks.items()
        )

    def _add_unpassed(self, result: Result) -> None:
        _count(self.deciding, result)
        if result.verdict != "FAIL":
            if result.verdict != "UNGRADED":
                self.first_unchecked = self.first_unchecked or result
        elif (
            result.kind != "row"
            or result.critical
            or any(c.critical and c.required and c.status == "FAIL" for c in result.checks)
        ):
            self.hard_failures[result.kind].append(result.id)

    def _set_aside(self, result: Result) -> None:
        _count(self._aside, result)
        if waiver := self._waivers.get(result.id):
            self.waived.append(waiver)
            if self.pairs:
                self.pairs.unseen.pop(result.id, None)

    def _add_execution(self, result: Result, execution: Execution) -> None:
        self._add_spending(result)
        if result.latency_ms is not None:
            self.latencies.append(result.latency_ms)
        if execution.pairing not in (None, "run"):
            self.weakly_paired.append(result.id)
        if execution.hermetic is False and execution.mode == "live":
            self.not_replayed.append(result.id)

    def _add_spending(self, result: Result) -> None:
        self.retries += result.retries
        if result.usage:
            self.usage += result.usage


def _count(counts: Counts, result: Result) -> None:
    counts.total += 1
    match result.verdict:
        case "PASS":
            counts.passed += 1
        case "FAIL":
            counts.failed += 1
        case "INCOMPLETE":
            counts.incomplete += 1
        case "SKIP":
            counts.skipped += 1
        case "UNGRADED":
            counts.ungraded += 1
