"""Users' regular expressions, which run under a time limit."""

import re
from collections.abc import Callable
from math import prod
from typing import Any

lazy import regex

from gate_action.evaluators.contract import CannotCheck

PATTERN_SECONDS = 2.0
MAX_TIMEOUTS = 3
MAX_REPEATS = 100_000  # Compiling writes counted repeats out, and has no time limit.


def _repeats(source: str) -> int:
    """An upper bound on how often one part is written out: it takes groups to be nested."""
    counts = [(group, int(n)) for group, n in re.findall(r"(\)?)\s*+\{([0-9]{1,12})", source)]
    longest = max((n for group, n in counts if not group), default=1)
    return max(longest, 1) * prod(n for group, n in counts if group and n)


class Pattern:
    def __init__(self, source: str, *, ignore_case: bool = False) -> None:
        if _repeats(source) > MAX_REPEATS:
            raise ValueError(f"`{source}` repeats a part over {MAX_REPEATS:,} times")
        try:
            self._compiled = regex.compile(source, regex.IGNORECASE if ignore_case else 0)
        except (regex.error, RecursionError) as error:
            raise ValueError(f"`{source}` is not a regular expression: {error}") from None
        self.source, self.groups = source, self._compiled.groups
        self._timeouts = 0

    def occurs_in(self, text: str) -> bool:
        return bool(self._timed(self._compiled.search, text))

    def last_capture(self, text: str) -> str | None:
        """Group 1 of the last match, without the space around it; None without a match."""
        if not (matches := self._timed(self._compiled.findall, text)):
            return None
        return str(matches[-1] if self.groups == 1 else matches[-1][0]).strip()

    def _timed(self, find: Callable[..., Any], text: str) -> Any:
        """A pattern that keeps timing out is given up, or it would take the run's whole time."""
        if self._timeouts < MAX_TIMEOUTS:
            try:
                return find(text, timeout=PATTERN_SECONDS)
            except TimeoutError:
                self._timeouts += 1
        raise CannotCheck(f"the pattern `{self.source}` timed out after {PATTERN_SECONDS:g} s")
