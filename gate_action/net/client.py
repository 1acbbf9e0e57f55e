"""An HTTP client whose every call ends: by a deadline, a size limit, or its retries running out."""

import random
import re
import threading
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from io import BytesIO
from typing import Any, Self
from urllib.parse import urlsplit
from weakref import WeakKeyDictionary

import msgspec
import requests
import urllib3

from gate_action import __version__
from gate_action.net.pace import Pace
from gate_action.net.transport import Line

RETRY_STATUSES = frozenset({429, 502, 503, 504})
MAX_BODY_BYTES = 32 * 2**20
FIRST_BACKOFF = 0.5  # Seconds; doubled for each further retry.
MAX_BACKOFF = 8
MAX_RETRY_AFTER = 60  # A server that asks for a longer wait is not tried again.
# After this many calls in a row have spent their retries, the service is taken to be down, and
# each call is tried once until one gets through.
DOWN_AFTER = 5

_STREAM_END = (b"\ndata: [DONE]\n\n", b"\ndata: [DONE]\r\n\r\n")
_RESETS = (ConnectionResetError, BrokenPipeError)
_CHARSET = re.compile(r"""charset=["']?([\w-]+)""", re.IGNORECASE)


class NetError(Exception):
    """No whole response arrived. The message names the host, never the rest of the URL."""

    def __init__(self, cause: str, *, unsent: bool = False, dropped: bool = False) -> None:
        super().__init__(cause)
        self.unsent = unsent  # The server cannot have acted on the request.
        self.dropped = dropped
        self.retries = 0


@dataclass
class Response:
    status: int
    headers: Mapping[str, str]  # Names in any case.
    body: bytes
    seconds: float  # Of the last try alone.
    retries: int = 0

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def text(self) -> str:
        """In the charset that the server names, else UTF-8, where requests would take Latin-1."""
        named = _CHARSET.search(self.headers.get("Content-Type", ""))
        reply = requests.Response()
        reply.raw, reply.encoding = BytesIO(self.body), named[1] if named else "utf-8"
        return reply.text.removeprefix("\ufeff")

    def json(self) -> Any:
        """Raises ValueError."""
        return msgspec.json.decode(self.body)


class Client:
    """Thread-safe. It follows no redirect, so headers go only where they were meant to."""

    def __init__(
        self,
        *,
        timeout: float = 60,
        retries: int = 3,
        retry_statuses: Collection[int] = RETRY_STATUSES,
        retry_dropped: bool = False,
        requests_per_minute: float | None = None,
        max_bytes: int = MAX_BODY_BYTES,
    ) -> None:
        """`timeout` bounds one whole try. `retry_dropped` is for calls that are safe to repeat."""
        self._timeout = timeout
        self._retries = retries
        self._retry_statuses = retry_statuses
        self._retry_dropped = retry_dropped
        self._max_bytes = max_bytes
        self._closed = threading.Event()
        self._pace = Pace(requests_per_minute, self._closed)
        self._lines = WeakKeyDictionary[threading.Thread, Line]()
        self._lock = threading.Lock()
        self._spent_in_a_row = 0
        self._unreachable = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Also ends the calls that other threads have under way."""
        with self._lock:
            self._closed.set()
            for line in self._lines.values():
                line.close()

    def request(
        self,
        method: str,
        url: str,
        *,
        headers: Mapping[str, str] | None = None,
        json: object = None,
        data: bytes | Mapping[str, str] | None = None,
    ) -> Response:
        """The last response, whatever its status. Raises NetError when there is none."""
        request = _prepare(method, url, headers or {}, json, data)
        allowed = self._retries if self._spent_in_a_row < DOWN_AFTER else 0
        outcome = self._try(request)
        while (delay := self._delay(outcome)) is not None:
            if outcome.retries >= allowed or delay > MAX_RETRY_AFTER or self._closed.wait(delay):
                break
            retries = outcome.retries + 1
            outcome = self._try(request)
            outcome.retries = retries
        self._spent_in_a_row = 0 if delay is None else self._spent_in_a_row + 1
        self._unreachable = isinstance(outcome, NetError) and outcome.unsent
        if isinstance(outcome, NetError):
            raise outcome
        return outcome

    def _delay(self, outcome: Response | NetError) -> float | None:
        """How long to wait before another try; None when the outcome is final."""
        if isinstance(outcome, NetError):
            if not (outcome.unsent or (outcome.dropped and self._retry_dropped)):
                return None
        elif outcome.status not in self._retry_statuses:
            return None
        elif asked := _retry_after(outcome.headers.get("Retry-After", "")):
            return asked
        backoff = min(FIRST_BACKOFF * 2.0**outcome.retries, MAX_BACKOFF)
        return backoff * random.uniform(0.75, 1)

    def _try(self, request: requests.PreparedRequest) -> Response | NetError:
        if not self._unreachable:  # A request that reaches nobody counts against no rate limit.
            self._pace.wait()
        with self._lock:
            if self._closed.is_set():
                return NetError("the call was cancelled")
            thread = threading.current_thread()
            line = self._lines[thread] = self._lines.get(thread) or Line()
        host = urlsplit(request.url or "").netloc.rpartition("@")[2]
        late = NetError(f"{host} timed out after {self._timeout:g} s")
        started, answered = time.perf_counter(), False
        try:
            with line.exchange(request, self._timeout) as response:
                answered = True
                body = self._read(response.raw)
        except requests.ReadTimeout, urllib3.exceptions.ReadTimeoutError:
            return late
        except (OSError, ValueError, urllib3.exceptions.HTTPError) as error:
            return late if line.was_cut else _explain(error, host, answered, line.was_reused)
        if line.was_cut:  # A body that runs until the connection closes would look whole.
            return late
        if len(body) > self._max_bytes:
            return NetError(f"{host} sent more than the limit of {self._max_bytes / 2**20:g} MiB")
        return Response(response.status_code, response.headers, body, time.perf_counter() - started)

    def _read(self, raw: urllib3.BaseHTTPResponse) -> bytes:
        """Stops past the limit, and at the end of an event stream that is left open."""
        body = bytearray()
        while len(body) <= self._max_bytes and not body.endswith(_STREAM_END):
            if not (piece := raw.read1(2**16, decode_content=True)):
                break
            body += piece
        return bytes(body)


def _prepare(
    method: str, url: str, headers: Mapping[str, str], json: object, data: Any
) -> requests.PreparedRequest:
    own = {"User-Agent": f"gate-action/{__version__}", "Accept": "*/*"}
    if json is not None:
        data, own["Content-Type"] = msgspec.json.encode(json), "application/json"
    request = requests.PreparedRequest()
    try:
        request.prepare(method, url, {**own, **headers}, data=data)
    except ValueError as error:  # Its message would quote a URL or header, secrets and all.
        raise NetError(f"the URL or a header is not valid ({type(error).__name__})") from None
    return request


def _retry_after(value: str) -> float | None:
    with suppress(ValueError):
        return max(0, float(value))
    with suppress(urllib3.exceptions.InvalidHeader):
        return urllib3.Retry().parse_retry_after(value)
    return None


def _explain(error: BaseException, host: str, answered: bool, reused: bool) -> NetError:
    chain = [error]
    while cause := chain[-1].__cause__ or chain[-1].__context__:
        chain.append(cause)
    detail = getattr(chain[-1], "strerror", None) or type(chain[-1]).__name__
    if isinstance(error, requests.exceptions.SSLError):
        return NetError(f"TLS with {host} failed: {detail}")
    # To urllib3, a refused connection and an unknown name are kinds of connect timeout.
    if any(isinstance(link, urllib3.exceptions.ConnectTimeoutError) for link in chain):
        return NetError(f"could not connect to {host}: {detail}", unsent=True)
    if isinstance(error, requests.ConnectionError | urllib3.exceptions.ProtocolError):
        # A server may close an idle connection at the moment when we use it again, and one whose
        # queue is full resets a new one. One that dies after reading the request closes instead.
        unsent = not answered and (reused or type(chain[-1]) in _RESETS)
        return NetError(f"{host} dropped the connection: {detail}", unsent=unsent, dropped=True)
    return NetError(f"the call to {host} failed: {detail}")
