"""Is the candidate worse than its baseline by more than chance?"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from msgspec import structs

from gate_action.decision.floor import ENOUGH_TRIALS
from gate_action.decision.levels import RATES, dimensions, score_drops
from gate_action.decision.pairs import Pairs
from gate_action.decision.statistics import ALPHA, lower_tail, runs_to_confirm
from gate_action.decision.words import counted, listed, percent
from gate_action.model.decision import Comparison, Dimension, Note, Retried, ScoreDrop
from gate_action.model.policy import Policy

_UNITS = {"latency": "{:,.0f} ms", "tokens": "{:,.0f}", "cost": "${:.4g}"}


@dataclass(frozen=True)
class Compared:
    comparison: Comparison
    failures: list[str]  # A sentence for each rule that fails it.
    warnings: list[Note]
    owed: dict[str, int]  # Re-runs that the case test still needs.


def compare(pairs: Pairs, policy: Policy, *, live: bool, partial: bool) -> Compared:
    trials, failing = pairs.trials, pairs.failing
    retried, owed = _case_test(pairs) if live and trials >= ENOUGH_TRIALS else ([], {})
    cleared = {case.id for case in retried if case.finding == "flaky"}
    newly = tuple(case for case, passes in failing.items() if 2 * passes > trials)
    p_value = _suite_test(pairs)
    comparison = Comparison(
        paired=pairs.paired,
        newly_failing=len(newly),
        newly_passing=len(pairs.fixed),
        still_failing=len(failing) - len(newly),
        p_value=p_value,
        failed=False,
        explanation=_explain(pairs, len(newly), p_value),
        baseline_trials=trials,
        added=pairs.added,
        newly_failing_ids=newly,
        newly_passing_ids=tuple(pairs.fixed),
        still_failing_ids=tuple(case for case, passes in failing.items() if 2 * passes <= trials),
        flaky_ids=tuple(c for c, passes in failing.items() if 0 < passes < trials or c in cleared),
        changed_ids=tuple(pairs.changed),
        removed_ids=() if partial else tuple(pairs.unseen),
        new_failed_checks=tuple(sorted(pairs.new_failed_checks)),
        retried=tuple(retried),
        dimensions=tuple(dimensions(pairs, policy, live=live)),
        score_drops=tuple(score_drops(pairs, policy)),
    )
    failures = list(_failures(comparison, policy))
    comparison = structs.replace(comparison, failed=bool(failures))
    return Compared(comparison, failures, list(_warnings(comparison)), owed)


def _suite_test(pairs: Pairs) -> float:
    """If nothing changed, the candidate's attempt is any one of a case's trials with equal chance.

    So a case with k passes among all t trials passes now with chance k/t. With one baseline
    trial this is McNemar's exact test.
    """
    by_passes = Counter(pairs.failing.values())
    by_passes.update({passes + 1: cases for passes, cases in pairs.passing.items()})
    binomials = [(cases, passes / (pairs.trials + 1)) for passes, cases in by_passes.items()]
    return lower_tail(pairs.passing.total(), binomials)


def _case_test(pairs: Pairs) -> tuple[list[Retried], dict[str, int]]:
    """Looks again at each case that passed every baseline trial and now fails."""
    runs = runs_to_confirm(pairs.trials, pairs.paired)
    retried, owed = [], {}
    for case, passes in pairs.failing.items():
        if passes == pairs.trials:
            outcomes = [False, *pairs.reruns.get(case, [])][:runs]
            failures, passed = outcomes.count(False), outcomes.count(True)
            finding = _finding(failures, passed, runs)
            retried.append(Retried(case, failures + passed, failures, finding))
            if len(outcomes) < runs:
                owed[case] = runs - len(outcomes)
    return retried, owed


def _finding(
    failures: int, passes: int, runs: int
) -> Literal["broken", "suspect", "flaky", "unsettled"]:
    if not passes:
        return "broken" if failures == runs else "unsettled"
    return "flaky" if 2 * passes > runs else "suspect"


def _explain(pairs: Pairs, newly_failing: int, p_value: float) -> str:
    if not pairs.paired:
        return "No case could be compared with the baseline."
    compared = counted(pairs.paired, "case")
    if not newly_failing and p_value > ALPHA:
        return f"None of the {compared} compared went from passing to failing."
    often = "under 0.01%" if p_value < 0.0001 else f"{float(f'{p_value * 100:.2g}'):g}%"
    reading = "too rare to be chance" if p_value <= ALPHA else "so that alone could be chance"
    return (
        f"Of {compared} compared, {newly_failing:,} newly failed and {len(pairs.fixed):,} newly "
        f"passed; an unchanged agent does this badly or worse in {often} of runs "
        f"(p = {p_value:.2g}), {reading}."
    )


def _failures(comparison: Comparison, policy: Policy) -> Iterator[str]:
    if comparison.p_value <= ALPHA:
        yield f"The drop from the baseline is beyond chance (p = {comparison.p_value:.2g})."
    if broken := [case for case in comparison.retried if case.finding == "broken"]:
        happened = f"passed every baseline trial and now failed all {broken[0].runs} runs"
        yield listed([case.id for case in broken], "case", happened)
    if policy.max_new_failures is not None and comparison.newly_failing > policy.max_new_failures:
        newly = counted(comparison.newly_failing, "new failure")
        yield f"`max_new_failures` allows {policy.max_new_failures}, and this run has {newly}."
    yield from (_moved(each) for each in comparison.dimensions if each.level == "fail")
    yield from (_dropped(each) for each in comparison.score_drops if each.level == "fail")


def _warnings(comparison: Comparison) -> Iterator[Note]:
    if broken := comparison.broken_ids:
        yield Note("newly_failing", listed(broken, "case", "went from passing to failing"))
    for dimension in comparison.dimensions:
        if dimension.level == "warn":
            direction = "drop" if dimension.name in RATES else "rise"
            yield Note(f"{dimension.name}_{direction}", _moved(dimension))
    for drop in comparison.score_drops:
        if drop.level == "warn":
            yield Note("score_drop", _dropped(drop))


def _moved(dimension: Dimension) -> str:
    name, before, now = dimension.name, dimension.baseline or 0, dimension.candidate or 0
    if name in RATES:
        return f"{name.capitalize()} fell from {before:.1%} to {now:.1%} on the cases compared."
    rise = f" (+{percent(round(now / before - 1, 2))})" if before else ""
    unit = _UNITS[name].format
    return f"Median {name} rose from {unit(before)} to {unit(now)}{rise}."


def _dropped(drop: ScoreDrop) -> str:
    where = f" in scenario `{drop.scenario}`" if drop.scenario else ""
    scores = f"{drop.baseline:.2f} to {drop.candidate:.2f}"
    return f"The mean score of `{drop.check}`{where} dropped from {scores}."
