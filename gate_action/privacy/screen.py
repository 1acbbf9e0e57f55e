"""Cheap filters in front of the detectors, which ordinary text never even imports.

A filter reduces text to its shape in one pass of `bytes.translate`. It may let harmless text
through; it must never stop text in which a detector would find something.
"""

import re
from functools import lru_cache
from string import ascii_letters, ascii_uppercase, digits

from gate_action.privacy.colour import through_colour, uncoloured
from gate_action.privacy.figures import has_figures
from gate_action.privacy.finding import Finding
lazy from gate_action.privacy import personal, secret_formats

# In UTF-8, these bytes start the non-Latin digits and letters of `_PLAIN`; all become one mark.
_FOREIGN, _MARK = b"\xd9\xdb\xe0\xef", "\xef"
_NUMBERS = bytes.maketrans(
    (digits + ascii_uppercase).encode() + _FOREIGN, b"0" * 10 + b"A" * 26 + b"\xef" * 4
)
# With every byte of its typographic spaces and dashes.
_SEPARATORS = b" .-()/+\xc2\xe2\xe3" + bytes(range(0x80, 0xC0))
_KEY_CHARACTERS = (ascii_letters + digits + "_-+/").encode()
_KEYS = bytes.maketrans(_KEY_CHARACTERS, b"k" * len(_KEY_CHARACTERS))
_SHORTEST_KEY = 20
_KEY_RUN = b"k" * _SHORTEST_KEY
# Each format in `secret_formats` holds one of these, in some letter case.
_KEY_SIGNS = (
    *("sk-", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "akia", "asia"),
    *("aiza", "ya29.", "xox", "xapp-", "k_live_", "k_test_", "whsec_", "hf_", "gsk_", "npm_"),
    *("xai-", "pypi-", "sg.", "eyj", "-----begin", "hooks.slack", "bearer", "secret"),
)

# Typographic and non-Latin forms, each to one ASCII character, so that positions hold.
_PLAIN = {
    **dict.fromkeys((0xA0, *range(0x2002, 0x200B), 0x202F, 0x3000), " "),
    **dict.fromkeys((*range(0x2010, 0x2014), 0x2212), "-"),
    **{wide: chr(wide - 0xFEE0) for wide in range(0xFF01, 0xFF5F)},
    **{zero + n: str(n) for zero in (0x660, 0x6F0, 0x966) for n in range(10)},
}
_FANCY = f"[{''.join(map(chr, _PLAIN))}]"


def plain(text: str) -> str:
    return text if text.isascii() else re.sub(_FANCY, lambda m: _PLAIN[ord(m[0])], text)


def may_hold_personal_data(text: str, closely: bool = True) -> bool:
    """An `@`, the start of an IBAN, or seven digits in a run which, read closely, is no date."""
    if "\x1b" in text:
        text = uncoloured(text)
    shape = text.encode("utf-8", "replace").translate(_NUMBERS, _SEPARATORS).decode("latin-1")
    if _MARK in shape and (simple := plain(text)) != text:
        return may_hold_personal_data(simple, closely)
    if "@" in shape or "AA00" in shape or "%40" in text:
        return True
    return "0000000" in shape and (not closely or has_figures(plain(text)))


def may_hold_secrets(text: str) -> bool:
    """A long unbroken run and a key's prefix, or the `@` that follows a password in a URL."""
    if "\x1b" in text:
        text = uncoloured(text)
    if "@" in text and "://" in text:
        return True
    if text.encode("utf-8", "replace").translate(_KEYS).find(_KEY_RUN) < 0:
        return False
    return any(map(text.lower().__contains__, _KEY_SIGNS))


def find_personal_data(text: str) -> list[Finding]:
    """Emails, IBANs, cards, US social security and phone numbers; in order, never overlapping."""
    return list(_detected(text)) if may_hold_personal_data(text, False) else []


@lru_cache(maxsize=4)  # A reply is read by its evaluator, and at once again to be masked.
def _detected(text: str) -> list[Finding]:
    return through_colour(personal.detect, plain(text))


def find_secrets(text: str) -> list[Finding]:
    """Keys and tokens in well-known formats; in order, never overlapping."""
    if not may_hold_secrets(text):
        return []
    return through_colour(secret_formats.detect, text)
