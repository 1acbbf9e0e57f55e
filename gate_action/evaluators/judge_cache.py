"""Verdicts already paid for, by their whole request.

A pull request can commit files, here as anywhere. So each entry is authenticated with the judge's
API key: whoever lacks the key cannot plant a verdict. For a judge without one, a random key is kept
in the user's own cache folder, outside any checkout.
"""

import hmac
import os
from contextlib import suppress
from pathlib import Path

from msgspec import json

from gate_action.evaluators.contract import Verdict
from gate_action.manifest.paths import write_atomically

CACHE_FORMAT = 1
MAX_ENTRY_BYTES = 2**20


class JudgeCache:
    """Never fails a run: an entry that cannot be read or written is a miss."""

    def __init__(self, folder: Path | None, key: str) -> None:
        key = key or (_own_key() if folder else "")
        self._folder = folder / f"judge-v{CACHE_FORMAT}" if folder and key else None
        self._key = key.encode(errors="replace")

    def get(self, request: object) -> Verdict | None:
        if not (path := self._path(request)) or not path.is_file():
            return None
        with suppress(OSError, ValueError), path.open("rb") as file:
            seal, _, entry = file.read(MAX_ENTRY_BYTES).partition(b"\n")
            if hmac.compare_digest(seal, self._seal(path, entry)):
                return json.decode(entry, type=Verdict)
        return None

    def put(self, request: object, verdict: Verdict) -> None:
        if not (path := self._path(request)):
            return
        entry = json.encode(verdict)
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, self._seal(path, entry) + b"\n" + entry)

    def _path(self, request: object) -> Path | None:
        return self._folder and self._folder / self._mac(json.encode(request, order="sorted"))

    def _seal(self, path: Path, entry: bytes) -> bytes:
        """Covers the name, so that one request's pass cannot be copied to another."""
        return self._mac(path.name.encode() + entry).encode()

    def _mac(self, data: bytes) -> str:
        return hmac.digest(self._key, data, "sha256").hex()


def _own_key() -> str:
    """Empty where it cannot be kept, and then nothing is cached."""
    with suppress(OSError, RuntimeError, ValueError):
        home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        path = home / "gate-action" / "judge-cache.key"
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with suppress(FileExistsError), path.open("x") as file:
            file.write(os.urandom(16).hex())
        return path.read_text()
    return ""
