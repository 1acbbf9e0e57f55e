"""Small plots of an agent's runs, as coordinates for inline SVG."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from gate_action.reports.figures import amount

WIDTH, HEIGHT, _MARGIN = 300, 72, 7


class Sample(NamedTuple):
    """One run. None is unknown, and leaves a gap."""

    finished_at: float
    label: str
    pass_rate: float | None
    latency: float | None
    tokens: float | None


class Point(NamedTuple):
    x: float
    y: float
    value: str
    sample: Sample


class Plot(NamedTuple):
    title: str
    points: list[Point]
    low: str = ""
    high: str = ""
    size: tuple[int, int] = WIDTH, HEIGHT


def plots(samples: Sequence[Sample]) -> list[Plot]:
    """Samples are oldest first, and evenly spaced: runs come in bursts that would overlap."""
    return [
        _plot("Pass rate", "correctness", samples, lambda sample: sample.pass_rate),
        _plot("Median latency", "latency", samples, lambda sample: sample.latency),
        _plot("Tokens", "tokens", samples, lambda sample: sample.tokens),
    ]


def _plot(
    title: str, unit: str, samples: Sequence[Sample], read: Callable[[Sample], float | None]
) -> Plot:
    known = {n: value for n, sample in enumerate(samples) if (value := read(sample)) is not None}
    if not known:
        return Plot(title, [])
    low, high = min(known.values()), max(known.values())
    points = [
        Point(
            _scaled(n, 0, len(samples) - 1, WIDTH),
            _scaled(value, high, low, HEIGHT),
            amount(unit, value),
            samples[n],
        )
        for n, value in known.items()
    ]
    return Plot(title, points, amount(unit, low), amount(unit, high))


def _scaled(value: float, start: float, end: float, length: int) -> float:
    share = (value - start) / (end - start) if end != start else 0.5
    return round(_MARGIN + share * (length - 2 * _MARGIN), 1)
