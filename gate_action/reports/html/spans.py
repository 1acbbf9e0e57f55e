"""Lays a trace's spans out as a tree, each with its bar on one time axis."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from gate_action.model.attempt import SpanOutline

_THINNEST = 0.5


class SpanRow(NamedTuple):
    span: SpanOutline
    depth: int
    left: float  # This and `width` are per cent of the whole trace.
    width: float


def span_rows(spans: Sequence[SpanOutline], limit: int) -> list[SpanRow]:
    """The first `limit`, parents before their children and siblings by their start."""
    whole = extent(spans) or 1

    def row(span: SpanOutline, depth: int) -> SpanRow:
        width = min(max(span.duration_ms / whole * 100, _THINNEST), 100)
        left = min(max(span.start_ms / whole * 100, 0), 100 - width)
        return SpanRow(span, depth, round(left, 2), round(width, 2))

    return [row(span, depth) for span, depth in islice(_walk(spans), limit)]


def extent(spans: Sequence[SpanOutline]) -> float:
    return max((span.start_ms + span.duration_ms for span in spans), default=0)


def _walk(spans: Sequence[SpanOutline]) -> Iterator[tuple[SpanOutline, int]]:
    """Every span once: one whose parent is missing, or is its own descendant, becomes a root."""
    ordered = sorted(spans, key=lambda span: span.start_ms)
    children = defaultdict[str | None, list[int]](list)
    for place, span in enumerate(ordered):
        children[span.parent].append(place)
    ids, seen = {span.id for span in ordered}, set[int]()
    for root in sorted(range(len(ordered)), key=lambda place: ordered[place].parent in ids):
        stack = [(root, 0)]
        while stack:
            place, depth = stack.pop()
            if place not in seen:
                seen.add(place)
                yield ordered[place], depth
                below = children.pop(ordered[place].id, [])
                stack += [(child, depth + 1) for child in reversed(below)]
