"""The earlier run that a candidate is compared with."""

from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct

from gate_action.model.case import CaseKind

BASELINE_FORMAT = 1
MAX_TRIALS = 100


class BaselineCheck(Struct, frozen=True, omit_defaults=True, gc=False):
    """How a required check did on one case."""

    name: str
    failed: tuple[int, ...] = ()  # The trials in which it failed, from 1.
    score: float | None = None  # The mean over trials.


class BaselineCase(Struct, omit_defaults=True, gc=False):
    """One line of a baseline file. Measures are medians over trials."""

    id: str
    input: str  # Digests of what the case asks and of what it asserts.
    expect: str
    checks: tuple[BaselineCheck, ...]
    kind: CaseKind = "row"
    errors: int = 0  # Trials in which the agent reported an error.
    latency_ms: float | None = None
    tokens: float | None = None
    cost: float | None = None


class BaselineHeader(Struct, frozen=True, kw_only=True):
    """The first line of a baseline file."""

    format: int
    run_id: str
    recorded_at: datetime
    commit: str = ""
    dataset: str | None = None  # The digest of the dataset, if all its rows are here.
    trials: Annotated[int, Meta(ge=1, le=MAX_TRIALS)]
    cases: int
    pass_rate: float
    manual_pass_rate: float  # Of the last baseline that a person recorded or reviewed.


class Baseline(Struct, frozen=True):
    header: BaselineHeader
    cases: dict[str, BaselineCase]


class BaselineResolution(Struct, frozen=True):
    """Which baseline a run used, and what to do about it next."""

    strategy: Literal["none", "file", "locked_run", "branch_latest_green"] = "none"
    source: str = ""
    found: bool = False
    label: str = "baseline"  # What reports call it: a branch's name, where one is known.
    run_id: str | None = None
    recorded_at: datetime | None = None
    age_days: int | None = None
    stale: bool = False
    unavailable: bool = False  # The manifest names one that the server would not give.
    trials: int = 0
    cases: int = 0
    refresh: str = "manual"
    next_action: str = ""
    accepted: bool = False  # The change sets its own bar: it is labelled, queued or merged.

    @property
    def outgoing(self) -> bool:
        """This change's green run will replace it, so its age or its cases cannot block that."""
        return self.accepted and self.strategy == "branch_latest_green"
