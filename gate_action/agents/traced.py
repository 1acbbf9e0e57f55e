"""A trace as an attempt, or as more evidence about one."""

from collections import defaultdict, deque
from collections.abc import Collection

from msgspec import structs

from gate_action.llm.prices import cost
from gate_action.model.attempt import UNNAMED_TOOL, Attempt, Execution, ToolCall, Usage
from gate_action.traces.trace import Trace


def trace_attempt(trace: Trace, execution: Execution | None = None) -> Attempt:
    bare = Attempt(trace.output, latency_ms=trace.duration_ms, execution=execution)
    return with_trace(bare, trace)


def with_trace(attempt: Attempt, trace: Trace, watched: Collection[str] = ()) -> Attempt:
    """What the agent's own reply says stands; the spans add what it left out.

    `watched` are the tools that the gate sees run without spans.
    """
    execution = attempt.execution or Execution("trace")
    return structs.replace(
        attempt,
        error=attempt.error or trace.error,
        tools=_merged(trace.tools, attempt.tools or ()) if trace.shows_agent else attempt.tools,
        tools_requested=attempt.tools_requested or trace.tools_requested,
        tools_untraced=_untraced(attempt, trace, watched),
        usage=attempt.usage or _priced_usage(trace),
        spans=trace.outline(),
        execution=structs.replace(execution, trace_id=trace.id),
    )


def _untraced(attempt: Attempt, trace: Trace, watched: Collection[str]) -> tuple[str, ...]:
    if watched:
        return tuple(n for n in trace.tools_untraced if n not in (UNNAMED_TOOL, *watched))
    return trace.tools_untraced if attempt.tools is None else ()


def _merged(seen: tuple[ToolCall, ...], reported: tuple[ToolCall, ...]) -> tuple[ToolCall, ...]:
    """A call that both show counts once, with the reply's exact values and the span's error."""
    unpaired = defaultdict[str, deque[ToolCall]](deque)
    for call in seen:
        unpaired[call.name].append(call)
    paired: dict[int, ToolCall] = {}
    extra = []
    for call in reported:
        if unpaired[call.name]:
            span = unpaired[call.name].popleft()
            args = span.args if call.args is None else call.args
            result = span.result if call.result is None else call.result
            paired[id(span)] = ToolCall(call.name, args, result, call.error or span.error)
        else:
            extra.append(call)
    return (*(paired.get(id(call), call) for call in seen), *extra)


def _priced_usage(trace: Trace) -> Usage | None:
    """The cost is known only when that of every model call is."""
    if (usage := trace.usage) is None:
        return None
    costs = [cost(s.model, s.usage) if s.model and s.usage else None for s in trace.metered]
    known = [amount for amount in costs if amount is not None]
    return structs.replace(usage, cost=sum(known)) if len(known) == len(costs) else usage
