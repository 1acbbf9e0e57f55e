"""Puts a case to a live agent: one call, or a scenario's whole conversation."""

import os
from collections.abc import Iterator
from functools import reduce
from operator import add

from msgspec import structs

from gate_action.agents.contract import Agent, AnswerTool, Call, Conversation
from gate_action.agents.played_user import PlayedUser, UserLost
from gate_action.model.attempt import Attempt, Exchange
from gate_action.model.case import Case, Scenario
lazy from gate_action.llm.client import ModelClient


def attempt(
    case: Case,
    agent: Agent,
    *,
    user_model: ModelClient | None = None,
    answer_tool: AnswerTool | None = None,
) -> Attempt:
    session = _session_id()
    if not case.scenario:
        message = {"role": "user", "content": case.prompt}
        return agent.send(Call(case, (message,), session, answer_tool=answer_tool))
    messages: list[dict[str, str]] = []
    turns: list[tuple[str, Attempt]] = []
    with Conversation() as conversation:
        try:
            for said in _user_turns(case.scenario, messages, user_model):
                messages.append({"role": "user", "content": said})
                turn = agent.send(
                    Call(case, tuple(messages), session, None, answer_tool, conversation)
                )
                turns.append((said, turn))
                if turn.state != "completed":
                    return _whole(turns, f"turn {len(turns)}: {turn.reason}")
                messages.append({"role": "assistant", "content": turn.output or ""})
        except UserLost as lost:
            return _whole(turns, f"the user could not be simulated: {lost}")
    return _whole(turns)


def _session_id() -> str:
    """A random UUID, which many session stores insist on. Importing `uuid` takes milliseconds."""
    digits = os.urandom(15).hex()
    return f"{digits[:8]}-{digits[8:12]}-4{digits[12:15]}-a{digits[15:18]}-{digits[18:]}"


def _user_turns(
    scenario: Scenario, messages: list[dict[str, str]], model: ModelClient | None
) -> Iterator[str]:
    """Reads `messages` as it grows."""
    user = PlayedUser(scenario, model) if scenario.persona else None
    yield from (turn.user for turn in scenario.turns)
    for _ in range(len(scenario.turns), scenario.max_turns):
        if not (said := user and user.next_turn(messages)):
            return
        yield said


def _whole(turns: list[tuple[str, Attempt]], broken: str = "") -> Attempt:
    """The turns as one attempt. Its output is the last reply, unless the talk was `broken` off."""
    if not turns:
        return Attempt(state="incomplete", reason=broken)
    parts = [part for _, part in turns]
    # An agent whose replies list tool calls leaves the list out when there were none. A turn
    # that lacks spans is another matter: they may have been lost.
    lists_tools = any(part.tools is not None and not part.spans for part in parts)
    ran = {call.name for part in parts for call in part.tools or ()}
    transcript = tuple(_exchange(said, part, lists_tools, ran) for said, part in turns)
    tools = [turn.tools for turn in transcript]
    usages = [part.usage for part in parts if part.usage]
    latencies = [part.latency_ms for part in parts if part.latency_ms is not None]
    execution = parts[-1].execution
    return Attempt(
        None if broken else parts[-1].output,
        "incomplete" if broken else "completed",
        broken,
        error=next((part.error for part in parts if part.error), None),
        tools=None if None in tools else tuple(call for calls in tools for call in calls or ()),
        tools_requested=tuple(name for part in parts for name in part.tools_requested),
        usage=reduce(add, usages) if usages else None,
        latency_ms=sum(latencies) if latencies and not broken else None,
        retries=sum(part.retries for part in parts),
        transcript=transcript,
        spans=tuple(span for part in parts for span in part.spans),
        execution=execution and structs.replace(execution, completed=not broken),
    )


def _exchange(said: str, turn: Attempt, lists_tools: bool, ran: set[str]) -> Exchange:
    """A tool that `ran` in any turn is traced, so where it left no span it was held back."""
    none_ran = turn.tools is None and lists_tools and turn.state == "completed"
    return Exchange(
        said,
        turn.output,
        () if none_ran else turn.tools,
        turn.error or turn.reason or None,
        tuple(name for name in turn.tools_untraced if name not in ran),
    )
