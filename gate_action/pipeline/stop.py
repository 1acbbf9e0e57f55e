"""Turns Ctrl-C, a cancelled job and `--timeout` into an exception in the main thread."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from gate_action.model.errors import Problem, RunStopped

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGALRM)


class Stopped(BaseException):
    """Not an `Exception`, so that nothing that guards against a crashing evaluator catches it."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem


@contextmanager
def stoppable(timeout: float) -> Iterator[None]:
    """Raises `Stopped` once. Later signals are ignored: the agent must still be stopped, and the
    reports written, and a cancelled job sends a second signal before it kills."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return

    def stop(number: int, _frame: object) -> None:
        for other in _SIGNALS:
            signal.signal(other, lambda *_: None)
        if number == signal.SIGALRM:
            fix = "Raise `--timeout` or the concurrency, or split the suite with `--shard`."
            raise Stopped(RunStopped(f"the run timed out after {timeout:g} s.", fix=fix).problem)
        raise Stopped(RunStopped("the run was cancelled.", code="cancelled").problem)

    # A hang-up that is being ignored, as under nohup, stays ignored.
    caught = [n for n in _SIGNALS if n != signal.SIGHUP or signal.getsignal(n) != signal.SIG_IGN]
    before = {number: signal.signal(number, stop) for number in caught}
    signal.setitimer(signal.ITIMER_REAL, timeout)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        for number, handler in before.items():
            if signal.getsignal(number) is stop:
                signal.signal(number, handler)
