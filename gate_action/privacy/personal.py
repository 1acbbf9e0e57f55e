"""The detectors of personal data. Every pattern is bounded or possessive, so time is linear."""

import re
from collections.abc import Callable
from functools import cache

lazy from stdnum import iban, luhn, numdb

from gate_action.privacy.context import END, START, after, before, is_amount, is_labelled
from gate_action.privacy.figures import Runs, runs_of_figures, within
from gate_action.privacy.finding import Finding, Kind, Spans, blank_out, squeeze
from gate_action.privacy.phones import DIGITS, phones

_LETTER = "A-Za-z0-9À-ÖØ-öø-ӿ"  # Latin, Greek, Cyrillic: scripts that put spaces between words.
_LOCAL = rf"[{_LETTER}._%+'\-]"
_EMAIL = re.compile(
    rf"(?<!{_LOCAL})(?:(?<=\\)[nrt])?[._%+'\-]*+"
    rf"(?P<address>(?:{_LOCAL}++@|(?:(?!%40){_LOCAL})++%40)"  # The second is as in a URL.
    rf"(?:[{_LETTER}\-]{{1,63}}\.){{1,8}}(?P<top>xn--[a-z0-9]{{2,20}}|[A-Za-z]{{2,24}}|[а-я]{{2,8}}))"
    r"(?![A-Za-z0-9])"
)
_PORT_OR_PATH = re.compile(":[0-9]|/")
_FILE_TYPES = {"png", "jpg", "jpeg", "gif", "svg", "webp", "js", "css", "json", "service"}

_CHECK_DIGITS = re.compile(r"[0-9](?<=[A-Za-z]{2}[0-9])[0-9]")
_IBAN = re.compile(rf"{START}[A-Za-z]{{2}}[0-9]{{2}}(?:[ -]?[A-Za-z0-9]){{11,31}}")

_CARD = re.compile(
    rf"(?=[0-9]{{4}}){START}(?<!\+)(?<![0-9a-f]{{4}}-)(?=([0-9]{{12,19}}"
    r"|[0-9]{4}([ .-])(?:[0-9]{6}\2[0-9]{4,5}|[0-9]{4}\2[0-9]{4}(?:\2[0-9]{1,4}){0,2}))"
    rf"{END})"
)
_ISSUERS = re.compile(
    r"""4(?:.{12}|.{15}|.{17,18})                       # Visa
    | (?:5[1-5]..|222[1-9]|22[3-9].|2[3-6]..|27[01].|2720).{12}  # Mastercard
    | 3[47].{13}                                        # American Express
    | (?:30[0-59]|3[689].).{11,16}                      # Diners Club
    | 35.{14,17} | (?:2131|1800).{11}                   # JCB, and its older ranges
    | (?:5[06-9]|6.).{10,17} | 0604.{8,15}              # Maestro, Discover, UnionPay, Elo, Verve
    | 220[0-5].{12,15} | 8[12].{14,17} | 9792.{12}      # Mir, RuPay, Troy
    """,
    re.VERBOSE,
)
_USUAL_CARD_LENGTHS = (15, 16)

_SSN = re.compile(
    rf"(?=[0-9]){START}(?<![0-9]-)[0-9]{{3}}([ .-]?)[0-9]{{2}}\1[0-9]{{4}}{END}(?!-[0-9])"
)
_ISSUED_SSN = re.compile(r"(?!000|666|9)...-(?!00)..-(?!0000)....")
_SSN_WORDS = re.compile(
    r"(?<![a-z])(?:ssn|ss ?#|social[ _-]?security|social is|tax(?:payer)?[ _-]?id)", re.IGNORECASE
)


def _emails(text: str, _: Runs) -> Spans:
    if "@" not in text and "%40" not in text:
        return
    for match in _EMAIL.finditer(text):
        start, end = match.span("address")
        is_login = text.startswith(("git@", "git%"), start) or (
            text.endswith("://", 0, start) and _PORT_OR_PATH.match(text, end)
        )
        if not (is_login or match["top"].lower() in _FILE_TYPES or text.startswith("()", end)):
            yield start, end


@cache
def _iban_length(country: str) -> int:
    """0 for letters that are no country of the IBAN registry."""
    layout = numdb.get("iban").info(country)[0][1].get("bban")  # As in `4!a6!n8!n`.
    return 4 + sum(map(int, re.findall("[0-9]+", layout))) if layout else 0


def _ibans(text: str, runs: Runs) -> Spans:
    for digits in _CHECK_DIGITS.finditer(text):
        if not (match := _IBAN.match(text, digits.start() - 2)):
            continue
        written = match[0]
        if not (length := _iban_length(written[:2].upper())):
            continue
        # Only its length tells the last group from the word that follows.
        whole = re.match(rf"(?:[ -]?[A-Za-z0-9]){{{length}}}(?![A-Za-z0-9])", written)
        # In lower case it needs an account's digits: a word and a number start the same way.
        numbered = whole and runs and re.search("[0-9]{7}", squeeze(whole[0]))
        likely = written[:2].isupper() or numbered
        if whole and likely and iban.is_valid(whole[0], check_country=False):
            yield match.start(), match.start() + whole.end()


def _is_card(number: str) -> bool:
    if not _ISSUERS.fullmatch(number):
        return False
    return bool(luhn.is_valid(number))


def _cards(text: str, runs: Runs) -> Spans:
    for match in within(runs, _CARD, text):
        start, written = match.start(), match[1]
        groups = written.split(match[2] or " ")
        if len(groups) > 1 and all(g.endswith("00") and int(g) for g in groups[:4]):
            continue  # A row of round figures.
        # A fifth group may be a part of the number, or the expiry or security code.
        for count in range(len(groups), min(4, len(groups)) - 1, -1):
            number = "".join(groups[:count])
            end = start + len(number) + count - 1
            if _is_card(number) and (
                len(number) in _USUAL_CARD_LENGTHS
                or not (is_labelled(text, start) or is_amount(text, start, end))
            ):
                yield start, end
                break


def _social_security_numbers(text: str, runs: Runs) -> Spans:
    for match in within(runs, _SSN, text):
        start, end = match.span()
        named = _SSN_WORDS.search(before(text, start) + after(text, end))
        usual = _ISSUED_SSN.fullmatch(match[0])
        if (named and usual) or (
            (named or usual) and not (is_labelled(text, start) or is_amount(text, start, end))
        ):
            yield start, end


# Surest first: what one detector finds is hidden from those after it. With each stands the
# length of the run of figures that it needs.
_DETECTORS: tuple[tuple[Kind, Callable[[str, Runs], Spans], int], ...] = (
    ("email", _emails, 0),
    ("iban", _ibans, 0),
    ("card", _cards, 12),
    ("ssn", _social_security_numbers, 9),
    ("phone", phones, DIGITS.start),
)


def detect(text: str) -> list[Finding]:
    findings: list[Finding] = []
    runs = runs_of_figures(text)
    for kind, detector, least in _DETECTORS:
        long = runs and [run for run in runs if run[1] - run[0] >= least]
        if least and not long:
            continue
        found: list[Finding] = []
        for start, end in detector(text, long):
            if not found or start >= found[-1].end:
                found.append(Finding(kind, start, end, text[start:end]))
        if found:
            text = blank_out(text, found)
            findings += found
    return findings and sorted(findings, key=lambda finding: finding.start)
