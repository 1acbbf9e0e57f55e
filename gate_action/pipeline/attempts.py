"""Chooses where each case's attempt comes from."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial

from gate_action.agents.contract import Agent, Call
from gate_action.model.attempt import Attempt
from gate_action.model.case import Case
from gate_action.pipeline.plan import Plan
lazy from gate_action.agents import conversation
lazy from gate_action.agents.exported import exported_attempts, read_exported
lazy from gate_action.agents.live import opener
lazy from gate_action.agents.observed import observed
lazy from gate_action.agents.replay import replaying
lazy from gate_action.llm.client import ModelClient
lazy from gate_action.pipeline.server_traces import server_traces
lazy from gate_action.remote.settings import configured
lazy from gate_action.traces.trace import Trace

SERVER = "server"  # In `agent.traces`, in place of files.

Attempter = Callable[[Case], Attempt]
Listener = Callable[[Attempt], None]


def open_attempts(plan: Plan, run_id: str, on_reply: Listener) -> AbstractContextManager[Attempter]:
    """`on_reply` hears how each single call to a live agent went."""
    if plan.live:
        return _live(plan, on_reply)
    if plan.agent_kind == "recorded":
        return nullcontext(_recorded)
    return nullcontext(exported_attempts(_traces(plan), run_id))


def _traces(plan: Plan) -> list[Trace]:
    """The server is asked only on request, or its old traces would hide a broken export step."""
    named = SERVER in plan.project.manifest.agent.traces
    traces = [] if named else read_exported(plan.project)
    if traces or not (named or plan.request.environment):
        return traces
    if named and not configured(plan.request.workspace):
        cause, fix = "`traces: server` needs a server.", "Set GATE_API_URL and GATE_API_TOKEN."
        raise plan.project.error(("agent", "traces"), cause, fix)
    return server_traces(plan)


def is_replayed(case: Case) -> bool:
    return case.regression is not None and case.regression.recording is not None


def replayed_cases(plan: Plan) -> list[Case]:
    """`gate replay` calls no model, so there even a case without a recording meets the stand-in."""
    agent = plan.project.manifest.agent
    redirectable = plan.request.entrypoint or agent.start or not agent.url
    sealed = plan.request.only == "regression" and redirectable
    return [case for case in plan.cases() if sealed or is_replayed(case)]


def replayed_attempts(plan: Plan) -> AbstractContextManager[Attempter]:
    start = opener(plan.project, entrypoint=plan.request.entrypoint)
    return replaying(plan.project, start, plan.concurrency)


def _recorded(case: Case) -> Attempt:
    if case.response is not None:
        return Attempt(case.response)
    lacks = "the row has no `response`" if case.kind == "row" else "the case needs a live agent"
    return Attempt(state="skipped", reason=f"{lacks}, and the manifest names no agent to run")


@dataclass(frozen=True)
class _Overheard:
    agent: Agent
    on_reply: Listener

    def send(self, call: Call) -> Attempt:
        reply = self.agent.send(call)
        self.on_reply(reply)
        return reply


@contextmanager
def _live(plan: Plan, on_reply: Listener) -> Iterator[Attempter]:
    user_model = None
    if judge := plan.project.manifest.judge:
        user_model = ModelClient(judge)
    start = observed(opener(plan.project, entrypoint=plan.request.entrypoint), plan.project)
    with start({}, plan.concurrency) as agent:
        yield partial(
            conversation.attempt, agent=_Overheard(agent, on_reply), user_model=user_model
        )
