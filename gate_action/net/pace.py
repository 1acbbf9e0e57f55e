"""Spaces calls to stay within a rate limit."""

import threading
import time


class Pace:
    """Spreads calls evenly: a burst would trip limits that are enforced by the second."""

    def __init__(self, per_minute: float | None, closed: threading.Event) -> None:
        self._interval = 60 / per_minute if per_minute else 0
        self._closed = closed
        self._lock = threading.Lock()
        self._next = 0.0

    def wait(self) -> None:
        """Returns when it is this caller's turn, or as soon as `closed` is set."""
        if not self._interval:
            return
        with self._lock:
            now = time.monotonic()
            turn = max(now, self._next)
            self._next = turn + self._interval
        self._closed.wait(turn - now)
