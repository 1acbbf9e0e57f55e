"""What a run shows while it is under way."""

import time
from typing import Any, TextIO

lazy from tqdm import tqdm

from gate_action.model.result import Result
from gate_action.reports.escape import one_line

_BAR_DELAY = 1.0  # Seconds. A run that ends sooner never pays for importing tqdm.


class Progress:
    """A bar on a terminal; in a log, a line every `interval` seconds."""

    def __init__(self, stream: TextIO, interval: float) -> None:
        self._stream, self._interval = stream, interval
        self._on_terminal = stream.isatty()
        self._due = time.monotonic() + (_BAR_DELAY if self._on_terminal else interval)
        self._bar: tqdm[Any] | None = None

    def update(self, done: int, total: int | None) -> None:
        if time.monotonic() < self._due:
            return
        if self._on_terminal:
            self._draw(done, total)
        else:
            self._due = time.monotonic() + self._interval
            of_total = f" of {total:,}" if total else ""
            print(f"{done:,}{of_total} cases done", file=self._stream, flush=True)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()

    def _draw(self, done: int, total: int | None) -> None:
        if self._bar is None:
            self._bar = tqdm(
                initial=done, total=total, unit=" cases", file=self._stream, leave=False
            )
        self._bar.total = total
        self._bar.update(done - self._bar.n)


def follow_line(result: Result) -> str:
    """One case, as it finishes. It quotes the agent, so it must still be escaped for its sink."""
    unpassed = (check for check in result.checks if check.required and check.status != "PASS")
    why = result.reason or next((f"{check.name}: {check.reason}" for check in unpassed), "")
    trial = f" (trial {result.trial})" if result.trial > 1 else ""
    return f"{result.verdict:<10} {one_line(result.id, 60)}{trial}  {one_line(why, 160)}".rstrip()
