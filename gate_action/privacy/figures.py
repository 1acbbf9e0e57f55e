"""Finds the stretches of text that are mostly digits, so that detectors need read no others."""

import re
from collections.abc import Iterator

Runs = list[tuple[int, int]]

# A pattern that starts with a plain set of characters skips other text several times faster.
_RUN = re.compile(r"[0-9(+][0-9 ().+/-]{6,}+")
DATE = r"""(?:19|20)\d\d(?P<a>[./-])[01]?\d(?P=a)[0-3]?\d
    | [0-3]?\d(?P<b>[./-])[0-3]?\d(?P=b)(?:19|20)\d\d"""
# What most runs are: fewer than seven digits, or a date and perhaps its hour.
_HARMLESS = re.compile(rf"(?:\D*+\d){{0,6}}+\D*+ | \(?(?:{DATE})(?:\ \d\d?)?\D*+", re.VERBOSE)
_MARGIN = 20  # Characters after a run that a pattern may need: an extension, a unit.


def runs_of_figures(text: str) -> Runs:
    return [run.span() for run in _RUN.finditer(text) if not _HARMLESS.fullmatch(run[0])]


def has_figures(text: str) -> bool:
    return not all(map(_HARMLESS.fullmatch, _RUN.findall(text)))


def within(runs: Runs, pattern: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    """The matches that start in one of the runs."""
    for start, end in runs:
        for match in pattern.finditer(text, start, end + _MARGIN):
            if match.start() >= end:
                break
            yield match
