"""A tool's arguments and result, out of the wrappers that instrumentations put them in."""

from typing import Any

from gate_action.traces.messages import last_text, read_messages
from gate_action.traces.values import as_text, parsed

# The attribute that shows whose span it is, and the keys of that one's wrapper, the value's first.
_WRAPPERS = {
    "gcp.vertex.agent.tool_response": ("result",),
    "langsmith.span.kind": ("output",),
    "traceloop.entity.output": ("output", "kwargs"),
}


def arguments(value: Any) -> Any:
    if isinstance(value, dict) and value.get("args") == [] and "kwargs" in value:
        return value["kwargs"]
    if isinstance(value, dict) and "input_str" in value:  # LangChain's, through OpenLLMetry.
        return value.get("inputs") or value["input_str"]
    return value


def result(value: Any, attributes: dict[str, Any]) -> Any:
    for sign, keys in _WRAPPERS.items():
        if sign in attributes and isinstance(value, dict) and value.keys() == set(keys):
            value = value[keys[0]]
    if isinstance(value, dict) and (value.get("type") == "tool" or "lc" in value):
        return parsed(last_text(read_messages(value, "tool"), "tool"))  # LangChain's message.
    if "gen_ai.tool.status" in attributes and isinstance(value, list):  # Strands' content blocks.
        texts = [as_text(block.get("text", block)) for block in value if isinstance(block, dict)]
        return parsed("\n".join(texts))
    return value
