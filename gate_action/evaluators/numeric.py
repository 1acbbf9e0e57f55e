"""Compares numbers as people write them."""

import re
import sys
from collections.abc import Iterator
from decimal import Decimal
from itertools import starmap
from typing import Annotated
from unicodedata import normalize

from gate_action.evaluators.contract import (
    CannotCheck,
    Comparison,
    Sample,
    Verdict,
    about,
    unreadable,
)

# Digits that are joined stay together, so that 2,5 or 11:30 never passes for 1,5 or 10:30.
_FIGURE = re.compile(
    r"(?=[-−.0-9])"
    r"(?!(?:(?<=CO)|(?<=m)|(?<=ft)|(?<=[mts}]\^))[23](?![.,]?[0-9]))"  # Part of a unit.
    r"(?:(?<![\w)\]])[-−][$€£¥]?)?(?:(?<![\w.])\.)?[0-9]++"
    r"(?: [1-9]/[1-9][0-9]?(?![0-9/])"
    r"|(?:(?:[.,:/-]|\^-?)[0-9]++|(?<![0-9]{4})[ \u00a0\u202f'][0-9]{3}(?![0-9]))*+)"
    r"(?:[eE][-+]?[0-9]{1,3}(?!\w))?"
    r"(?:(?:\s(?i:thousand|million|billion|trillion)|[kKMB]|bn)\b)?"
)
_SCALES = {
    **dict.fromkeys(("thousand", "k"), 10**3),
    **dict.fromkeys(("million", "m"), 10**6),
    **dict.fromkeys(("billion", "b", "bn"), 10**9),
    "trillion": 10**12,
}
_SCALE = re.compile(r"\s?([A-Za-z]+)$")
_MIXED = re.compile(r"(-?)([0-9]+) ([0-9])/([0-9]+)")
# LaTeX and typography, as they would be typed. Each is tried only on text that has its sign.
_TYPESET = (
    ("\\", r"(?<=[0-9,])\\[,!](?=[0-9])|\\(?=\$)", ""),
    ("{", r"(?<=[0-9])\{([,.])\}(?=[0-9])|(?<=\^)\{(-?[0-9]++)\}", r"\1\2"),
    ("frac", r"(?<=[0-9])(?=\\[dt]?frac)", " "),
    ("frac", r"\\[dt]?frac\{(-?[0-9.]++)\}\{([0-9.]++)\}", r"\1/\2"),
    ("–", r"–(?=[$€£¥]?[0-9])", "-"),
    *(
        (sign, f" ?{sign}", " " + normalize("NFKC", sign).replace("\u2044", "/"))
        for sign in "¼½¾⅓⅔"
    ),
)
_UNADORNED = str.maketrans("−", "-", "$€£¥ \u00a0\u202f'")
_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2}(?:,[0-9]{2,3})*,[0-9]{3}(?:\.[0-9]+)?")
_DECIMAL_COMMA = re.compile(r"-?(?:[0-9]+|[0-9]{1,3}(?:\.[0-9]{3})+),[0-9]+")
_FINITE = sys.float_info.max


def _last_figure(text: str) -> str | None:
    for sign, typeset, typed in _TYPESET:
        if sign in text:
            text = re.sub(typeset, typed, text)
    figures = _FIGURE.findall(text)
    return figures[-1] if figures else None


def _readings(got: str, expected: str) -> Iterator[tuple[Decimal | None, Decimal | None]]:
    """`5 million` is 5,000,000 and never `5 billion`. It is also 5, to a question in millions."""
    (got, got_scale), (expected, scale) = _scaled(got), _scaled(expected)
    yield _value(got, got_scale), _value(expected, scale)
    if got_scale == scale or 1 in (got_scale, scale):
        yield _value(got), _value(expected)


def _scaled(figure: str) -> tuple[str, int]:
    word = _SCALE.search(figure)
    return (figure[: word.start()], _SCALES[word[1].lower()]) if word else (figure, 1)


def _value(figure: str, scale: int = 1) -> Decimal | None:
    """None for a date, a time, a range, a power and the like."""
    if "/" in figure and (mixed := _MIXED.fullmatch(figure.replace("−", "-"))):
        sign, whole, top, bottom = mixed.groups()
        figure = f"{sign}{Decimal(whole) * int(bottom) + int(top)}/{bottom}"
    figure = figure.translate(_UNADORNED)
    if _THOUSANDS.fullmatch(figure):
        figure = figure.replace(",", "")
    elif _DECIMAL_COMMA.fullmatch(figure):
        figure = figure.replace(".", "").replace(",", ".")
    top, _, bottom = figure.partition("/")
    try:
        value = Decimal(top) / Decimal(bottom) if bottom else Decimal(top)
        return value if scale == 1 else value * scale
    except ArithmeticError:
        return None


class NumericMatchEvaluator(Comparison):
    """The last number in the reply equals the last in `expected`, within either tolerance."""

    tolerance: Annotated[float, about("The difference allowed.", least=0, most=_FINITE)] = 0.0
    relative_tolerance: Annotated[
        float, about("The same, as a share of `expected`: 0.05 is 5%.", least=0, most=_FINITE)
    ] = 0.0

    def check(self, sample: Sample) -> Verdict:
        expected, got = _last_figure(sample.expected), _last_figure(sample.reply)
        if expected is None:
            raise CannotCheck("`expected` holds no number")
        if len(sample.listed) > 1:
            raise CannotCheck("`expected` is a list, and not one number")
        if got is None:
            return unreadable("the reply holds no number")
        if got == expected or any(starmap(self._is_close, _readings(got, expected))):
            return Verdict.passed("equals the expected number")
        return Verdict("FAIL", f"expected {expected}, got {got}", 0.0, expected, got)

    def _is_close(self, got: Decimal | None, expected: Decimal | None) -> bool:
        """In decimal, as written: in binary, 0.31 is further than 0.01 from 0.3."""
        if got is None or expected is None:
            return False
        relative = Decimal(str(self.relative_tolerance)) * abs(expected)
        return abs(got - expected) <= max(Decimal(str(self.tolerance)), relative)
