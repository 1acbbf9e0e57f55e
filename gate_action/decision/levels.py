"""Plain thresholds: how far a rate may drop, a median rise and a mean score drop."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Literal

from gate_action.decision.pairs import Paired, Pairs
from gate_action.decision.statistics import median
from gate_action.model.decision import Dimension, ScoreDrop
from gate_action.model.policy import DimensionName, Levels, Policy, exact

RATES: tuple[DimensionName, ...] = ("correctness", "reliability")
MEDIANS: tuple[DimensionName, ...] = ("latency", "tokens", "cost")

WARN_DROP = 0.02
FAIL_DROP = 0.05
WARN_RISE = 0.25
WARN_SCORE_DROP = 0.1
LEAST_LATENCY_MS = 50  # Under this, a rise of a quarter is the machine's noise.
LEAST_LATENCY_RISE_MS = 10  # And so is a smaller rise, whatever a policy says.

Level = Literal["ok", "warn", "fail"]


def levels_for(name: DimensionName, policy: Policy, *, live: bool) -> Levels:
    """The policy's own levels, else the defaults. Tests, not a threshold, fail a live agent."""
    own = policy.levels.get(name, Levels())
    warn, fail = (WARN_DROP, None if live else FAIL_DROP) if name in RATES else (WARN_RISE, None)
    return Levels(
        warn if own.warn is None else own.warn, fail if own.fail is None else own.fail, own.required
    )


def dimensions(pairs: Pairs, policy: Policy, *, live: bool) -> Iterator[Dimension]:
    """Those that both runs measured, and those that the policy requires."""
    rates = _rates(pairs)
    for name in RATES + MEDIANS:
        levels = levels_for(name, policy, live=live)
        if name in rates:
            yield _rate(name, *rates[name], levels)
        elif name in pairs.measures and pairs.measures[name].now:
            yield _median(name, pairs.measures[name], levels, policy)
        elif levels.required:
            yield Dimension(name, None, None, "unavailable")


def score_drops(pairs: Pairs, policy: Policy) -> Iterator[ScoreDrop]:
    levels = Levels(WARN_SCORE_DROP, policy.max_score_drop)
    for (check, scenario), sums in pairs.scores.items():
        before, now = sums.before / sums.count, sums.now / sums.count
        level = _drop_level(exact(round(before - now, 5)), levels)
        if level != "ok":
            yield ScoreDrop(check, before, now, level, scenario)


def _rates(pairs: Pairs) -> dict[DimensionName, tuple[Fraction, Fraction]]:
    rates: dict[DimensionName, tuple[Fraction, Fraction]] = {}
    if paired := pairs.paired:
        earlier = sum(passes * cases for passes, cases in pairs.passing.items())
        earlier += sum(pairs.failing.values())
        now = Fraction(pairs.passing.total(), paired)
        rates["correctness"] = Fraction(earlier, paired * pairs.trials), now
    if (errors := pairs.errors).count:
        before = 1 - Fraction(errors.before) / (errors.count * pairs.trials)
        rates["reliability"] = before, 1 - Fraction(errors.now) / errors.count
    return rates


def _rate(name: DimensionName, before: Fraction, now: Fraction, levels: Levels) -> Dimension:
    return Dimension(name, float(before), float(now), _drop_level(before - now, levels))


def _median(name: DimensionName, values: Paired, levels: Levels, policy: Policy) -> Dimension:
    before, now = median(values.before) or 0, median(values.now) or 0
    if name == "latency" and now - before < LEAST_LATENCY_RISE_MS:
        levels = Levels()
    elif name == "latency" and before < LEAST_LATENCY_MS:
        levels = policy.levels.get(name, Levels())
    level = _level(levels, lambda rise: exact(now) > exact(before) * (1 + rise))
    return Dimension(name, before, now, level)


def _drop_level(drop: Fraction, levels: Levels) -> Level:
    return _level(levels, lambda least: drop >= least) if drop > 0 else "ok"


def _level(levels: Levels, reached: Callable[[Fraction], bool]) -> Level:
    if levels.fail is not None and reached(exact(levels.fail)):
        return "fail"
    return "warn" if levels.warn is not None and reached(exact(levels.warn)) else "ok"
