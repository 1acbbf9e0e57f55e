"""What one span says, whichever convention it follows."""

import re
from functools import lru_cache
from sys import intern
from typing import Any

from gate_action.model.attempt import ToolCall, Usage
from gate_action.traces import conventions as names
from gate_action.traces import tool_values
from gate_action.traces.conventions import Kind
from gate_action.traces.events import attributes_of
from gate_action.traces.messages import (
    Message,
    ToolDefinition,
    last_text,
    read_messages,
    read_tools,
)
from gate_action.traces.span import Span
from gate_action.traces.values import as_count, as_text, first, parsed, unflattened

_REQUEST = names.PROMPT + names.INPUT
_AROUND_TOOL_NAME = re.compile(r"^execute_tool |^tool_call \[|\]$")


class Content:
    def __init__(self, span: Span) -> None:
        self._span = span
        self._attributes = attributes_of(span)
        self.kind, self._spelt_out = _kind(span.attributes), _lists_among(tuple(self._attributes))

    def error(self) -> str | None:
        """Only an agent, a model or a tool can fail the run: an HTTP 404 beneath is routine."""
        failed = self._span.failed or self._attributes.get(names.LEVEL) == "ERROR"
        if self.kind == "other" or not failed:
            return None
        kind = as_text(first(self._attributes, names.ERROR_TYPE) or "")
        message = as_text(first(self._attributes, names.ERROR_MESSAGE) or self._span.status_message)
        if message.startswith(kind):
            return message or "it ended with an error status"
        return f"{kind}: {message}" if message else kind

    def model(self) -> str | None:
        return intern(as_text(first(self._attributes, names.MODEL) or "")) or None

    def usage(self) -> Usage | None:
        source = self._attributes
        keys: tuple[tuple[str, ...], ...]
        keys = (names.INPUT_TOKENS, names.OUTPUT_TOKENS, names.TOTAL_TOKENS)
        if isinstance(details := parsed(source.get(names.USAGE_OBJECT)), dict) and details:
            source, keys = details, names.USAGE_KEYS
        sent, received = as_count(first(source, keys[0])), as_count(first(source, keys[1]))
        if sent is not None or received is not None:
            return Usage(sent, received, (sent or 0) + (received or 0))
        total = as_count(first(source, keys[2]))
        return None if total is None else Usage(total_tokens=total)

    def tool(self) -> ToolCall:
        name = first(self._attributes, names.TOOL_NAME)
        name = as_text(name or _AROUND_TOOL_NAME.sub("", self._span.name))
        args, result = self._value(names.TOOL_ARGS), self._value(names.TOOL_RESULT)
        if "gen_ai.tool.status" in self._attributes:  # Strands also tells them as messages.
            args = args or parsed(
                last_text(read_messages(self._value(names.PROMPT), "tool"), "tool")
            )
            result = result or parsed(last_text(self.answers(), "assistant"))
        result = tool_values.result(result, self._attributes)
        result = None if result in names.NOT_CAPTURED else result
        return ToolCall(name, tool_values.arguments(args), result, self.error())

    def prompt(self) -> list[Message]:
        """What a model was sent, system prompt first; empty when that was not captured."""
        request = self._value(_REQUEST)
        system = self._value(names.SYSTEM) or first(
            _settings(request), ("system_instruction", "system", "instructions")
        )
        messages = read_messages(request, "user")
        if any(message.role == "system" for message in messages):
            return messages
        return messages and read_messages(system, "system") + messages

    def offered_tools(self) -> list[ToolDefinition]:
        offered = self._value(names.OFFERED_TOOLS)
        return list(read_tools(offered or _settings(self._value(names.PROMPT)).get("tools")))

    def answers(self) -> list[Message]:
        """What a model said. An agent's span may hold several turns."""
        text = first(self._attributes, names.ANSWER_TEXT)
        asked = self._value(names.ANSWER_TOOLS)
        if text is not None or asked:
            said = {"role": "assistant", "content": as_text(text or ""), "tool_calls": asked}
            return read_messages(said, "assistant")
        messages = read_messages(self._value(names.ANSWER), "assistant")
        if not any(message.text or message.tool_calls for message in messages):
            messages = read_messages(self._value(names.ANSWER_AGAIN), "assistant") or messages
        if not messages and self.kind == "llm":
            messages = read_messages(self._value(names.OUTPUT), "assistant")
            raw = first(self._attributes, names.OUTPUT)
            if not messages and raw not in (None, "{}", *names.NOT_CAPTURED):
                messages = [Message("assistant", as_text(raw))]  # The answer is itself JSON.
        return [message for message in messages if message.role == "assistant"]

    def stopped_for_tool(self) -> bool | None:
        """None when the span does not say. Gemini's reason is `stop` either way."""
        reason = as_text(first(self._attributes, names.FINISH_REASON) or "").lower()
        if "tool" in reason or "function" in reason:
            return True
        return False if reason and "gemini" not in (self.model() or "") else None

    def user_input(self) -> str | None:
        own = None if self.kind == "llm" else _user_words(self._value(names.INPUT))
        if own or self.kind == "other":
            return own
        prompt = self._value(_REQUEST if self.kind == "llm" else names.PROMPT)
        if isinstance(prompt, list) and prompt and isinstance(prompt[0], dict):
            # From the end, since a long history comes before the words that are wanted.
            said = (last_text(read_messages(item, "user"), "user") for item in reversed(prompt))
            return next(filter(None, said), None)
        return last_text(read_messages(prompt, "user"), "user")

    def output(self, answers: list[Message]) -> str | None:
        """A model's text, or another span's output if that is plain text."""
        if self.kind == "llm":
            return "".join([answer.text for answer in answers]) or None
        if isinstance(own := self._value(names.OUTPUT), str):
            return own or None
        return (answers[-1].text or None) if answers else None

    def _value(self, keys: tuple[str, ...]) -> Any:
        attributes = self._attributes
        for key in keys:
            if key in attributes:
                if (value := attributes[key]) is not None and value not in names.NOT_CAPTURED:
                    return parsed(value, '{["' if key.startswith(names.ALWAYS_JSON) else "{[")
            elif key in self._spelt_out and (items := unflattened(attributes, key)):
                return items
        return None


def _kind(attributes: dict[str, Any]) -> Kind:
    if attributes.get(names.TOOL_NAME[0]) == names.TOOL_SUMMARY:
        return "other"
    stated = False
    for name, kinds in names.KINDS.items():
        if name in attributes:
            if kind := kinds.get(str(attributes[name]).lower()):
                return kind
            stated = stated or name != names.TEMPLATE
    hinted = (kind for name, kind in names.TELLTALES.items() if name in attributes)
    return "other" if stated else next(hinted, "other")


@lru_cache(maxsize=256)  # An export has many spans with the same attributes.
def _lists_among(keys: tuple[str, ...]) -> frozenset[str]:
    lists = (
        name for name in (*names.PROMPT, *names.ANSWER, *names.OFFERED_TOOLS) if name[-1] == "."
    )
    return frozenset(name for name in lists if any(key.startswith(name) for key in keys))


def _settings(request: Any) -> dict[str, Any]:
    """The part of a whole request that holds its system prompt and tools."""
    if not isinstance(request, dict):
        return {}
    return request["config"] if isinstance(request.get("config"), dict) else request


def _user_words(value: Any) -> str | None:
    if isinstance(value, str):
        return value or None
    if isinstance(value, dict) and not value.keys() & {"role", "parts", "content", "data", "lc"}:
        found = (_user_words(value[key]) for key in names.INPUT_KEYS if key in value)
        return next(filter(None, found), None)
    if isinstance(value, list) and any(isinstance(item, str) for item in value):
        # Positional arguments. Of several, nothing says which is the user's.
        return value[0] or None if len(value) == 1 else None
    if isinstance(value, list) and len(value) == 1 and isinstance(value[0], dict):
        return _user_words(value[0])
    return last_text(read_messages(value, "user"), "user")
