"""The traces that a server holds, ready to be graded."""

from collections.abc import Iterable
from itertools import chain

from gate_action.agents.exported import own_traces
from gate_action.pipeline.plan import Plan
from gate_action.remote.client import connect
from gate_action.remote.settings import configured
from gate_action.remote.traces import TracePart, assemble, fetch_parts
from gate_action.traces.trace import Trace


def server_traces(plan: Plan) -> list[Trace]:
    """The newest of the run's environment; none when no server is set."""
    settings = configured(plan.request.workspace)
    if settings is None:
        return []
    agent_id, environment = plan.project.manifest.agent.agent_id, plan.request.environment or "ci"
    return gradable(fetch_parts(connect(settings), agent_id, environment), plan)


def gradable(parts: Iterable[TracePart], plan: Plan) -> list[Trace]:
    traces = assemble(parts, lambda: chain(plan.project.evaluators, plan.cases()))
    return own_traces(traces, plan.project.manifest.agent.agent_id)
