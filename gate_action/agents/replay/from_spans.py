"""Makes a recording from a trace. It holds only what the spans show."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec import structs

from gate_action.agents.replay.recording import (
    RECORDING_FORMAT,
    Answer,
    ModelCall,
    Prompt,
    Recording,
    tool_results,
)
from gate_action.model.attempt import ToolCall
from gate_action.traces.content import Content
from gate_action.traces.messages import ToolRequest, as_answer
from gate_action.traces.span import Span
from gate_action.traces.trace import Trace
from gate_action.traces.values import parsed


def recording_of(trace: Trace, spans: Sequence[Span]) -> Recording:
    by_id = {span.id: span for span in spans}
    answered = trace.innermost(lambda step: step.kind == "llm" and step.requested is not None)
    model_calls = tuple(_model_call(Content(by_id[step.id])) for step in answered)
    tools = _with_results(trace.tools, model_calls)
    known = tuple(call for call in tools if call.result is not None or call.error)
    return Recording(RECORDING_FORMAT, "trace", model_calls, known)


def _with_results(
    tools: Sequence[ToolCall], model_calls: Sequence[ModelCall]
) -> Iterator[ToolCall]:
    """A tool's span may lack the result that the model was then told."""
    told = defaultdict[str, list[tuple[ToolRequest, str]]](list)
    for request, text in tool_results(model_calls):
        if (request, text) not in told[request.name]:  # Each request repeats the ones before.
            told[request.name].append((request, text))
    for call in tools:
        results = told[call.name]
        if call.result is None and not call.error and results:
            own = (pair for pair in results if pair[0].args == call.args)
            request, text = pair = next(own, results[0])
            results.remove(pair)
            yield ToolCall(call.name, call.args or request.args, parsed(text))
        else:
            yield call


def _model_call(content: Content) -> ModelCall:
    # Instrumentations shorten or drop images, so the digests would never match.
    messages = tuple(structs.replace(message, media=()) for message in content.prompt())
    said = as_answer(content.answers())
    return ModelCall(
        Prompt(content.model(), messages or None, tuple(content.offered_tools()) or None),
        Answer(said.text, said.tool_calls, usage=content.usage()),
    )
