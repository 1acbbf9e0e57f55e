"""An agent that is a Python function, in processes of the user's own interpreter."""

import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from gate_action.agents.contract import Agent, Call
from gate_action.agents.interpreter import interpreter
from gate_action.agents.reply import NoAnswer, excerpt, read_value, tool_call, unanswered
from gate_action.agents.workers import BadTool, Workers, ask
from gate_action.manifest.project import Project
from gate_action.model.attempt import Attempt, ToolCall
from gate_action.model.case import Case, EvaluatorSpec
from gate_action.model.errors import AgentError
from gate_action.net.pace import Pace
from gate_action.process.child import ChildFailed, Children, start_up_time
from gate_action.process.link import Link
lazy from gate_action.manifest.explain import nearest


@contextmanager
def open_entrypoint(
    project: Project, target: str, extra: Mapping[str, str], concurrency: int
) -> Iterator[Agent]:
    settings = project.manifest.agent
    setup = {"entrypoint": target, "tools": settings.tools}
    with Children(project.folder, extra) as children:
        try:
            python = interpreter(project, children)
            workers = Workers(children, python, setup, start_up_time(settings.timeout))
            workers.start(concurrency)
        except BadTool as failure:
            raise AgentError(
                f"`agent.tools` could not be watched: {failure}",
                fix="Name a Python function, as `name` in the entrypoint's module or as "
                "`module:name`. For a framework's tool object, name a function that it calls.",
            ) from None
        except ChildFailed as failure:
            raise AgentError(
                f"`{target}` could not be loaded: {failure}",
                fix="Check that it imports from the manifest's folder. Name the interpreter that "
                "has its packages in `agent.python`, or list them in `agent.requirements`.",
            ) from None
        try:
            yield Entrypoint(project, workers, Pace(settings.requests_per_minute, children.closed))
        finally:
            workers.stop()


class Entrypoint:
    def __init__(self, project: Project, workers: Workers, pace: Pace) -> None:
        self._settings, self._workers, self._pace = project.manifest.agent, workers, pace
        self._evaluators = project.evaluators

    def send(self, call: Call) -> Attempt:
        self._pace.wait()
        forbidden = sorted(_forbidden(call.case, self._evaluators)) if self._settings.tools else []
        try:
            if not (conversation := call.conversation):
                with self._workers.lent() as worker:
                    return self._attempt(self._outcome(worker, call, forbidden), forbidden)
            # The agent may remember earlier turns in memory, so they all go to one process.
            conversation.kept = conversation.kept or conversation.enter_context(
                self._workers.lent()
            )
            return self._attempt(self._outcome(conversation.kept, call, forbidden), forbidden)
        except (NoAnswer, ChildFailed) as failure:
            return unanswered(failure, crashed=failure.crashed)

    def _outcome(self, worker: Link, call: Call, forbidden: list[str]) -> Any:
        timeout, started = self._settings.timeout, time.monotonic()
        request = {
            "prompt": call.prompt,
            "messages": call.messages,
            "session_id": call.session_id,
            "context_docs": call.case.context_docs,
            "traceparent": call.traceparent,
            "answers_tools": call.answer_tool is not None,
            "forbidden": forbidden,
        }
        message = ask(worker, request, timeout, started)
        while call.answer_tool and "tool" in message:
            answer = call.answer_tool(message["tool"], message["args"])
            given = {"result": answer.result, "error": answer.error} if answer else {}
            message = ask(worker, given, timeout, started)
        self._workers.note_call(message["seconds"])
        return message

    def _attempt(self, outcome: dict[str, Any], forbidden: list[str]) -> Attempt:
        if "error" in outcome:
            cause = f"the entrypoint raised {excerpt(outcome['error'])}"
            attempt = unanswered(cause, crashed=True)
        elif outcome["reply"] is None:
            raise NoAnswer("the entrypoint returned None; it must return its reply, not print it")
        else:
            attempt = read_value(outcome["reply"])
            attempt.latency_ms = outcome["seconds"] * 1000
        if self._settings.tools:
            attempt.inexact_tools = tuple(outcome["inexact"])
            seen, told = list(map(tool_call, outcome["tools"])), attempt.tools or ()
            untold = set(forbidden) - {*self._settings.tools, *(call.name for call in told)}
            named = [call for call in seen if call.name in self._settings.tools]
            attempt.tools = (*self._merged(named, told), *(c for c in seen if c.name in untold))
            unfound = sorted(untold.difference(outcome["guarded"]))
            if attempt.state == "completed" and (doubt := _misspelling(unfound, named)):
                attempt.state, attempt.reason = "incomplete", doubt
        return attempt

    def _merged(self, seen: list[ToolCall], told: tuple[ToolCall, ...]) -> tuple[ToolCall, ...]:
        """Named tools as they were seen to run; the others where the reply puts them."""
        merged, seen = [], seen.copy()
        for call in told:
            if call.name not in self._settings.tools:
                merged.append(call)
            elif seen:
                merged.append(seen.pop(0))
        return (*merged, *seen)


def _misspelling(unfound: list[str], ran: list[ToolCall]) -> str:
    """A forbidden tool may not exist at all. That is in doubt once one of nearly its name runs."""
    for name in unfound:
        # `set_order` is no slip for `get_order`, nor `unlock` for `lock`.
        alike = (call.name for call in ran if call.name[:1].lower() == name[:1].lower())
        if close := nearest(name, alike, likeness=0.8):
            return (
                f"the forbidden tool `{name}` was not found, and `{close}` ran; "
                "correct the name, or list its function in `agent.tools`"
            )
    return ""


def _forbidden(case: Case, suite: Iterable[EvaluatorSpec]) -> set[str]:
    """The tools that a check of this case may forbid, under any name of that argument."""
    expects = [turn.expect for turn in case.scenario.turns] if case.scenario else []
    expects += [case.regression.expect] if case.regression else []
    return {name for expect in expects if expect for name in expect.tools_not} | {
        str(name)
        for spec in (*suite, *(case.evaluators or ()))
        if spec.name == "ToolsEvaluator"
        for key, names in spec.args.items()
        if key.startswith("forbid") or key == "tools_not"
        for name in (names if isinstance(names, list) else [names])
    }
