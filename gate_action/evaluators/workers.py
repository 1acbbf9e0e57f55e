"""The child processes that run users' own evaluators.

Those are a pull request's code. In a child they have none of the gate's credentials, cannot write
to its output, and can be ended.
"""

import sys
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from msgspec import json

from gate_action.evaluators.contract import CannotCheck, Sample, Verdict
from gate_action.process.child import ChildFailed, Children
from gate_action.process.link import Link

MAX_WORKERS = 4
LOAD_SECONDS = 120
MAX_VERDICT_BYTES = 2**20

_encode = json.Encoder(enc_hook=float).encode  # For the numbers that remember their spelling.


class Workers:
    """Thread-safe. Whatever goes wrong in a child raises CannotCheck."""

    def __init__(self, folder: Path) -> None:
        self._children = Children(folder, {})
        self._slots = threading.Semaphore(MAX_WORKERS)
        self._idle = deque[_Worker]()

    def load(self, target: str, args: dict[str, Any]) -> None:
        with self._worker() as worker:
            worker.load(target, args)

    def check(self, target: str, args: dict[str, Any], sample: Sample, seconds: float) -> Verdict:
        with self._worker() as worker:
            worker.load(target, args)
            return worker.ask(_encode((target, args, sample)), seconds)

    def close(self) -> None:
        self._children.close()
        while worker := self._take():
            worker.link.end()

    def _take(self) -> _Worker | None:
        with suppress(IndexError):
            return self._idle.pop()
        return None

    @contextmanager
    def _worker(self) -> Iterator[_Worker]:
        with self._slots:
            if self._children.closed.is_set():
                raise CannotCheck("the run was stopped")
            worker = self._take() or _Worker(self._children)
            try:
                yield worker
            finally:
                if worker.link.alive:
                    self._idle.append(worker)


class _Worker:
    """Answers each line of JSON with a verdict."""

    def __init__(self, children: Children) -> None:
        self._loaded: set[bytes] = set()
        # With -P, a file in the user's folder cannot stand in for a module of ours.
        command = [sys.executable, "-P", "-m", f"{__package__}.worker_main"]
        self.link = Link.start(children, command, "the evaluator", MAX_VERDICT_BYTES)

    def load(self, target: str, args: dict[str, Any]) -> None:
        """Apart from the first check, so that slow imports do not count against its deadline."""
        if (question := _encode((target, args, None))) not in self._loaded:
            if (answer := self.ask(question, LOAD_SECONDS)).status != "PASS":
                raise CannotCheck(answer.reason)
            self._loaded.add(question)

    def ask(self, question: bytes, seconds: float) -> Verdict:
        try:
            return json.decode(self.link.ask(question, seconds), type=Verdict)
        except (ChildFailed, ValueError) as failure:
            self.link.end()
            raise CannotCheck(f"it ended without a verdict: {failure}") from None
