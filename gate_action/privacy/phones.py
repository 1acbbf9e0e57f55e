"""Phone numbers, which have no checksum: only their form and the words beside them tell."""

import re

lazy import phonenumbers

from gate_action.privacy.context import (
    END,
    START,
    after,
    before,
    cells_under,
    is_amount,
    is_labelled,
)
from gate_action.privacy.figures import DATE, Runs, within
from gate_action.privacy.finding import Spans, squeeze

DIGITS = range(7, 16)

_NORTH_AMERICAN = r"(?:\+?1[ .-]?)?(?:\([0-9]{3}\)[ -]?|[0-9]{3}[ .-])[0-9]{3}[ .-][0-9]{4}"
_OPENING_HOURS = r"[0-9]{1,2}(?::[0-9]|/7|(?:-[0-9]{1,2})? ?(?:[ap]\.?m\b|hours|days))"
_GROUP = r"(?:\(\+?[0-9]{1,5}(?: [0-9]{1,3})?\)|[0-9]++)"
NUMBER = re.compile(
    rf"(?=[0-9(+]){START}(?<![0-9A-Z]-)(?<!call_)(?!(?<=[A-Za-z]/)[0-9]+\.)(?P<number>{_NORTH_AMERICAN}(?![0-9]|[.-][0-9])"
    rf"|\+?{_GROUP}(?:(?:/ |[./-]| (?!{_OPENING_HOURS}))?{_GROUP}){{0,12}}+)"
    rf"(?: ?(?:x|ext\.? ?)[0-9]{{1,6}})?{END}"
)
_OTHER_NUMBER = re.compile(
    rf"(?:{DATE})(?:\ .*)?"
    r"""
    | (?:19|20)\d\d(?:[ /-](?:19|20)\d\d)+                      # Years
    | [012]\d[03]0-[012]\d[03]0                                 # Hours
    | \d{1,2}\.\d\d-\d{1,2}\.\d\d
    | \d+00[/-]\d+000?                                          # Round ranges
    | \d{1,3}(?:\.(?:1?\d?\d|2[0-4]\d|25[0-5])){3}(?:/\d+)?     # IP addresses
    | \+?(?!\d{3,4}\.\d{4}$|\d\.\d{10}$)\d+\.\d+                # Decimals
    | [1-9]\d?\.\d\d?\.\d+                                      # Versions
    | \d(?:\ \d)+\ \d\d(?:\ \d\d)*                              # Counting
    """,
    re.VERBOSE,
)
_ROUND = re.compile(r"[1-9]\d*000|[1-9]\d{0,2}(?:[ .]\d{3})*[ .]000")
_WORDS = re.compile(
    r"(?<![a-z])(?:(?:tele|cell)?phones?|call(?:s|ed|ing|back|er)?|mobile|fax(?:ed)?|tel|cell|mob|"
    r"dial(?:l?ed|l?ing)?|whats ?app|sms|hotline|helpline|landline|voicemail|ph|"
    r"t[eé]l[eé]fono?|téléphone|telefone|tél|handy|móvil|celular|"
    r"(?:text|ring|reach|contact|message)(?:ed)? (?:me|us|him|her|them|(?:\w+ )?(?:at|on))|"
    r"(?:contact|my|his|her) number|(?:contact|office|desk)(?=:))"
    r"(?![a-z])|電話|电话|手机|携帯|전화|телефон|[☎📞📱]"
)
# Too common to count beside a bare run of digits.
_WEAK_WORDS = re.compile(
    r"(?<![a-z])(?:contact|reach|ring|text|answering|messages?|office|desk|your number)(?![a-z])"
)
_HEADING = re.compile(
    r"\W*+(?:\w+ )?(?:(?:tele|cell)?phone|mobile|fax|tel|cell|whatsapp)(?: number| no)?\W*+"
)
_SENTENCE_END = re.compile(r"(?<=[a-z]{4})[.!] |\n\n")
_OTHER_SENSES = re.compile(
    r"(?:api|function|tool|system|method|model|so)[ _-]call\w*"
    r"|(?:mobile|phone|call)[ _-](?:app|game|user|plan|sale|revenue|traffic|volume|count|option)"
)
_NEXT_CLAUSE = re.compile(r",(?! (?:my|his|her|our|their|your) )")
_LISTED = re.compile(r"[,;]? (?:and |or )?")
_JOINED = re.compile(r"(?:\b(?:at|on|is|was|to|via|number|no)|[:=#])\W*$")
_FILLERS = re.compile(r"(?:\W|_|\b(?:at|on|is|me|us|number|no)\b)+$")


def phones(text: str, runs: Runs) -> Spans:
    last = 0  # Where the last one ended: a word announces a whole list.
    headed = {*cells_under(_HEADING, text)}
    for match in within(runs, NUMBER, text):
        start, end = match.span()
        number = match["number"]
        if len(number) < DIGITS.start or _OTHER_NUMBER.fullmatch(number):
            continue
        if is_amount(text, start, end):
            continue
        if length := _international_length(text, start, number):
            yield start, end if length == len(number) else start + length
        elif (
            len(squeeze(number)) in DIGITS
            and not is_labelled(text, start)
            and (
                (last and _LISTED.fullmatch(text, last, start))
                or start in headed
                or _is_north_american(number)
                or _is_announced(text, start, end, number)
            )
        ):
            last = end
            yield start, end


def _international_length(text: str, start: int, number: str) -> int:
    """How much of `number` is one with a country code; other figures may follow it."""
    if not re.match(r"\(?\+|00[1-9][0-9]{0,2}[ .-]", number):
        return 0
    if number[1:].isdecimal() and re.search(r"(?:[0-9] |\))$", before(text, start)):
        return 0  # A term of a sum.
    while len(squeeze(number)) >= DIGITS.start:
        if _is_dialable("+" + number.lstrip("(+0")):
            return len(number)
        number = number.rpartition(" ")[0]
    return 0


def _is_dialable(number: str) -> bool:
    try:
        reason = phonenumbers.is_possible_number_with_reason(phonenumbers.parse(number))
    except phonenumbers.NumberParseException:
        return False
    return reason == phonenumbers.ValidationResult.IS_POSSIBLE


def _is_north_american(number: str) -> bool:
    """`(415) 555-2671` and `415-555-2671` are recognisable alone; three spaced figures are not."""
    return bool(re.fullmatch(_NORTH_AMERICAN, number)) and not number.replace(" ", "").isdecimal()


def _is_announced(text: str, start: int, end: int, number: str) -> bool:
    """The more a number looks like a plain quantity, the nearer the word must be."""
    lead = re.sub("(?<=[a-z])(?=[A-Z])|_", " ", before(text, start)).lower()  # As in `homePhone`.
    lead = _OTHER_SENSES.sub("", _SENTENCE_END.split(lead)[-1])
    trail = re.split(r"[.!?;] |\n", after(text, end).lower())[0]
    if _ROUND.fullmatch(number):
        return bool(_WORDS.search(" ".join(_FILLERS.sub("", lead).split()[-1:])))
    near = lead if _JOINED.search(lead) else " ".join(lead.split()[-3:])
    if not number.isdecimal() or number.startswith("0"):
        return bool(_WORDS.search(f"{lead}\n{trail}") or _WEAK_WORDS.search(f"{near}\n{trail}"))
    return bool(_WORDS.search(f"{near}\n{_NEXT_CLAUSE.split(trail)[0]}"))
