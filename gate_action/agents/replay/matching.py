"""Whether a request means the same as a recorded one, and if not, where it first differs."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, groupby, zip_longest
from typing import Any

from msgspec import json, to_builtins

from gate_action.agents.replay.recording import THINKING, ModelCall, Prompt
from gate_action.model.text import shared_start
from gate_action.privacy import Masker, find_personal_data
from gate_action.privacy.finding import map_text, substitute
from gate_action.traces.messages import Message, ToolDefinition, as_answer
from gate_action.traces.values import parsed

_SHOWN_BEFORE, _SHOWN_AFTER = 30, 90  # Characters around a difference.
_RELEASE = re.compile(r"-\d{4}(-?\d\d-?\d\d)?$")  # As in gpt-4o-2024-08-06 and gpt-4-0613.

Aspect = tuple[str, Any, Any]  # What it is called, its recorded value, and its value now.


class Matcher:
    """`loose` is for a recording made from spans, which show a request only roughly."""

    def __init__(self, case_input: str, masker: Masker, *, loose: bool) -> None:
        self._masker, self._loose = masker, loose
        self._unread: list[tuple[Any, Any]] = [(None, case_input)]
        self._given: set[str] = set()  # Stand-ins that the agent first met as stand-ins.
        self._own: set[str] = set()  # Those whose real value it has by itself.

    def played(self, asked: Any, given: Any) -> None:
        """Notes a recorded call that matched, and the answer that the agent now has."""
        self._unread.append((asked, given))

    def difference(self, recorded: ModelCall, sent: Prompt) -> tuple[int, str] | None:
        """How many aspects agreed before the first that does not, and that one in words."""
        aspects = chain(self._aspects(recorded.request, sent), _demands(recorded, sent))
        for agreed, (name, was, now) in enumerate(aspects):
            if not self.same(was, now):
                return agreed, self.contrast(name, was, now)
        return None

    def same(self, was: Any, now: Any) -> bool:
        return _equal(was, now) or _equal(self._blurred(was), self._blurred(now))

    def same_text(self, was: str, now: str) -> bool:
        return self.same(self._text(was), self._text(now))

    def contrast(self, name: str, was: Any, now: Any) -> str:
        """Masked before it is cut, since half a secret would no longer be recognised."""
        old, new = (self._masker.mask(_shown(value)) for value in (was, now))
        if old == new:
            return f"{name} holds other personal data"
        start = max(0, shared_start(old, new) - _SHOWN_BEFORE)
        return f"{name} was {_excerpt(old, start)} and is now {_excerpt(new, start)}"

    def _blurred(self, value: Any) -> Any:
        """The recording has stand-ins where the agent has real values, and no secrets.

        Only the stand-ins that the agent was given, in the input or an answer, must be equal.
        """
        while self._unread:  # Not before now, since most requests are simply equal.
            asked, given = map(_personal, self._unread.pop(0))
            self._given |= given - asked - self._own
            self._own |= asked - self._given

        def blur(text: str) -> str:
            text = self._masker.mask_secrets(text)
            foreign = [f for f in find_personal_data(text) if f.value not in self._given]
            return substitute(text, foreign, lambda finding: finding.mask)

        return map_text(value, blur)

    def _aspects(self, recorded: Prompt, sent: Prompt) -> Iterator[Aspect]:
        if recorded.messages is not None:
            yield from self._conversation(recorded.messages, sent.messages or ())
        if recorded.tools is not None:
            yield from self._tools(recorded.tools, sent.tools or ())
        if recorded.model is not None:
            yield "the model", self._model(recorded.model, sent.model or ""), sent.model

    def _conversation(self, was: Iterable[Message], now: Iterable[Message]) -> Iterator[Aspect]:
        """The system prompt comes last, so that a miss is shown against the call at that turn."""
        pairs = zip_longest(_turns(was), _turns(now))
        for number, (old, new) in enumerate(pairs, 1):
            name = f"message {number} ({(old or new).role})"
            if not old or not new or old.role != new.role:
                yield name, old and {old.role: old.text}, new and {new.role: new.text}
                return
            yield name, self._text(old.text), self._text(new.text)
            yield f"the tool calls of {name}", _calls(old), _calls(new)
            if not self._loose:
                yield f"the attachments of {name}", old.media, new.media
        old_system, new_system = _system(was), _system(now)
        if old_system or not self._loose:
            yield "the system prompt", self._text(old_system), self._text(new_system)

    def _tools(
        self, was: Iterable[ToolDefinition], now: Iterable[ToolDefinition]
    ) -> Iterator[Aspect]:
        offered = {tool.name: tool for tool in now}
        yield "the list of tools", sorted({tool.name for tool in was}), sorted(offered)
        for old in was:
            new = offered.get(old.name, old)
            if old.description or not self._loose:
                about = (self._text(tool.description or "") for tool in (old, new))
                yield f"the description of `{old.name}`", next(about), next(about)
            if old.parameters or not self._loose:
                yield f"the parameters of `{old.name}`", self._schema(old), self._schema(new)

    def _text(self, text: str) -> Any:
        """JSON compares by value. Spans keep neither the joins between parts nor quotes."""
        value = parsed(text, '{["' if self._loose else "{[")
        return " ".join(value.split()) if self._loose and isinstance(value, str) else value

    def _schema(self, tool: ToolDefinition) -> Any:
        """Frameworks rewrite a schema for each provider after tracing it; its names stay."""
        if not self._loose:
            return tool.parameters
        named = tool.parameters.get("properties") if isinstance(tool.parameters, dict) else None
        return sorted(named) if isinstance(named, dict) else []

    def _model(self, recorded: str, sent: str) -> str:
        """Spans may name the release that answered, or put the provider in front."""
        bare = recorded.rpartition("/")[2]
        return sent if self._loose and sent in (bare, _RELEASE.sub("", bare)) else recorded


def _demands(recorded: ModelCall, sent: Prompt) -> Iterator[Aspect]:
    """Where the recording does not hold a setting, its answer must be one that could be given."""
    was, now = recorded.request.tool_choice, sent.tool_choice
    if was or (now and not now.allows(recorded.answer.tool_calls)):
        yield "the choice of tools", to_builtins(was) or "auto", to_builtins(now) or "auto"
    had, asked = recorded.request.extras, sent.extras
    if set(asked) != {*had, THINKING}:  # Spans leave thinking out, and few agents read it.
        yield "what it asks for beside text", list(had), list(asked)


def _personal(value: Any) -> set[str]:
    found: set[str] = set()

    def note(text: str) -> str:
        found.update(finding.value for finding in find_personal_data(text))
        return text

    map_text(to_builtins(value), note)
    return found


def _turns(messages: Iterable[Message]) -> list[Message]:
    """One message for each turn of the model, and tools' results in the order of its calls."""
    turns: list[Message] = []
    for role, run in groupby((m for m in messages if m.role != "system"), lambda m: m.role):
        if role == "assistant":
            turns.append(as_answer(list(run)))
        elif role == "tool" and turns:
            place = {call.id: index for index, call in enumerate(turns[-1].tool_calls) if call.id}
            turns += sorted(run, key=lambda result: place.get(result.call_id, 0))
        else:
            turns += run
    return turns


def _system(messages: Iterable[Message]) -> str:
    return "\n".join(message.text for message in messages if message.role == "system")


def _calls(message: Message) -> list[Any]:
    return [{call.name: call.args or {}} for call in message.tool_calls]


def _equal(one: Any, other: Any) -> bool:
    """As JSON: 2 is 2.0, but Python's `True == 1` does not hold."""
    if one != other:
        return False
    if isinstance(one, dict):
        return all(_equal(item, other[key]) for key, item in one.items())
    if isinstance(one, list):
        return all(map(_equal, one, other, strict=True))
    return isinstance(one, bool) == isinstance(other, bool)


def _shown(value: Any) -> str:
    if value is None:
        return "absent"
    return f'"{value}"' if isinstance(value, str) else json.encode(value, order="sorted").decode()


def _excerpt(text: str, start: int) -> str:
    end = start + _SHOWN_BEFORE + _SHOWN_AFTER
    return ("…" if start else "") + text[start:end] + ("…" if end < len(text) else "")
