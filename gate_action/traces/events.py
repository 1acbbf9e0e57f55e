"""What a span's events say, under the names that attributes use.

Older OpenTelemetry instrumentations send each message as an event: on the span, as a log record,
or listed in one attribute.
"""

from typing import Any

from gate_action.traces import conventions as names
from gate_action.traces.span import Event, Span
from gate_action.traces.values import first, listed, parsed


def attributes_of(span: Span) -> dict[str, Any]:
    if not span.events and names.EVENT_LIST not in span.attributes:
        return span.attributes
    found: dict[str, Any] = {}
    prompt, answer = [], []
    for event in (*span.events, *_listed(span.attributes.get(names.EVENT_LIST))):
        if role := names.PROMPT_EVENTS.get(event.name):
            prompt += _message(event, role)
        elif event.name == names.ANSWER_EVENT:
            answer += _message(event, "assistant")
        else:
            found |= event.attributes
    spoken = {names.PROMPT[0]: prompt, names.ANSWER[0]: answer}
    return found | {name: said for name, said in spoken.items() if said} | span.attributes


def _listed(attribute: Any) -> list[Event]:
    items = (item for item in listed(parsed(attribute)) if isinstance(item, dict))
    events = [Event(str(item.get("event.name")), item) for item in items]
    for event in reversed(events):  # Logfire lists the answer as the last of the messages.
        if names.PROMPT_EVENTS.get(event.name) != "assistant":
            break
        event.name = names.ANSWER_EVENT
    return events


def _message(event: Event, role: str) -> list[dict[str, Any]]:
    """Its content is a whole message or a list of parts, perhaps as JSON; or else the words."""
    said = event.attributes
    words = first(said, ("content", "message"))
    if words in names.NOT_CAPTURED or not (words or "tool_calls" in said):
        return []
    content = parsed(words)
    if isinstance(content, dict) and ("role" in content or words is said.get("message")):
        return [{"role": role, **content}]
    is_parts = isinstance(content, list) and all(isinstance(part, dict) for part in content)
    return [{**said, "role": role, "content": content if is_parts else words}]
