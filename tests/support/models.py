"""Fakes of the OpenAI (chat, responses) and Anthropic APIs, plain and streamed.

    with fake_models(lambda asked: Say("Hello")) as models:
        project.run(env=models.env)  # Or `judge=models.settings("openai")` in the manifest.
        assert models.asked[0].prompt == "Hi"

The script gets an `Asked`, and returns text, a `Say`, or an `http.Reply` such as `refusal(429)`.
"""

import json
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count

from tests.support.http import Reply, serve

KEY = "model-key-for-tests-0123456789"

_ids = count(1)


@dataclass
class Say:
    text: str = ""
    tools: list = field(default_factory=list)  # Pairs of name and arguments.
    input_tokens: int = 10
    output_tokens: int = 5


@dataclass
class Asked:
    api: str  # chat, responses or anthropic.
    body: dict

    @property
    def messages(self):
        given = self.body.get("messages", self.body.get("input"))
        return [{"role": "user", "content": given}] if isinstance(given, str) else given

    @property
    def system(self):
        own = [m["content"] for m in self.messages if m.get("role") in ("system", "developer")]
        return _text(own[0] if own else self.body.get("system") or self.body.get("instructions"))

    @property
    def prompt(self):
        """The last thing that the user said."""
        said = [_text(m["content"]) for m in self.messages if m.get("role") == "user"]
        return next(filter(None, reversed(said)), "")

    @property
    def tool_results(self):
        """The text of each tool result so far."""
        results = []
        for message in self.messages:
            content = message.get("content")
            if message.get("role") == "tool" or message.get("type") == "function_call_output":
                results.append(_text(message.get("output", content)))
            elif isinstance(content, list):
                results += [_text(b["content"]) for b in content if b["type"] == "tool_result"]
        return results


def _text(content):
    return (
        content if isinstance(content, str) else "".join(b.get("text", "") for b in content or ())
    )


def verdict(passed, reason="As the rubric says."):
    """A judge's answer."""
    return json.dumps({"reason": reason, "verdict": "PASS" if passed else "FAIL"})


def refusal(status, message="Refused.", **headers):
    body = {"type": "error", "error": {"type": "api_error", "message": message}}
    return Reply(body, status, {name.replace("_", "-"): v for name, v in headers.items()})


def _halves(text):
    return filter(None, (text[: len(text) // 2], text[len(text) // 2 :]))


def _chat(say, body):
    head = {"id": f"chatcmpl-{next(_ids)}", "created": 1700000000, "model": body["model"]}
    calls = [
        {
            "id": f"call_{next(_ids)}",
            "type": "function",
            "function": {"name": name, "arguments": json.dumps(args)},
        }
        for name, args in say.tools
    ]
    finish = "tool_calls" if calls else "stop"
    usage = {
        "prompt_tokens": say.input_tokens,
        "completion_tokens": say.output_tokens,
        "total_tokens": say.input_tokens + say.output_tokens,
    }
    if not body.get("stream"):
        message = {"role": "assistant", "content": say.text or (None if calls else "")}
        message |= {"tool_calls": calls} if calls else {}
        choice = {"index": 0, "message": message, "finish_reason": finish}
        return {**head, "object": "chat.completion", "choices": [choice], "usage": usage}
    deltas = [{"role": "assistant"}, *({"content": part} for part in _halves(say.text))]
    for index, call in enumerate(calls):
        opening = {**call, "index": index, "function": {**call["function"], "arguments": ""}}
        parts = _halves(call["function"]["arguments"])
        pieces = [opening, *({"index": index, "function": {"arguments": p}} for p in parts)]
        deltas += [{"tool_calls": [piece]} for piece in pieces]
    chunks = [
        {"choices": [{"index": 0, "delta": delta, "finish_reason": None if delta else finish}]}
        for delta in [*deltas, {}]
    ]
    if (body.get("stream_options") or {}).get("include_usage"):
        chunks.append({"choices": [], "usage": usage})
    whole = ({**head, "object": "chat.completion.chunk", **chunk} for chunk in chunks)
    return _stream([*(f"data: {json.dumps(chunk)}" for chunk in whole), "data: [DONE]"])


def _responses(say, body):
    part = {"type": "output_text", "text": say.text, "annotations": []}
    message = {"type": "message", "id": f"msg_{next(_ids)}", "role": "assistant", "content": [part]}
    calls = [
        {
            "type": "function_call",
            "id": f"fc_{next(_ids)}",
            "call_id": f"call_{next(_ids)}",
            "name": name,
            "arguments": json.dumps(args),
        }
        for name, args in say.tools
    ]
    items = [message, *calls] if say.text or not calls else calls
    response = {
        "id": f"resp_{next(_ids)}",
        "object": "response",
        "created_at": 1700000000,
        "model": body["model"],
        "status": "completed",
        "output": [{**item, "status": "completed"} for item in items],
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": say.input_tokens,
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens": say.output_tokens,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": say.input_tokens + say.output_tokens,
        },
    }
    if not body.get("stream"):
        return response
    begun = {**response, "status": "in_progress", "output": [], "usage": None}
    events = [("created", {"response": begun})]
    for index, item in enumerate(response["output"]):
        events += _item_events(item, index)
    events.append(("completed", {"response": response}))
    return _named_stream(
        (f"response.{name}", {**data, "sequence_number": n})
        for n, (name, data) in enumerate(events)
    )


def _item_events(item, index):
    at = {"item_id": item["id"], "output_index": index}
    if item["type"] == "message":
        part, at, blank = item["content"][0], {**at, "content_index": 0}, {"content": []}
        words = {**at, "logprobs": []}
        inner = [
            ("content_part.added", {**at, "part": {**part, "text": ""}}),
            *(("output_text.delta", {**words, "delta": p}) for p in _halves(part["text"])),
            ("output_text.done", {**words, "text": part["text"]}),
            ("content_part.done", {**at, "part": part}),
        ]
    else:
        arguments, blank = item["arguments"], {"arguments": ""}
        inner = [
            *(("function_call_arguments.delta", {**at, "delta": p}) for p in _halves(arguments)),
            ("function_call_arguments.done", {**at, "name": item["name"], "arguments": arguments}),
        ]
    begun = {**item, **blank, "status": "in_progress"}
    return [
        ("output_item.added", {"output_index": index, "item": begun}),
        *inner,
        ("output_item.done", {"output_index": index, "item": item}),
    ]


def _anthropic(say, body):
    blocks = [{"type": "text", "text": say.text}] if say.text else []
    blocks += [
        {"type": "tool_use", "id": f"toolu_{next(_ids)}", "name": name, "input": args}
        for name, args in say.tools
    ]
    ending = {"stop_reason": "tool_use" if say.tools else "end_turn", "stop_sequence": None}
    usage = {"input_tokens": say.input_tokens, "output_tokens": say.output_tokens}
    message = {"id": f"msg_{next(_ids)}", "type": "message", "role": "assistant"}
    message |= {"model": body["model"], "content": blocks, "usage": usage, **ending}
    if not body.get("stream"):
        return message
    begun = {**message, "content": [], "stop_reason": None, "usage": {**usage, "output_tokens": 1}}
    events = [("message_start", {"message": begun}), ("ping", {})]
    for index, block in enumerate(blocks):
        if block["type"] == "text":
            blank = {**block, "text": ""}
            deltas = [{"type": "text_delta", "text": p} for p in _halves(block["text"])]
        else:
            blank, parts = {**block, "input": {}}, _halves(json.dumps(block["input"]))
            deltas = [{"type": "input_json_delta", "partial_json": p} for p in parts]
        events.append(("content_block_start", {"index": index, "content_block": blank}))
        events += [("content_block_delta", {"index": index, "delta": delta}) for delta in deltas]
        events.append(("content_block_stop", {"index": index}))
    closing = {"delta": ending, "usage": {"output_tokens": say.output_tokens}}
    return _named_stream([*events, ("message_delta", closing), ("message_stop", {})])


def _stream(events):
    chunks = (f"{event}\n\n".encode() for event in events)
    return Reply(chunks, headers={"Content-Type": "text/event-stream"})


def _named_stream(events):
    return _stream(f"event: {n}\ndata: {json.dumps({'type': n, **data})}" for n, data in events)


_ROUTES = {
    "/v1/chat/completions": ("chat", _chat),
    "/v1/responses": ("responses", _responses),
    "/v1/messages": ("anthropic", _anthropic),
}


def _objection(api, request, key):
    """What the real API would refuse."""
    bearer = request.headers.get("Authorization", "").removeprefix("Bearer ")
    if key and key not in (bearer, api == "anthropic" and request.headers.get("x-api-key")):
        return refusal(401, "Incorrect API key provided.")
    if api != "anthropic":
        return None
    if "anthropic-version" not in request.headers or "max_tokens" not in request.json:
        return refusal(400, "anthropic-version and max_tokens are required.")
    turns = request.json.get("messages")
    if not turns or not all(m["role"] in ("user", "assistant") and m["content"] for m in turns):
        return refusal(400, "messages: need a user or assistant role, and content.")
    return None


@contextmanager
def fake_models(script, key=KEY):
    """Has `.url`, `.env`, `.settings(provider)` and `.asked`. With `key=None`, any key will do."""

    def respond(request):
        if request.path not in _ROUTES:
            return refusal(404, "Not found.")
        api, render = _ROUTES[request.path]
        if objection := _objection(api, request, key):
            return objection
        server.asked.append(asked := Asked(api, request.json))
        answer = script(asked)
        if isinstance(answer, Reply):
            return answer
        return render(Say(answer) if isinstance(answer, str) else answer, asked.body)

    with serve(respond) as server:
        server.asked = []
        bases = {"openai": f"{server.url}/v1", "anthropic": server.url}
        server.env = {
            **{f"{provider.upper()}_BASE_URL": url for provider, url in bases.items()},
            **{f"{provider.upper()}_API_KEY": KEY for provider in bases},
        }
        server.settings = lambda provider="openai", model="test-model": {
            "provider": provider,
            "model": model,
            "base_url": bases[provider],
        }
        yield server
