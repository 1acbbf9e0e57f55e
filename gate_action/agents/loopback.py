"""An HTTP server on loopback for the agent to call. Until it is called, it costs one socket."""

import os
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from threading import Thread

lazy from gate_action.agents.loopback_handler import Handler

HOST = "127.0.0.1"
MAX_BODY_BYTES = 64 * 2**20

# These describe one hop's bytes, so they are not passed on with a body.
_OF_ONE_HOP = {"host", "connection", "content-length", "transfer-encoding", "accept-encoding"}


@dataclass(frozen=True)
class Incoming:
    method: str
    path: str  # With its query.
    headers: dict[str, str]  # Names in lower case.
    body: bytes

    @property
    def onward_headers(self) -> dict[str, str]:
        return {name: value for name, value in self.headers.items() if name not in _OF_ONE_HOP}


@dataclass(frozen=True)
class Outgoing:
    body: bytes
    content_type: str = "application/json"
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)


Responder = Callable[[Incoming], Outgoing]


@contextmanager
def serving(respond: Responder) -> Iterator[str]:
    """Yields the server's URL."""
    with socket.create_server((HOST, 0), backlog=socket.SOMAXCONN) as listener:
        Thread(target=_accept, args=(listener, respond), daemon=True).start()
        try:
            yield f"http://{HOST}:{listener.getsockname()[1]}"
        finally:
            with suppress(OSError):
                listener.shutdown(socket.SHUT_RDWR)  # Closing alone would not wake `accept`.


def proxy_exemption() -> dict[str, str]:
    """Variables that keep a proxy from taking the agent's calls to loopback."""
    if not any(name.lower() in ("http_proxy", "all_proxy") for name in os.environ):
        return {}
    exempt = os.environ.get("no_proxy") or os.environ.get("NO_PROXY", "")
    hosts = exempt if exempt == "*" else f"{exempt},{HOST}".lstrip(",")
    return {"no_proxy": hosts, "NO_PROXY": hosts}


def _accept(listener: socket.socket, respond: Responder) -> None:
    with suppress(OSError):
        while True:
            connection, _ = listener.accept()
            Thread(target=_converse, args=(connection, respond), daemon=True).start()


def _converse(connection: socket.socket, respond: Responder) -> None:
    with connection, suppress(OSError):
        Handler(connection, respond)
