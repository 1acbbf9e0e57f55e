"""The least share of dataset rows that must pass."""

from gate_action.decision.statistics import ALPHA, lower_tail
from gate_action.model.baseline import Baseline
from gate_action.model.decision import Floor
from gate_action.model.policy import DEFAULT_FLOOR, Policy
from gate_action.model.result import CaseVerdict, Result

LIVE_TRIALS = 5  # Of a live agent, for a baseline or a second look at the floor.
ENOUGH_TRIALS = 4  # From here a baseline can tell a broken case from a flaky one.


def default_floor_applies(baseline: Baseline | None, policy: Policy) -> bool:
    """It only warns when the baseline is itself under it, or is good enough to decide alone."""
    if baseline is None:
        return True
    trials = baseline.header.trials
    if trials >= ENOUGH_TRIALS:
        return False
    controls = {control.id for control in policy.controls}
    total = failed = 0
    for case in baseline.cases.values():
        checks = [c for c in case.checks if c.name not in controls] if controls else case.checks
        if checks and case.kind == "row":
            total += trials
            failed += len({trial for check in checks for trial in check.failed})
    return total - failed >= DEFAULT_FLOOR * total


class Rows:
    """Counts dataset rows against the floor, first attempts apart from re-runs."""

    def __init__(self, policy: Policy, baseline: Baseline | None, *, live: bool) -> None:
        self._policy, self._baseline, self._live = policy, baseline, live
        self._is_set = policy.min_pass_rate is not None
        self._floor = DEFAULT_FLOOR if policy.min_pass_rate is None else policy.min_pass_rate
        # Controls answer to their own thresholds, so the default floor judges the other checks.
        self._exempt = set() if self._is_set else {control.id for control in policy.controls}
        self._total = self._passed = self._failed = 0
        self._uncompared = 0  # Rows that fail only checks that the baseline lacks.
        self._reruns: dict[str, list[CaseVerdict | None]] = {}

    def add(self, result: Result) -> None:
        verdict = self._without_controls(result) if self._exempt else result.verdict
        if verdict is None:
            return
        self._total += 1
        if verdict == "PASS":
            self._passed += 1
        elif verdict == "FAIL":
            self._failed += 1
            self._uncompared += self._fails_only_new_checks(result)
        if self._live:
            self._reruns[result.id] = []

    def add_rerun(self, result: Result) -> None:
        reruns = self._reruns.get(result.id)
        if reruns is not None and len(reruns) < LIVE_TRIALS - 1:
            reruns.append(self._without_controls(result) if self._exempt else result.verdict)

    def judge(self) -> tuple[Floor | None, dict[str, int]]:
        """The floor, and the re-runs that are owed to a live agent that missed it by chance."""
        total, passed, failed = self._total, self._passed, self._failed
        if not total:
            return None, {}
        missed = total - failed < self._floor * total
        enforced = self._is_set or not missed or self._default_applies()
        if not (missed and enforced and self._live and self._within_chance()):
            return Floor(float(self._floor), passed, total, not missed, enforced), {}
        lacking = {case: LIVE_TRIALS - 1 - len(reruns) for case, reruns in self._reruns.items()}
        owed = {case: more for case, more in lacking.items() if more}
        pooled = None if owed else self._pooled()
        return pooled or Floor(float(self._floor), passed, total, False, settled=False), owed

    def _default_applies(self) -> bool:
        """The comparison stands in for it only on the checks that the baseline has."""
        if self._total - self._uncompared < self._floor * self._total:
            return True
        return default_floor_applies(self._baseline, self._policy)

    def _fails_only_new_checks(self, result: Result) -> bool:
        if not (self._baseline and (before := self._baseline.cases.get(result.id))):
            return False
        known = {check.name for check in before.checks} - self._exempt
        return not any(c.required and c.status == "FAIL" and c.name in known for c in result.checks)

    def _pooled(self) -> Floor | None:
        """None when it hangs on attempts that were not graded."""
        later = [verdict for reruns in self._reruns.values() for verdict in reruns]
        total = self._total * LIVE_TRIALS
        passed, failed = self._passed + later.count("PASS"), self._failed + later.count("FAIL")
        if passed < self._floor * total <= total - failed:
            return None
        met = passed >= self._floor * total
        return Floor(float(self._floor), passed, total, met, trials=LIVE_TRIALS)

    def _within_chance(self) -> bool:
        return lower_tail(self._total - self._failed, [(self._total, float(self._floor))]) > ALPHA

    def _without_controls(self, result: Result) -> CaseVerdict | None:
        """None for a row that only controls checked."""
        own = {c.status for c in result.checks if c.required and c.name not in self._exempt}
        if not own:
            return None
        if "FAIL" in own:
            return "FAIL"
        return "INCOMPLETE" if "UNAVAILABLE" in own else "PASS"
