"""One case's pass through its recording: what was answered, and where it left the recording."""

from collections import Counter
from collections.abc import Sequence
from threading import Lock
from typing import Any

from gate_action.agents.replay.matching import Matcher
from gate_action.agents.replay.recording import (
    THINKING,
    Answer,
    ModelCall,
    OtherCall,
    Prompt,
    Recording,
    tool_results,
)
from gate_action.agents.replay.relapse import relapses
from gate_action.agents.replay.tool_arguments import as_traced, declared_parameters
from gate_action.model.attempt import ToolCall
from gate_action.model.case import Replay
from gate_action.privacy import Masker


class Tape:
    """Thread-safe. A lookup that finds nothing gives None, and the first is the `divergence`."""

    def __init__(self, recording: Recording, replay: Replay, prompt: str, masker: Masker) -> None:
        self.replay = replay
        self.divergence: str | None = None
        self.requests = 0  # That reached the stand-in, answered or not.
        self.called_out = False
        self.refusal: str | None = None  # Why the live model last gave no answer.
        self.model_calls: list[ModelCall] = []  # This and `other_calls` are as they went this time.
        self.other_calls: list[OtherCall] = []
        self.items: dict[str, Any] = {}  # Of the responses so far, by id.
        self.inexact: set[str] = set()  # Tools that were answered with a value of another type.
        self.lacked_thinking = False
        self._told = Counter[str]()  # Tools' results that the diverging request held.
        self._recording = recording
        self._matcher = Matcher(prompt, masker, loose=recording.source == "trace")
        self._played: set[int] = set()
        self._lock = Lock()

    def model_answer(self, sent: Prompt) -> Answer | None:
        with self._lock:
            self.requests += 1
            misses = []
            for call in self._unplayed_first(self._recording.model_calls):
                miss = self._matcher.difference(call, sent)
                # A call whose messages were not captured matches anything, so it plays once.
                if not miss and (call.request.messages or id(call) not in self._played):
                    self._played.add(id(call))
                    self._matcher.played(call.request, call.answer)
                    self.lacked_thinking |= THINKING in {*sent.extras} - {*call.request.extras}
                    return call.answer
                misses += [miss] if miss else []
            none = f"{'no more' if self._recording.model_calls else 'none'} were recorded"
            how = max(misses, key=lambda miss: miss[0])[1] if self.ended_early else none
            if not self.divergence:
                asked = Counter(r.name for c in self.model_calls for r in c.answer.tool_calls)
                told = tool_results([ModelCall(sent, Answer())])
                self._told = asked & Counter(request.name for request, _ in told)
            self.diverge(f"model call {self.requests} is not in the recording: {how}")
            return None

    def other_answer(self, path: str, sent: Any) -> OtherCall | None:
        with self._lock:
            self.requests += 1
            for call in self._unplayed_first(self._recording.other_calls):
                if call.path == path and self._matcher.same(call.request, sent):
                    self._played.add(id(call))
                    return call
            self.diverge(f"this request to {path} is not in the recording")
            return None

    def tool_answer(self, name: str, args: Any) -> ToolCall | None:
        """None has the agent run the tool itself."""
        modes = self.replay.tools
        if modes.get(name, modes.get("default")) == "live":
            return None
        with self._lock:
            calls = [c for c in self._unplayed_first(self._recording.tool_calls) if c.name == name]
            for call in calls:
                if call.args is None or self._same_arguments(call, args):
                    self._played.add(id(call))
                    self._matcher.played(call.args, (call.result, call.error))
                    self.inexact |= {name}.intersection(self._recording.inexact_tools)
                    return call
            how = self._matcher.contrast("its input", calls[0].args, args) if calls else ""
            self.diverge(f"this call of `{name}` is not in the recording{how and ': '}{how}")
        if self.replay.on_miss == "live":
            self.called_out = True
            return None
        return ToolCall(name, args, error=f"this call of {name} is not in the recording")

    @property
    def ended_early(self) -> bool:
        """Some recorded model call was never asked for."""
        return any(id(call) not in self._played for call in self._recording.model_calls)

    def relapses(self, recording: Recording) -> list[ToolCall]:
        with self._lock:
            return relapses(recording, self.model_calls, self._matcher)

    def failed_before_diverging(self, calls: Sequence[ToolCall]) -> tuple[ToolCall, ...]:
        """A tool whose result was in the diverging request had ended before that was refused."""
        ended = (
            call
            for name, count in self._told.items()
            for call in [call for call in calls if call.name == name][:count]
        )
        return tuple(call for call in ended if call.error)

    def diverge(self, how: str) -> None:
        self.divergence = self.divergence or how

    def _same_arguments(self, call: ToolCall, args: Any) -> bool:
        if self._matcher.same(call.args, args):
            return True
        if self._recording.source != "trace":
            return False
        declared = declared_parameters(self._recording, call.name)
        return self._matcher.same(call.args, as_traced(args, call.args, declared))

    def _unplayed_first[T](self, calls: Sequence[T]) -> list[T]:
        """Equal requests get their answers in order; after that, the last one again."""
        played = [call for call in reversed(calls) if id(call) in self._played]
        return [call for call in calls if id(call) not in self._played] + played
