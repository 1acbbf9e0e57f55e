"""What an agent did with a case, however the agent was reached."""

from typing import Any, Literal

from msgspec import Struct

Pairing = Literal["run", "explicit-unscoped", "digest-fallback"]

UNNAMED_TOOL = ""  # A model may have asked for one, and its answer was not captured.


class ToolCall(Struct, frozen=True, omit_defaults=True):
    name: str
    args: Any = None
    result: Any = None
    error: str | None = None


class Usage(Struct, frozen=True, omit_defaults=True):
    """None means unknown, never zero."""

    input_tokens: int | None = None
    output_tokens: int | None = None
    total_tokens: int | None = None
    cost: float | None = None  # US dollars.

    def __add__(self, other: Usage) -> Usage:
        def add(name: str) -> Any:
            known = [value for side in (self, other) if (value := getattr(side, name)) is not None]
            return sum(known) if known else None

        return Usage(*map(add, self.__struct_fields__))


class SpanOutline(Struct, frozen=True, omit_defaults=True):
    """As much of a span as a page needs to draw the tree."""

    id: str
    name: str
    kind: str  # agent, llm, tool or other.
    start_ms: float  # From the start of the trace.
    duration_ms: float
    parent: str | None = None
    error: str | None = None
    tokens: int | None = None


class Execution(Struct, frozen=True):
    """The evidence of how an attempt came about."""

    mode: Literal["live", "replay", "trace"]
    completed: bool = True
    divergence: str | None = None
    hermetic: bool | None = None
    pairing: Pairing | None = None
    trace_id: str | None = None


class Exchange(Struct, frozen=True, omit_defaults=True):
    """One turn of a conversation."""

    user: str
    reply: str | None = None
    tools: tuple[ToolCall, ...] | None = None
    error: str | None = None
    tools_untraced: tuple[str, ...] = ()


class Attempt(Struct, gc=False):
    output: str | None = None  # None when there was no answer, as opposed to an empty one.
    state: Literal["completed", "incomplete", "skipped"] = "completed"
    reason: str = ""  # Why it is not `completed`.
    error: str | None = None  # An error that the agent itself reported, in its trace or reply.
    tools: tuple[ToolCall, ...] | None = None  # None when nothing says which tools ran.
    tools_requested: tuple[str, ...] = ()
    usage: Usage | None = None
    latency_ms: float | None = None
    retries: int = 0
    transcript: tuple[Exchange, ...] = ()
    spans: tuple[SpanOutline, ...] = ()
    execution: Execution | None = None  # None for a response recorded in the dataset.
    inexact_tools: tuple[str, ...] = ()  # Named tools whose results a recording cannot restore.
    tools_untraced: tuple[str, ...] = ()  # Asked for, and nothing shows whether they ran.
