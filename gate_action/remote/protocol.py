"""What the server and its client agree on."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from ipaddress import ip_address
from typing import Any, Literal
from urllib.parse import urlsplit

WORKSPACE_HEADER = "Gate-Workspace"
LINES_TYPE = "application/octet-stream"  # Lines are hashed, so nothing may re-encode them.

MAX_UPLOAD_BYTES = 16 * 1024 * 1024  # One request of an upload.
MAX_BATCH_LINES = 5_000
BATCH_BYTES = 1_000_000  # Under the 1 MiB that nginx lets through by default.

Part = Literal["results", "reruns"]


@dataclass(frozen=True)
class Failure:
    detail: str
    code: str = ""
    fix: str = ""


@dataclass(frozen=True)
class Grant:
    access_token: str
    expires_in: int


@dataclass(frozen=True)
class Identity:
    workspace: str
    repository: str | None  # None for an API token, which is not bound to one.


@dataclass(frozen=True)
class Progress:
    """How many lines of each part the server holds."""

    results: int
    reruns: int


@dataclass(frozen=True)
class Receipt:
    workspace: str
    countersignature: dict[str, Any]  # A DSSE envelope.


@dataclass(frozen=True)
class StoredRun:
    """A run's files, but for its lines. They are text because signatures cover exact bytes."""

    record: str
    envelope: str
    countersignature: str
    lines: Progress


def batches(lines: Iterable[bytes]) -> Iterator[list[bytes]]:
    """Bounded in lines and bytes; a line longer than `BATCH_BYTES` goes alone."""
    batch: list[bytes] = []
    size = 0
    for line in lines:
        if batch and (size + len(line) >= BATCH_BYTES or len(batch) == MAX_BATCH_LINES):
            yield batch
            batch, size = [], 0
        batch.append(line)
        size += len(line) + 1
    if batch:
        yield batch


def join_lines(lines: Iterable[bytes]) -> bytes:
    return b"".join([line + b"\n" for line in lines])


def split_lines(body: bytes, most: int = -1) -> list[bytes]:
    """Splits at LF alone, as lines were hashed, and stops splitting after `most`."""
    return body.removesuffix(b"\n").split(b"\n", most) if body else []


def is_secure(url: str) -> bool:
    """HTTPS, or HTTP that never leaves the machine; and no password, as the address is shown."""
    try:
        parts = urlsplit(url)
        host = parts.hostname or ""
        if not host or "@" in parts.netloc:
            return False
        if parts.scheme == "http":
            return host == "localhost" or ip_address(host).is_loopback
        return parts.scheme == "https"
    except ValueError:
        return False
