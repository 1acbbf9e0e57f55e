"""A graded case: one line of `results.jsonl`."""

from typing import Literal

from msgspec import Struct

from gate_action.model.attempt import Exchange, Execution, SpanOutline, ToolCall, Usage
from gate_action.model.case import CaseKind

CheckStatus = Literal["PASS", "FAIL", "UNAVAILABLE"]
CaseVerdict = Literal["PASS", "FAIL", "INCOMPLETE", "SKIP", "UNGRADED"]


class Check(Struct, frozen=True, omit_defaults=True, gc=False):
    name: str
    required: bool
    status: CheckStatus
    score: float | None
    reason: str
    critical: bool = False
    expected: str | None = None  # The two values compared, where they are not the whole texts.
    got: str | None = None


class Result(Struct, omit_defaults=True, gc=False):
    """All text in a result is already masked and shortened."""

    id: str
    verdict: CaseVerdict
    checks: list[Check]
    input_digest: str
    expect_digest: str  # Of everything that the case itself asserts.
    file: str
    line: int
    prompt: str
    output: str | None = None
    expected: str | None = None
    kind: CaseKind = "row"
    critical: bool = False
    advisory: bool = False  # A proposed regression case: shown, and never deciding.
    reason: str = ""  # Why the execution did not complete, or how a scenario's trials went.
    error: str | None = None
    trial: int = 1  # Above 1 in `reruns.jsonl` only.
    latency_ms: float | None = None
    usage: Usage | None = None
    retries: int = 0
    tools: tuple[ToolCall, ...] | None = None
    transcript: tuple[Exchange, ...] = ()
    spans: tuple[SpanOutline, ...] = ()
    execution: Execution | None = None
