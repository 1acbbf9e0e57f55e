"""Copies of the agent, each with its own stand-in, so that every request has one known case."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from threading import Lock, Semaphore

from gate_action.agents.contract import Agent, Opener
from gate_action.agents.loopback import proxy_exemption, serving
from gate_action.agents.replay.stand_in import StandIn
from gate_action.agents.replay.tape import Tape
from gate_action.agents.replay.upstream import Upstream
from gate_action.model.errors import AgentError

# Seconds. Starting a framework takes longer than many replays, so a copy is added only after
# a case as slow as this.
SLOW_CASE = 0.25


class _Lane:
    def __init__(self, opener: Opener) -> None:
        self.stack = ExitStack()
        self._opener = opener
        self._open: tuple[bool, Agent, StandIn] | None = None

    def ready(self, redirected: bool) -> tuple[Agent, StandIn]:
        if not self._open or self._open[0] != redirected:
            self._open = None
            self.stack.close()
            upstream = self.stack.enter_context(closing(Upstream()))
            stand_in = StandIn(upstream)
            url = self.stack.enter_context(serving(stand_in.respond))
            environment = upstream.redirection(url) | proxy_exemption() if redirected else {}
            agent = self.stack.enter_context(self._opener(environment, 1))
            self._open = redirected, agent, stand_in
        return self._open[1:]


class Lanes:
    def __init__(self, opener: Opener, at_first: int, at_most: int) -> None:
        self._opener = opener
        self._free = Semaphore(at_first)
        self._spare = Semaphore(at_most - at_first)
        self._all: list[_Lane] = []
        self._idle: list[_Lane] = []
        self._lock = Lock()
        self._failure: AgentError | None = None

    @contextmanager
    def playing(self, tape: Tape) -> Iterator[Agent]:
        with self._free:
            lane = self._take()
            try:
                agent, stand_in = lane.ready(redirected=tape.replay.model == "recorded")
                stand_in.tape, began = tape, time.monotonic()
                yield agent
                stand_in.tape = None
                if time.monotonic() - began > SLOW_CASE and self._spare.acquire(blocking=False):
                    self._free.release()
            except AgentError as error:
                self._failure = error
                raise
            finally:
                self._idle.append(lane)

    def close(self) -> None:
        with self._lock, ExitStack() as stack:
            self._failure = AgentError("the replay was stopped.")
            for lane in self._all:
                stack.push(lane.stack)

    def _take(self) -> _Lane:
        with self._lock:
            if self._failure:
                raise self._failure
            if self._idle:
                return self._idle.pop()
            self._all.append(_Lane(self._opener))
            return self._all[-1]
