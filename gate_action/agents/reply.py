"""Reads a reply: text, `{output, tool_calls, usage}`, or any other JSON value as its text."""

import re
from functools import cache
from typing import Any

import msgspec

from gate_action.model.attempt import Attempt, Execution, ToolCall, Usage
from gate_action.traces.values import as_count, as_text, first, listed, mended, parsed, too_deep
lazy from gate_action.llm import prices

MAX_REPLY_BYTES = 32 * 2**20
EXCERPT_CHARACTERS = 2000

_TOKEN_KEYS = (
    ("input_tokens", "prompt_tokens", "inputTokens", "promptTokens"),
    ("output_tokens", "completion_tokens", "outputTokens", "completionTokens"),
    ("total_tokens", "totalTokens"),
)
BESIDE_OUTPUT = {"tool_calls", "usage", "model", "error"}
_COMPLETED, _UNFINISHED = Execution("live"), Execution("live", completed=False)


class NoAnswer(Exception):
    """The call gave nothing to grade. `crashed` when the agent itself reported the failure."""

    def __init__(self, cause: str, *, crashed: bool = False) -> None:
        super().__init__(cause)
        self.crashed = crashed


def unanswered(cause: object, *, crashed: bool = False, retries: int = 0) -> Attempt:
    error = str(cause) if crashed else None
    return Attempt(None, "incomplete", str(cause), error, retries=retries, execution=_UNFINISHED)


def decoded(text: str) -> Any:
    """The JSON value that `text` spells; `text` itself when it spells none."""
    try:
        try:
            value = msgspec.json.decode(text)
        except msgspec.DecodeError:
            value = msgspec.json.decode(mended(text))
    except ValueError, RecursionError:
        return text
    return text if too_deep(value) else value


def read_text(text: str) -> Attempt:
    """JSON that is no `{output}` object stays as it was written, so `1.10` keeps its zero."""
    value = decoded(text) if text.lstrip().startswith("{") else None
    return read_value(value if is_envelope(value) else text)


def read_printed(text: str) -> Attempt:
    """An `{output}` object on the last line is the reply: libraries log to standard output too."""
    text = text.removeprefix("\ufeff").rstrip("\r\n")
    last_line = text.rpartition("\n")[2]
    value = decoded(last_line) if last_line.startswith("{") else None
    return read_value(value) if is_envelope(value) else read_text(text)


def read_value(value: Any) -> Attempt:
    reply = value if is_envelope(value) else {"output": value}
    output, calls = reply.get("output"), reply.get("tool_calls")
    error = error_text(reply.get("error"))
    if not calls and (output is None or (error and output == "")):
        raise NoAnswer(error or "the agent gave no reply", crashed=bool(error))
    return Attempt(
        "" if output is None else as_text(output),
        error=error,
        tools=None if calls is None else tuple(map(tool_call, listed(calls))),
        usage=_usage(reply.get("usage"), reply.get("model")),
        execution=_COMPLETED,
    )


def is_envelope(value: Any) -> bool:
    """An agent that only called tools, or only failed, may leave `output` out."""
    if not isinstance(value, dict):
        return False
    wordless = "tool_calls" in value or bool(value.get("error"))
    return "output" in value or (wordless and value.keys() <= BESIDE_OUTPUT)


def at_path(value: Any, path: str) -> Any:
    """What is at `choices.0.text` or `$.choices[0].text`; None when nothing is."""
    for key in _keys(path):
        if isinstance(value, dict):
            value = value.get(key)
        elif isinstance(value, list) and re.fullmatch(r"-?[0-9]{1,9}", key):
            value = value[int(key)] if -len(value) <= int(key) < len(value) else None
        else:
            return None
    return value


@cache  # Each event of a stream is asked for a dozen paths.
def _keys(path: str) -> list[str]:
    return re.findall(r"[^.\[\]]+", path.removeprefix("$"))


def error_text(error: Any) -> str | None:
    return excerpt(as_text(at_path(error, "message") or error)) if error else None


def excerpt(text: str) -> str:
    """Cut between words: half of a secret would no longer be recognised, and so not masked."""
    text = text.strip()
    if len(text) <= EXCERPT_CHARACTERS:
        return text
    return " ".join([*text[:EXCERPT_CHARACTERS].split()[:-1], "…"])


def tool_call(entry: Any) -> ToolCall:
    """From a name, `{name, args}`, or the shape that a model API gives it."""
    call = {"name": entry} if isinstance(entry, str) else at_path(entry, "function") or entry
    name = first(call, ("name", "tool", "toolName")) if isinstance(call, dict) else None
    if not name:
        raise NoAnswer(f"an entry of `tool_calls` has no `name`: {excerpt(as_text(entry))}")
    return ToolCall(
        as_text(name),
        parsed(first(call, ("args", "arguments", "input"))),
        first(call, ("result", "output")),
        error_text(call.get("error")),
    )


def _usage(usage: Any, model: Any) -> Usage | None:
    if not isinstance(usage, dict):
        return None
    sent, received, total = (as_count(first(usage, keys)) for keys in _TOKEN_KEYS)
    if total is None and (sent, received) != (None, None):
        total = (sent or 0) + (received or 0)
    cost = first(usage, ("cost", "cost_usd"))
    if as_count(cost) is not None:
        return Usage(sent, received, total, float(cost))
    if total is None:
        return None
    if isinstance(model := usage.get("model", model), str):
        return Usage(sent, received, total, prices.cost(model, Usage(sent, received, total)))
    return Usage(sent, received, total)
