"""The policy file: a team's own levels for each dimension, and its waivers."""

from datetime import date
from typing import Annotated, Any, get_args

from pydantic import BeforeValidator, Field

from gate_action.manifest.section import FORMAT, Mistake, Rate, Rise, Section, Text, Version
from gate_action.model.policy import DimensionName, Levels, Waiver
from gate_action.privacy import Masker


def _iso_date(value: Any) -> date:
    """pydantic alone would also read a bare number, as seconds since 1970."""
    try:
        return date.fromisoformat(str(value))
    except ValueError:
        fix = "Write it as year-month-day, as in `2027-03-01`."
        raise Mistake(f"`{value}` is not a date that can be read one way only.", fix) from None


class Dimension(Section):
    required: bool = Field(
        False, description="Under `fail_on: insufficient_evidence`, it must be comparable."
    )


class DropLevels(Dimension):
    warn_drop: Rate | None = Field(None, description="The drop in the rate that warns.")
    fail_drop: Rate | None = Field(None, description="The drop in the rate that fails.")

    def levels(self) -> Levels:
        return Levels(self.warn_drop, self.fail_drop, self.required)


class RiseLevels(Dimension):
    warn_rise: Rise | None = Field(None, description="The rise that warns; 0.25 is +25%.")
    fail_rise: Rise | None = Field(None, description="The rise that fails; 1.0 is twice as much.")

    def levels(self) -> Levels:
        return Levels(self.warn_rise, self.fail_rise, self.required)


class WaiverEntry(Section):
    case: Text = Field(description="The case's id.")
    until: Annotated[date, BeforeValidator(_iso_date)] = Field(
        description="The case is advisory until this date, as in `2027-03-01`."
    )
    reason: Text = Field(description="Why; shown in reports.")

    def waiver(self, masker: Masker) -> Waiver:
        """Its case goes by the id that results have."""
        case, reason = masker.mask_name(self.case), masker.mask(self.reason)
        return Waiver(case=case, until=self.until, reason=reason)


class PolicyFile(Section):
    """Levels for the comparison with the baseline, and waivers."""

    version: Version = FORMAT
    correctness: DropLevels | None = Field(None, description="The pass rate.")
    reliability: DropLevels | None = Field(None, description="The share of calls without error.")
    latency: RiseLevels | None = Field(None, description="The median latency.")
    tokens: RiseLevels | None = Field(None, description="The median tokens of a case.")
    cost: RiseLevels | None = Field(None, description="The median cost of a case.")
    waivers: tuple[WaiverEntry, ...] = Field((), description="Cases that may fail for a time.")

    def policy_fields(self, masker: Masker) -> dict[str, Any]:
        given = {name: getattr(self, name) for name in get_args(DimensionName)}
        return {
            "levels": {name: entry.levels() for name, entry in given.items() if entry},
            "waivers": tuple(entry.waiver(masker) for entry in self.waivers),
        }
