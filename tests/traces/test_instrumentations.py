"""What particular instrumentations do beyond their convention. Each tells the same story."""

import json
import re

import pytest

from gate_action.agents.replay.from_spans import recording_of
from gate_action.traces.files import read_spans
from gate_action.traces.trace import collect
from tests.support.spans import agent, asks, chat, export, pairs, said, span, tokens, tool

CITY, SKY = {"city": "Oslo"}, {"sky": "wet"}
CALL = {"id": "1", "function": {"name": "weather", "arguments": json.dumps(CITY)}}
CHAT = {"gen_ai.operation.name": "chat"}
USER = {"event.name": "gen_ai.user.message", "content": "Weather?"}


def around(*tools):
    first = chat([said("user", "Weather?")], asks("weather", CITY), **tokens(20, 10))
    return agent(first, *tools, chat([], said("assistant", "Rain.")))


def tool_span(attributes, **options):
    own = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "weather"}
    return span("tool", own | attributes, **options)


def langchain(kind, content, **more):
    return {"lc": 1, "type": "constructor", "kwargs": {"type": kind, "content": content, **more}}


def generated(message):
    return {"gen_ai.completion": {"generations": [[{"text": "", "message": message}]]}}


def listed(*events, **attributes):
    return span("chat", {**CHAT, "events": [USER, *events], **attributes})


WEATHER = tool("weather", args=CITY, result=SKY)
TRACES = {
    "adk after parallel calls": around(WEATHER, tool("(merged tools)")),
    "langchain through openllmetry": around(
        tool_span(
            {
                "traceloop.entity.input": {"input_str": str(CITY), "inputs": CITY, "kwargs": {}},
                "traceloop.entity.output": {
                    "output": langchain("tool", json.dumps(SKY)),
                    "kwargs": {},
                },
            }
        )
    ),
    "strands": around(
        tool_span(
            {"gen_ai.tool.status": "success"},
            events=[
                ("gen_ai.tool.message", {"role": "tool", "content": CITY}),
                ("gen_ai.choice", {"message": [{"text": json.dumps(SKY)}]}),
            ],
        )
    ),
    "newer strands": around(
        tool_span(
            {"gen_ai.tool.status": "success", "gen_ai.tool.call.arguments": CITY}
            | {"gen_ai.tool.call.result": [{"text": json.dumps(SKY)}]}
        )
    ),
    "langsmith": span(
        "LangGraph",
        {"langsmith.span.kind": "chain", "gen_ai.operation.name": "chain"},
        span(
            "ChatOpenAI",
            {**CHAT, "gen_ai.prompt": {"messages": [[langchain("human", "Weather?")]]}}
            | generated(langchain("ai", "", tool_calls=[{"name": "weather", "args": CITY}]))
            | tokens(20, 10),
        ),
        tool_span(
            {"langsmith.span.kind": "tool", "gen_ai.prompt": CITY}
            | {"gen_ai.completion": {"output": {"type": "tool", "content": json.dumps(SKY)}}}
        ),
        span("ChatOpenAI", CHAT | generated(langchain("ai", "Rain."))),
    ),
    "langfuse with tools among the messages": agent(
        chat(
            [said("user", "Weather?"), {"role": "tool", "content": {"function": {"name": "x"}}}],
            asks("weather", CITY),
            **tokens(20, 10),
        ),
        WEATHER,
        chat([], said("assistant", "Rain.")),
    ),
    "logfire with openai agents": span(
        "run",
        {"logfire.msg_template": "Agent run: {name!r}", "name": "helper"},
        listed({"event.name": "gen_ai.assistant.message", "tool_calls": [CALL]}, **tokens(20, 10)),
        span(
            "Function: {name}",
            {"logfire.msg_template": "Function: {name}", "name": "weather"}
            | {"input": CITY, "output": SKY},
        ),
        listed({"event.name": "gen_ai.choice", "message": {"content": "Rain."}}),
    ),
}


def assert_story(path):
    spans = list(read_spans(path))
    [trace] = collect(spans)
    assert (trace.input, trace.output, trace.error) == ("Weather?", "Rain.", None)
    assert [(c.name, c.args, c.result) for c in trace.tools] == [("weather", CITY, SKY)]
    assert (trace.tools_requested, trace.usage.total_tokens) == (("weather",), 30)
    request = recording_of(trace, spans).model_calls[0].request
    assert [message.text for message in request.messages] == ["Weather?"]


def spans_of(document):
    return document["resourceSpans"][0]["scopeSpans"][0]["spans"]


@pytest.mark.parametrize("name", TRACES)
def test_each_instrumentation_is_read(project, name):
    assert_story(project.write("t.json", export(TRACES[name])))


def test_messages_may_be_log_records_before_or_after_their_spans_and_sent_twice(project):
    document = export(agent(span("a", CHAT | tokens(20, 10)), WEATHER, span("b", CHAT)))
    first, _, last, _ = spans_of(document)

    def logged(of, name, **body):
        record = {"traceId": of["traceId"], "spanId": of["spanId"], "eventName": name}
        record["body"] = {"kvlistValue": {"values": pairs(body)}}
        return {"resourceLogs": [{"scopeLogs": [{"logRecords": [record]}]}]}

    asked = logged(first, "gen_ai.user.message", content="Weather?")
    answers = [
        logged(first, "gen_ai.choice", message={"tool_calls": [CALL]}),
        logged(last, "gen_ai.choice", content={"role": "model", "parts": [{"text": "Rain."}]}),
    ]
    assert_story(project.write("t.jsonl", [asked, asked, document, *answers]))
    text = "\n".join(map(json.dumps, [asked, document, *answers]))
    snake = re.sub(r'"\w+":', lambda key: re.sub("([A-Z])", r"_\1", key[0]).lower(), text)
    assert_story(project.write("snake.jsonl", snake))


@pytest.mark.parametrize(("name", "total"), [("anthropic.messages.create", 30), ("chat", 60)])
def test_two_instrumentations_of_one_call_count_once_and_parallel_calls_twice(project, name, total):
    document = export(around(WEATHER))
    outer = spans_of(document)[0]
    within = {"startTimeUnixNano": int(outer["startTimeUnixNano"]) + 1}
    within["endTimeUnixNano"] = outer["endTimeUnixNano"] - 1
    spans_of(document).append({**outer, **within, "name": name, "spanId": "f" * 16})
    [trace] = collect(read_spans(project.write("t.json", document)))
    assert (trace.usage.total_tokens, len(trace.tools_requested)) == (total, total // 30)
