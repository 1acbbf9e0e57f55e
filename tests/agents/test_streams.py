import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic_ai.ui.vercel_ai import response_types as ui

from gate_action.agents.reply import NoAnswer, decoded, read_text, read_value
from gate_action.agents.streams import joined
from gate_action.model.attempt import ToolCall
from gate_action.net.sse import events
from tests.support.agents import echoes, sse
from tests.support.models import Say, fake_models

KEYS = st.sampled_from(
    ["output", "tool_calls", "usage", "type", "choices", "delta", "function", "name", "cost"]
)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=12,
)


def read(kind, body, path=None):
    return read_value(joined(kind, body, path))


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("chat/completions", {"messages": "{{messages}}", "stream_options": {"include_usage": 1}}),
        ("responses", {"input": "{{messages}}"}),
    ],
)
def test_both_openai_streams_give_text_tools_and_tokens(project, path, body):
    said = Say("It is sunny.", [("weather", {"city": "Oslo"}), ("clock", {})])
    with fake_models(lambda _: said, key=None) as models:
        body = {**body, "model": "m", "stream": True}
        agent = {"url": f"{models.url}/v1/{path}", "stream": "openai", "body": body}
        done = project.setup(echoes("It is sunny."), agent=agent).run()

    [result] = done.results
    assert (done.code, result["usage"]["total_tokens"]) == (0, 15)
    assert result["tools"] == [
        {"name": "weather", "args": {"city": "Oslo"}},
        {"name": "clock", "args": {}},
    ]


def test_an_emoji_that_is_split_between_pieces_is_whole_again():
    body = sse(*({"delta": piece} for piece in ("a\ud83d", "\ude42\ud83d", "\ude42 \ud83d")))

    assert read("sse", body).output == "a🙂🙂 ?"


def test_calls_that_share_an_index_are_told_apart_by_id():
    calls = [{"index": 0, "id": name, "function": {"name": name}} for name in ("fee", "buy")]
    calls.append({"index": 0, "function": {"arguments": '{"n": 1}'}})
    body = sse(*({"choices": [{"delta": {"tool_calls": [call]}}]} for call in calls), "[DONE]")

    assert read("openai", body).tools == (ToolCall("fee"), ToolCall("buy", {"n": 1}))


def test_an_ai_sdk_stream_as_another_library_writes_it():
    parts = [
        ui.StartChunk(),
        ui.ReasoningDeltaChunk(id="r", delta="Hmm."),
        ui.ToolInputAvailableChunk(tool_call_id="1", tool_name="fee", input={"fund": "Z"}),
        ui.ToolOutputAvailableChunk(tool_call_id="1", output=0.9),
        ui.ToolInputAvailableChunk(tool_call_id="2", tool_name="buy", input={}),
        ui.ToolOutputErrorChunk(tool_call_id="2", error_text="closed"),
        ui.ToolInputAvailableChunk(tool_call_id="3", tool_name="sell", input={}),
        ui.ToolOutputDeniedChunk(tool_call_id="3"),
        ui.TextDeltaChunk(id="t", delta="It is "),
        ui.TextDeltaChunk(id="t", delta="0.9%."),
        ui.FinishChunk(message_metadata={"usage": {"inputTokens": 4, "outputTokens": 2}}),
        ui.DoneChunk(),
    ]
    attempt = read("ai-sdk", sse(*(part.encode(6) for part in parts)))

    assert (attempt.output, attempt.usage.total_tokens) == ("It is 0.9%.", 6)
    assert attempt.tools == (
        ToolCall("fee", {"fund": "Z"}, 0.9),
        ToolCall("buy", {}, None, "closed"),
    )


@pytest.mark.parametrize(
    "part",
    [
        {"type": "tool-input-error", "toolCallId": "1", "toolName": "fee", "errorText": "invalid"},
        {"type": "tool-output-error", "toolCallId": "1", "errorText": "invalid"},
    ],
)
def test_an_ai_sdk_call_that_could_not_be_made_is_an_error_and_did_not_run(part):
    attempt = read("ai-sdk", sse(part, {"type": "text-delta", "delta": "Sorry."}, "[DONE]"))

    assert (attempt.output, attempt.tools) == ("Sorry.", ())
    assert attempt.error.endswith(": invalid")


def test_an_ai_sdk_stream_of_version_4():
    body = (
        b'f:{"messageId":"m"}\n9:{"toolCallId":"1","toolName":"fee","args":{"fund":"Z"}}\n'
        b'a:{"toolCallId":"1","result":0.9}\ng:"Hmm."\n0:"At 3:"\n0:"00"\n'
        b'd:{"finishReason":"stop","usage":{"promptTokens":4,"completionTokens":2}}\n'
    )
    attempt = read("ai-sdk", body)

    assert (attempt.output, attempt.usage.total_tokens) == ("At 3:00", 6)
    assert attempt.tools == (ToolCall("fee", {"fund": "Z"}, 0.9),)


@pytest.mark.parametrize(
    ("body", "path"),
    [
        (sse("a", " 1.10", "[DONE]"), None),
        (b": hi\r\nevent: ping\r\ndata: x\r\n\r\ndata:a\r\n\r\ndata:  1.10", None),
        (sse({"delta": "a"}, {"status": "thinking"}, {"text": " 1.10"}), None),
        (sse({"token": "draft"}, {"output": "a 1.10"}), None),
        (sse('"a"', '" 1.10"', "[DONE]"), None),
        (sse({"output": "a"}, {"output": " 1.10"}), None),
        (sse({"output": "a"}, {"output": "a 1.10"}), None),
        (sse({"type": "tool_call", "content": "fee"}, {"delta": {"text": "a 1.10"}}), None),
        (sse({"m": {"t": "a"}}, {"m": {"t": " 1.10"}}, "[DONE]"), "m.t"),
        (sse({"type": "tool_result", "output": "fee"}, {"content": "a 1.10"}), None),
        (b'event: on_tool_end\ndata: {"output": "fee"}\n\ndata: a 1.10\n\n', None),
        (sse({"type": "reasoning_delta", "delta": "Hmm."}, {"delta": "a 1.10"}), None),
        (sse({"type": "status", "m": "x"}, {"m": "a 1.10"}), "m"),
        (sse({"text": "a"}, {"text": " 1.10"}, {"type": "final", "text": "a 1.10"}), None),
        (sse({"token": "a"}, {"token": " 1.10"}, {"done": True, "answer": "a 1.10"}), None),
        (sse({"text": "a "}, {"text": "1.10"}, {"type": "final", "text": "1.10"}), None),
        (sse({"token": "a "}, {"type": "done", "answer": "1.10"}), None),
        (sse({"response": "a 1.1"}, {"response": "0", "done": True}), None),
        (sse({"text": "a 1.10"}, {"type": "done", "text": "[DONE]"}), None),
        (b"data: a 1.10\n\nevent: end\ndata: bye\n\n", None),
    ],
)
def test_plain_events_are_joined(body, path):
    assert read("sse", body, path).output == "a 1.10"


@pytest.mark.parametrize(
    ("kind", "body", "said"),
    [
        ("openai", sse({"choices": [{"delta": {"content": "Yes"}}]}), "ended before"),
        ("openai", sse({"error": {"message": "overloaded"}}, "[DONE]"), "overloaded"),
        ("openai", sse({"text": "another format"}, "[DONE]"), "no reply"),
        ("openai", b'{"detail": "not streamed"}', "not streamed"),
        ("ai-sdk", sse({"type": "text-delta", "delta": "Yes"}), "ended before"),
        ("ai-sdk", sse({"type": "error", "errorText": "overloaded"}, "[DONE]"), "overloaded"),
        ("ai-sdk", b'0:"Yes"\n3:"overloaded"\n', "overloaded"),
        ("sse", b"data: Yes\n\nevent: error\ndata: overloaded\n\n", "overloaded"),
        ("sse", sse({"unknown": "Yes"}), "reply_path"),
    ],
)
def test_a_stream_that_fails_or_breaks_off_is_no_answer(kind, body, said):
    with pytest.raises(NoAnswer, match=said):
        read(kind, body)


@given(st.lists(st.text().filter(lambda text: "\r" not in text)), st.sampled_from(["\n", "\r\n"]))
def test_events_keep_their_data(texts, newline):
    lines = [line for text in texts for line in (*(f"data: {x}" for x in text.split("\n")), "")]

    assert [event.data for event in events(newline.join(lines).encode())] == texts


@given(st.lists(JSON, min_size=1, max_size=3), st.sampled_from(["openai", "ai-sdk", "sse", None]))
def test_whatever_an_agent_sends_is_text_or_no_answer(values, kind):
    try:
        attempt = read(kind, sse(*values, "[DONE]")) if kind else read_text(json.dumps(values[0]))
    except NoAnswer as failure:
        assert str(failure)
    else:
        assert isinstance(attempt.output, str)


def test_json_that_no_result_can_hold_is_mended_or_left_as_text():
    assert decoded('{"a": NaN, "b": "x\\ud83d"}') == {"a": None, "b": "x?"}
    assert decoded(deep := "[" * 100_000 + "]" * 100_000) is deep


@pytest.mark.parametrize("how", [{"stream": "openai"}, {"reply_path": "choices.0.message.content"}])
@pytest.mark.parametrize(("offered", "code"), [(True, 0), (False, 3)])
def test_no_tool_call_means_none_only_where_the_request_offers_tools(project, how, offered, code):
    body = {"model": "m", "messages": "{{messages}}", "stream": "stream" in how}
    body |= {"tools": [{"type": "function", "function": {"name": "buy"}}]} if offered else {}
    forbids = {"name": "ToolsEvaluator", "args": {"forbidden": ["buy"]}}
    with fake_models(lambda _: "No.", key=None) as models:
        agent = {"url": f"{models.url}/v1/chat/completions", "body": body, **how}

        assert project.setup(echoes("Buy."), [forbids], agent).run().code == code
