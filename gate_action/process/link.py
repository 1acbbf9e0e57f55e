"""Questions to a long-lived child, a line at a time, over a socket on its standard input."""

import socket
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

from gate_action.process.child import ChildFailed, Children, Pipe, obituary, too_large


@dataclass(eq=False)
class Link:
    who: str  # As messages name it.
    max_bytes: int  # Of one answer.
    socket: socket.socket
    log: Pipe
    kill: Callable[[], int]  # Gives the exit code.
    alive: bool = True
    busy: bool = False

    @classmethod
    def start(cls, children: Children, command: Sequence[str], who: str, max_bytes: int) -> Self:
        ours, theirs = socket.socketpair()
        with theirs:
            child = children.start(command, stdin=theirs)
        return cls(who, max_bytes, ours, child.log, child.end)

    def ask(self, question: bytes, seconds: float, since: float | None = None) -> bytearray:
        """Without an answer in `seconds`, the process is ended and ChildFailed says why."""
        self.busy = True
        try:
            line = self._exchange(question, (since or time.monotonic()) + seconds)
        except TimeoutError:
            self.end()
            cause = f"{self.who} timed out after {seconds:g} s"
            raise ChildFailed(cause, self.log.last_words()) from None
        except OSError:
            raise obituary(f"{self.who}'s process", self.end(), self.log.last_words()) from None
        if len(line) > self.max_bytes:
            self.end()
            raise too_large(self.max_bytes)
        self.busy = False
        return line

    def end(self) -> int:
        self.alive = False
        code = self.kill()
        self.socket.close()
        self.log.wait()
        return code

    def _exchange(self, question: bytes, deadline: float) -> bytearray:
        self.socket.settimeout(max(deadline - time.monotonic(), 1e-6))
        self.socket.sendall(question + b"\n")
        line = bytearray()
        while not line.endswith(b"\n") and len(line) <= self.max_bytes:
            self.socket.settimeout(max(deadline - time.monotonic(), 1e-6))
            if not (piece := self.socket.recv(2**16)):
                raise ConnectionResetError
            line += piece
        return line
