"""Takes personal data and secrets out of text before it is stored or shown."""

import json
import os
import re
from collections.abc import Iterable
from copy import copy
from operator import attrgetter
from typing import Any
lazy from urllib.parse import quote, quote_plus

from gate_action.model.digest import value_digest
from gate_action.privacy.colour import uncoloured
from gate_action.privacy.finding import map_text, substitute
from gate_action.privacy.screen import (
    find_personal_data,
    find_secrets,
    may_hold_personal_data,
    may_hold_secrets,
)
from gate_action.privacy.secret_values import (
    SHORTEST_LEAK,
    SHORTEST_SECRET,
    declared_secrets,
    environment_secrets,
)

_SHORTEST_LINE = 16  # Of a secret with several lines; shorter ones are braces and headings.
_mask = attrgetter("mask")


def _spellings(secret: str) -> set[str]:
    """A secret as it is, quoted by JSON or Python, in a URL, by line, and without its scheme."""
    lines = {line for raw in secret.splitlines() if len(line := raw.strip()) >= _SHORTEST_LINE}
    valid = secret.encode(errors="replace").decode()
    quoted = (json.dumps(valid), json.dumps(valid, ensure_ascii=False), repr(valid))
    in_url = (quote(valid), quote(valid, safe=""), quote_plus(valid))
    bare = re.findall(rf"(?i)^(?:bearer|basic|token) +(\S{{{SHORTEST_SECRET},}})$", secret)
    return {secret, *(text[1:-1] for text in quoted), *in_url, *lines, *bare}


class Masker:
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        given = {*secrets, *declared_secrets()}
        known = {
            s for secret in given if len(secret) >= SHORTEST_SECRET for s in _spellings(secret)
        }
        self._secrets = sorted(known, key=len, reverse=True)  # One may be a part of another.
        self._told: dict[str, str] = {}

    def told_by(self, *sources: str) -> Masker:
        """Also masks what these hold where it is repeated without the words that tell of it."""
        found = (finding for source in sources for finding in find_personal_data(source))
        if not (told := {each.value: each.mask for each in found if each.kind != "email"}):
            return self
        masker = copy(self)
        masker._told = self._told | told
        return masker

    def may_change(self, text: str) -> bool:
        """False only if `mask` would leave the text, and every part of it, as it is."""
        if "\x1b" in text:
            return True
        for secret in self._secrets:
            if secret in text:
                return True
        return may_hold_personal_data(text) or may_hold_secrets(text)

    def mask(self, text: str, shortest: int = SHORTEST_SECRET) -> str:
        """Returns the very same object when there is nothing to mask."""
        if len(text) < SHORTEST_SECRET:
            return text
        text = self.mask_secrets(text, shortest)
        if findings := find_personal_data(text):
            text = substitute(text, findings, _mask)
        if self._told and may_hold_personal_data(text):
            for value, mask in self._told.items():
                text = text.replace(value, mask)
        return text

    def mask_name(self, name: str) -> str:
        """Names that differ stay different, and a password that is a mere word changes none.

        Runs pair by name, so one must not depend on a variable that only some of them have.
        """
        masked = self.mask(name, SHORTEST_LEAK)
        return name if masked == name else f"{masked}-{value_digest(name)[:8]}"

    def mask_quote(self, text: str, source: str) -> str:
        """Masks text about `source`, which may repeat a number without the words that tell."""
        return (self.told_by(source) if may_hold_personal_data(text) else self).mask(text)

    def mask_secrets(self, text: str, shortest: int = SHORTEST_SECRET) -> str:
        shown = uncoloured(text)
        for secret in self._secrets:
            if secret in shown and len(secret) >= shortest:
                text = shown = shown.replace(secret, "[SECRET]")
        if findings := find_secrets(text):
            return substitute(text, findings, _mask)
        return text

    def mask_value(self, value: Any) -> Any:
        """Masks the keys, text and whole numbers of a JSON value."""
        return map_text(value, self.mask)


def environment_masker() -> Masker:
    return Masker(environment_secrets(os.environ))
