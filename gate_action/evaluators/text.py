"""Evaluators of a reply's text."""

import re
from collections import Counter
from typing import Annotated, Literal
from unicodedata import normalize

lazy from rapidfuzz.distance import Indel

from gate_action.evaluators.contract import (
    CannotCheck,
    Comparison,
    Evaluator,
    Sample,
    Verdict,
    about,
)
from gate_action.evaluators.patterns import Pattern
from gate_action.evaluators.setting import Setting

MAX_FUZZY_CELLS = 10**10  # The product of the two lengths; about a second's work.

Share = Annotated[float, about("The least score that passes, from 0 to 1.", least=0, most=1)]
IgnoreCase = Annotated[bool, about("Capitals and small letters count as the same.")]

_EQUAL = Verdict.passed("equals the expected text")
_UNEQUAL = Verdict.failed("differs from the expected text")
_ALWAYS_QUICK = 4096  # Characters.
_INVISIBLE = {  # Spaces and hyphens that forbid a line break, and marks that allow one.
    **dict.fromkeys("\u00a0\u202f\u2009", " "),
    **dict.fromkeys("\u2010\u2011", "-"),
    **dict.fromkeys("\u00ad\u200b", ""),
}
_CURLY = {**dict.fromkeys("‘’", "'"), **dict.fromkeys("“”", '"')}
_WITH_FLAGS = re.compile("/.+/(?:g?im?|gm?|ig)")
_ARTICLES = {"a", "an", "the"}
# Chinese and Japanese put no spaces between words, so each character counts as one.
_TOKEN = r"[\u3040-\u30ff\u3400-\u9fff]|-?\d++(?:[.,]\d++)*+|[^\W\d_\u3040-\u30ff\u3400-\u9fff]+"


def canonical(text: str, ignore_case: bool = False) -> str:
    """Without the differences that nobody can see, such as line ends and composed accents."""
    if not text.isascii():
        text = _composed(_replaced(text, _INVISIBLE))
    text = text.replace("\r\n", "\n").strip()
    return text.casefold() if ignore_case else text


def _replaced(text: str, plainer: dict[str, str]) -> str:
    """Many times faster than `str.translate`, which looks each character up."""
    for fancy, plain in plainer.items():
        text = text.replace(fancy, plain)
    return text


def _composed(text: str) -> str:
    """Normalising takes quadratic time on a pile of accents, so such piles are cut up."""
    pieces = re.split(r"([^\w\x00-\x7f]{64})", text) if len(text) > _ALWAYS_QUICK else [text]
    return "".join([normalize("NFC", piece) for piece in pieces])


def _listed_texts(sample: Sample) -> list[str]:
    """Without quotes, `[12]` is more likely a citation or a class of characters than a list."""
    return sample.listed if '"' in sample.expected else []


def _against(threshold: float, measure: str, score: float) -> Verdict:
    if round(score, 9) >= threshold:
        return Verdict.passed(f"{measure} {score:.3g} meets {threshold:g}", score)
    return Verdict.failed(f"{measure} {score:.3g} is under {threshold:g}", score)


class ExactMatchEvaluator(Comparison):
    """The reply equals `expected`, apart from the space around it."""

    ignore_case: IgnoreCase = False

    def check(self, sample: Sample) -> Verdict:
        reply, expected = sample.reply, sample.expected
        if reply == expected:
            return _EQUAL
        same = canonical(reply, self.ignore_case) == canonical(expected, self.ignore_case)
        return _EQUAL if same else _UNEQUAL


class ContainsEvaluator(Evaluator):
    """The reply holds every `text`, or one of them with `any`; by default, `expected`."""

    text: Annotated[tuple[str, ...], about("One text to look for, or a list.")] = ()
    any: Annotated[bool, about("One of them is enough. With `negate`, this is the default.")] = (
        False
    )
    ignore_case: IgnoreCase = False

    @property
    def needs(self) -> Literal["expected"] | None:
        return None if self.text else "expected"

    def check(self, sample: Sample) -> Verdict:
        wanted = [*map(self._plain, self.text or _listed_texts(sample) or (sample.expected,))]
        if not all(wanted):
            raise CannotCheck("the text to look for is empty")
        reply = self._plain(sample.reply)
        missing = [text for text in wanted if text not in reply]
        if missing and not (self.any and len(missing) < len(wanted)):
            return Verdict.failed(f"lacks {self._named(missing)}")
        return Verdict.passed(f"contains {self._named([t for t in wanted if t not in missing])}")

    def _plain(self, text: str) -> str:
        return canonical(text if text.isascii() else _replaced(text, _CURLY), self.ignore_case)

    def _named(self, texts: list[str]) -> str:
        return ", ".join(f"`{text}`" for text in texts) if self.text else "the expected text"


class RegexEvaluator(Evaluator):
    """`pattern` matches somewhere in the reply; by default, `expected` is the pattern."""

    pattern: Annotated[str | None, about("A regular expression, as Python writes them.")] = None
    ignore_case: IgnoreCase = False

    @property
    def needs(self) -> Literal["expected"] | None:
        return "expected" if self.pattern is None else None

    def prepare(self, setting: Setting) -> None:
        if self.pattern == "":
            raise ValueError("`pattern` is empty, so it would match anything")
        if self.pattern:
            _refuse_slips(self.pattern)
        self._own = Pattern(self.pattern, ignore_case=self.ignore_case) if self.pattern else None

    def check(self, sample: Sample) -> Verdict:
        if not self._own and _listed_texts(sample):
            raise CannotCheck("`expected` is a list, and no pattern; join its items with `|`")
        pattern = self._own or Pattern(sample.expected, ignore_case=self.ignore_case)
        if not pattern.source:
            raise CannotCheck("`expected` is empty, so it would match anything")
        if pattern.occurs_in(sample.reply):
            return Verdict.passed(f"matches `{pattern.source}`")
        return Verdict.failed(f"does not match `{pattern.source}`")


def _refuse_slips(pattern: str) -> None:
    """Each leaves a pattern that hardly anything matches, so a negated one would always pass."""
    if "\b" in pattern:
        raise ValueError("in double quotes, `\\b` is a backspace; put `pattern` in single quotes")
    if pattern.endswith("\n") and "(?x" not in pattern:
        raise ValueError("`pattern` ends in a line break; use `|-`, or `\\n` in single quotes")
    if _WITH_FLAGS.fullmatch(pattern):
        raise ValueError(
            "`pattern` is written as in JavaScript; leave out the slashes and use `ignore_case`, "
            "or write `[/]` for a slash that must match"
        )


class FuzzyMatchEvaluator(Comparison):
    """Similarity to `expected`, 1 - (insertions + deletions) / both lengths, meets `threshold`."""

    threshold: Share = 0.8
    ignore_case: IgnoreCase = True

    def check(self, sample: Sample) -> Verdict:
        reply, expected = (canonical(t, self.ignore_case) for t in (sample.reply, sample.expected))
        if len(reply) * len(expected) > MAX_FUZZY_CELLS:
            raise CannotCheck("the reply and `expected` are too long to compare by similarity")
        return _against(self.threshold, "similarity", Indel.normalized_similarity(reply, expected))


class TokenF1Evaluator(Comparison):
    """Word F1 against `expected`, ignoring case, punctuation and articles, meets `threshold`."""

    threshold: Share = 0.8

    def check(self, sample: Sample) -> Verdict:
        got, wanted = _words(sample.reply), _words(sample.expected)
        if not wanted:
            raise CannotCheck("`expected` has no words to compare with")
        f1 = 2 * (got & wanted).total() / (got.total() + wanted.total())
        return _against(self.threshold, "token F1", f1)


def _words(text: str) -> Counter[str]:
    words = re.findall(_TOKEN, canonical(text, ignore_case=True))
    return Counter([word for word in words if word not in _ARTICLES] or words)
