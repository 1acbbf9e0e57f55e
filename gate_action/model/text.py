"""Comparing two texts."""

from itertools import takewhile
from operator import eq


def shared_start(one: str, other: str) -> int:
    """How many characters come before their first difference."""
    return sum(takewhile(bool, map(eq, one, other, strict=False)))
