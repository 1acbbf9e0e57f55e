"""What the verdict function returns: the verdict, and the figures behind it."""

from typing import Literal

from msgspec import Struct

from gate_action.model.attempt import Usage
from gate_action.model.errors import Exit
from gate_action.model.policy import DimensionName, Waiver

Status = Literal["PASS", "FAIL", "NO_COVERAGE", "INCOMPLETE", "UNGRADED"]
GateVerdict = Literal["pass", "warn", "fail", "insufficient_evidence", "skipped", "error"]


class Note(Struct, frozen=True):
    """A warning, which can block, or a notice, which never changes anything."""

    code: str
    message: str


class Counts(Struct):
    total: int = 0
    passed: int = 0
    failed: int = 0
    incomplete: int = 0
    skipped: int = 0
    ungraded: int = 0

    @property
    def pass_rate(self) -> float | None:
        return self.passed / self.total if self.total else None


class Floor(Struct, frozen=True):
    """Dataset rows against the floor; with re-runs, `passed` and `total` pool all trials."""

    min_pass_rate: float
    passed: int
    total: int
    met: bool  # On one trial, rows that went unchecked count as passing here.
    enforced: bool = True  # False when a miss only warns.
    trials: int = 1
    settled: bool = True  # False when it was missed by chance and the re-runs are missing.


class CheckTotals(Struct, frozen=True):
    name: str
    required: bool
    passed: int
    failed: int
    unavailable: int
    mean_score: float | None = None
    scored: int = 0  # How many results the mean is over.


class ControlTotals(Struct, frozen=True):
    id: str
    ref: str
    min_pass_rate: float
    critical: bool
    passed: int
    failed: int
    unavailable: int
    met: bool


class Dimension(Struct, frozen=True):
    """A rate, or a median of milliseconds, tokens or dollars, over paired cases."""

    name: DimensionName
    baseline: float | None
    candidate: float | None
    level: Literal["ok", "warn", "fail", "unavailable"]


class ScoreDrop(Struct, frozen=True):
    check: str
    baseline: float
    candidate: float
    level: Literal["warn", "fail"]
    scenario: str | None = None


class Retried(Struct, frozen=True):
    """A newly failing case after its re-runs."""

    id: str
    runs: int
    failures: int
    finding: Literal["broken", "suspect", "flaky", "unsettled"]  # The last: re-runs are missing.


class Comparison(Struct, frozen=True):
    paired: int
    newly_failing: int
    newly_passing: int
    still_failing: int
    p_value: float
    failed: bool
    explanation: str  # The statistics in one plain sentence.
    baseline_trials: int = 1
    added: int = 0
    newly_failing_ids: tuple[str, ...] = ()
    newly_passing_ids: tuple[str, ...] = ()
    still_failing_ids: tuple[str, ...] = ()
    flaky_ids: tuple[str, ...] = ()  # Newly or still failing, but pass in some trials or re-runs.
    changed_ids: tuple[str, ...] = ()
    removed_ids: tuple[str, ...] = ()
    new_failed_checks: tuple[str, ...] = ()  # The baseline lacks them, so they are not compared.
    retried: tuple[Retried, ...] = ()
    dimensions: tuple[Dimension, ...] = ()
    score_drops: tuple[ScoreDrop, ...] = ()

    @property
    def broken_ids(self) -> tuple[str, ...]:
        """What this change broke: newly failing, and not explained by chance."""
        flaky = set(self.flaky_ids)
        return tuple(case for case in self.newly_failing_ids if case not in flaky)


class Decision(Struct, frozen=True, kw_only=True):
    status: Status
    gate_verdict: GateVerdict
    exit_code: Exit
    reason_code: str
    reason: str  # One or two plain sentences; may quote users' text.
    counts: Counts  # Every case, advisory and waived ones included.
    regression: bool = False  # The comparison failed, or a regression case did.
    floor: Floor | None = None
    checks: tuple[CheckTotals, ...] = ()
    controls: tuple[ControlTotals, ...] = ()
    comparison: Comparison | None = None
    waivers: tuple[Waiver, ...] = ()  # Those in force for a case of this run.
    warnings: tuple[Note, ...] = ()
    notices: tuple[Note, ...] = ()
    usage: Usage = Usage()  # The agent's, summed over all attempts.
    median_latency_ms: float | None = None
    retries: int = 0
    reruns: int = 0
