"""Traces as the server keeps them: fetching them, and putting them together again."""

from collections.abc import Callable, Iterable, Iterator

from msgspec import Struct

from gate_action.model.errors import ServiceError
from gate_action.remote.client import Client
from gate_action.remote.veil import Unveiler, hide, rewritten
from gate_action.traces.trace import Step, Trace

PART_FORMAT = 1


class TracePart(Struct, frozen=True):
    """What one export held of one trace."""

    trace_id: str
    run_id: str | None
    case_id: str | None
    steps: list[Step]
    format: int = PART_FORMAT
    agents: tuple[str, ...] = ()
    services: tuple[str, ...] = ()

    @classmethod
    def hiding(cls, trace: Trace) -> TracePart:
        steps = [rewritten(step, hide) for step in trace.steps]
        case_id = trace.case_id and hide(trace.case_id)
        return cls(
            trace.id, trace.run_id, case_id, steps, PART_FORMAT, trace.agents, trace.services
        )


class PartPage(Struct, frozen=True):
    parts: list[TracePart]
    after: int  # Asks for the next page. The last page is empty.


def fetch_parts(client: Client, agent_id: str, environment: str) -> Iterator[TracePart]:
    query: dict[str, object] = {"agent": agent_id, "env": environment}
    while (page := client.fetch(PartPage, "GET", "/v1/traces", query=query)).parts:
        yield from page.parts
        query["after"] = page.after


def assemble(parts: Iterable[TracePart], sources: Callable[[], Iterable[object]]) -> list[Trace]:
    """`sources` gives the cases and evaluators that the traces are to be graded by."""
    show, traces = Unveiler(sources).show, dict[str, Trace]()
    for part in parts:
        if part.format > PART_FORMAT:
            cause = f"the server's traces have format {part.format}, which is too new to read."
            raise ServiceError(cause, fix="Upgrade gate-action.", code="format_too_new")
        trace = traces.setdefault(part.trace_id, Trace(part.trace_id))
        trace.add_steps(rewritten(step, show) for step in part.steps)
        trace.run_id = trace.run_id or part.run_id
        trace.case_id = trace.case_id or (part.case_id and show(part.case_id))
        trace.agents += part.agents
        trace.services += part.services
    return list(traces.values())
