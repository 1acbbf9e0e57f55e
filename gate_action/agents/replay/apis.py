"""The model APIs that a replay speaks: reading their requests and answers, and answering."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from msgspec import structs

from gate_action.agents.replay import streams
from gate_action.agents.replay.recording import THINKING, Answer, Prompt, ToolChoice
from gate_action.agents.replay.streams import Body
from gate_action.model.attempt import Usage
from gate_action.traces.messages import as_answer, read_messages, read_tools
from gate_action.traces.values import as_count, as_text, first, listed, parsed

_CACHED = ("cache_read_input_tokens", "cache_creation_input_tokens")  # Anthropic adds these.
_INCIDENTAL = ("id", "index", "status")


@dataclass(frozen=True)
class Api:
    name: str
    fields: tuple[str, ...]  # Those of a body that hold what the model said.
    build: Callable[[Answer, str, str], Body]  # From an answer, the model and a unique suffix.
    events: Callable[[Body, Body], Iterator[bytes]]  # From a whole body and the request.

    def body(self, answer: Answer, model: str, suffix: str) -> Body:
        return self.build(answer, model, suffix) | answer.native.get(self.name, {})

    def answer(self, body: Body) -> Answer:
        """Most answers can be built again from their text and tool calls, and keep no more."""
        answer = _read_answer(body)
        said, built = (
            {key: whole[key] for key in self.fields if key in whole}
            for whole in (body, self.build(answer, "", ""))
        )
        if _substance(said) == _substance({key: built.get(key) for key in said}):
            return answer
        return structs.replace(answer, native={self.name: _without_sound(said)})


def _substance(value: Any) -> Any:
    if isinstance(value, dict):
        return {k: _substance(v) for k, v in value.items() if v and k not in _INCIDENTAL}
    return list(map(_substance, value)) if isinstance(value, list) else parsed(value)


def _without_sound(value: Any, key: str = "") -> Any:
    """What is spoken cannot be masked. Its transcript stays."""
    if isinstance(value, dict):
        return {
            name: "" if (key, name) == ("audio", "data") else _without_sound(item, name)
            for name, item in value.items()
        }
    return list(map(_without_sound, value)) if isinstance(value, list) else value


def api_at(path: str) -> Api | None:
    route = path.partition("?")[0].rstrip("/")
    return next((api for ending, api in _APIS.items() if route.endswith(ending)), None)


def read_prompt(request: Body, items: Mapping[str, Any] = {}) -> Prompt:
    """`items` are those of earlier responses, which a request may name in place of repeating."""
    system = read_messages(first(request, ("system", "instructions")), "system")
    given = listed(first(request, ("messages", "input")))
    said = read_messages([items.get(_referred_to(item), item) for item in given], "user")
    tools = read_tools(first(request, ("tools", "functions")))
    model = as_text(request.get("model", ""))
    return Prompt(model, (*system, *said), tuple(tools), _tool_choice(request), _extras(request))


def _tool_choice(request: Body) -> ToolChoice | None:
    given = first(request, ("tool_choice", "function_call"))
    given = given if isinstance(given, dict) else {"type": given}
    parallel = request.get("parallel_tool_calls") is not False
    parallel = parallel and not given.get("disable_parallel_tool_use")
    kind, among = given.get("type"), []
    if kind == "allowed_tools":  # The chat API nests these; the responses API does not.
        allowed = given[kind] if isinstance(given.get(kind), dict) else given
        kind, among = allowed.get("mode"), listed(allowed.get("tools"))
    elif kind in ("function", "tool") or (not kind and "name" in given):
        kind, among = "required", [given]
    names = tuple(sorted(tool.name for tool in read_tools(among)))
    if kind in ("required", "any"):
        return ToolChoice("required", names, parallel)
    choice = ToolChoice("none" if kind == "none" else "auto", names, parallel)
    return None if choice == ToolChoice() else choice


def _extras(request: Body) -> tuple[str, ...]:
    thinking, included = request.get("thinking"), listed(request.get("include"))
    asked = {
        THINKING: isinstance(thinking, dict) and thinking.get("type") != "disabled",
        "logprobs": request.get("logprobs") or "message.output_text.logprobs" in included,
        f"{request.get('n')} choices": (as_count(request.get("n")) or 1) > 1,
    }
    return tuple(name for name, wanted in asked.items() if wanted)


def output_items(body: Body) -> dict[str, Any]:
    items = (item for item in listed(body.get("output")) if isinstance(item, dict))
    return {as_text(item["id"]): item for item in items if item.get("id")}


def _referred_to(item: Any) -> str:
    is_reference = isinstance(item, dict) and item.get("type") == "item_reference"
    return as_text(item.get("id")) if is_reference else ""


def _read_answer(body: Body) -> Answer:
    said = as_answer(read_messages(body, "assistant"))
    choices = body.get("choices")
    choice = choices[0] if isinstance(choices, list) and choices else None
    cut_short = (
        (isinstance(choice, dict) and choice.get("finish_reason") == "length")
        or body.get("stop_reason") == "max_tokens"
        or body.get("status") == "incomplete"
    )
    return Answer(said.text, said.tool_calls, cut_short, _read_usage(body.get("usage")))


def _read_usage(usage: Any) -> Usage | None:
    if not isinstance(usage, dict):
        return None
    sent = as_count(first(usage, ("prompt_tokens", "input_tokens")))
    received = as_count(first(usage, ("completion_tokens", "output_tokens")))
    if sent is None or received is None:
        return None
    sent += sum(as_count(usage.get(name)) or 0 for name in _CACHED)
    return Usage(sent, received, sent + received)


def _counts(answer: Answer) -> tuple[int, int]:
    usage = answer.usage or Usage()
    return usage.input_tokens or 0, usage.output_tokens or 0


def _calls(answer: Answer, suffix: str) -> Iterator[tuple[str, str, Any]]:
    """Id, name and arguments. A trace may lack ids, and an agent needs them to differ."""
    distinct = len({call.id for call in answer.tool_calls}) == len(answer.tool_calls)
    for index, call in enumerate(answer.tool_calls):
        call_id = call.id if call.id and distinct else f"call_{suffix}_{index}"
        yield call_id, call.name, {} if call.args is None else call.args


def _chat(answer: Answer, model: str, suffix: str) -> Body:
    sent, received = _counts(answer)
    message: Body = {"role": "assistant", "content": answer.text}
    if answer.tool_calls:
        message["content"] = answer.text or None
        message["tool_calls"] = [
            {"id": id_, "type": "function", "function": {"name": name, "arguments": as_text(args)}}
            for id_, name, args in _calls(answer, suffix)
        ]
    reason = "length" if answer.cut_short else "tool_calls" if answer.tool_calls else "stop"
    return {
        "id": f"chatcmpl-{suffix}",
        "object": "chat.completion",
        "created": 1,
        "model": model,
        "choices": [{"index": 0, "message": message, "finish_reason": reason, "logprobs": None}],
        "usage": {
            "prompt_tokens": sent,
            "completion_tokens": received,
            "total_tokens": sent + received,
        },
    }


def _responses(answer: Answer, model: str, suffix: str) -> Body:
    sent, received = _counts(answer)
    output: list[Body] = [
        {"type": "function_call", "id": f"fc_{id_}", "call_id": id_, "name": name}
        | {"arguments": as_text(args)}
        for id_, name, args in _calls(answer, suffix)
    ]
    if answer.text or not output:
        text = {"type": "output_text", "text": answer.text, "annotations": [], "logprobs": []}
        said = {"type": "message", "id": f"msg_{suffix}", "role": "assistant", "content": [text]}
        output.insert(0, said)
    return {
        "id": f"resp_{suffix}",
        "object": "response",
        "created_at": 1,
        "model": model,
        "status": "incomplete" if answer.cut_short else "completed",
        "error": None,
        "incomplete_details": {"reason": "max_output_tokens"} if answer.cut_short else None,
        "output": [{**item, "status": "completed"} for item in output],
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": sent,
            "input_tokens_details": {"cached_tokens": 0},
            "output_tokens": received,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": sent + received,
        },
    }


def _anthropic(answer: Answer, model: str, suffix: str) -> Body:
    sent, received = _counts(answer)
    content: list[Body] = [
        {"type": "tool_use", "id": id_, "name": name, "input": args}
        for id_, name, args in _calls(answer, suffix)
    ]
    reason = "max_tokens" if answer.cut_short else "tool_use" if content else "end_turn"
    if answer.text or not content:
        content.insert(0, {"type": "text", "text": answer.text})
    return {
        "id": f"msg_{suffix}",
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": content,
        "stop_reason": reason,
        "stop_sequence": None,
        "usage": {"input_tokens": sent, "output_tokens": received},
    }


_APIS = {
    "/chat/completions": Api("chat", ("choices", "citations"), _chat, streams.chat),
    "/responses": Api("responses", ("output", "incomplete_details"), _responses, streams.responses),
    "/messages": Api(
        "anthropic", ("content", "stop_reason", "stop_sequence"), _anthropic, streams.anthropic
    ),
}
