"""A span, whichever container it came in."""

from typing import Any

from msgspec import Struct

RUN_ID = "gate.run_id"
CASE_ID = "gate.case_id"
CALL_ID = "gate.call_id"
AGENT_ID = "gate.agent_id"
SERVICE = "service.name"


class Event(Struct, gc=False):
    name: str
    attributes: dict[str, Any]


class Span(Struct, omit_defaults=True, gc=False):
    """Plain JSON values throughout. Ids are lower-case hex; times are Unix nanoseconds."""

    trace_id: str
    id: str
    name: str
    start: int
    end: int
    parent: str | None = None
    failed: bool = False
    status_message: str = ""
    attributes: dict[str, Any] = {}
    resource: dict[str, Any] = {}
    events: tuple[Event, ...] = ()

    def stamp(self, name: str) -> str | None:
        """An attribute that may be set on the span or on its whole process."""
        value = self.attributes.get(name, self.resource.get(name))
        return None if value is None or value == "" else str(value)


class NotSpans(ValueError):
    """The bytes are not a trace export; the message says why."""


class TooLarge(NotSpans):
    pass
