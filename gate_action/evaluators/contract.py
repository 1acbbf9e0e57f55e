"""What an evaluator is given, and what it answers."""

from contextlib import suppress
from typing import ClassVar, Literal

from msgspec import DecodeError, Meta, Struct, json

from gate_action.model.attempt import Attempt
from gate_action.model.case import Case
from gate_action.model.result import CheckStatus
lazy from gate_action.evaluators.setting import Setting


class CannotCheck(Exception):
    """Makes a check `UNAVAILABLE`, with the message as its reason."""


class Sample(Struct, frozen=True, gc=False):
    """One reply to grade. `reply` and `expected` have been through `extract`."""

    reply: str
    _expected: str | None
    case: Case
    attempt: Attempt

    @property
    def expected(self) -> str:
        """Reading it where there is none makes the check unavailable, so it cannot pass."""
        if self._expected is None:
            raise CannotCheck("the case has no `expected` to compare with")
        return self._expected

    @property
    def listed(self) -> list[str]:
        """The items of an `expected` that is a JSON list of texts and numbers; else none."""
        if self.expected.startswith("["):
            with suppress(DecodeError, RecursionError):
                items = json.Decoder(float_hook=str).decode(self.expected)  # Numbers stay as typed.
                if all(type(item) in (str, int) for item in items):
                    return [*map(str, items)]
        return []


class Verdict(Struct, frozen=True, gc=False):
    status: CheckStatus
    reason: str
    score: float | None = None
    expected: str | None = None  # The two values compared, where they are not the whole texts.
    got: str | None = None
    compared: bool = True  # False when the reply had nothing to compare: `negate` leaves it.

    @staticmethod
    def passed(reason: str, score: float = 1.0) -> Verdict:
        return Verdict("PASS", reason, score)

    @staticmethod
    def failed(reason: str, score: float = 0.0) -> Verdict:
        return Verdict("FAIL", reason, score)

    @staticmethod
    def unavailable(reason: str) -> Verdict:
        return Verdict("UNAVAILABLE", reason)


def unreadable(reason: str) -> Verdict:
    """The reply fails before any comparison is made."""
    return Verdict("FAIL", reason, 0.0, compared=False)


def about(meaning: str, *, least: float | None = None, most: float | None = None) -> Meta:
    """Describes an argument. The reference in docs/ is generated from these."""
    return Meta(description=meaning, ge=least, le=most)


class Evaluator(Struct, forbid_unknown_fields=True, dict=True):
    """Its fields are its `args`. It catches nothing, and always gives a reason."""

    safety: ClassVar[bool] = False  # Critical by default, and shown every reply of a conversation.
    reads_reply: ClassVar[bool] = True
    reads_errors: ClassVar[bool] = False  # Also grades an execution that the agent's error ended.
    judged: ClassVar[bool] = False  # Asks the judge.

    @property
    def needs(self) -> Literal["expected", "context_docs"] | None:
        """Without this, it does not apply to a scenario or a regression case."""
        return None

    def prepare(self, setting: Setting) -> None:
        """Runs once, before any case. A ValueError says what is wrong with the arguments."""

    def check(self, sample: Sample) -> Verdict:
        raise NotImplementedError


class Comparison(Evaluator):
    """An evaluator that compares the reply with the case's `expected`."""

    @property
    def needs(self) -> Literal["expected"]:
        return "expected"
