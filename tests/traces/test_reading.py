"""`gate traces` on public exports, and on each container and convention."""

import base64
import json
import random

import pytest
from google.protobuf.json_format import MessageToJson, ParseDict
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from gate_action.traces.documents import json_spans
from gate_action.traces.files import read_spans
from gate_action.traces.trace import collect
from tests.support.needs import public_data
from tests.support.spans import agent, answered, asks, chat, export, said, span, tokens, tool


def read(document):
    [trace] = collect(json_spans(json.dumps(document).encode()))
    return trace


def spans_of(document):
    return document["resourceSpans"][0]["scopeSpans"][0]["spans"]


def facts(trace):
    return trace.input, trace.output, trace.tools, trace.tools_requested, trace.error, trace.usage


def test_public_exports_give_their_known_values(project):
    expected = json.loads(public_data("traces/expected.json").read_text())["files"]
    paths = {name: public_data(f"traces/{name}") for name in expected}
    shown = {t["trace_id"]: t for t in project.gate("traces", "--json", *paths.values()).json}
    assert len(shown) == len(expected) == 11
    for name, known in expected.items():
        spans = list(read_spans(paths[name]))
        [trace] = collect(spans)
        got = shown[trace.id]
        assert len(spans) == known["spans"]
        assert (got["input"], got["tools"], got["total_tokens"], bool(got["error"])) == (
            known["user_input"],
            known["tools"],
            known["total_tokens"],
            known["agent_error"],
        ), name
        assert trace.usage.input_tokens == known["input_tokens"]
        assert (got["output"] is None) == known["agent_error"]
        for seed in range(3):
            shuffled = random.Random(seed).sample(spans * 2, len(spans) * 2)
            assert [facts(again) for again in collect(shuffled)] == [facts(trace)], name


def as_protobuf(document):
    for one in spans_of(document):
        for key in ("traceId", "spanId", "parentSpanId"):
            one[key] = base64.b64encode(bytes.fromhex(one[key])).decode()
    return ParseDict(document, ExportTraceServiceRequest()).SerializeToString()


def as_snake_case(document):
    message = ExportTraceServiceRequest.FromString(as_protobuf(document))
    return MessageToJson(message, preserving_proto_field_name=True).encode()


def as_lines(document, end="\n"):
    batches = ({"resourceSpans": [{"scopeSpans": [{"spans": [s]}]}]} for s in spans_of(document))
    return end.join(map(json.dumps, batches))


def as_tempo(document):
    return {"batches": [{"instrumentationLibrarySpans": [{"spans": spans_of(document)}]}]}


SAVED = {
    "indented": lambda d: json.dumps(d, indent=2).encode(),
    "byte order mark": lambda d: json.dumps(d, indent=2).encode("utf-8-sig"),
    "leading blank line": lambda d: b"\n" + json.dumps(d).encode(),
    "array": lambda d: json.dumps([d, d]).encode(),
    "lines": lambda d: as_lines(d).encode(),
    "windows lines with gaps": lambda d: as_lines(d, "\r\n\r\n").encode(),
    "lines with logs": lambda d: ('{"resourceLogs": []}\n' + as_lines(d)).encode(),
    "tempo": lambda d: json.dumps(as_tempo(d)).encode(),
    "tempo v2": lambda d: json.dumps({"trace": d}).encode(),
    "capital ids": lambda d: json.dumps(d).replace("abcdef", "ABCDEF").encode(),
    "protobuf": as_protobuf,
    "protobuf's own field names": as_snake_case,
    "the collector's protobuf": lambda d: (len(p := as_protobuf(d)).to_bytes(4) + p) * 2,
    "half a surrogate pair": lambda d: (
        as_lines(d).replace('"name": "', '"name": "\\ud83d').encode()
    ),
    "nan": lambda d: as_lines(d).replace('"name"', '"x": NaN, "name"').encode(),
}


@pytest.mark.parametrize("how", SAVED)
def test_every_container_reads_alike(project, how):
    document = answered("Hi ✓", "Hello", tool("look", error="no"), trace_id="abcdef12" * 4)
    clean = read(document)
    [trace] = collect(read_spans(project.write("export", SAVED[how](document))))
    assert (trace.id, facts(trace)) == (clean.id, facts(clean))
    assert (trace.input, trace.error) == ("Hi ✓", "look: no")


def test_snake_case_in_what_an_agent_wrote_stays_as_it_is():
    text = '{"trace_id": "a_b", "order_id" : 1}'
    [trace] = collect(json_spans(as_snake_case(answered("order_id", f"See {text}"))))
    assert (trace.input, trace.output) == ("order_id", f"See {text}")


def test_protobuf_whose_length_byte_is_a_brace_is_not_taken_for_json(project):
    sizes = (as_protobuf(export(span("x" * n))) for n in range(120))
    data = next(data for data in sizes if data.startswith(b"\n{"))
    assert len(list(read_spans(project.write("export.pb", data)))) == 1


CALL = {"id": "1", "function": {"name": "weather", "arguments": '{"city": "Oslo"}'}}
CITY = {"city": "Oslo"}
CONVENTIONS = {
    "vercel": span(
        "ai.generateText",
        {
            "ai.operationId": "ai.generateText",
            "ai.prompt": {"system": "Be brief.", "prompt": "Weather?"},
            "ai.response.text": "Rain.",
            "ai.usage.promptTokens": 20,
            "ai.usage.completionTokens": 3,
        },
        span(
            "step",
            {
                "ai.operationId": "ai.generateText.doGenerate",
                "ai.prompt.messages": [
                    {"role": "user", "content": [{"type": "text", "text": "W"}]}
                ],
                "ai.response.toolCalls": [
                    {"toolCallId": "1", "toolName": "weather", "input": "{}"}
                ],
                "ai.usage.inputTokens": 20,
                "ai.usage.outputTokens": 10,
            },
        ),
        span(
            "ai.toolCall",
            {"ai.operationId": "ai.toolCall", "ai.toolCall.name": "weather"}
            | {"ai.toolCall.args": CITY, "ai.toolCall.result": '"wet"'},
        ),
    ),
    "langfuse": span(
        "assistant",
        {
            "langfuse.observation.type": "agent",
            "langfuse.observation.input": {"args": ["Weather?"], "kwargs": {}},
            "langfuse.observation.output": '"Rain."',
        },
        span(
            "OpenAI-generation",
            {
                "langfuse.observation.type": "generation",
                "langfuse.observation.output": {"role": "assistant", "tool_calls": [CALL]},
                "langfuse.observation.usage_details": {"prompt_tokens": 20, "output": 10},
            },
        ),
        span(
            "weather",
            {"langfuse.observation.type": "tool", "langfuse.observation.output": "wet"}
            | {"langfuse.observation.input": {"args": [], "kwargs": CITY}},
        ),
    ),
    "older openllmetry": span(
        "flow",
        {
            "traceloop.span.kind": "workflow",
            "traceloop.entity.input": {"inputs": {"messages": [["user", "Weather?"]]}, "tags": []},
        },
        span(
            "openai.chat",
            {
                "llm.request.type": "chat",
                "gen_ai.prompt.0.role": "user",
                "gen_ai.prompt.0.content": "Answer this: Weather?",
                "gen_ai.completion.0.tool_calls.0.name": "weather",
                "gen_ai.usage.prompt_tokens": 20,
                "gen_ai.usage.completion_tokens": "10",
            },
        ),
        span(
            "weather.tool",
            {"traceloop.span.kind": "tool", "traceloop.entity.name": "weather"}
            | {"traceloop.entity.input": {"args": [], "kwargs": CITY}}
            | {"traceloop.entity.output": '"wet"'},
        ),
        span("openai.chat", {"llm.request.type": "chat", "gen_ai.completion.0.content": "Rain."}),
    ),
    "span events": agent(
        span(
            "chat",
            {"gen_ai.operation.name": "chat", **tokens(20, 10)},
            events=[
                ("gen_ai.user.message", {"content": [{"text": "Weather?"}]}),
                ("gen_ai.choice", {"message": [{"toolUse": {"name": "weather", "input": CITY}}]}),
            ],
        ),
        tool("weather", args=CITY, result="wet"),
        span(
            "chat",
            {"gen_ai.operation.name": "chat"},
            events=[("details", {"gen_ai.output.messages": [said("assistant", "Rain.")]})],
        ),
    ),
    "langgraph through openinference": span(
        "LangGraph",
        {
            "openinference.span.kind": "CHAIN",
            "input.value": {"messages": [{"type": "human", "data": {"content": "Weather?"}}]},
            "output.value": {"messages": ["content='Rain.'"]},
        },
        span(
            "ChatOpenAI",
            {"openinference.span.kind": "LLM", "llm.token_count.total": 30}
            | {"llm.output_messages.0.message.tool_calls.0.tool_call.function.name": "weather"},
        ),
        span(
            "weather",
            {"openinference.span.kind": "TOOL", "input.value": CITY, "output.value": "wet"},
        ),
        span("search", {"openinference.span.kind": "RETRIEVER"}, error="not the agent's"),
        span("ChatOpenAI", {"openinference.span.kind": "LLM", "output.value": "Rain."}),
    ),
}


@pytest.mark.parametrize("name", CONVENTIONS)
def test_each_convention_tells_the_same_story(name):
    trace = read(export(CONVENTIONS[name]))
    assert (trace.input, trace.output, trace.error) == ("Weather?", "Rain.", None)
    assert [(c.name, c.args, c.result) for c in trace.tools] == [("weather", CITY, "wet")]
    assert (trace.tools_requested, trace.usage.total_tokens) == (("weather",), 30)


def call(*children, **attributes):
    return chat([said("user", "Hi")], said("assistant", "Hello"), *children, **attributes)


@pytest.mark.parametrize(
    ("root", "total"),
    [
        (agent(call(**tokens(100)), call(**tokens(200)), **tokens(300)), 300),
        (agent(call(), **tokens(300)), 300),
        (call(tool("ask", call(**tokens(20))), **tokens(100)), 120),
        (agent(call()), None),
    ],
)
def test_tokens_count_once(root, total):
    usage = read(export(root)).usage
    assert (usage and usage.total_tokens) == total


def test_a_request_in_the_history_is_not_requested_again_and_is_no_answer():
    first = chat([said("user", "Hi")], asks("look", {}))
    second = chat([said("user", "Hi"), asks("look", {})], asks("buy", {}))
    trace = read(export(agent(first, tool("look"), second)))
    assert (trace.tools_requested, trace.output) == (("look", "buy"), None)
    assert [call.name for call in trace.tools] == ["look"]


@pytest.mark.parametrize("operation", ["acompletion", "chat.completions"])
@pytest.mark.parametrize(
    "more",
    [
        {"gen_ai.output.messages": [{"role": "assistant", "parts": []}]},
        {"gen_ai.completion.0.role": "assistant"},
    ],
)
def test_other_names_for_a_model_call_and_its_request_for_a_tool(operation, more):
    asked = {"gen_ai.operation.name": operation, "gen_ai.completion.0.function_call.name": "fees"}
    assert read(export(span("request", asked | more))).tools_requested == ("fees",)


def test_numbered_messages_are_in_numeric_order():
    said = {"gen_ai.prompt.10.content": "last", "gen_ai.prompt.2.content": "earlier"}
    assert read(export(span("chat", {"llm.request.type": "chat", **said}))).input == "last"


def test_a_cycle_of_parents_and_a_very_deep_trace_are_read():
    document = export(*(call(**tokens(1)) for _ in range(3000)))
    spans = spans_of(document)
    for child, parent in zip(spans[1:], spans, strict=False):
        child["parentSpanId"] = parent["spanId"]
    assert read(document).usage.total_tokens == 1
    spans[0]["parentSpanId"] = spans[-1]["spanId"]
    assert len(read(document).outline()) == 3000


def test_the_listing_masks_personal_data_and_runner_commands(project):
    project.write("t.json", answered("Mail ada@example.org", "\x1b[2J##[error]hi"))
    shown = project.gate("traces", "t.json").stdout
    assert "Mail [EMAIL]" in shown
    assert "\x1b" not in shown and "##[" not in shown


@pytest.mark.parametrize(
    ("content", "place"),
    [
        ('{\n"resourceSpans": [\n oops]}', "t.json:3:"),
        ('{"prompt": "a dataset row"}', "t.json:"),
        ("trace,span\n1,2\n", "t.json:"),
        ("[" * 100_000, "t.json:1:"),
    ],
    ids=["malformed", "other json", "csv", "deep"],
)
def test_what_is_no_export_is_refused_with_its_place(project, content, place):
    project.write("t.json", content.encode())
    done = project.gate("traces", "t.json")
    assert done.code == 10
    assert done.stderr.startswith(f"{place} this is not a trace export")


def test_a_file_that_is_still_being_written_is_refused_as_such(project):
    project.write("t.json", f'{json.dumps(export(agent()))}\n\n{{"resourceSpans": [{{'.encode())
    done = project.gate("traces", "t.json")
    assert done.code == 10
    assert done.stderr.startswith("t.json:3: this trace file ends in the middle of a document")
