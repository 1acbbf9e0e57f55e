"""Pairs each result with the same case in the baseline, keeping only what the tests need."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field

from gate_action.model.baseline import Baseline, BaselineCase, BaselineCheck
from gate_action.model.policy import DimensionName
from gate_action.model.result import Result


@dataclass(slots=True)
class Paired:
    """One measure of the same cases in both runs."""

    before: list[float] = field(default_factory=list)
    now: list[float] = field(default_factory=list)

    def add(self, before: float | None, now: float | None) -> None:
        if before is not None and now is not None:
            self.before.append(before)
            self.now.append(now)


@dataclass(slots=True)
class Sums:
    """The same, where only means are wanted."""

    count: int = 0
    before: float = 0
    now: float = 0


class Pairs:
    def __init__(self, baseline: Baseline) -> None:
        self._cases = baseline.cases
        self._checks: tuple[BaselineCheck, ...] = ()
        self._by_name: dict[str, BaselineCheck] = {}
        self.trials = baseline.header.trials
        self.unseen = baseline.cases.copy()
        self.added = 0
        self.changed: list[str] = []
        self.dropped_checks: set[str] = set()
        self.new_failed_checks: set[str] = set()
        self.passing: Counter[int] = Counter()  # Cases that pass now, by their baseline passes.
        self.failing: dict[str, int] = {}  # The baseline passes of each case that fails now.
        self.fixed: list[str] = []
        self.reruns: dict[str, list[bool | None]] = {}  # Of failing cases: passed, or unknown.
        self.errors = Sums()
        self.measures: defaultdict[DimensionName, Paired] = defaultdict(Paired)
        self.scores: defaultdict[tuple[str, str | None], Sums] = defaultdict(Sums)

    @property
    def paired(self) -> int:
        return self.passing.total() + len(self.failing)

    def add(self, result: Result) -> None:
        before = self.unseen.pop(result.id, None)
        if before is None:
            self.added += 1
        elif before.input != result.input_digest or before.expect != result.expect_digest:
            self.changed.append(result.id)
        else:
            self._add_measures(before, result)
            self._add_outcome(before, result)

    def add_rerun(self, result: Result) -> None:
        if result.id in self.failing:
            shared = {check.name for check in self._cases[result.id].checks}
            statuses = {c.status for c in result.checks if c.required and c.name in shared}
            self.reruns.setdefault(result.id, []).append(_passed(result, statuses))

    def _add_outcome(self, before: BaselineCase, result: Result) -> None:
        if before.checks is not self._checks:  # Most cases share one tuple.
            self._checks, self._by_name = before.checks, {c.name: c for c in before.checks}
        earlier = self._by_name
        scenario = result.id if result.kind == "scenario" else None
        statuses: list[str] = []
        failed_trials: tuple[int, ...] = ()
        for check in result.checks:
            if check.required and (then := earlier.get(check.name)):
                statuses.append(check.status)
                failed_trials += then.failed
                if check.score is not None and then.score is not None:
                    sums = self.scores[check.name, scenario]
                    sums.count += 1
                    sums.before += then.score
                    sums.now += check.score
            elif check.required and check.status == "FAIL":
                self.new_failed_checks.add(check.name)
        if len(statuses) < len(earlier) and result.kind == "row" and not result.reason:
            self.dropped_checks |= earlier.keys() - {c.name for c in result.checks if c.required}
        passed = _passed(result, statuses)
        passes = self.trials - len(set(failed_trials)) if failed_trials else self.trials
        if passed:
            self.passing[passes] += 1
            if 2 * passes < self.trials:
                self.fixed.append(result.id)
        elif passed is not None:
            self.failing[result.id] = passes

    def _add_measures(self, before: BaselineCase, result: Result) -> None:
        errors, execution = self.errors, result.execution
        errors.count += 1
        errors.before += before.errors
        if result.error or (execution and execution.mode == "live" and not execution.completed):
            errors.now += 1
        if result.latency_ms is not None and result.output is not None:
            self.measures["latency"].add(before.latency_ms, result.latency_ms)
        if result.usage:
            self.measures["tokens"].add(before.tokens, result.usage.total_tokens)
            self.measures["cost"].add(before.cost, result.usage.cost)


def _passed(result: Result, statuses: Collection[str]) -> bool | None:
    """On the checks that both runs have; None when those do not say."""
    if result.verdict == "FAIL" and "FAIL" in statuses:
        return False
    if not statuses or "UNAVAILABLE" in statuses or result.verdict not in ("PASS", "FAIL"):
        return None
    return True
