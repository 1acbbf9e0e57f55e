"""What the verdict table asks about a run. Each answer is a sentence, or empty for "no"."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from gate_action.decision.comparison import compare
from gate_action.decision.tally import Tally
from gate_action.decision.words import (
    WEAKENED,
    counted,
    listed,
    named,
    percent,
    rate_under,
    weakened,
    why_unchecked,
)
from gate_action.model.baseline import BaselineResolution
from gate_action.model.decision import CheckTotals, ControlTotals, Note

AGE_WARNING_DAYS = 7


@dataclass
class Facts:
    tally: Tally
    resolution: BaselineResolution
    given_warnings: Sequence[Note] = ()
    gaps: Sequence[str] = ()  # Why the results are not those of one whole run.

    def __post_init__(self) -> None:
        tally, pairs = self.tally, self.tally.pairs
        self.counts = tally.deciding
        self.floor, self.floor_owed = (None, {}) if tally.shard else tally.rows.judge()
        self.compared = (
            compare(pairs, tally.policy, live=tally.live, partial=tally.partial) if pairs else None
        )
        self.comparison = self.compared.comparison if self.compared else None
        self.controls = tuple(self._controls())

    def hard_failures(self, kind: str, noun: str, happened: str = "failed") -> str:
        cases = self.tally.hard_failures[kind]
        return listed(cases, noun, happened) if cases else ""

    def floor_missed(self) -> str:
        return self._under_floor() if self.floor and self.floor.enforced else ""

    def controls_missed(self) -> str:
        required = {check.name for check in self.tally.checks if check.required}
        missed = [c for c in self.controls if not c.met and c.id in required]
        if not missed:
            return ""
        first, others = missed[0], [control.id for control in missed[1:]]
        applied = first.passed + first.failed + first.unavailable
        least = 1 if first.critical else first.min_pass_rate
        rate = rate_under(first.passed, applied, least)
        also = f" Also missed: {named(others)}." if others else ""
        return f"Control `{first.id}` passed {rate}, under its {percent(least)} threshold.{also}"

    def comparison_failed(self) -> str:
        return self.compared.failures[0] if self.compared and self.compared.failures else ""

    def nothing_checked(self) -> str:
        if self.counts.skipped < self.counts.total or self.tally.shard:
            return ""
        if self.counts.total:
            return f"Nothing was checked: every case was skipped.{self._first_cause()}"
        if self.tally.counts.total:
            return "Nothing was checked that can decide: every case is proposed or waived."
        return "Nothing was checked: there are no cases."

    def cases_unchecked(self) -> str:
        unchecked = self.counts.incomplete + self.counts.skipped
        if not unchecked:
            return ""
        cases = counted(self.counts.total, "case")
        return f"{unchecked:,} of {cases} could not be checked.{self._first_cause()}"

    def reruns_missing(self) -> str:
        if self.floor and not self.floor.settled:
            return "The pass rate is just under the floor, and the re-runs did not all complete."
        retried = self.comparison.retried if self.comparison else ()
        cases = [case.id for case in retried if case.finding == "unsettled"]
        return listed(cases, "newly failing case", "could not be re-run in full") if cases else ""

    def baseline_unavailable(self) -> str:
        told = "The baseline that the manifest names could not be fetched. Run the gate again."
        return told if self.resolution.unavailable else ""

    def baseline_stale(self) -> str:
        if not (self.comparison and self.resolution.stale) or self.resolution.outgoing:
            return ""
        return self._age("over")

    def baseline_unrelated(self) -> str:
        if not self.comparison or self.comparison.paired or self.tally.partial:
            return ""
        if self.counts.ungraded == self.counts.total or self.resolution.outgoing:
            return ""
        return f"The baseline shares no case with this run. {self.resolution.next_action}".strip()

    def cases_ungraded(self) -> str:
        if not self.counts.ungraded:
            return ""
        cases = counted(self.counts.total, "case")
        return f"No required check applied to {self.counts.ungraded:,} of {cases}."

    def baseline_missing(self) -> str:
        fail_on = self.tally.policy.fail_on
        if fail_on == "regression" or self.comparison or self.tally.shard:
            return ""
        return f"There is no baseline yet, and `fail_on: {fail_on}` requires one."

    def evidence_missing(self) -> str:
        return "" if self.tally.policy.fail_on == "regression" else self._uncompared()

    def warned(self) -> str:
        return f"{self.passed()} {counted(len(self.warnings), 'warning')}." if self.warnings else ""

    def blocked_by_warning(self) -> str:
        excused = WEAKENED if self.resolution.accepted else None
        blocking = [warning for warning in self.warnings if warning.code != excused]
        if not blocking or self.tally.policy.fail_on != "warning":
            return ""
        return f"`fail_on: warning` blocks this run. {blocking[0].message}"

    def passed(self) -> str:
        passed = f"{self.counts.passed:,} of {counted(self.counts.total, 'case')} passed."
        return f"{passed} `gate merge` decides for all shards." if self.tally.shard else passed

    @cached_property
    def warnings(self) -> tuple[Note, ...]:
        """Each once, and a weakened gate first."""
        notes = dict.fromkeys([*self.given_warnings, *self._weakenings(), *self._warnings()])
        return tuple(sorted(notes, key=lambda note: note.code != WEAKENED))

    def _weakenings(self) -> Iterator[Note]:
        if self.comparison and self.tally.pairs:
            yield from weakened(self.comparison.removed_ids, "case", "removed")
            yield from weakened(self.comparison.changed_ids, "case", "edited")
            yield from weakened([*self.tally.pairs.dropped_checks], "check", "dropped")

    def _warnings(self) -> Iterator[Note]:
        tally, age = self.tally, self.resolution.age_days
        if self.compared:
            yield from self.compared.warnings
        if self.floor and not self.floor.enforced:
            why = "With this baseline the default floor only warns."
            yield Note("pass_rate_below_floor", f"{self._under_floor()} {why}")
        if uncompared := self._uncompared():
            yield Note("dimension_unavailable", uncompared)
        if self.comparison and age is not None and (limit := tally.policy.max_baseline_age_days):
            # A limit of a week or less would otherwise warn from the day of recording.
            warn_from = max(limit - AGE_WARNING_DAYS, (limit + 1) // 2)
            if age >= warn_from and not (self.resolution.stale or self.resolution.outgoing):
                yield Note("baseline_expiring", self._age("near"))
        unused = [c.id for c in self.controls if not (c.passed or c.failed or c.unavailable)]
        if unused and not tally.partial:
            yield Note("control_unused", listed(unused, "control", "applied to no case"))
        if tally.weakly_paired:
            happened = "used a trace without this run's id, perhaps another build's"
            yield Note("weak_pairing", listed(tally.weakly_paired, "case", happened))
        if tally.not_replayed:
            happened = "ran live, as the agent's model calls did not reach the recording"
            yield Note("not_hermetic", listed(tally.not_replayed, "case", happened))

    def _controls(self) -> Iterator[ControlTotals]:
        checks = {check.name: check for check in reversed(self.tally.checks)}
        for control in self.tally.policy.controls:
            check = checks.get(control.id) or self._asked_for(control.id)
            applied = check.passed + check.failed + check.unavailable
            least = 1 if control.critical else 0 if self.tally.shard else control.min_pass_rate
            yield ControlTotals(
                control.id,
                control.ref,
                float(control.min_pass_rate),
                control.critical,
                check.passed,
                check.failed,
                check.unavailable,
                met=applied > 0 and applied - check.failed >= least * applied,
            )

    def _asked_for(self, control: str) -> CheckTotals:
        """The checks that cases made of it by name, under `expect.quality`."""
        made = [c for c in self.tally.checks if c.name.endswith(f"quality:{control}")]
        passed, failed = sum(c.passed for c in made), sum(c.failed for c in made)
        return CheckTotals(control, True, passed, failed, sum(c.unavailable for c in made))

    def _under_floor(self) -> str:
        floor = self.floor
        if not floor or floor.met or not floor.settled:
            return ""
        rate = rate_under(floor.passed, floor.total, floor.min_pass_rate)
        pooled = f" over {floor.trials} trials" if floor.trials > 1 else ""
        return f"Pass rate {rate}{pooled} is under the {percent(floor.min_pass_rate)} floor."

    def _uncompared(self) -> str:
        dimensions = self.comparison.dimensions if self.comparison else ()
        names = [each.name for each in dimensions if each.level == "unavailable"]
        return listed(names, "required dimension", "could not be compared") if names else ""

    def _age(self, where: str) -> str:
        age = counted(self.resolution.age_days or 0, "day")
        limit = self.tally.policy.max_baseline_age_days
        said = f"The baseline is {age} old, {where} its `max_age_days` of {limit}."
        return f"{said} {self.resolution.next_action}".strip()

    def _first_cause(self) -> str:
        result = self.tally.first_unchecked
        return f" {named([result.id])}: {why_unchecked(result)}." if result else ""
