"""A small sample of the simulation, so that a change to a rule cannot quietly undo its figures."""

from benchmarks.simulation import Setup, mostly_stable, simulate


def test_noise_passes_and_regressions_do_not():
    rates = simulate(mostly_stable, 200, Setup(), runs=60)
    assert rates.unchanged <= 0.05
    assert rates.broken == rates.worse == 1
    assert rates.any_flip > 0.5
