"""A terminal's colour codes, which hide a value from a pattern and not from a reader."""

import re
from bisect import bisect_right
from collections.abc import Callable
from itertools import accumulate

from msgspec.structs import replace

from gate_action.privacy.finding import Finding

_COLOUR = r"\x1b\[[0-9;]*m"
_ALSO_SPELT = r"(?:\x1b|\\x1b|\\u001b)\[[0-9;]*m"  # As Python and JSON quote them, too.


def uncoloured(text: str) -> str:
    return re.sub(_COLOUR, "", text) if "\x1b" in text else text


def through_colour(find: Callable[[str], list[Finding]], text: str) -> list[Finding]:
    """What `find` sees without the codes, at its place in the text that has them."""
    if "\x1b" not in text and "1b[" not in text:
        return find(text)
    codes = list(re.finditer(_ALSO_SPELT, text))
    dropped = [0, *accumulate(len(code[0]) for code in codes)]
    places = [code.start() - before for code, before in zip(codes, dropped, strict=False)]

    def place(index: int) -> int:
        return index + dropped[bisect_right(places, index)]

    found = find(re.sub(_ALSO_SPELT, "", text))
    return [replace(each, start=place(each.start), end=place(each.end - 1) + 1) for each in found]
