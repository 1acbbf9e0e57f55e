"""Chat messages in one shape, read from any of the shapes that model APIs and spans use.

The shapes are OpenAI's chat and responses, Anthropic's, Gemini's, OpenTelemetry's `parts`,
Vercel's, LangChain's and OpenInference's. What is not understood is left out, never an error.
"""

from collections.abc import Iterator
from typing import Any, Literal

from msgspec import Struct

from gate_action.model.digest import value_digest
from gate_action.traces.values import as_text, first, listed, parsed

Role = Literal["system", "user", "assistant", "tool"]

_ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "model": "assistant",
    "ai": "assistant",
    "tool-call": "assistant",
    "tool": "tool",
    "function": "tool",
    "tool-response": "tool",
}
_MESSAGE_TYPES = ("message", "human", "ai", "system", "tool")
_CALL_TYPES = ("tool_call", "tool_use", "function_call", "tool-call", "function")
_RESULT_TYPES = ("tool_call_response", "tool_result", "function_call_output", "tool-result")
_CALL_KEYS = ("tool_call", "function_call", "functionCall", "toolUse")
_RESULT_KEYS = ("function_response", "functionResponse", "toolResult")
_TEXT_TYPES = (None, "text", "input_text", "output_text", "refusal")
_MEDIA_TYPES = (
    "image",
    "image_url",
    "input_image",
    "input_audio",
    "file",
    "input_file",
    "document",
)
_ID_KEYS = ("call_id", "tool_call_id", "tool_use_id", "toolCallId", "toolUseId", "id")
_LIST_KEYS = ("messages", "contents", "choices", "candidates", "generations", "output")


class ToolRequest(Struct, frozen=True, omit_defaults=True):
    """A tool that a model asked for, which is not to say that it ran."""

    name: str
    args: Any = None
    id: str = ""


class Message(Struct, frozen=True, omit_defaults=True):
    role: Role
    text: str = ""
    tool_calls: tuple[ToolRequest, ...] = ()
    call_id: str = ""  # The request that a tool's message answers.
    media: tuple[str, ...] = ()  # Digests of images, sound and files.


class ToolDefinition(Struct, frozen=True, omit_defaults=True):
    name: str
    description: str | None = None
    parameters: Any = None


def read_messages(value: Any, role: Role) -> list[Message]:
    """A text, a message, a list of them, or a request or response that holds such a list."""
    if isinstance(value, str):
        return [Message(role, value)]
    if isinstance(value, list):
        if len(value) == 2 and isinstance(value[0], str) and value[0] in _ROLES:
            return read_messages(value[1], _ROLES[value[0]])  # LangChain's pair.
        return [message for item in value for message in read_messages(item, role)]
    if not isinstance(value, dict):
        return []
    if plain := _plain(value):
        return [plain]
    if _is_definition(value):
        return []
    if "role" not in value and value.get("type") not in _RESULT_TYPES:
        for key in _LIST_KEYS:
            if isinstance(inner := value.get(key), list):
                return read_messages(inner[:1] if key in ("choices", "candidates") else inner, role)
        wrapped = first(value, ("message", "kwargs", "data", "content"))
        if isinstance(wrapped, dict):
            return read_messages(wrapped, _role(value, role))
    return list(_split(value, role))


def read_tools(value: Any) -> Iterator[ToolDefinition]:
    for item in map(parsed, listed(value)):
        if not isinstance(item, dict):
            continue
        if inner := first(item, ("function_declarations", "function", "tool", "json_schema")):
            yield from read_tools(inner)
        elif name := first(item, ("name", "type")):
            about = item.get("description")
            keys = ("parameters", "input_schema", "inputSchema", "parameters_json_schema")
            yield ToolDefinition(
                as_text(name), as_text(about) if about else None, parsed(first(item, keys))
            )


def as_answer(messages: list[Message]) -> Message:
    """A model's output as one message; the responses API gives each tool call its own item."""
    return Message(
        "assistant",
        "".join(message.text for message in messages),
        tuple(call for message in messages for call in message.tool_calls),
    )


def last_text(messages: list[Message], role: Role) -> str | None:
    return next((m.text for m in reversed(messages) if m.role == role and m.text), None)


def _plain(message: dict[str, Any]) -> Message | None:
    """Most messages are a role and one text, and reading those at once halves an export's time."""
    role, text = message.get("role"), message.get("content")
    if len(message) != 2 or role not in ("system", "user", "assistant"):
        return None
    if type(parts := message.get("parts")) is list and len(parts) == 1 and type(parts[0]) is dict:
        text = parts[0].get("content") if parts[0].get("type") == "text" else None
    return Message(role, text) if type(text) is str else None


def _split(message: dict[str, Any], default: Role) -> Iterator[Message]:
    """One message, after the tool results that some APIs pack inside it."""
    role = _role(message, default)
    is_part = "role" not in message and message.get("type") not in _MESSAGE_TYPES
    content = [message] if is_part else first(message, ("parts", "content", "contents", "refusal"))
    texts, media, results = [], [], []
    requests = message.get("tool_calls") or (None if is_part else message.get("function_call"))
    calls = [_request(call) for call in listed(parsed(requests))]
    for part in listed(content):
        if not isinstance(part, dict):
            texts.append(as_text(part))
            continue
        part = part["message_content"] if isinstance(part.get("message_content"), dict) else part
        kind = part.get("type")
        if kind in _CALL_TYPES or first(part, _CALL_KEYS) or (not kind and "toolName" in part):
            calls.append(_request(part))
        elif kind in _RESULT_TYPES or first(part, _RESULT_KEYS):
            results.append(_result(part))
        elif kind in _MEDIA_TYPES:
            media.append(value_digest(part))
        elif kind in _TEXT_TYPES and not part.get("thought"):
            text = first(part, ("text", "content", "refusal"))
            if text is not None or role == "tool":
                texts.append(as_text(part if text is None else text))
    yield from results
    asked = tuple(call for call in calls if call.name)
    if texts or asked or media or not (results or is_part):
        role = "assistant" if asked else role
        text = ("" if role == "assistant" else "\n").join(texts)
        yield Message(role, text, asked, _id(message) if role == "tool" else "", tuple(media))


def _is_definition(message: dict[str, Any]) -> bool:
    """Langfuse lists the tools on offer among the messages."""
    content = message.get("content")
    return (
        message.get("role") == "tool"
        and isinstance(content, dict)
        and ("function" in content or "input_schema" in content)
        and "tool_call_id" not in message
    )


def _role(message: dict[str, Any], default: Role) -> Role:
    named = first(message, ("role", "type"))
    return _ROLES.get(named.lower(), default) if isinstance(named, str) else default


def _request(part: Any) -> ToolRequest:
    call = _unwrapped(part, _CALL_KEYS)
    function = _unwrapped(call, ("function",))
    name = first(function, ("name", "toolName"))
    args = parsed(first(function, ("arguments", "args", "input")))
    return ToolRequest(as_text(name) if name else "", args, _id(call))


def _result(part: dict[str, Any]) -> Message:
    result = _unwrapped(part, _RESULT_KEYS)
    value = first(result, ("response", "result", "output", "content"))
    if isinstance(value, dict) and value.keys() in ({"result"}, {"type", "value"}):
        value = first(value, ("result", "value"))  # Gemini's and Vercel's wrappers.
    if (
        value
        and isinstance(value, list)
        and all(isinstance(v, dict) and "text" in v for v in value)
    ):
        value = "\n".join(as_text(block["text"]) for block in value)
    return Message("tool", "" if value is None else as_text(value), call_id=_id(result))


def _unwrapped(value: Any, keys: tuple[str, ...]) -> dict[str, Any]:
    if not isinstance(value, dict):
        return {}
    inner = first(value, keys)
    return inner if isinstance(inner, dict) else value


def _id(value: dict[str, Any]) -> str:
    return as_text(first(value, _ID_KEYS) or "")
