"""Stands in for the OpenAI and Anthropic APIs, for one case at a time."""

import os
from typing import Any

from msgspec.json import encode

from gate_action.agents.loopback import Incoming, Outgoing
from gate_action.agents.replay.apis import Api, api_at, output_items, read_prompt
from gate_action.agents.replay.recording import ModelCall, OtherCall
from gate_action.agents.replay.streams import Body
from gate_action.agents.replay.tape import Tape
from gate_action.agents.replay.upstream import Refused, Upstream
from gate_action.traces.values import parsed

_BROKEN_ANSWER = (LookupError, TypeError, AttributeError)


class StandIn:
    def __init__(self, upstream: Upstream) -> None:
        self.tape: Tape | None = None
        self._upstream = upstream

    def respond(self, request: Incoming) -> Outgoing:
        if (tape := self.tape) is None:
            return _refusal("no case is being replayed")
        sent = parsed(request.body.decode(errors="replace").strip()) or None
        api = api_at(request.path)
        try:
            if api and isinstance(sent, dict):
                return self._model_call(tape, api, request, sent)
            return self._other_call(tape, request, sent)
        except Refused as refused:
            tape.refusal = str(refused)
            return refused.answer or _refusal(str(refused))

    def _model_call(self, tape: Tape, api: Api, request: Incoming, sent: Body) -> Outgoing:
        prompt = read_prompt(sent, tape.items)
        if answer := tape.model_answer(prompt):
            body = api.body(answer, prompt.model or "", os.urandom(6).hex())
        elif tape.replay.on_miss == "live":
            whole = {key: value for key, value in sent.items() if not key.startswith("stream")}
            body = self._call_out(tape, request, encode(whole))
            answer = api.answer(body)
        else:
            return _refusal(tape.divergence or "")
        tape.items |= output_items(body)
        tape.model_calls.append(ModelCall(prompt, answer))
        if not sent.get("stream"):
            return Outgoing(encode(body))
        try:
            return Outgoing(b"".join(api.events(body, sent)), "text/event-stream")
        except _BROKEN_ANSWER:
            raise Refused("the model's API answered in a form that is not its own") from None

    def _other_call(self, tape: Tape, request: Incoming, sent: Any) -> Outgoing:
        call = tape.other_answer(request.path, sent)
        if call is None and tape.replay.on_miss == "live":
            call = OtherCall(request.path, sent, self._call_out(tape, request, request.body))
        if call is None:
            return _refusal(tape.divergence or "")
        tape.other_calls.append(call)
        return Outgoing(encode(call.answer))

    def _call_out(self, tape: Tape, request: Incoming, body: bytes) -> Body:
        tape.called_out = True
        answer = self._upstream.call(request, body)
        tape.refusal = None  # The agent tried again, and got through.
        return answer


def _refusal(why: str) -> Outgoing:
    """In a shape that both SDKs show, and with the header that keeps them from retrying."""
    error = {"type": "invalid_request_error", "message": f"gate replay: {why}"}
    body = encode({"type": "error", "error": error})
    return Outgoing(body, status=400, headers={"x-should-retry": "false"})
