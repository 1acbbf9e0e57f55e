"""A piece of text that must not be stored or shown."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Literal

from msgspec import Struct

Kind = Literal["email", "card", "iban", "ssn", "phone", "secret"]
Spans = Iterator[tuple[int, int]]

_LONGEST_LABELLED = 48
_NATIONAL_DIGITS = 9  # What stays of a phone number however its country and trunk are written.


class Finding(Struct, frozen=True):
    kind: Kind
    start: int
    end: int
    value: str

    @property
    def mask(self) -> str:
        return f"[{self.kind.upper()}]"

    @property
    def identity(self) -> str:
        """Equal for one value written in different ways."""
        if self.kind == "email":
            return self.value.lower().replace("%40", "@")
        compact = squeeze(self.value)
        if self.kind == "phone":
            return re.split("[EX]", compact)[0][-_NATIONAL_DIGITS:]  # Without an extension.
        return compact


def squeeze(text: str) -> str:
    """Letters and digits only, in capitals."""
    return "".join(filter(str.isalnum, text)).upper()


def substitute(text: str, findings: Iterable[Finding], new: Callable[[Finding], str]) -> str:
    """Replaces findings that are in order and do not overlap."""
    parts, done = list[str](), 0
    for finding in findings:
        parts += (text[done : finding.start], new(finding))
        done = finding.end
    return "".join((*parts, text[done:]))


def blank_out(text: str, findings: Iterable[Finding]) -> str:
    """Hides findings from a further search, keeping every position."""
    return substitute(text, findings, lambda finding: "\0" * (finding.end - finding.start))


def map_text(value: Any, change: Callable[[str], str], key: str = "") -> Any:
    """Changes all text in a JSON value.

    A number may be a card, and only its key may say that it is a phone, so a short value is read
    after its key.
    """
    if isinstance(value, dict):
        return {change(str(k)): map_text(item, change, str(k)) for k, item in value.items()}
    if isinstance(value, list | tuple):
        return [map_text(item, change, key) for item in value]
    if type(value) not in (str, int):
        return value
    text = str(value)
    label = f"{change(key)}: " if key and len(text) <= _LONGEST_LABELLED else ""
    changed = change(label + text)
    changed = changed[len(label) :] if changed.startswith(label) else change(text)
    if changed == text:
        return value
    return int(changed) if isinstance(value, int) and changed.isdecimal() else changed
