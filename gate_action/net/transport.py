"""One HTTP exchange that another thread can cut short.

A timeout in requests applies to each read, so a reply that trickles never meets it. Only shutting
the socket down ends such a call, and for that the connection has to say which socket it is using.
"""

import math
import os
import socket
import ssl
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import requests
from requests.adapters import HTTPAdapter
from requests.utils import DEFAULT_CA_BUNDLE_PATH, get_environ_proxies
from urllib3.exceptions import ConnectTimeoutError, NewConnectionError
from urllib3.util import create_urllib3_context

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_FIRST_KNOCK_SECONDS = 0.005
_LAST_KNOCK_SECONDS = 0.1

_thread = threading.local()
_loading_trust = threading.Lock()


class _Watch:
    """Cuts the lines that pass their deadlines. A thread for each call would cost far more."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._deadlines: dict[Line, float] = {}
        self._wakes = math.inf  # Infinite while there is no thread.

    def add(self, line: Line, seconds: float) -> None:
        with self._changed:
            deadline = self._deadlines[line] = time.monotonic() + seconds
            if self._wakes == math.inf:
                threading.Thread(target=self._run, daemon=True).start()
            if deadline < self._wakes:
                self._wakes = deadline
                self._changed.notify()

    def remove(self, line: Line) -> None:
        with self._changed:
            self._deadlines.pop(line, None)

    def _run(self) -> None:
        with self._changed:
            while self._wakes < math.inf:
                self._changed.wait(self._wakes - time.monotonic())
                for line, deadline in list(self._deadlines.items()):
                    if deadline <= time.monotonic():
                        del self._deadlines[line]
                        line.cut()
                self._wakes = min(self._deadlines.values(), default=math.inf)


_watch = _Watch()


class Line:
    """One thread's connections, kept alive between its calls. It keeps no cookies."""

    def __init__(self) -> None:
        self.was_cut = False
        self.was_reused = False
        self._adapter = _Adapter()
        self._lock = threading.Lock()
        self._socket: socket.socket | None = None

    @contextmanager
    def exchange(
        self, request: requests.PreparedRequest, timeout: float
    ) -> Iterator[requests.Response]:
        """Yields the response with its body unread. Reading fails once `timeout` has passed."""
        _thread.line = self
        self.was_cut = self.was_reused = False
        url = urlsplit(request.url or "")
        proxies = _proxies(f"{url.scheme}://{url.netloc}")
        _watch.add(self, timeout)
        try:
            with self._adapter.send(request, True, timeout, proxies=proxies) as response:
                # Unless it is threaded, Python's http.server serves nobody else until we hang up.
                is_exclusive = response.headers.get("Server", "").startswith("BaseHTTP")
                connection = response.raw.connection
                yield response
                if is_exclusive and connection:
                    connection.close()
        finally:
            _watch.remove(self)
            with self._lock:
                self._socket = None

    def cut(self) -> None:
        with self._lock, suppress(OSError):
            self.was_cut = True
            if self._socket:
                self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self.cut()
        self._adapter.close()

    def await_reply(self, sock: socket.socket, reused: bool) -> None:
        with self._lock:
            self._socket, self.was_reused = sock, reused
        if self.was_cut:
            self.cut()
        # A server that writes headers and body apart would wait 40 ms for our delayed ACK.
        with suppress(AttributeError, OSError):
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)


class _Adapter(HTTPAdapter):
    def get_connection_with_tls_context(self, *args: Any, **options: Any) -> Any:
        pool: Any = super().get_connection_with_tls_context(*args, **options)
        pool.ConnectionCls = _reporting(type(pool).ConnectionCls)
        return pool

    def cert_verify(self, conn: Any, url: str, verify: object, cert: object) -> None:
        """Left to itself, each new connection would read all the authorities' certificates."""
        if conn.scheme == "https":
            with _loading_trust:
                conn.conn_kw["ssl_context"] = _trust()


@cache
def _trust() -> ssl.SSLContext:
    named = (os.environ.get(name) for name in ("REQUESTS_CA_BUNDLE", "SSL_CERT_FILE"))
    path = Path(next(filter(None, named), DEFAULT_CA_BUNDLE_PATH))
    context = create_urllib3_context()
    context.load_verify_locations(*((None, path) if path.is_dir() else (path, None)))
    return context


@cache
def _reporting(connection: Any) -> type:
    class Reporting(connection):  # type: ignore[misc]
        last_socket = None
        timeout: float

        def _new_conn(self) -> Any:
            """A local server with a full queue ignores us, and TCP would wait a second to retry."""
            if self.host not in _LOOPBACK:
                return super()._new_conn()
            allowed, self.timeout = self.timeout, _FIRST_KNOCK_SECONDS
            try:
                while True:
                    try:
                        sock = super()._new_conn()
                    except ConnectTimeoutError as error:
                        if isinstance(error, NewConnectionError) or _thread.line.was_cut:
                            raise
                        self.timeout = min(self.timeout * 2, _LAST_KNOCK_SECONDS)
                    else:
                        sock.settimeout(allowed)
                        return sock
            finally:
                self.timeout = allowed

        def getresponse(self) -> Any:
            _thread.line.await_reply(self.sock, reused=self.sock is self.last_socket)
            self.last_socket = self.sock
            return super().getresponse()

    return Reporting


@cache
def _proxies(origin: str) -> dict[str, str]:
    """Looked up once: it walks the whole environment. No proxy can reach our own loopback."""
    if urlsplit(origin).hostname in _LOOPBACK:
        return {}
    return dict(get_environ_proxies(origin))
