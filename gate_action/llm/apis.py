"""How each provider's API spells a request and its answer."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, Protocol

from msgspec import DecodeError, Struct, json, structs

from gate_action.llm.prices import cost
from gate_action.model.attempt import ToolCall, Usage

Json = dict[str, Any]

ANTHROPIC_MAX_TOKENS = 4096  # Its API demands a limit; `params.max_tokens` replaces this one.


class Completion(Struct, frozen=True):
    text: str
    usage: Usage
    tool_calls: tuple[ToolCall, ...] = ()
    retries: int = 0
    seconds: float = 0  # Of the call that was answered, without waits and earlier tries.


class Api(Protocol):
    base_url: str
    path: str
    base_url_variable: str
    key_variable: str

    def headers(self, key: str) -> dict[str, str]: ...

    def request(
        self, system: str, messages: Sequence[Mapping[str, str]], tools: Sequence[Json]
    ) -> Json: ...

    def structured(self, schema: Json) -> Json:
        """The fields that ask for steady JSON of this schema. A server may refuse any of them."""

    def read(self, answer: Json, model: str) -> Completion:
        """Raises LookupError, TypeError or AttributeError for what is not this API's answer."""


class OpenAi:
    """Chat completions, which every compatible server offers."""

    base_url = "https://api.openai.com/v1"
    path = "/chat/completions"
    base_url_variable = "OPENAI_BASE_URL"
    key_variable = "OPENAI_API_KEY"

    def headers(self, key: str) -> dict[str, str]:
        return {"Authorization": f"Bearer {key}"} if key else {}

    def request(
        self, system: str, messages: Sequence[Mapping[str, str]], tools: Sequence[Json]
    ) -> Json:
        opening = [{"role": "system", "content": system}] if system else []
        offered = [{"type": "function", "function": tool} for tool in tools]
        return {"messages": [*opening, *messages], **({"tools": offered} if tools else {})}

    def structured(self, schema: Json) -> Json:
        form = {"name": "answer", "strict": True, "schema": schema}
        return {"temperature": 0, "response_format": {"type": "json_schema", "json_schema": form}}

    def read(self, answer: Json, model: str) -> Completion:
        message, counts = answer["choices"][0]["message"], answer.get("usage") or {}
        content = message.get("content") or message.get("refusal") or ""
        functions = [call["function"] for call in message.get("tool_calls") or ()]
        usage = _usage(
            model,
            counts.get("prompt_tokens"),
            counts.get("completion_tokens"),
            cache_read=(counts.get("prompt_tokens_details") or {}).get("cached_tokens") or 0,
        )
        if usage.total_tokens is None:
            usage = Usage(total_tokens=counts.get("total_tokens"))
        calls = tuple(ToolCall(f["name"], _arguments(f.get("arguments"))) for f in functions)
        return Completion(content if isinstance(content, str) else _text(content), usage, calls)


class Anthropic:
    base_url = "https://api.anthropic.com"
    path = "/v1/messages"
    base_url_variable = "ANTHROPIC_BASE_URL"
    key_variable = "ANTHROPIC_API_KEY"

    def headers(self, key: str) -> dict[str, str]:
        """The SDK now sends the key as a bearer token; some gateways know only the older header."""
        keys = {"Authorization": f"Bearer {key}", "x-api-key": key} if key else {}
        return {"anthropic-version": "2023-06-01", **keys}

    def request(
        self, system: str, messages: Sequence[Mapping[str, str]], tools: Sequence[Json]
    ) -> Json:
        offered = [
            {
                "name": tool["name"],
                "description": tool.get("description", ""),
                "input_schema": tool.get("parameters") or {"type": "object"},
            }
            for tool in tools
        ]
        fields = {"system": system, "messages": list(messages), "tools": offered}
        return {"max_tokens": ANTHROPIC_MAX_TOKENS, **{k: v for k, v in fields.items() if v}}

    def structured(self, schema: Json) -> Json:
        return {"output_config": {"format": {"type": "json_schema", "schema": schema}}}

    def read(self, answer: Json, model: str) -> Completion:
        blocks, counts = answer["content"], answer.get("usage") or {}
        read = counts.get("cache_read_input_tokens") or 0
        written = counts.get("cache_creation_input_tokens") or 0
        fresh = counts.get("input_tokens")  # Here, without the cached ones.
        sent = None if fresh is None else fresh + read + written
        usage = _usage(model, sent, counts.get("output_tokens"), read, written)
        calls = tuple(ToolCall(b["name"], b["input"]) for b in blocks if b["type"] == "tool_use")
        return Completion(_text(blocks), usage, calls)


APIS: dict[str, Api] = {"openai": OpenAi(), "anthropic": Anthropic()}


def _text(blocks: list[Json]) -> str:
    return "".join(block["text"] for block in blocks if block["type"] == "text")


def _arguments(written: Any) -> Any:
    with suppress(DecodeError, TypeError):
        return json.decode(written)
    return written


def _usage(
    model: str, sent: int | None, received: int | None, cache_read: int = 0, cache_write: int = 0
) -> Usage:
    if sent is None or received is None:
        return Usage()
    usage = Usage(sent, received, sent + received)
    price = cost(model, usage, cache_read=cache_read, cache_write=cache_write)
    return structs.replace(usage, cost=price)
