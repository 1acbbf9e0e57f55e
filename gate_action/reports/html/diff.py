"""Marks the words in which two texts differ."""

import re
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from rapidfuzz.distance import Indel, Postfix, Prefix

# Numbers stay whole, and scripts without spaces are compared by character.
_TOKEN = re.compile(r"\d+(?:[.,]\d+)*|[^\W\u2e80-\ud7ff]+|\s+|.", re.DOTALL)
MAX_TOKENS = 10_000  # Of each side, after what they share at both ends; more is one change.


class Piece(NamedTuple):
    text: str
    changed: bool


def diff(expected: str, got: str) -> tuple[list[Piece], list[Piece]]:
    """Each side whole, in pieces."""
    left, right = _TOKEN.findall(expected), _TOKEN.findall(got)
    start = Prefix.similarity(left, right)
    end = Postfix.similarity(left[start:], right[start:])
    middles = left[start : len(left) - end], right[start : len(right) - end]
    marks = [True] * len(middles[0]), [True] * len(middles[1])
    if max(map(len, middles)) <= MAX_TOKENS:
        for block in Indel.editops(*middles).as_matching_blocks():
            # A space alone between two changes would cut them into confetti.
            if block.size > 1 or (block.size and not middles[0][block.a].isspace()):
                marks[0][block.a : block.a + block.size] = [False] * block.size
                marks[1][block.b : block.b + block.size] = [False] * block.size
    return (
        _pieces(left, [False] * start + marks[0] + [False] * end),
        _pieces(right, [False] * start + marks[1] + [False] * end),
    )


def _pieces(tokens: list[str], changed: list[bool]) -> list[Piece]:
    runs = groupby(zip(tokens, changed, strict=True), itemgetter(1))
    return [Piece("".join(token for token, _ in run), flag) for flag, run in runs]
