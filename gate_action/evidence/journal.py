"""An unfinished run's results in the order they finished, so that resuming pays for none twice."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from msgspec import DecodeError, Struct, json

from gate_action.evidence.folder import JOURNAL
from gate_action.model.attempt import Attempt
from gate_action.model.errors import InputError
from gate_action.model.result import Result


class Ungraded(Struct):
    """An agent's answer that is waiting for a judge."""

    key: str
    attempt: Attempt


class Journal:
    def __init__(self, path: Path, file: BinaryIO) -> None:
        self._path, self._file = path, file

    def add(self, entry: Result | Ungraded) -> None:
        # Starting each entry on a new line keeps it apart from one that a kill cut short.
        self._file.write(b"\n" + json.encode(entry))
        self._file.flush()

    def entries[Entry: (Result, Ungraded)](self, kind: type[Entry]) -> Iterator[Entry]:
        with self._path.open("rb") as file:
            for line in file:
                with suppress(DecodeError, UnicodeDecodeError):
                    yield json.decode(line, type=kind)


@contextmanager
def open_journal(folder: Path) -> Iterator[Journal]:
    """Holding the journal is holding the run: no second process can work on it."""
    with (folder / JOURNAL).open("ab") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(
                f"run `{folder.name}` is still going on in another process.",
                fix="Wait for it, or stop it first.",
                code="run_in_progress",
            ) from None
        yield Journal(folder / JOURNAL, file)
