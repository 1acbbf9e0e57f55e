"""Sorts the spans that arrive during a run to the calls that caused them."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from threading import Condition

lazy from gate_action.traces.span import Span
lazy from gate_action.traces.trace import Trace

# In seconds. A command has exported when it exits and an entrypoint is flushed before it
# answers, so only a service is waited for.
SPAN_WAIT = 3.0  # For a call's trace to be whole. A service that never exports costs it once.
GLANCE = 0.1  # In its place, while no span has come and no check would read one.
QUIET = 0.06  # A trace with several roots may come in several batches.


@dataclass(eq=False)
class Expected:
    """A call under way."""

    prompt: str
    needed: bool  # A check would read its spans.
    repeat: bool  # An earlier call had the same prompt.
    trace_id: str = field(default_factory=lambda: os.urandom(16).hex())
    started: int = field(default_factory=time.time_ns)
    alone: bool = True
    twinned: bool = False  # A call with the same prompt was under way beside it.
    confused: bool = False  # So spans came that could be of either.

    @property
    def span_id(self) -> str:
        return self.trace_id[:16]

    @property
    def traceparent(self) -> str:
        return f"00-{self.trace_id}-{self.span_id}-01"


class Inbox:
    def __init__(self, service: bool, ids_may_be_lost: bool) -> None:
        self._changed = Condition()
        self._calls: dict[str, Expected] = {}
        self._traces: dict[str, tuple[Trace, int]] = {}  # With when each was first heard of.
        self._service = service
        self._exports = False
        self._waited_in_vain = 0.0
        # Whether traces come without their call's id; None until a call has shown it.
        self._by_text: bool | None = None if ids_may_be_lost else False
        self._prompts: set[int] = set()

    def add(self, spans: list[Span]) -> None:
        with self._changed:
            for span in spans:
                known = self._traces.get(span.trace_id) or (Trace(span.trace_id), time.time_ns())
                self._traces[span.trace_id] = known
                known[0].add(span)
            touched = (self._traces[trace_id][0] for trace_id in {s.trace_id for s in spans})
            self._exports = self._exports or any(trace.shows_agent for trace in touched)
            self._changed.notify_all()

    @contextmanager
    def expecting(self, prompt: str, *, needed: bool) -> Iterator[Expected]:
        """Calls with one prompt take turns, until it is known that ids tell their spans apart."""
        prompt = prompt.strip()

        def twins() -> list[Expected]:
            return [other for other in self._calls.values() if other.prompt == prompt]

        def may_go() -> bool:
            careful = needed if self._by_text is None else self._by_text
            return not (careful and twins())

        with self._changed:
            self._changed.wait_for(may_go)
            call = Expected(prompt, needed, hash(prompt) in self._prompts)
            self._prompts.add(hash(prompt))
            for twin in twins():
                twin.twinned = call.twinned = True
            self._calls[call.trace_id] = call
            if len(self._calls) > 1:
                for each in self._calls.values():
                    each.alone = False
        try:
            yield call
        finally:
            with self._changed:
                del self._calls[call.trace_id]
                self._forget_strays()
                self._changed.notify_all()

    def collect(self, call: Expected) -> Trace | None:
        """Called once the agent has answered."""
        with self._changed:
            patience = SPAN_WAIT if call.needed else GLANCE
            if self._service and (self._exports or patience > self._waited_in_vain):
                self._await(call, patience)
            traces = self._traces_of(call)
            by_text = not self._own(call) and bool(self._by_prompt(call))
            call.confused = by_text and call.twinned
            if by_text or traces or call.needed:
                self._by_text = by_text or bool(self._by_text)
            for trace in traces:
                del self._traces[trace.id]
        for other in traces[1:]:
            traces[0].add_steps(other.steps)
        return traces[0] if traces else None

    def _await(self, call: Expected, patience: float) -> None:
        def whole() -> bool:
            traces = self._traces_of(call)
            roots = (
                step for t in traces for step in t.steps if step.parent in (None, call.span_id)
            )
            return any(trace.shows_agent for trace in traces) and any(roots)

        began = time.monotonic()
        while not whole():
            left = began + (SPAN_WAIT if self._exports else patience) - time.monotonic()
            if left <= 0:
                break
            self._changed.wait(left)
        if self._traces_of(call):
            settled = time.monotonic() + QUIET
            while (left := settled - time.monotonic()) > 0:
                self._changed.wait(left)
        else:
            self._waited_in_vain = max(self._waited_in_vain, patience)

    def _traces_of(self, call: Expected) -> list[Trace]:
        """Those that carry the call's id; failing that, those that can be of no other call."""
        return self._own(call) or ([] if call.twinned else self._by_prompt(call))

    def _heard(self, call: Expected) -> list[Trace]:
        return [trace for trace, when in self._traces.values() if when >= call.started]

    def _own(self, call: Expected) -> list[Trace]:
        return [trace for trace in self._heard(call) if call.trace_id in (trace.id, trace.call_id)]

    def _by_prompt(self, call: Expected) -> list[Trace]:
        heard = self._heard(call)
        free = [t for t in heard if not t.call_id and t.id not in self._calls and t.shows_agent]
        if call.repeat:  # What the earlier call caused may come late.
            free = [t for t in free if any(step.end >= call.started for step in t.steps)]
        return [
            trace
            for trace in free
            if (call.alone and trace.start >= call.started) or self._asks(trace) == call.prompt
        ]

    def _asks(self, trace: Trace) -> str | None:
        """The longest open prompt that the trace's input holds, perhaps inside a template."""
        text = trace.input or ""
        held = (call.prompt for call in self._calls.values() if call.prompt in text)
        return max(held, key=len, default=None)

    def _forget_strays(self) -> None:
        """A trace from before every open call began can no longer be claimed."""
        if self._traces:
            oldest = min((call.started for call in self._calls.values()), default=time.time_ns())
            self._traces = {key: kept for key, kept in self._traces.items() if kept[1] >= oldest}
