"""Made-up values in place of personal data, for a case that an agent must still be able to run."""

import re
from collections.abc import Iterable
from hashlib import shake_128
from itertools import count
from typing import Any

from msgspec.structs import replace
lazy from stdnum import iban, luhn

from gate_action.privacy.finding import Finding, blank_out, map_text, squeeze, substitute
from gate_action.privacy.masking import Masker
from gate_action.privacy.screen import find_personal_data, plain
lazy from gate_action.privacy.phones import NUMBER

_ISSUER_DIGITS = 4
_FICTIONAL_PHONES = 555_0100


class StandIns:
    """One value always gets one stand-in, in its own format and with a valid checksum.

    A stand-in depends on the order of first appearance, never on the value, so it cannot be
    traced back. Secrets are masked. Personal data in `keep` (the stand-ins of an earlier
    recording, say) stays as it is.
    """

    def __init__(self, secrets: Iterable[str] = (), *, keep: str = "") -> None:
        self._masker = Masker(secrets)
        self._kept = {finding.identity for finding in find_personal_data(keep)}
        self._serials = count(1)
        self._made: dict[str, str] = {}  # By a finding's identity.
        self._numbers: dict[str, Finding] = {}  # By digits, to know them without their context.

    def replace(self, text: str) -> str:
        text = self._masker.mask_secrets(text)
        findings = find_personal_data(text)
        self._numbers |= {squeeze(f.value): f for f in findings if f.kind in ("phone", "ssn")}
        findings += self._known_numbers(blank_out(plain(text), findings))
        return substitute(text, sorted(findings, key=lambda f: f.start), self._stand_in)

    def replace_value(self, value: Any) -> Any:
        """All text of a JSON value. Pass everything that belongs together in one call."""
        map_text(value, self.replace)  # A number may appear before the words that give it away.
        return map_text(value, self.replace)

    def _known_numbers(self, text: str) -> list[Finding]:
        if not self._numbers:
            return []
        return [
            Finding(known.kind, *match.span(), match[0])
            for match in NUMBER.finditer(text)
            if (known := self._numbers.get(squeeze(match[0])))
        ]

    def _stand_in(self, finding: Finding) -> str:
        identity = finding.identity
        if identity in self._kept:
            return finding.value
        while identity not in self._made:
            made = _invent(finding, next(self._serials))
            if replace(finding, value=_lay_out(made, finding)).identity not in self._kept:
                self._made[identity] = made
        return _lay_out(self._made[identity], finding)


def _invent(finding: Finding, serial: int) -> str:
    """A whole email address; otherwise the characters that end the number."""
    real = squeeze(finding.value)
    digits = "".join(str(1 + byte % 8) for byte in shake_128(b"%d" % serial).digest(len(real)))
    match finding.kind:
        case "email":
            return f"person{serial}@example.com"
        case "card":
            body = real[:_ISSUER_DIGITS] + digits[_ISSUER_DIGITS:-1]
            return body + str(luhn.calc_check_digit(body))
        case "iban":
            account = "".join(
                "X" if old.isalpha() else new for old, new in zip(real, digits, strict=True)
            )[4:]
            return f"{real[:2]}{iban.calc_check_digits(f'{real[:2]}00{account}')}{account}"
        case "phone":
            return str(_FICTIONAL_PHONES + serial)
        case _:
            return "1" + digits[1:]


def _lay_out(made: str, finding: Finding) -> str:
    """Writes `made` over the end of the number, keeping its separators and extension."""
    if finding.kind == "email":
        return made if "@" in finding.value else made.replace("@", "%40")
    number = finding.value
    if finding.kind == "phone":
        number = re.split(" ?[ex]", number)[0]
    left = list(made)
    written = [left.pop() if left and old.isalnum() else old for old in reversed(number)]
    return "".join(reversed(written)) + finding.value[len(number) :]
