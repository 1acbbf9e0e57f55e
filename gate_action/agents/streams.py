"""Joins a streamed reply into the `{output, tool_calls, usage}` that it would have been whole."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from gate_action.agents.reply import BESIDE_OUTPUT, NoAnswer, at_path, decoded, error_text, excerpt
from gate_action.net.sse import Event, events
from gate_action.traces.values import as_text, first, listed

Reply = dict[str, Any]

MAX_STREAM_LINES = 1_000_000  # A token takes two or three.

_DONE = "[DONE]"
_RESPONSE_DELTAS = ("response.output_text.delta", "response.refusal.delta")
_USAGE_PATHS = ("usage", "messageMetadata.totalUsage", "messageMetadata.usage")
_CUT_SHORT = "the stream ended before the reply was finished"
_TEXT_PATHS = (
    *("delta", "text", "content", "token", "chunk", "response", "answer"),
    *("delta.text", "delta.content", "token.text", "choices.0.delta.content"),
)
# Names and types of events that are about the reply, and no part of it.
_NOT_TEXT = re.compile(
    "(?i)ping|heartbeat|keep-?alive|start|metadata|usage|session|sources"
    "|(.*[-_.])?(status|tool|think|thought|reason|retriev).*"
)
# Those of events that close a reply, and may say all of it again.
_ENDING = re.compile("(?i)done|end|close")
_CLOSING = re.compile(f"{_ENDING.pattern}|final.*|(.*[-_.])?(done|complete|completed)|result")
_SIGN_OFF = re.compile(r"(?i)\W*(stream\W)?(done|end|ended|complete|completed|finished)\W*")
# JavaScript can end a piece in the middle of an emoji. The first half is moved to the second.
_SPLIT_PAIR = re.compile(rb'(?s)(\\ud[89ab]\w\w)(".{0,1000}?")(?=\\ud[c-f]\w\w)')
# Version 4 of the AI SDK writes `code:JSON` lines. These are its codes, by their later names.
_OLD_PART = re.compile(rb"([0-9a-k]):(.*)")
_OLD_TYPES = {
    b"0": "text-delta",
    b"3": "error",
    b"9": "tool-input-available",
    b"a": "tool-output-available",
    b"d": "finish",
}


def joined(kind: str, body: bytes, reply_path: str | None) -> Reply:
    if max(body.count(b"\n"), body.count(b"\r")) > MAX_STREAM_LINES:
        raise NoAnswer(f"the stream is over the limit of {MAX_STREAM_LINES:,} lines")
    body = _SPLIT_PAIR.sub(rb"\2\1", body)
    if kind == "ai-sdk":
        return _ai_sdk(body)
    return _openai(body) if kind == "openai" else _plain(body, reply_path)


def _parts(body: bytes) -> Iterator[tuple[Event, Any]]:
    """Each event with its data decoded. An error in the stream fails the whole reply."""
    event = None
    for event in events(body):
        part = decoded(event.data)
        if event.name == "error" or at_path(part, "type") == "error" or at_path(part, "error"):
            raise _failure(at_path(part, "errorText") or at_path(part, "error") or part)
        yield event, part
    if event is None:
        said = excerpt(body.decode(errors="replace"))
        raise NoAnswer(f"the answer is no event stream; ask for one, or remove `stream`: {said}")


def _failure(error: Any) -> NoAnswer:
    return NoAnswer(f"the stream reported an error: {error_text(error)}", crashed=True)


def _objects(body: bytes) -> Iterator[dict[str, Any]]:
    for event, part in _parts(body):
        if event.data == _DONE:
            yield {"type": "finish"}
        elif isinstance(part, dict):
            yield part
        elif event.name == "message" and event.data:
            raise NoAnswer(f"an event of the stream is no JSON object: {excerpt(event.data)}")


def _openai(body: bytes) -> Reply:
    """Chat completion chunks, or the events of the Responses API."""
    text: list[str] = []
    fragments: dict[str, list[Any]] = {}
    ids: dict[str, Any] = {}
    reply: Reply = {}
    finished = False
    for part in _objects(body):
        kind, choice = part.get("type"), at_path(part, "choices.0")
        if kind == "response.failed":
            raise _failure(at_path(part, "response.error"))
        piece = part.get("delta") if kind in _RESPONSE_DELTAS else None
        piece = piece or at_path(choice, "delta.content") or at_path(choice, "delta.refusal")
        text.append(as_text(piece or ""))
        for fragment in listed(at_path(choice, "delta.tool_calls")):
            # Some servers give every call one index, or none, and only the id tells them apart.
            index = str(at_path(fragment, "index"))
            ids[index] = at_path(fragment, "id") or ids.get(index)
            fragments.setdefault(f"{index} {ids[index]}", []).append(fragment)
        if kind == "response.output_item.done" and at_path(part, "item.type") == "function_call":
            fragments[f"item {len(fragments)}"] = [{"function": part["item"]}]
        for key in ("usage", "model"):
            reply[key] = part.get(key) or at_path(part, f"response.{key}") or reply.get(key)
        finished |= kind in ("finish", "response.completed", "response.incomplete")
        finished |= bool(at_path(choice, "finish_reason"))
    if not finished:
        raise NoAnswer(_CUT_SHORT)
    calls = [_whole_call(pieces) for pieces in fragments.values()]
    return {**reply, "output": "".join(text) or None, "tool_calls": calls or None}


def _whole_call(fragments: list[Any]) -> Reply:
    def pieces(key: str) -> Iterator[str]:
        return (as_text(at_path(fragment, f"function.{key}") or "") for fragment in fragments)

    return {"name": max(pieces("name"), key=len), "args": "".join(pieces("arguments")) or None}


def _ai_sdk(body: bytes) -> Reply:
    old = _OLD_PART.match(body)
    text: list[str] = []
    calls: dict[str, Reply] = {}
    error = None
    usage, finished = None, bool(old)  # Version 4 need not send a last part.
    for part in _old_parts(body) if old else _objects(body):
        kind, call = part.get("type"), str(part.get("toolCallId"))
        if kind == "text-delta":
            text.append(as_text(part.get("delta") or ""))
        elif kind == "tool-input-available":
            calls[call] = {"name": part.get("toolName"), "args": first(part, ("input", "args"))}
        elif kind in ("tool-output-available", "tool-output-error") and call in calls:
            calls[call].update(
                result=first(part, ("output", "result")), error=part.get("errorText")
            )
        elif kind in ("tool-input-error", "tool-output-error"):
            # A call with bad arguments, or of a tool that does not exist, is not one that ran.
            calls.pop(call, None)
            error = error or f"{part.get('toolName') or 'a tool'}: {part.get('errorText')}"
        elif kind == "tool-output-denied":
            calls.pop(call, None)
        elif kind == "abort":
            raise NoAnswer(_CUT_SHORT)
        usage = next(filter(None, (at_path(part, path) for path in _USAGE_PATHS)), usage)
        finished |= kind == "finish"
    if not finished:
        raise NoAnswer(_CUT_SHORT)
    output = "".join(text) or None
    return {"output": output, "tool_calls": list(calls.values()), "usage": usage, "error": error}


def _old_parts(body: bytes) -> Iterator[dict[str, Any]]:
    for code, data in _OLD_PART.findall(body):
        kind, value = _OLD_TYPES.get(code), decoded(data.decode(errors="replace"))
        if kind == "error":
            raise _failure(value)
        yield {**(value if isinstance(value, dict) else {"delta": value}), "type": kind}


def _plain(body: bytes, reply_path: str | None) -> Reply:
    """Each event is a piece of text, or an object that holds one or the whole reply."""
    parts = list(_parts(body))
    objects = [part for _, part in parts if isinstance(part, dict)]
    reply = {key: part[key] for part in objects for key in BESIDE_OUTPUT if key in part}
    spoken = [
        (event, part)
        for event, part in parts
        if event.data != _DONE
        and not _is(_NOT_TEXT, event, part)
        and (isinstance(part, dict) or not (reply_path or _is(_ENDING, event, part)))
    ]
    outputs = [] if reply_path else _outputs([p for _, p in spoken if isinstance(p, dict)])
    if not (texts := outputs or _said_once(spoken, reply_path)):
        raise NoAnswer("no event of the stream held text; say where it is with `reply_path`")
    return {**reply, "output": "".join(texts)}


def _is(kinds: re.Pattern[str], event: Event, part: Any) -> bool:
    labels = (event.name, at_path(part, "type"), at_path(part, "event"))
    return any(isinstance(label, str) and kinds.fullmatch(label[:100]) for label in labels)


def _outputs(objects: list[Reply]) -> list[str]:
    """Of outputs that each repeat the one before, the last is the whole."""
    texts = [as_text(part["output"]) for part in objects if part.get("output") is not None]
    grows = all(later.startswith(earlier) for earlier, later in pairwise(texts))
    return texts[-1:] if grows else texts


def _said_once(spoken: list[tuple[Event, Any]], reply_path: str | None) -> list[str]:
    """A closing event that repeats the pieces before it takes their place."""
    texts: list[str] = []
    start, closed = 0, False
    for (event, part), piece in zip(spoken, _pieces(spoken, reply_path), strict=True):
        if piece is None:
            continue
        text, closing = as_text(piece), _is(_CLOSING, event, part)
        if not (closing or at_path(part, "done") is True):
            start, closed = len(texts) if closed else start, False
            texts.append(text)
            continue
        before, now, closed = "".join("".join(texts[start:]).split()), "".join(text.split()), True
        if now and before in now:
            texts[start:] = [text]
        elif not (closing and (now in before or _SIGN_OFF.fullmatch(text))):
            texts.append(text)
    return texts


def _pieces(spoken: list[tuple[Event, Any]], reply_path: str | None) -> list[Any]:
    if reply_path:
        return [at_path(part, reply_path) for _, part in spoken]
    # Pieces are JSON strings only if all of them are: plain text may hold a quotation.
    encoded = all(isinstance(part, dict | str) and part != e.data for e, part in spoken if e.data)
    return [
        _text_in(part) if isinstance(part, dict) else part if encoded else event.data
        for event, part in spoken
    ]


def _text_in(part: Reply) -> str | None:
    found = (at_path(part, path) for path in _TEXT_PATHS)
    return next((value for value in found if isinstance(value, str)), None)
