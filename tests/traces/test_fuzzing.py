"""Whatever the bytes, the reader gives traces or an error that it means to give."""

import gzip
import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gate_action.agents.replay.apis import api_at, read_prompt
from gate_action.agents.replay.from_spans import recording_of
from gate_action.agents.replay.matching import Matcher
from gate_action.agents.replay.recording import Answer, ModelCall
from gate_action.model.errors import InputError
from gate_action.privacy import Masker
from gate_action.reports.escape import json_text
from gate_action.traces import conventions
from gate_action.traces.documents import json_spans
from gate_action.traces.files import read_spans
from gate_action.traces.otlp import MAX_REQUEST_BYTES, request_spans
from gate_action.traces.span import NotSpans, TooLarge
from gate_action.traces.trace import collect
from tests.support.spans import answered, export, span, tool

WORDS = st.sampled_from(
    "role type content parts text messages choices message user assistant tool tool_call args "  # noqa: SIM905
    "function name input kwargs tool_calls tool_result response result config tools output "
    "function_declarations message_content system usage data 0 1 lc input_str "
    "event.name gen_ai.choice".split()
)
VALUES = st.recursive(
    WORDS | st.none() | st.booleans() | st.integers() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=4),
    max_leaves=12,
)
NAMES = sorted(
    {name for group in vars(conventions).values() if isinstance(group, tuple) for name in group}
    - set(conventions.USAGE_KEYS)
)
KEYS = st.builds(
    lambda name, path: name + ".".join(["0", *path]) if name.endswith(".") else name,
    st.sampled_from(
        [*NAMES, conventions.USAGE_OBJECT, conventions.EVENT_LIST, "gen_ai.tool.status"]
    ),
    st.lists(WORDS, max_size=3),
)
SAMPLE = json.dumps(answered("Hi", "Hello", tool("look", args={"a": 1}, error="no"))).encode()


def use(spans):
    for trace in collect(spans):
        seen = (trace.input, trace.output, trace.tools, trace.tools_requested, trace.error)
        own = [one for one in spans if one.trace_id == trace.id]
        json_text((seen, trace.usage, trace.outline(), recording_of(trace, own)))


@settings(max_examples=200)
@given(
    st.sampled_from(["chat", "execute_tool", "invoke_agent", "embeddings"]),
    st.dictionaries(KEYS, VALUES, max_size=4),
    st.sampled_from(["exception", "gen_ai.choice", "gen_ai.user.message"]),
    st.dictionaries(WORDS, VALUES, max_size=2),
)
def test_any_attributes_give_a_result(kind, attributes, event, said):
    made = span(
        "x", {"gen_ai.operation.name": kind, **attributes}, error="e", events=[(event, said)]
    )
    spans = json_spans(json.dumps(export(made)).encode())
    use(spans)
    assert len(collect(spans)) == 1


@settings(max_examples=200)
@given(st.integers(0, len(SAMPLE)), st.integers(0, 40), st.binary(max_size=6))
def test_a_damaged_file_gives_a_result_or_an_input_error(tmp_path_factory, at, lost, junk):
    path = tmp_path_factory.getbasetemp() / "damaged"
    path.write_bytes(SAMPLE[:at] + junk + SAMPLE[at + lost :])
    try:
        use(list(read_spans(path)))
    except InputError as error:
        assert error.problem.file == str(path) and error.problem.fix


@given(
    st.binary(max_size=60), st.sampled_from(["application/json", ""]), st.sampled_from(["", "gzip"])
)
def test_any_request_body_gives_spans_or_is_refused(body, content_type, encoding):
    with suppress(NotSpans):
        assert isinstance(request_spans(body, content_type, encoding), list)


@given(st.dictionaries(WORDS, VALUES, max_size=4), st.booleans())
def test_any_model_request_matches_itself(body, loose):
    for path in ("/v1/chat/completions", "/v1/responses", "/v1/messages"):
        api_at(path).answer(body)
    recorded = ModelCall(read_prompt(body), Answer())
    assert Matcher("", Masker(), loose=loose).difference(recorded, read_prompt(body)) is None


def test_a_compression_bomb_is_refused():
    with pytest.raises(TooLarge):
        request_spans(gzip.compress(b" " * (MAX_REQUEST_BYTES + 1), 1), "application/json", "gzip")
