"""Server-sent events, as the HTML standard defines them."""

from collections.abc import Iterator
from typing import NamedTuple


class Event(NamedTuple):
    name: str  # `message` unless the event has an `event:` line.
    data: str


def events(body: bytes) -> Iterator[Event]:
    """Unlike a browser, this keeps a last event that lacks its blank line."""
    name, data = "", list[str]()
    # Bytes split at CR and LF only; text would also split at U+2028, inside a JSON string.
    for line in (*body.removeprefix(b"\xef\xbb\xbf").splitlines(), b""):
        field, _, value = line.decode(errors="replace").partition(":")
        if field == "data":
            data.append(value.removeprefix(" "))
        elif field == "event":
            name = value.strip()
        elif not line:
            if data:
                yield Event(name or "message", "\n".join(data))
            name, data = "", []
