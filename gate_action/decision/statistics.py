"""Exact tests on pass counts, in time linear in the number of cases."""

from collections.abc import Iterable, Sequence
from itertools import accumulate, count
from math import fsum
from operator import mul

ALPHA = 0.025  # The most that one test may block an unchanged agent.

# A binomial is cut where its terms fall this far below the largest. That leaves a width of the
# order of sqrt(n), so a convolution costs of the order of n.
_NEGLIGIBLE = 1e-18
_UNDERFLOW = 1e-300


def lower_tail(observed: int, binomials: Iterable[tuple[int, float]]) -> float:
    """The chance that a sum of binomials, each (cases, pass chance), is at most `observed`."""
    *others, largest = sorted(binomials) or [(0, 0.0)]
    least, chances = 0, [1.0]
    for binomial in others:
        start, terms = _binomial(*binomial, cutoff=_NEGLIGIBLE)
        least, chances = least + start, _convolve(chances, terms)
    start, terms = _binomial(*largest, cutoff=_UNDERFLOW)
    tails = list(accumulate(terms))
    room = observed - least - start
    tail = fsum(
        chance * tails[min(room - spent, len(tails) - 1)]
        for spent, chance in enumerate(chances)
        if spent <= room
    )
    return float(f"{tail:.12g}")  # Rounding error must not carry it across `ALPHA`, or past 1.


def runs_to_confirm(trials: int, cases: int) -> int:
    """How many straight failures after `trials` straight passes are too many to be chance.

    Whatever a case's chance p of passing, that sequence has a chance of p^h (1-p)^r, which is
    largest at p = h/(h+r). Summed over all cases, this must stay within `ALPHA`.
    """
    return next(
        runs
        for runs in count(1)
        if cases * (trials / (trials + runs)) ** trials * (runs / (trials + runs)) ** runs <= ALPHA
    )


def median(values: Iterable[float]) -> float | None:
    """Unlike the standard library's, gives None for no values and costs nothing to import."""
    ordered = sorted(values)
    middle = len(ordered) // 2
    return (ordered[middle] + ordered[~middle]) / 2 if ordered else None


def _binomial(size: int, chance: float, cutoff: float) -> tuple[int, list[float]]:
    """The first count that matters and the chances from there, built outwards from the mode."""
    mode = min(int((size + 1) * chance), size)
    above = _falling_from(mode, size, chance, cutoff)
    below = _falling_from(size - mode, size, 1 - chance, cutoff)
    weights = [*reversed(below), 1.0, *above]
    total = fsum(weights)
    return mode - len(below), [weight / total for weight in weights]


def _falling_from(mode: int, size: int, chance: float, cutoff: float) -> list[float]:
    weights, weight = [], 1.0
    for passes in range(mode, size):
        weight *= (size - passes) * chance / ((passes + 1) * (1 - chance))
        if weight < cutoff:
            break
        weights.append(weight)
    return weights


def _convolve(left: Sequence[float], right: Sequence[float]) -> list[float]:
    padded = [0.0] * (len(right) - 1) + list(left)
    flipped = right[::-1]
    return [
        sum(map(mul, padded[at : at + len(right)], flipped, strict=False))
        for at in range(len(padded))
    ]
