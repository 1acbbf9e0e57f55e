"""The request that a `url` agent gets: the manifest's URL, headers and body, filled in."""

import re
from contextlib import suppress
from typing import Any
from urllib.parse import quote, urlsplit

from gate_action.agents.contract import Call
from gate_action.agents.reply import decoded
from gate_action.manifest.project import Project
from gate_action.manifest.section import quoted
from gate_action.manifest.values import expand_environment
from gate_action.model.errors import InputError
from gate_action.traces.values import as_text

_PLACEHOLDER = re.compile(r"\{\{\s*([\w.]+)\s*\}\}")
_SESSION = re.compile(r"\{\{\s*session_id\s*\}\}")
_NAMES = ("prompt", "messages", "session_id", "context_docs", "ui_messages")
# In JSON text, a string is passed over whole, so only placeholders outside one are caught.
_BARE = re.compile(rf'"(?:[^"\\]|\\.)*"|(?P<bare>{_PLACEHOLDER.pattern})')
_HEADER = re.compile(r"[\w!#$%&'*+.^`|~-]+:[\t -~\xa0-\xff]*", re.ASCII)


class Template:
    """Raises InputError. It holds the environment's secrets, so it is never stored or shown."""

    def __init__(self, project: Project) -> None:
        settings = project.manifest.agent
        self.url = _address(project, "url", settings.url or "")
        self.ready_url = settings.ready_url and _address(project, "ready_url", settings.ready_url)
        self.headers = {name: _header(project, name, v) for name, v in settings.headers.items()}
        if settings.stream and "accept" not in map(str.lower, self.headers):
            self.headers["Accept"] = "text/event-stream, */*"
        self._body = _body(project)
        written = as_text(self._body)
        self._wants_parts = "ui_messages" in written
        self._session_key = None
        if not _SESSION.search(as_text([written, self.url, self.headers])):
            # A session that has no place of its own goes back under the name that it came by.
            self._session_key = (settings.session_path or "").rpartition(".")[2]

    def filled(self, call: Call, session_id: Any) -> tuple[str, dict[str, str], Any]:
        session = "" if session_id is None else as_text(session_id)
        headers = {name: _with_session(text, session) for name, text in self.headers.items()}
        if call.traceparent:
            headers["traceparent"] = call.traceparent
        with_parts = _ui_messages(call) if self._wants_parts else ()
        values = (call.prompt, call.messages, session_id, call.case.context_docs, with_parts)
        body = _filled(self._body, dict(zip(_NAMES, values, strict=True)))
        if self._session_key and session and isinstance(body, dict):
            body[self._session_key] = session_id
        return _with_session(self.url, quote(session, safe="")), headers, body


def _body(project: Project) -> Any:
    """Written as YAML, or as JSON text."""
    body = project.manifest.agent.body
    if isinstance(body, str) and not _PLACEHOLDER.match(body) and body.lstrip()[:1] in ("{", "["):
        body = decoded(
            _BARE.sub(lambda found: f'"{found[0]}"' if found["bare"] else found[0], body)
        )
        if isinstance(body, str):
            fix = 'Write it as a mapping, as in `body: {question: "{{prompt}}"}`.'
            raise project.error(("agent", "body"), "the text of `body` is not valid JSON.", fix)
    _require_known(project, ("body",), as_text(body), _NAMES)
    if set(_PLACEHOLDER.findall(as_text(body))) <= {"session_id"}:
        cause = "`body` has no place for the prompt, so every case would be the same request."
        raise project.error(("agent", "body"), cause, 'Put `"{{prompt}}"` where it belongs.')
    return body


def _require_known(
    project: Project, keys: tuple[str, ...], text: str, known: tuple[str, ...]
) -> None:
    for name in _PLACEHOLDER.findall(text):
        if name not in known:
            cause = f"`{{{{{name}}}}}` is not a placeholder that `{keys[0]}` knows."
            raise project.error(("agent", *keys), cause, f"It knows {quoted(known)}.")


def _ui_messages(call: Call) -> tuple[dict[str, Any], ...]:
    """As the AI SDK's `useChat` sends them."""
    return tuple(
        {
            "id": f"{call.session_id}-{number}",
            "role": message["role"],
            "parts": [{"type": "text", "text": message["content"]}],
        }
        for number, message in enumerate(call.messages)
    )


def _with_session(text: str, session: str) -> str:
    return _SESSION.sub(lambda _: session, text)


def _filled(template: Any, values: dict[str, Any]) -> Any:
    """Works on the parsed value, in one pass, so no prompt can break the JSON or be expanded."""
    if isinstance(template, dict):
        return {key: _filled(item, values) for key, item in template.items()}
    if isinstance(template, list):
        items = (_filled(item, values) for item in template)
        # As an item, `{{messages}}` is spliced in, so that a system message can go before it.
        return [one for item in items for one in (item if type(item) is tuple else [item])]
    if not isinstance(template, str):
        return template
    if whole := _PLACEHOLDER.fullmatch(template):
        return values[whole[1]]
    return _PLACEHOLDER.sub(lambda found: as_text(values[found[1]] or ""), template)


def _expanded(project: Project, keys: tuple[str, ...], text: str) -> str:
    _require_known(project, keys, text, ("session_id",))
    try:
        return expand_environment(text)
    except InputError as error:
        raise project.error(("agent", *keys), error.problem.cause, error.problem.fix) from None


def _address(project: Project, key: str, text: str) -> str:
    url = _expanded(project, (key,), text)
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url
    fix = "Write it as in `http://127.0.0.1:8000/chat`, and check the variables in it."
    raise project.error(("agent", key), f"`{key}` is not an HTTP address.", fix)


def _header(project: Project, name: str, text: str) -> str:
    value = _expanded(project, ("headers", name), text).strip()
    if not _HEADER.fullmatch(f"{name}:{value}"):
        cause = f"the header `{name}` holds a character that HTTP does not allow there."
        raise project.error(("agent", "headers", name), cause, "Keep it to one line of ASCII.")
    return value
