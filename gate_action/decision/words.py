"""Phrases that reasons and warnings share."""

from collections.abc import Sequence
from fractions import Fraction

from gate_action.model.decision import Note
from gate_action.model.result import Result

WEAKENED = "gate_weakened"
ACCEPT_LABEL = "gate/accept"
_NAMED = 5
_NAME_LENGTH = 80
_CAUSE_LENGTH = 300


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "s")


def named(names: Sequence[str]) -> str:
    """The first few names; the run's record has them all."""
    shown = ", ".join(f"`{name[:_NAME_LENGTH]}`" for name in names[:_NAMED])
    return f"{shown} and {len(names) - _NAMED:,} more" if len(names) > _NAMED else shown


def listed(names: Sequence[str], noun: str, happened: str) -> str:
    return f"{counted(len(names), noun)} {happened}: {named(names)}."


def percent(share: Fraction | float) -> str:
    return f"{float(share) * 100:g}%"


def rate_under(passed: int, total: int, threshold: float) -> str:
    """`94.0% (188/200)`, with more digits where rounding would hide the miss."""
    digits = 3 if round(passed / total, 3) >= threshold else 1
    return f"{passed / total:.{digits}%} ({passed}/{total})"


def why_unchecked(result: Result) -> str:
    reasons = (c.reason for c in result.checks if c.required and c.status == "UNAVAILABLE")
    cause = result.reason or next(reasons, "no required check applied")
    return " ".join(cause.split())[:_CAUSE_LENGTH].rstrip(".")


def weakened(names: Sequence[str], noun: str, happened: str) -> list[Note]:
    """One wording, so that a change found both in the baseline and in the base commit is one."""
    return [Note(WEAKENED, listed(sorted(names), noun, happened))] if names else []
