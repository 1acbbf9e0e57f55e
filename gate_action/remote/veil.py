"""Hides personal data and secrets in a trace that the server keeps, yet leaves it gradable.

A value becomes a tag: its kind and 24 bits of its digest, too few to single out a phone or card
number. For grading, a tag turns back into a value that the cases themselves spell out, or else
into a specimen of its kind, which the detectors still find.
"""

import re
from collections.abc import Callable, Iterable
from functools import cached_property, partial
from typing import Any

from msgspec import structs, to_builtins

from gate_action.model.attempt import ToolCall
from gate_action.model.digest import bytes_digest
from gate_action.privacy import find_personal_data, find_secrets
from gate_action.privacy.finding import Finding, map_text, squeeze, substitute
from gate_action.privacy.screen import may_hold_personal_data
from gate_action.traces.trace import Step

Change = Callable[[str], str]

_TAG = re.compile(r"\[(EMAIL|CARD|IBAN|SSN|PHONE|SECRET):([0-9a-f]{6})(?:@([0-9a-f]{6}))?\]")
_DOMAIN = re.compile(r"@([\w-]+(?:\.[\w-]+)+)")
_LONGEST_NUMBER = 48
_NUMBER = "$hidden_number"
_SPECIMENS = {
    "CARD": "4916 3385 0608 2832",
    "IBAN": "GB33BUKB20201555555555",
    "SSN": "219-45-7806",
    "PHONE": "+44 20 7946 0321",
    "SECRET": "ghp_" + "Zx81Qv" * 6,
}


def hide(text: str) -> str:
    for find in (find_secrets, find_personal_data):
        text = substitute(text, find(text), partial(_tag, text))
    return text


def _tag(text: str, found: Finding) -> str:
    value = text[found.start : found.end]
    domain = f"@{_digest(value.rpartition('@')[2].lower())}" * (found.kind == "email")
    return f"[{found.kind.upper()}:{_digest(value)}{domain}]"


class Unveiler:
    """`sources` gives the cases and evaluators. It is read only once a tag turns up."""

    def __init__(self, sources: Callable[[], Iterable[object]]) -> None:
        self._sources = sources

    def show(self, text: str) -> str:
        return _TAG.sub(self._value, text)

    def _value(self, tag: re.Match[str]) -> str:
        kind, digest, domain = tag.groups()
        if known := self._known.get(digest):
            return known
        return _SPECIMENS.get(kind) or f"hidden@{self._known.get(domain, 'hidden.example.org')}"

    @cached_property
    def _known(self) -> dict[str, str]:
        values: set[str] = set()

        def note(text: str) -> str:
            found = (*find_secrets(text), *find_personal_data(text))
            values.update(text[each.start : each.end] for each in found)
            values.update(_DOMAIN.findall(text.lower()))
            bare = text.rpartition(": ")[2]  # A number, without the words that would tell.
            if len(bare) <= _LONGEST_NUMBER and may_hold_personal_data(bare):
                values.add(bare)
            return text

        for source in self._sources():
            map_text(to_builtins(source, enc_hook=str), note)
        return {_digest(value): value for value in sorted(values)}


def rewritten(step: Step, change: Change) -> Step:
    """Every text of a step, but for its ids."""

    def text(raw: str | None) -> Any:
        return raw and change(raw)

    def value(raw: Any) -> Any:
        return _keeping_numbers(raw, map_text(raw, change))

    tool = step.tool and ToolCall(
        change(step.tool.name),
        value(step.tool.args),
        value(step.tool.result),
        text(step.tool.error),
    )
    texts = {name: text(getattr(step, name)) for name in ("name", "error", "input", "output")}
    requested = step.requested and tuple(map(change, step.requested))
    return structs.replace(step, tool=tool, requested=requested, **texts)


def _keeping_numbers(before: Any, after: Any) -> Any:
    """A number that was hidden is marked as one, and is one again once it is shown."""
    if isinstance(after, list):
        return list(map(_keeping_numbers, before, after, strict=True))
    if not isinstance(after, dict):
        return {_NUMBER: after} if type(before) is int and isinstance(after, str) else after
    digits = squeeze(str(after[_NUMBER])) if after.keys() == {_NUMBER} else ""
    if digits.isdecimal() and len(digits) <= _LONGEST_NUMBER:
        return int(digits)
    values = map(_keeping_numbers, before.values(), after.values(), strict=True)
    return dict(zip(after, values, strict=True))


def _digest(value: str) -> str:
    return bytes_digest(value.encode(errors="replace"))[:6]
