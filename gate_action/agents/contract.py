"""What every live agent offers, whatever carries the call."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from typing import Any, Protocol

from gate_action.model.attempt import Attempt, ToolCall
from gate_action.model.case import Case

# For an entrypoint's named tools: given name and arguments, the answer, or None to run it.
AnswerTool = Callable[[str, Any], ToolCall | None]


class Conversation(ExitStack):
    """Holds what an agent keeps from one turn to the next, and releases it after the last."""

    kept: Any = None


@dataclass(frozen=True)
class Call:
    """One user turn."""

    case: Case
    messages: tuple[dict[str, str], ...]  # `role` and `content`; the last is the user's turn.
    session_id: str
    traceparent: str | None = None
    answer_tool: AnswerTool | None = None
    conversation: Conversation | None = None  # None for a case of one turn.

    @property
    def prompt(self) -> str:
        return self.messages[-1]["content"]


class Agent(Protocol):
    def send(self, call: Call) -> Attempt:
        """Thread-safe. A call that fails gives an incomplete attempt, not an exception."""


# Given extra environment variables for the agent's processes and the most calls it will get at
# once, starts the agent (or raises `AgentError`). Leaving the context ends calls under way.
Opener = Callable[[Mapping[str, str], int], AbstractContextManager[Agent]]
