"""A model API's whole answer as the server-sent events that would have carried it."""

from collections.abc import Iterator
from typing import Any

from msgspec.json import encode

from gate_action.traces.values import as_text, listed

Body = dict[str, Any]

_STARTS_EMPTY: dict[str, Body] = {
    "message": {"content": []},
    "function_call": {"arguments": ""},
    "reasoning": {"summary": []},
    "output_text": {"text": "", "annotations": [], "logprobs": []},
    "refusal": {"refusal": ""},
}


def chat(body: Body, request: Body) -> Iterator[bytes]:
    def chunk(choices: list[Body], **more: Any) -> bytes:
        shared = ("id", "created", "model", "citations")
        head: Body = {key: body[key] for key in shared if key in body}
        whole = {**head, "object": "chat.completion.chunk", "choices": choices, **more}
        return b"data: %s\n\n" % encode(whole)

    for index, choice in enumerate(body["choices"]):
        delta = {**choice["message"]}
        if calls := delta.get("tool_calls"):
            delta["tool_calls"] = [{**call, "index": at} for at, call in enumerate(calls)]
        going: Body = {"index": index, "finish_reason": None}
        yield chunk([{**going, "delta": {"role": delta.pop("role", "assistant")}}])
        yield chunk([{**going, "delta": delta, "logprobs": choice.get("logprobs")}])
        yield chunk([{"index": index, "delta": {}, "finish_reason": choice.get("finish_reason")}])
    options = request.get("stream_options")
    if isinstance(options, dict) and options.get("include_usage"):
        yield chunk([], usage=body.get("usage"))
    yield b"data: [DONE]\n\n"


def responses(body: Body, request: Body) -> Iterator[bytes]:
    begun: Body = {"response": {**body, "status": "in_progress", "output": [], "usage": None}}
    events = [("created", begun), ("in_progress", begun)]
    for index, item in enumerate(body["output"]):
        events += [(kind, {"output_index": index, **data}) for kind, data in _item_events(item)]
    events.append((body.get("status", "completed"), {"response": body}))
    for number, (kind, data) in enumerate(events):
        yield _event(f"response.{kind}", sequence_number=number, **data)


def anthropic(body: Body, request: Body) -> Iterator[bytes]:
    usage = body.get("usage", {})
    begun: Body = {**body, "content": [], "stop_reason": None}
    begun["usage"] = {**usage, "output_tokens": 0}
    yield _event("message_start", message=begun)
    for index, block in enumerate(body["content"]):
        emptied, deltas = _block_deltas(block)
        yield _event("content_block_start", index=index, content_block={**block, **emptied})
        yield from (_event("content_block_delta", index=index, delta=delta) for delta in deltas)
        yield _event("content_block_stop", index=index)
    ending = {key: body.get(key) for key in ("stop_reason", "stop_sequence")}
    counted = {"output_tokens": usage.get("output_tokens", 0)}
    yield _event("message_delta", delta=ending, usage=counted)
    yield _event("message_stop")


def _item_events(item: Body) -> Iterator[tuple[str, Body]]:
    of_item = {"item_id": item.get("id")}
    emptied = _STARTS_EMPTY.get(item["type"])
    begun = {**item, **emptied, "status": "in_progress"} if emptied else item
    yield "output_item.added", {"item": begun}
    if item["type"] == "function_call":
        done = {"name": item["name"], "arguments": item["arguments"]}
        yield "function_call_arguments.delta", {**of_item, "delta": item["arguments"]}
        yield "function_call_arguments.done", {**of_item, **done}
    for index, part in enumerate(listed(item.get("summary"))):
        place = {**of_item, "summary_index": index}
        yield "reasoning_summary_part.added", {**place, "part": {**part, "text": ""}}
        yield "reasoning_summary_text.delta", {**place, "delta": part["text"]}
        yield "reasoning_summary_text.done", {**place, "text": part["text"]}
        yield "reasoning_summary_part.done", {**place, "part": part}
    for index, part in enumerate(item["content"] if item["type"] == "message" else ()):
        place = {**of_item, "content_index": index}
        yield from ((kind, {**place, **data}) for kind, data in _part_events(part))
    yield "output_item.done", {"item": item}


def _part_events(part: Body) -> Iterator[tuple[str, Body]]:
    yield "content_part.added", {"part": part | _STARTS_EMPTY.get(part["type"], {})}
    if part["type"] == "output_text":
        logprobs = listed(part.get("logprobs"))
        yield "output_text.delta", {"delta": part["text"], "logprobs": logprobs}
        for index, note in enumerate(listed(part.get("annotations"))):
            yield "output_text.annotation.added", {"annotation_index": index, "annotation": note}
        yield "output_text.done", {"text": part["text"], "logprobs": logprobs}
    elif part["type"] == "refusal":
        yield "refusal.delta", {"delta": part["refusal"]}
        yield "refusal.done", {"refusal": part["refusal"]}
    yield "content_part.done", {"part": part}


def _block_deltas(block: Body) -> tuple[Body, list[Body]]:
    """The fields that a block starts without, and the deltas that fill them."""
    if "input" in block:
        delta = {"type": "input_json_delta", "partial_json": as_text(block["input"])}
        return {"input": {}}, [delta]
    streamed = [key for key in ("text", "thinking", "signature") if key in block]
    deltas = [{"type": f"{key}_delta", key: block[key]} for key in streamed]
    cited = [{"type": "citations_delta", "citation": c} for c in listed(block.get("citations"))]
    return dict.fromkeys(streamed, "") | ({"citations": []} if cited else {}), cited + deltas


def _event(kind: str, **data: Any) -> bytes:
    return b"event: %s\ndata: %s\n\n" % (kind.encode(), encode({"type": kind, **data}))
