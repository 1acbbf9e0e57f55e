"""What the server and its client agree on about registered agents and jobs."""

import re
from datetime import datetime
from fractions import Fraction
from typing import Annotated, Literal

from msgspec import Meta, Struct, json

from gate_action.decision.words import counted
from gate_action.manifest.values import TypedNumber
from gate_action.model.case import Case, EvaluatorSpec
from gate_action.model.ci import CiContext
from gate_action.model.errors import Problem
from gate_action.model.policy import Policy

SUITE_FORMAT = 1
TYPED_NUMBER = "$number"  # Keeps an argument such as `1.10` apart from both 1.1 and "1.10".

Name = Annotated[str, Meta(max_length=256)]
Digest = Annotated[str, Meta(pattern=r"^[0-9a-f]{64}\Z")]
State = Literal["queued", "running", "done", "failed"]


class Suite(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A manifest's cases and checks as values. It has no place for a command or an address."""

    format: int = SUITE_FORMAT
    agent_id: Annotated[str, Meta(max_length=256, pattern=r"\S")]
    agent_version: Name = ""
    name: Name = ""
    repository: Name = ""
    manifest_digest: Digest
    cases: tuple[Case, ...]
    evaluators: tuple[EvaluatorSpec, ...] = ()
    policy: Policy = Policy()

    def encode(self) -> bytes:
        return json.encode(self, enc_hook=_as_json)


class AgentSummary(Struct, frozen=True):
    agent_id: str
    repository: str
    cases: int  # Promoted regression cases.
    scenarios: int
    rows: int
    endpoint: bool  # An administrator has said where its scenarios run.

    @property
    def line(self) -> str:
        counts = {"case": self.cases, "scenario": self.scenarios}
        counts |= {"row": self.rows} if self.rows else {}
        return " · ".join(counted(n, noun) for noun, n in counts.items())


class Order(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """What a job is to run."""

    agent_id: Name
    cases: tuple[str, ...] = ()  # None of them stands for all.
    environment: Name = "ci"
    trace_run_id: Name | None = None  # The `gate.run_id` of the candidate's traces, if known.
    repeat: Annotated[int, Meta(ge=1, le=100)] = 1
    min_pass: Annotated[int, Meta(ge=1, le=100)] | None = None
    max_score_drop: Annotated[float, Meta(ge=0, le=1)] | None = None
    ci: CiContext = CiContext()


class Job(Struct, frozen=True, kw_only=True):
    id: str  # Also that of its run.
    agent_id: str
    cases: tuple[str, ...]
    environment: str
    state: State
    created_at: datetime
    done: int  # Cases so far.
    problem: Problem | None = None  # Why it `failed`, and so made no run.
    lines: tuple[str, ...] = ()  # One for each finished case, from where the caller asked.
    trace_run_id: str | None = None

    @property
    def ended(self) -> bool:
        return self.state in ("done", "failed")


def from_json(kind: type, value: object) -> Fraction:
    """Reads the one type of a `Suite` that msgspec does not know."""
    ratio = r"[0-9]{1,400}(/[1-9][0-9]{0,400})?"
    if kind is Fraction and isinstance(value, str) and re.fullmatch(ratio, value):
        return Fraction(value)
    raise ValueError("expected a fraction, as in `19/20`")


def _as_json(value: object) -> object:
    return {TYPED_NUMBER: value.text} if isinstance(value, TypedNumber) else str(value)
