"""Holds a change to the stricter of its own settings and those of its base commit."""

from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from typing import Any, get_args

from msgspec import structs

from gate_action.decision.floor import ENOUGH_TRIALS, default_floor_applies
from gate_action.decision.levels import MEDIANS, RATES, levels_for
from gate_action.decision.words import WEAKENED, percent, weakened
from gate_action.model.baseline import Baseline, BaselineCase
from gate_action.model.case import EvaluatorSpec
from gate_action.model.decision import Note
from gate_action.model.policy import DEFAULT_FLOOR, Control, FailOn, Levels, Policy

# A loosened setting: what the change did, and the field and value that undo it.
Loosening = tuple[str, str, Any]


def stricter(
    own: Policy, base: Policy, baseline: Baseline | None, *, live: bool, checks: Iterable[str] = ()
) -> tuple[Policy, list[Note]]:
    """The policy to apply, and a warning for each way in which `own` is looser than `base`.

    `checks` are the base's: one that becomes a control must not slip from under the floor.
    """
    found = [
        *_fail_on(own, base),
        *_floor(own, base, baseline),
        *_limits(own, base),
        *_levels(own, base, live),
        *_waivers(own, base),
        *_controls(own, [*map(Control, checks), *base.controls]),
    ]
    policy = structs.replace(own, **{field: value for _, field, value in found})
    return policy, [Note(WEAKENED, what) for what, _, _ in found]


def weakened_checks(own: Sequence[EvaluatorSpec], base: Sequence[EvaluatorSpec]) -> list[Note]:
    """Whether new arguments are looser is up to the evaluator, so any change is reported."""
    now = {spec.check_name: spec.definition for spec in own if spec.required}
    before = {spec.check_name: spec.definition for spec in base if spec.required}
    dropped = [name for name in before if name not in now]
    edited = [
        name
        for name, spec in before.items()
        if name in now and now[name] not in (spec, structs.replace(spec, critical=True))
    ]
    return weakened(dropped, "check", "dropped") + weakened(edited, "check", "edited")


def weakened_baseline(own: Baseline | None, base: Baseline) -> list[Note]:
    """Goes case by case too: a pass rate can hide one failure traded for another."""
    if own is None:
        return [Note(WEAKENED, "The baseline was removed.")]
    now, before = own.header, base.header
    told = []
    # Fewer trials can end the case test, and more can lift the default floor.
    if now.trials < before.trials or before.trials < ENOUGH_TRIALS <= now.trials:
        told.append(f"The baseline's trials were changed from {before.trials} to {now.trials}.")
    if now.manual_pass_rate < before.manual_pass_rate or now.pass_rate < before.pass_rate:
        rates = f"{min(now.pass_rate, now.manual_pass_rate):.1%}, from {before.pass_rate:.1%}"
        told.append(f"The baseline's pass rate was lowered to {rates}.")
    lost = [
        case.id
        for case in base.cases.values()
        if not any(check.failed for check in case.checks)
        and not _still_guards(own.cases.get(case.id), case, now.trials)
    ]
    happened = "passed in the old baseline and not in the new"
    return [Note(WEAKENED, each) for each in told] + weakened(lost, "case", happened)


def _still_guards(now: BaselineCase | None, before: BaselineCase, trials: int) -> bool:
    """A live agent's odd failure among the trials is chance."""
    if now is None or (now.input, now.expect) != (before.input, before.expect):
        return False
    if now.checks == before.checks:  # Nearly always, and far quicker.
        return True
    failed = {trial for check in now.checks for trial in check.failed}
    kept = {check.name for check in now.checks} >= {check.name for check in before.checks}
    return kept and 2 * len(failed) < trials


def _fail_on(own: Policy, base: Policy) -> Iterator[Loosening]:
    order = get_args(FailOn)
    if order.index(own.fail_on) < order.index(base.fail_on):
        yield _changed("`fail_on`", base.fail_on, own.fail_on), "fail_on", base.fail_on


def _floor(own: Policy, base: Policy, baseline: Baseline | None) -> Iterator[Loosening]:
    before, now = base.min_pass_rate, own.min_pass_rate
    if before == now:
        return
    default = DEFAULT_FLOOR if default_floor_applies(baseline, base) else Fraction(0)
    what = _changed("`min_pass_rate`", _rate(before), _rate(now))
    if before is None:
        if now is not None and now < default:
            yield what, "min_pass_rate", None
    elif now is not None:
        if now < before:
            yield what, "min_pass_rate", before
    elif default < before or own.controls:  # The default floor leaves controls out.
        yield what, "min_pass_rate", max(before, default)


def _limits(own: Policy, base: Policy) -> Iterator[Loosening]:
    for field in ("max_new_failures", "max_tokens", "max_cost"):
        before, now = getattr(base, field), getattr(own, field)
        if _higher(now, before):
            yield _changed(f"`{field}`", before, now), field, before
    before, now = base.max_baseline_age_days or None, own.max_baseline_age_days or None
    if _higher(now, before):
        yield _changed("`max_age_days`", before, now), "max_baseline_age_days", before


def _levels(own: Policy, base: Policy, live: bool) -> Iterator[Loosening]:
    levels = dict(own.levels)
    for name in RATES + MEDIANS:
        before, now = levels_for(name, base, live=live), levels_for(name, own, live=live)
        looser = {
            "warn": _higher(now.warn, before.warn),
            "fail": _higher(now.fail, before.fail),
            "required": before.required and not now.required,
        }
        written = base.levels.get(name, Levels())
        if undo := {key: getattr(written, key) for key in looser if looser[key]}:
            levels[name] = structs.replace(own.levels.get(name, Levels()), **undo)
            yield f"The policy for {name} was loosened.", "levels", levels


def _waivers(own: Policy, base: Policy) -> Iterator[Loosening]:
    granted = {waiver.case: waiver for waiver in base.waivers}
    new = {w.case for w in own.waivers if w.case not in granted or w.until > granted[w.case].until}
    kept = [granted.get(w.case) if w.case in new else w for w in own.waivers]
    for note in weakened([*new], "waiver", "added or extended"):
        yield note.message, "waivers", tuple(filter(None, kept))


def _controls(own: Policy, base: Iterable[Control]) -> Iterator[Loosening]:
    earlier = {control.id: control for control in base}
    controls = tuple(_stricter_control(now, earlier.get(now.id, now)) for now in own.controls)
    looser = [now.id for now, kept in zip(own.controls, controls, strict=True) if now != kept]
    for note in weakened(looser, "control", "loosened"):
        yield note.message, "controls", controls


def _stricter_control(own: Control, base: Control) -> Control:
    least = max(own.min_pass_rate, base.min_pass_rate)
    return structs.replace(own, min_pass_rate=least, critical=own.critical or base.critical)


def _higher(now: float | None, before: float | None) -> bool:
    """None is no limit."""
    return before is not None and (now is None or now > before)


def _rate(floor: Fraction | None) -> str:
    return "the default" if floor is None else percent(floor)


def _changed(setting: str, before: object, now: object) -> str:
    return f"{setting} was loosened from {before} to {'no limit' if now is None else now}."
