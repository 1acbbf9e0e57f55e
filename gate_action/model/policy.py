"""The bar that a run must clear: `gate:` settings, policy file and ControlBook as one value."""

from datetime import date
from fractions import Fraction
from typing import Literal

from msgspec import Struct

FailOn = Literal["regression", "insufficient_evidence", "warning"]  # Loosest first.
DimensionName = Literal["correctness", "reliability", "latency", "tokens", "cost"]

DEFAULT_FLOOR = Fraction(95, 100)


class Levels(Struct, frozen=True):
    """A policy file's own levels for a dimension: a drop in a rate, or a rise in a median."""

    warn: float | None = None
    fail: float | None = None
    required: bool = False


class Waiver(Struct, frozen=True):
    case: str
    until: date
    reason: str


class Control(Struct, frozen=True):
    """Its check carries the control's id as its name."""

    id: str
    ref: str = ""
    min_pass_rate: Fraction = DEFAULT_FLOOR
    critical: bool = False


class Policy(Struct, frozen=True):
    fail_on: FailOn = "regression"
    min_pass_rate: Fraction | None = None  # None: the default floor, which is more lenient.
    max_new_failures: int | None = None
    max_score_drop: float | None = None
    max_tokens: int | None = None
    max_cost: float | None = None
    max_baseline_age_days: int = 0
    levels: dict[DimensionName, Levels] = {}
    waivers: tuple[Waiver, ...] = ()
    controls: tuple[Control, ...] = ()


def exact(number: float) -> Fraction:
    """The decimal as it was written: 0.95 is 19/20, not the binary fraction nearest to it."""
    return Fraction(str(number))
