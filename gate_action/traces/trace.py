"""An agent's run, read from all the spans of one trace."""

from collections.abc import Callable, Iterable
from itertools import pairwise
from operator import attrgetter
from sys import intern

from msgspec import Struct

from gate_action.model.attempt import UNNAMED_TOOL, SpanOutline, ToolCall, Usage
from gate_action.traces.content import Content
from gate_action.traces.conventions import TELLING, Kind
from gate_action.traces.span import AGENT_ID, CALL_ID, CASE_ID, RUN_ID, SERVICE, Span

_NS_PER_MS = 1e6
_STAMPS = frozenset((RUN_ID, CASE_ID, CALL_ID, AGENT_ID))


class Step(Struct, gc=False):
    """What is kept of a span: little enough that a large export fits in memory."""

    id: str
    parent: str | None
    name: str
    kind: Kind
    start: int
    end: int
    error: str | None = None
    usage: Usage | None = None
    model: str | None = None
    tool: ToolCall | None = None
    input: str | None = None
    output: str | None = None
    requested: tuple[str, ...] | None = None  # None when the span shows no model's answer.
    stopped_for_tool: bool | None = None  # Read only when it shows none.


class Trace:
    """Spans may be added in any order, and again."""

    __slots__ = ("_in_order", "_steps", "agents", "call_id", "case_id", "id", "run_id", "services")

    def __init__(self, trace_id: str) -> None:
        self.id = trace_id
        self.run_id: str | None = None
        self.case_id: str | None = None
        self.call_id: str | None = None
        self.agents: tuple[str, ...] = ()  # Whose spans it holds: one agent may call another.
        self.services: tuple[str, ...] = ()
        self._steps: list[Step] = []  # A dict for each trace would double an export's memory.
        self._in_order = True

    def add(self, span: Span) -> None:
        self._in_order = not self._steps
        self._steps.append(_step(span))
        if not (_STAMPS.isdisjoint(span.attributes) and _STAMPS.isdisjoint(span.resource)):
            self.run_id = self.run_id or span.stamp(RUN_ID)
            self.case_id = self.case_id or span.stamp(CASE_ID)
            self.call_id = self.call_id or span.stamp(CALL_ID)
            self.agents = _including(self.agents, span.stamp(AGENT_ID))
        self.services = _including(self.services, span.stamp(SERVICE))

    def add_steps(self, steps: Iterable[Step]) -> None:
        """Steps that were stored, or those of another trace of the same run."""
        self._steps, self._in_order = [*self._steps, *steps], False

    @property
    def steps(self) -> list[Step]:
        """Each once, by start, with a parent before a child that starts on the same tick."""
        if not self._in_order:
            by_id = self._by_id()
            ordered = sorted(by_id.values(), key=attrgetter("start"))
            if len({step.start for step in ordered}) < len(ordered):
                depth = _depths(by_id)
                ordered.sort(key=lambda step: (step.start, depth[step.id], step.end, step.id))
            _nest_twins(ordered)
            self._steps, self._in_order = ordered, True
        return self._steps

    @property
    def shows_agent(self) -> bool:
        """False for a trace of, say, HTTP spans alone, which says nothing about tools."""
        return any(step.kind != "other" for step in self.steps)

    @property
    def cut_short(self) -> bool:
        """The model last asked for a tool, and the top span never came: a run that was killed."""
        calls = [step for step in self.steps if step.kind == "llm"]
        if not calls or not calls[-1].requested or self.has_agent_span or self.error:
            return False
        return all(step.parent for step in self.steps) and len(self._outermost(self.steps)) > 1

    @property
    def has_agent_span(self) -> bool:
        return any(step.kind == "agent" for step in self.steps)

    @property
    def start(self) -> int:
        return self.steps[0].start

    @property
    def duration_ms(self) -> float:
        return max(0, max(step.end for step in self.steps) - self.start) / _NS_PER_MS

    @property
    def input(self) -> str | None:
        fallback = None
        for step in self.steps:
            if step.input and step.kind != "other":
                return step.input
            fallback = fallback or step.input
        return fallback or None

    @property
    def output(self) -> str | None:
        """The top agent's own, else that of the model call that ended last."""
        agents = [step for step in self.steps if step.kind == "agent"]
        top = _last_ended(self._outermost(agents))
        if top and top.output:
            return top.output
        spoke = self.innermost(lambda s: s.kind == "llm" and (s.requested is not None or s.error))
        last = _last_ended(spoke or [s for s in self.steps if s.output and not s.error])
        return last.output if last and (spoke or not self.error) else None

    @property
    def tools(self) -> tuple[ToolCall, ...]:
        return tuple([step.tool for step in self.steps if step.tool])

    @property
    def tools_requested(self) -> tuple[str, ...]:
        answered = self.innermost(lambda step: step.requested is not None)
        return tuple(name for step in answered for name in step.requested or ())

    @property
    def tools_untraced(self) -> tuple[str, ...]:
        """Asked for, with no span: such a tool either never ran or is not instrumented."""
        ran = [call.name for call in self.tools]
        if any(step.kind == "llm" and (step.requested or step.output) for step in self.steps):
            return tuple(name for name in self.tools_requested if name not in ran)
        calls = self.innermost(lambda step: step.kind == "llm" and not step.error)
        stops = [call.stopped_for_tool for call in calls]
        if not ran and None in (stops[:-1] if self.has_agent_span else stops):
            return (UNNAMED_TOOL,)
        return (UNNAMED_TOOL,) if stops.count(True) > len(ran) else ()

    @property
    def error(self) -> str | None:
        """The first cause, not the spans above that it brought down."""
        causes = self.innermost(lambda step: step.error)
        if not causes:
            return None
        cause = min(causes, key=lambda step: step.end)
        return f"{cause.tool.name if cause.tool else cause.name}: {cause.error}"

    @property
    def metered(self) -> list[Step]:
        """The steps whose tokens count: the spans above them only restate those."""
        return self.innermost(lambda step: step.usage)

    @property
    def usage(self) -> Usage | None:
        counts = [step.usage for step in self.metered if step.usage]
        return sum(counts[1:], counts[0]) if counts else None

    def outline(self) -> tuple[SpanOutline, ...]:
        start, known = self.start, self._by_id()
        return tuple(
            SpanOutline(
                step.id,
                step.name,
                step.kind,
                (step.start - start) / _NS_PER_MS,
                max(0, step.end - step.start) / _NS_PER_MS,
                step.parent if step.parent in known else None,
                step.error,
                step.usage.total_tokens if step.usage else None,
            )
            for step in self.steps
        )

    def innermost(self, has: Callable[[Step], object]) -> list[Step]:
        """The steps that have something, less those that restate a step beneath them.

        What lies under a tool never cancels a model call above that tool: some frameworks nest
        a tool in the call that asked for it, and the tool may run an agent of its own.
        """
        holders = [step for step in self.steps if has(step)]
        if len(holders) < 2:
            return holders
        by_id, restating, climbed = self._by_id(), set[str](), set[tuple[str, bool]]()
        for step in holders:
            in_tool = step.kind == "tool"
            while (above := _parent(step, by_id)) and (above.id, in_tool) not in climbed:
                climbed.add((above.id, in_tool))
                if not (in_tool and above.kind == "llm"):
                    restating.add(above.id)
                step, in_tool = above, in_tool or above.kind == "tool"
        return [step for step in holders if step.id not in restating]

    def _outermost(self, steps: list[Step]) -> list[Step]:
        if len(steps) < 2:
            return steps
        depth = _depths(self._by_id())
        least = min(depth[step.id] for step in steps)
        return [step for step in steps if depth[step.id] == least]

    def _by_id(self) -> dict[str, Step]:
        return {step.id: step for step in self._steps}


def _including(names: tuple[str, ...], name: str | None) -> tuple[str, ...]:
    return (*names, intern(name)) if name and name not in names else names


def _parent(step: Step, by_id: dict[str, Step]) -> Step | None:
    return by_id.get(step.parent) if step.parent and step.parent != step.id else None


def _depths(by_id: dict[str, Step]) -> dict[str, int]:
    depths: dict[str, int] = {}
    for leaf in by_id.values():
        path: list[str] = []
        step: Step | None = leaf
        while step and step.id not in depths:
            depths[step.id] = 0  # Marks it as seen, which also ends a cycle.
            path.append(step.id)
            step = _parent(step, by_id)
        for depth, span_id in enumerate(reversed(path), depths[step.id] + 1 if step else 0):
            depths[span_id] = depth
    return depths


def collect(spans: Iterable[Span]) -> list[Trace]:
    """The traces that the spans belong to, oldest first."""
    traces: dict[str, Trace] = {}
    for span in spans:
        if (trace := traces.get(span.trace_id)) is None:
            trace = traces[span.trace_id] = Trace(span.trace_id)
        trace.add(span)
    return sorted(sorted(traces.values(), key=attrgetter("id")), key=attrgetter("start"))


def _step(span: Span) -> Step:
    step = Step(span.id, span.parent, intern(span.name), "other", span.start, span.end)
    if not span.events and TELLING.isdisjoint(span.attributes):
        return step
    content = Content(span)
    step.kind = content.kind
    step.error = content.error()
    if usage := content.usage():
        step.usage, step.model = usage, content.model()
    if step.kind == "tool":
        step.tool = content.tool()
        return step
    answers = [] if step.kind == "other" else content.answers()
    step.input, step.output = content.user_input(), content.output(answers)
    if answers:
        step.requested = tuple(call.name for answer in answers for call in answer.tool_calls)
    if step.kind == "llm" and not (step.requested or step.output):
        step.stopped_for_tool = content.stopped_for_tool()
    return step


def _nest_twins(steps: list[Step]) -> None:
    """Two instrumentations of one model call may not nest their spans, and it must count once."""
    for outer, inner in pairwise(step for step in steps if step.kind != "other"):
        alike = outer.model and (outer.model, outer.usage) == (inner.model, inner.usage)
        within = outer.start < inner.start and inner.end < outer.end
        if alike and within and outer.kind == inner.kind == "llm" and outer.name != inner.name:
            inner.parent = outer.id


def _last_ended(steps: list[Step]) -> Step | None:
    return max(reversed(steps), key=attrgetter("end")) if steps else None
