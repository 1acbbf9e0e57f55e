"""An agent behind a URL."""

import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any

from gate_action.agents import streams
from gate_action.agents.contract import Agent, Call
from gate_action.agents.reply import (
    BESIDE_OUTPUT,
    MAX_REPLY_BYTES,
    NoAnswer,
    at_path,
    decoded,
    excerpt,
    is_envelope,
    read_text,
    read_value,
    unanswered,
)
from gate_action.agents.template import Template
from gate_action.manifest.models import AgentSettings
from gate_action.manifest.project import Project
from gate_action.model.attempt import Attempt
from gate_action.net.client import Client, NetError, Response
from gate_action.net.sse import events
from gate_action.traces.values import listed
lazy from gate_action.agents.service import Service, running_service

_COOKIE = re.compile(r"(?:^|, )([^=;,\s]+)=([^;,]*)")  # In `Set-Cookie` headers, joined by commas.


@dataclass
class _Session:
    """What a browser would keep during one conversation."""

    id: Any
    cookies: dict[str, str] = field(default_factory=dict)


@contextmanager
def open_endpoint(project: Project, extra: Mapping[str, str]) -> Iterator[Agent]:
    settings = project.manifest.agent
    template = Template(project)
    with ExitStack() as stack:
        service = None
        if settings.start:
            service = stack.enter_context(running_service(project, template, extra))
        client = Client(
            timeout=settings.timeout,
            retries=settings.retries,
            requests_per_minute=settings.requests_per_minute,
            max_bytes=MAX_REPLY_BYTES,
        )
        yield Endpoint(settings, template, stack.enter_context(client), service)


class Endpoint:
    def __init__(
        self, settings: AgentSettings, template: Template, client: Client, service: Service | None
    ) -> None:
        self._settings, self._template = settings, template
        self._client, self._service = client, service

    def send(self, call: Call) -> Attempt:
        session = self._session(call)
        url, headers, body = self._template.filled(call, session.id)
        if session.cookies:
            written = [headers.pop(name) for name in list(headers) if name.lower() == "cookie"]
            headers["Cookie"] = "; ".join([*written, *map("=".join, session.cookies.items())])
        try:
            response = self._client.request("POST", url, headers=headers, json=body)
        except NetError as error:
            return unanswered(self._with_service_state(str(error)), retries=error.retries)
        try:
            attempt = self._read(response)
            if attempt.tools is None and self._would_list_tools(body):
                attempt.tools = ()
            if call.conversation:
                self._keep(session, response)
            attempt.latency_ms = response.seconds * 1000
        except NoAnswer as failure:
            attempt = unanswered(failure, crashed=failure.crashed)
        attempt.retries = response.retries
        return attempt

    def _would_list_tools(self, body: Any) -> bool:
        """OpenAI's API lists each call of a function that the request offers, and no empty list.

        An agent that only speaks that format may run tools of its own without a word.
        """
        settings, offered = self._settings, listed(at_path(body, "tools"))
        speaks_it = settings.stream == "openai" or "choices" in (settings.reply_path or "")
        return speaks_it and {str(at_path(tool, "type")) for tool in offered} == {"function"}

    def _session(self, call: Call) -> _Session:
        """With `session_path` the agent names the session, so the first turn has no id."""
        fresh = _Session(None if self._settings.session_path else call.session_id)
        if not call.conversation:
            return fresh
        session: _Session = call.conversation.kept or fresh
        call.conversation.kept = session
        return session

    def _keep(self, session: _Session, response: Response) -> None:
        session.cookies.update(_COOKIE.findall(response.headers.get("Set-Cookie", "")))
        if not (path := self._settings.session_path):
            return
        texts = [e.data for e in events(response.body)] if self._settings.stream else []
        found = (at_path(decoded(text), path) for text in texts or [response.text])
        session.id = next((value for value in found if value is not None), session.id)
        if session.id is None:
            raise NoAnswer(f"the answer has no session id at `{path}`: {excerpt(response.text)}")

    def _read(self, response: Response) -> Attempt:
        stream, path = self._settings.stream, self._settings.reply_path
        content_type = response.headers.get("Content-Type", "").lower()
        if not response.ok:
            raise _refusal(response)
        if stream:
            return read_value(streams.joined(stream, response.body, path))
        if "event-stream" in content_type:
            raise NoAnswer("the answer is a stream; set `stream` to `openai`, `ai-sdk` or `sse`")
        text = response.text
        if path:
            return read_value(_reply_at(path, text))
        if "json" in content_type and isinstance(value := decoded(text), str | None):
            return read_value(value)
        return read_text(text)

    def _with_service_state(self, cause: str) -> str:
        ending = self._service and self._service.ending()
        return f"{cause}; {ending}" if ending else cause


def _refusal(response: Response) -> NoAnswer:
    cause = f"the agent answered HTTP {response.status}"
    if 300 <= response.status < 400:
        return NoAnswer(f"{cause}; set `url` to where it leads: {response.headers.get('Location')}")
    said = excerpt(response.text)
    return NoAnswer(f"{cause}: {said}" if said else cause, crashed=response.status == 500)


def _reply_at(path: str, text: str) -> Any:
    """Tool calls and usage may stand beside the reply, or at the top of the answer."""
    answer = decoded(text)
    value = at_path(answer, path)
    if is_envelope(value):
        return value
    holders = (at_path(answer, path.rpartition(".")[0]), answer)
    reply = {
        key: holder[key]
        for key in BESIDE_OUTPUT
        for holder in reversed(holders)
        if isinstance(holder, dict) and key in holder
    }
    if value is None and not reply.get("tool_calls"):
        raise NoAnswer(f"the answer has nothing at `{path}`: {excerpt(text)}")
    return {**reply, "output": value}
