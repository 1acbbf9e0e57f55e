"""Replays regression cases, and records them again."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from msgspec import structs

from gate_action.agents import conversation
from gate_action.agents.contract import Opener
from gate_action.agents.observed import observed
from gate_action.agents.replay.lanes import Lanes
from gate_action.agents.replay.recording import RECORDING_FORMAT, Recording, read_recording
from gate_action.agents.replay.tape import Tape
from gate_action.manifest.project import Project
from gate_action.model.attempt import Attempt, Execution, ToolCall, Usage
from gate_action.model.case import Case, Regression, Replay
from gate_action.model.errors import AgentError
from gate_action.privacy import environment_masker

_NOT_REACHED = (
    "no model call reached the gate. The agent must take its base URL from OPENAI_BASE_URL or "
    "ANTHROPIC_BASE_URL, and a `url` agent needs `start`"
)


class Player:
    """Thread-safe."""

    def __init__(self, lanes: Lanes, named_tools: frozenset[str]) -> None:
        self._lanes, self._named_tools = lanes, named_tools
        self._masker = environment_masker()

    def attempt(self, case: Case) -> Attempt:
        regression = case.regression or Regression()
        if regression.recording:
            recording = read_recording(Path(regression.recording), case.id)
            replay = regression.replay
        else:
            recording = Recording(RECORDING_FORMAT, "live")
            replay = structs.replace(regression.replay, tools={"default": "live"})
        attempt, tape = self._play(case, recording, replay)
        if not (regression.recording or tape.requests):
            return attempt  # It needed no model, and nothing was replayed.
        if tape.divergence and tape.replay.on_miss != "live":
            return _diverged(case, attempt, tape)
        if tape.refusal:
            return _unfinished(tape.refusal, attempt, tape)
        if doubt := _doubt(case, attempt, tape):
            tape.divergence = doubt  # A miss of the recording's, not an agent that is down.
            return _unfinished(f"{attempt.reason}. {doubt}", attempt, tape)
        answers = [call.answer for call in tape.model_calls]
        counts = [answer.usage for answer in answers if answer.usage]
        asked = tuple(request.name for answer in answers for request in answer.tool_calls)
        return structs.replace(
            _failed_by(self._unwatched(tape.relapses(recording), attempt), attempt),
            usage=attempt.usage or (sum(counts, Usage()) if counts else None),
            tools_requested=attempt.tools_requested or asked,
            execution=_evidence(attempt, tape, completed=attempt.state == "completed"),
        )

    def record(self, case: Case, old: Recording) -> tuple[Attempt, Recording]:
        """Asks the live model. Recorded tools keep their results, and run for a new call."""
        tools = (case.regression or Regression()).replay.tools
        only_tools = structs.replace(old, model_calls=(), other_calls=())
        attempt, tape = self._play(case, only_tools, Replay("recorded", tools, "live"))
        relapses = self._unwatched(tape.relapses(old), attempt)
        attempt = _failed_by(relapses, attempt)
        ran = relapses + tuple(
            call
            for call in attempt.tools or ()
            if (call.name in self._named_tools or call.result is not None or call.error)
            and all(call.name != failed.name for failed in relapses)
        )
        # A crash is worth recording, but not in place of a run that may have gone further.
        first_crash = attempt.error and tape.requests and not (old.model_calls or old.other_calls)
        if tape.refusal or (attempt.state != "completed" and not first_crash):
            causes = (tape.refusal or attempt.reason, _doubt(case, attempt, tape))
            raise AgentError(". ".join(filter(None, causes)))
        inexact = tuple(sorted({*attempt.inexact_tools, *tape.inexact}))
        if tape.requests:
            calls = (tuple(tape.model_calls), ran, tuple(tape.other_calls))
            return attempt, Recording(RECORDING_FORMAT, "live", *calls, inexact)
        if any(call.name in self._named_tools for call in ran):
            return attempt, structs.replace(old, tool_calls=ran, inexact_tools=inexact)
        raise AgentError(_NOT_REACHED)

    def _unwatched(self, calls: Iterable[ToolCall], attempt: Attempt) -> tuple[ToolCall, ...]:
        """Of a named or traced tool we know better than the model's messages how it went."""
        if any(span.kind == "tool" for span in attempt.spans):
            return ()
        return tuple(call for call in calls if call.name not in self._named_tools)

    def _play(self, case: Case, recording: Recording, replay: Replay) -> tuple[Attempt, Tape]:
        tape = Tape(recording, replay, case.prompt, self._masker)
        with self._lanes.playing(tape) as agent:
            made = conversation.attempt(case, agent, answer_tool=tape.tool_answer)
        return made, tape


@contextmanager
def playing(project: Project, opener: Opener, concurrency: int) -> Iterator[Player]:
    agent = project.manifest.agent
    # A service has one port, and each copy would have a rate limit of its own.
    at_most = 1 if agent.url or agent.requests_per_minute else concurrency
    at_first = at_most if agent.command else 1  # A command starts anew for each case anyway.
    with closing(Lanes(observed(opener, project), at_first, at_most)) as lanes:
        yield Player(lanes, frozenset(agent.tools))


@contextmanager
def replaying(
    project: Project, opener: Opener, concurrency: int
) -> Iterator[Callable[[Case], Attempt]]:
    with playing(project, opener, concurrency) as player:
        yield player.attempt


def _failed_by(calls: tuple[ToolCall, ...], attempt: Attempt) -> Attempt:
    if attempt.error or not calls:
        return attempt
    return structs.replace(attempt, error=f"{calls[0].name}: {calls[0].error}")


def _diverged(case: Case, attempt: Attempt, tape: Tape) -> Attempt:
    """What the agent made of our refusal says nothing about it, so none of that is graded."""
    if failed := tape.failed_before_diverging(attempt.tools or ()):
        reason = f"`{failed[0].name}` failed, and then {tape.divergence}"
        return _failed_by(failed, _unfinished(reason, attempt, tape))
    advice = (f"If that is meant, run `gate cases record {case.id}`", _inexact(tape))
    return _unfinished(". ".join(filter(None, (tape.divergence, *advice))), attempt, tape)


def _doubt(case: Case, attempt: Attempt, tape: Tape) -> str:
    """Why a crash may be the recording's doing. One that a tool's error explains is not."""
    if attempt.state == "completed" or any(call.error for call in attempt.tools or ()):
        return ""
    if tape.lacked_thinking:
        return f"The recording lacks the model's thinking; run `gate cases record {case.id}`"
    return _inexact(tape)


def _inexact(tape: Tape) -> str:
    if not (name := min(tape.inexact, default="")):
        return ""
    return (
        f"The recorded result of `{name}` lost its Python type. Annotate what the function "
        f"returns, or give the case `replay: {{tools: {{{name}: live}}}}`"
    )


def _unfinished(reason: str, attempt: Attempt, tape: Tape) -> Attempt:
    execution = _evidence(attempt, tape, completed=False)
    return Attempt(state="incomplete", reason=reason, spans=attempt.spans, execution=execution)


def _evidence(attempt: Attempt, tape: Tape, *, completed: bool) -> Execution:
    trace_id = attempt.execution.trace_id if attempt.execution else None
    if tape.replay.model == "live":
        return Execution("live", completed, tape.divergence, trace_id=trace_id)
    traced = _model_spans(attempt)
    through = tape.requests > 0 and tape.requests - len(tape.other_calls) >= traced
    hermetic: bool | None = through and not tape.called_out
    if hermetic and completed and tape.ended_early and not traced:
        hermetic = None  # Nothing says whether it dropped those calls or made them elsewhere.
    return Execution(
        "replay" if through else "live", completed, tape.divergence, hermetic, trace_id=trace_id
    )


def _model_spans(attempt: Attempt) -> int:
    """More of these than requests means that some calls went round the stand-in."""
    calls = [span for span in attempt.spans if span.kind == "llm"]
    return len({span.id for span in calls} - {span.parent for span in calls})
