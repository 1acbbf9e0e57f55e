"""The processes that run an `entrypoint`. Each has one call at a time, and its own group."""

import os
import signal
import socket
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import msgspec

from gate_action.agents.reply import MAX_REPLY_BYTES, decoded, excerpt
from gate_action.process import signal_group
from gate_action.process.child import ChildFailed, Children, Pipe
from gate_action.process.link import Link

# An agent whose calls take less than this gains nothing from another interpreter's start-up.
QUICK_SECONDS = 0.005
EXIT_SECONDS = 0.5  # For the agent's `atexit` handlers, when the run is over.
_STALL_SECONDS = 0.1
_WHO = "the entrypoint"
_SCRIPT = str(Path(__file__).with_name("worker.py"))


class BadTool(ChildFailed):
    """An entry of `agent.tools` names no function."""


def ask(worker: Link, message: object, seconds: float, since: float | None = None) -> Any:
    line = worker.ask(msgspec.json.encode(message), seconds, since)
    if not isinstance(answer := decoded(line.decode(errors="replace")), dict):
        worker.end()
        raise ChildFailed("the entrypoint's reply is nested too deep to read")
    return answer


class Workers:
    """Lends out workers, and starts more as they are needed.

    The agent is loaded once, and that process is copied, which takes a millisecond. An agent that
    holds threads or open files once it is loaded cannot be copied, so each of its workers is a new
    interpreter, started only when calls are slow enough to be worth it.
    """

    def __init__(self, children: Children, python: str, setup: dict[str, Any], seconds: float):
        self._children, self._python, self._setup, self._seconds = children, python, setup, seconds
        self._changed = threading.Condition()
        self._idle = deque[Link]()
        self._loaded: list[Link] = []
        self._original: Link | None = None
        self._copies: set[int] = set()
        self._asking_original = threading.Lock()
        self._loading = 0
        self._calls, self._call_seconds, self._last_return = 0, 0.0, time.monotonic()

    def start(self, concurrency: int) -> None:
        worker, copies = self._load(copies=concurrency > 1)
        if copies:
            self._original = worker
        else:
            self._give_back(worker)

    def stop(self) -> None:
        """Hanging up lets an interpreter exit by itself; `Children` ends those that do not."""
        self._children.closed.set()
        for pid in self._copies.copy():
            signal_group(pid, signal.SIGKILL)
        leaving = [worker for worker in self._loaded if worker.alive and not worker.busy]
        for worker in leaving:
            with suppress(OSError):
                worker.socket.shutdown(socket.SHUT_WR)
        deadline = time.monotonic() + EXIT_SECONDS
        for worker in leaving:
            worker.log.wait(deadline - time.monotonic())

    @contextmanager
    def lent(self) -> Iterator[Link]:
        worker = self._copy(self._original) if self._original else self._shared()
        try:
            yield worker
        finally:
            self._give_back(worker)

    def note_call(self, seconds: float) -> None:
        self._calls, self._call_seconds = self._calls + 1, self._call_seconds + seconds

    def _give_back(self, worker: Link) -> None:
        if worker.alive:
            with self._changed:
                self._idle.append(worker)
                self._last_return = time.monotonic()
                self._changed.notify()

    def _shared(self) -> Link:
        with self._changed:
            while not self._idle and not self._worth_loading():
                self._changed.wait(_STALL_SECONDS)
            if self._idle:
                return self._idle.pop()
            self._loading += 1
        try:
            return self._load(copies=False)[0]
        finally:
            with self._changed:
                self._loading -= 1
                self._changed.notify()

    def _worth_loading(self) -> bool:
        slow = self._call_seconds > QUICK_SECONDS * self._calls + _STALL_SECONDS
        stalled = time.monotonic() - self._last_return > _STALL_SECONDS
        return (slow or stalled) and self._loading < (os.cpu_count() or 1)

    def _load(self, *, copies: bool) -> tuple[Link, bool]:
        worker = Link.start(self._children, [self._python, "-u", _SCRIPT], _WHO, MAX_REPLY_BYTES)
        self._loaded.append(worker)
        answer = ask(worker, {**self._setup, "copies": copies}, self._seconds)
        if "error" in answer:
            worker.end()
            failure = BadTool if answer["bad_tool"] else ChildFailed
            raise failure(excerpt(answer["error"]), crashed=True)
        return worker, answer["copies"]

    def _copy(self, original: Link) -> Link:
        with suppress(IndexError):
            return self._idle.pop()
        ours, theirs = socket.socketpair()
        log = Pipe()
        with theirs, log as writing:
            pid = self._ask_original(original, b"+", [theirs.fileno(), writing])["pid"]
        self._copies.add(pid)
        return Link(_WHO, MAX_REPLY_BYTES, ours, log, lambda: self._end_copy(original, pid))

    def _end_copy(self, original: Link, pid: int) -> int:
        signal_group(pid, signal.SIGKILL)
        self._copies.discard(pid)
        return int(self._ask_original(original, b"%d" % pid, [])["code"])

    def _ask_original(self, original: Link, request: bytes, files: list[int]) -> Any:
        with self._asking_original, suppress(OSError):
            original.socket.settimeout(self._seconds)
            socket.send_fds(original.socket, [request], files)
            if answer := original.socket.recv(2**10):
                return msgspec.json.decode(answer)
        cause = "the process that loaded the entrypoint has ended"
        raise ChildFailed(cause, original.log.last_words())
