"""Users' processes: started without the gate's credentials, listened to, and always ended."""

import os
import signal
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from subprocess import DEVNULL
from typing import Any, Self

from gate_action import process

MIN_START_UP_SECONDS = 10
LAST_WORDS_BYTES = 2000
# A process that left the group may hold a pipe open for ever, so its end is awaited only so long.
_LAST_OUTPUT_SECONDS = 2


class ChildFailed(Exception):
    """`crashed` when the process ended by itself."""

    def __init__(self, cause: str, said: str = "", *, crashed: bool = False) -> None:
        super().__init__(f"{cause}: {said}" if said else cause)
        self.crashed = crashed


def obituary(who: str, code: int, said: str) -> ChildFailed:
    ending = f"exited with code {code}" if code >= 0 else f"was ended by signal {-code}"
    return ChildFailed(f"{who} {ending}", said, crashed=True)


def too_large(max_bytes: int) -> ChildFailed:
    return ChildFailed(f"the reply is over the limit of {max_bytes >> 20} MiB")


def start_up_time(timeout: float) -> float:
    """A tight limit on calls says nothing of how long the agent takes to load."""
    return max(timeout, MIN_START_UP_SECONDS)


def hand_over(file: int | Path) -> None:
    """Gives a file to the user whom children run as. Even `/dev/stdout` is opened by that right."""
    if owner := process.workspace_owner():
        os.chown(file, *owner)


class Pipe:
    """Always read, so that its writer never blocks. It keeps the last `limit` bytes."""

    def __init__(
        self, limit: int = LAST_WORDS_BYTES, on_overflow: Callable[[], object] = lambda: None
    ) -> None:
        self.overflowed = False
        self._limit, self._on_overflow = limit, on_overflow
        self._kept = bytearray()
        self._reading, self._writing = os.pipe()
        self._reader = threading.Thread(target=self._drain, daemon=True)
        hand_over(self._writing)

    def __enter__(self) -> int:
        """The end to give to a child. Leaving closes our copy, and starts reading."""
        return self._writing

    def __exit__(self, *_: object) -> None:
        os.close(self._writing)
        self._reader.start()

    def wait(self, seconds: float = _LAST_OUTPUT_SECONDS) -> None:
        """Until every process that could write to it has gone."""
        self._reader.join(seconds)

    def text(self) -> str:
        return self._kept.decode(errors="replace")

    def last_words(self) -> str:
        """Without a first word that was cut: half of a secret would not be masked."""
        text = self.text().strip()
        return " ".join(["…", *text.split(maxsplit=1)[1:]]) if self.overflowed else text

    def _drain(self) -> None:
        while piece := os.read(self._reading, 2**16):
            self._kept += piece
            if len(self._kept) > self._limit:
                del self._kept[: -self._limit]
                self.overflowed = True
                self._on_overflow()
        os.close(self._reading)


class Child:
    """A process with all that it starts. `log` has its errors, and its output unless redirected."""

    def __init__(
        self, command: str | Sequence[str], cwd: Path, env: Mapping[str, str], **streams: Any
    ) -> None:
        self.log = Pipe()
        self.ended = False
        with self.log as log:
            streams = {"stdin": DEVNULL, "stdout": log, "stderr": log, **streams}
            self.process = process.start(command, cwd=cwd, env=env, **streams)

    def signal(self, number: int = signal.SIGKILL) -> bool:
        """False when none of the group is left."""
        return not self.ended and process.signal_group(self.process, number)

    def finish(self, timeout: float) -> int | None:
        """Waits for its exit code, and ends what it left behind. None when time ran out."""
        late = threading.Event()

        def expire() -> None:
            late.set()
            self.signal()

        # `wait` with a timeout polls, which would add to every latency.
        alarm = threading.Timer(timeout, expire)
        alarm.daemon = True
        alarm.start()
        try:
            code = self.process.wait()
        finally:
            alarm.cancel()
            self.end()
        return None if late.is_set() else code

    def end(self) -> int:
        self.signal()
        self.ended = True  # From here on, its id may come to mean another process.
        code = self.process.wait()
        self.log.wait()
        return code


class Children:
    """Starts processes in one folder. Leaving the context ends those that still run."""

    def __init__(self, folder: Path, extra: Mapping[str, str]) -> None:
        process.hide_own_environment()
        self.environment = process.agent_environment(extra)
        self._folder = folder
        self._lock = threading.Lock()
        self._running: list[Child] = []
        self.closed = threading.Event()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self._lock:
            self.closed.set()
        for child in self._running:
            child.signal()

    def start(
        self, command: str | Sequence[str], env: Mapping[str, str] | None = None, **streams: Any
    ) -> Child:
        with self._lock:
            if self.closed.is_set():
                raise ChildFailed("the run was stopped")
            try:
                child = Child(command, self._folder, {**self.environment, **(env or {})}, **streams)
            except (OSError, ValueError) as error:
                raise ChildFailed(f"a process could not be started: {error}") from None
            self._running = [other for other in self._running if not other.ended] + [child]
        return child
