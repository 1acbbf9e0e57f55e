import statistics

import numpy
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from gate_action.decision.statistics import lower_tail, median, runs_to_confirm
from tests.support.results import baseline, decided


@given(st.integers(0, 300), st.integers(0, 300), st.integers(0, 20))
def test_one_trial_is_mcnemars_exact_test(broke, fixed, same):
    before = "P" * broke + "F" * fixed + "PF" * same + "P"
    now = "F" * broke + "P" * fixed + "PF" * same + "P"
    expected = stats.binom.cdf(fixed, broke + fixed, 0.5)
    assert decided(now, baseline(before)).comparison.p_value == pytest.approx(expected, rel=1e-9)


@given(st.data(), st.integers(1, 8), st.integers(1, 60))
def test_several_trials_follow_the_poisson_binomial(data, trials, cases):
    *before, now = (
        data.draw(st.text("PF", min_size=cases, max_size=cases)) for _ in range(trials + 1)
    )
    chances = [column.count("P") / (trials + 1) for column in zip(*before, now, strict=True)]
    expected = stats.poisson_binom.cdf(now.count("P"), chances)
    found = decided(now, baseline(*before)).comparison.p_value
    assert found == pytest.approx(expected, rel=1e-9, abs=1e-14)


@given(st.integers(1, 200_000), st.floats(0, 1), st.floats(-30, 6))
def test_a_binomial_tail_is_exact_at_any_size(size, chance, deviations):
    chance = round(chance, 4)
    observed = int(size * chance + deviations * (size * chance * (1 - chance)) ** 0.5)
    expected = stats.binom.cdf(observed, size, chance)
    assert lower_tail(observed, [(size, chance)]) == pytest.approx(expected, rel=1e-8, abs=1e-280)


def test_a_large_sum_of_binomials_agrees_with_a_full_convolution():
    binomials = [(4000, passes / 6) for passes in range(1, 6)]
    chances = [1]
    for size, chance in binomials:
        chances = numpy.convolve(chances, stats.binom.pmf(range(size + 1), size, chance))
    assert lower_tail(9850, binomials) == pytest.approx(chances[:9851].sum(), rel=1e-9)


@pytest.mark.parametrize(
    ("trials", "cases", "runs"), [(5, 50, 7), (5, 500, 11), (5, 1, 2), (20, 1, 1)]
)
def test_runs_that_confirm_a_broken_case(trials, cases, runs):
    assert runs_to_confirm(trials, cases) == runs


@given(st.integers(4, 10), st.integers(1, 100_000))
def test_confirming_runs_are_the_fewest_that_hold_for_every_pass_chance(trials, cases):
    chances = numpy.linspace(0, 1, 20_001)

    def false_alarms(runs):
        return cases * (stats.binom.pmf(trials, trials, chances) * (1 - chances) ** runs).max()

    runs = runs_to_confirm(trials, cases)
    assert false_alarms(runs) <= 0.025 < false_alarms(runs - 1) * 1.00001


@given(st.lists(st.integers(0, 1000)))
def test_median(values):
    assert median(values) == (statistics.median(values) if values else None)
