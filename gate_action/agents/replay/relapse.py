"""Finds a tool's old error in what an agent tells its model.

Most agents catch a tool's error and pass it to the model. If nothing watches the tool, such a
run looks clean, and the case that was made from that very error would pass with no fix.
"""

from collections.abc import Iterable

from gate_action.agents.replay.matching import Matcher
from gate_action.agents.replay.recording import ModelCall, Recording, tool_results
from gate_action.model.attempt import ToolCall
from gate_action.traces.messages import ToolRequest


def relapses(recording: Recording, now: Iterable[ModelCall], matcher: Matcher) -> list[ToolCall]:
    """The recorded calls that failed, and whose result the model has been told once more."""
    if not any(call.error for call in recording.tool_calls):
        return []
    told = {(request.name, text) for request, text in tool_results(now)}
    found = []
    for request, text in tool_results(recording.model_calls):
        calls = [call for call in recording.tool_calls if _answers(call, request)]
        failed = calls and all(call.error for call in calls) and calls[0] not in found
        if failed and any(n == request.name and matcher.same_text(text, t) for n, t in told):
            found.append(calls[0])
    return found


def _answers(call: ToolCall, request: ToolRequest) -> bool:
    """Arguments tell calls apart only where the span kept them in the model's own form."""
    comparable = isinstance(call.args, dict) and isinstance(request.args, dict)
    shared = call.args.keys() & request.args.keys() if comparable else ()
    return call.name == request.name and all(call.args[key] == request.args[key] for key in shared)
