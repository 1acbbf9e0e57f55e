"""A span shows a tool's arguments as the model or a wrapper had them, not as the function does."""

from typing import Any

from gate_action.agents.replay.recording import Recording
from gate_action.traces.values import as_text


def as_traced(args: dict[str, Any], traced: Any, declared: dict[str, Any] | None) -> Any:
    """`args` in the form of `traced`, less what a span would not have held."""
    if not isinstance(traced, dict):
        values = list(args.values())
        if traced == str(args):  # Python's own spelling.
            return traced
        if len(values) != 1:
            return args
        return as_text(values[0]) if isinstance(traced, str) else values[0]
    if traced.keys() == {"args", "kwargs"} and isinstance(traced["args"], list):
        items, count = list(args.items()), len(traced["args"])
        return {"args": [value for _, value in items[:count]], "kwargs": dict(items[count:])}
    return {k: v for k, v in args.items() if k in traced or not _is_filled_in(k, v, declared)}


def declared_parameters(recording: Recording, name: str) -> dict[str, Any] | None:
    """Those that the model was offered; None when the recording does not say."""
    for call in recording.model_calls:
        for tool in call.request.tools or ():
            if tool.name == name and isinstance(tool.parameters, dict):
                found = tool.parameters.get("properties")
                return found if isinstance(found, dict) else None
    return None


def _is_filled_in(key: str, value: Any, declared: dict[str, Any] | None) -> bool:
    """A framework adds the defaults, and a context that the model never sees."""
    if value is None or declared is None:
        return value is None
    schema = declared.get(key)
    return schema is None or (isinstance(schema, dict) and schema.get("default") == value)
