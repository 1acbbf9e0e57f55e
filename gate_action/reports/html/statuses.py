"""How a status looks and what it means. Each has a word and a sign, so colour is never needed."""

from typing import NamedTuple


class Look(NamedTuple):
    tone: str  # A class of the stylesheet.
    sign: str


_GOOD, _BAD = Look("good", "✓"), Look("bad", "✕")
_LOOKS = {
    "PASS": _GOOD,
    "FAIL": _BAD,
    "BLOCKED": _BAD,
    "ERROR": Look("bad", "!"),
    "PASS with warnings": Look("warn", "!"),
    "NO_COVERAGE": Look("open", "?"),
    "INCOMPLETE": Look("open", "?"),
    "UNGRADED": Look("open", "?"),
    "UNAVAILABLE": Look("open", "?"),
}

# By the label that every report gives a run.
MEANINGS = {
    "PASS": "Every case was checked, and the build clears the bar.",
    "PASS with warnings": "The build clears the bar. Read the warnings before you ship it.",
    "BLOCKED": "The build clears the bar, but this gate is set to block on any warning.",
    "FAIL": "The build was checked and falls short of the bar, so it must not ship.",
    "NO_COVERAGE": "The gate had nothing that it could check. That blocks, just as a failure does.",
    "INCOMPLETE": "Some evidence is missing. A half-checked gate blocks, just as a failure does.",
    "UNGRADED": "Some cases have no required check, so nothing shows that they pass. That blocks.",
    "ERROR": "The gate could not finish its own work, so this build is not cleared to ship.",
    "SKIPPED": "Nothing that triggers the gate changed, so nothing was checked.",
}


def look(status: str) -> Look:
    return _LOOKS.get(status, Look("idle", "–"))
