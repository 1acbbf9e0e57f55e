"""What a replay adds to an agent's own time, and how fast a large trace export is read."""

import json
from collections.abc import Callable, Iterator
from itertools import count, islice
from pathlib import Path
from typing import Any

from benchmarks.measure import GATE, measure, print_table, scratch

CASES = (200, 2000)
EXPORT_BYTES = 100 * 10**6

# It does next to nothing itself, so the whole time bounds what the gate adds.
AGENT = """
import http.client, json, os, urllib.parse

def forecast(city):
    return "rain"

def ask(messages):
    url = urllib.parse.urlsplit(os.environ["OPENAI_BASE_URL"])
    connection = http.client.HTTPConnection(url.netloc)
    connection.request("POST", url.path + "/chat/completions", json.dumps({"messages": messages}))
    return json.load(connection.getresponse())["choices"][0]["message"]

def run(prompt):
    messages = [{"role": "system", "content": "Be brief. " * 200}]
    messages.append({"role": "user", "content": prompt})
    messages.append(ask(messages))
    [call] = messages[-1]["tool_calls"]
    result = forecast(**json.loads(call["function"]["arguments"]))
    messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
    return ask(messages)["content"]
"""
MANIFEST = """
agent: {agent_id: weather, entrypoint: "agent:run", tools: [forecast]}
suite: {regression_suites: [cases]}
"""

Json = dict[str, Any]


def _write_case(folder: Path, city: str) -> None:
    call = {"name": "forecast", "args": {"city": city}}
    asked = [{"role": "system", "text": "Be brief. " * 200}, {"role": "user", "text": city}]
    told = [*asked, {"role": "assistant", "tool_calls": [call]}, {"role": "tool", "text": "rain"}]
    recording = {
        "format": 1,
        "source": "live",
        "model_calls": [
            {"request": {"messages": asked}, "answer": {"tool_calls": [call]}},
            {"request": {"messages": told}, "answer": {"text": "Rain."}},
        ],
        "tool_calls": [{**call, "result": "rain"}],
    }
    (folder / f"{city}.json").write_text(json.dumps(recording, indent=2))
    case = f"input: {city}\nrecording: {city}.json\nexpect: {{no_error: true, tools: [forecast]}}\n"
    (folder / f"{city}.yaml").write_text(case)


def _replay(cases: int) -> list[str]:
    with scratch() as folder:
        (folder / "agent.py").write_text(AGENT)
        (folder / "gate.yaml").write_text(MANIFEST)
        (folder / "cases").mkdir()
        for number in range(cases):
            _write_case(folder / "cases", f"city-{number}")
        timed = measure([GATE, "replay", "--json"], folder)
    assert json.loads(timed.stdout)["counts"]["passed"] == cases
    return [f"{cases:,}", f"{timed.seconds:.2f} s", f"{timed.cpu_seconds:.2f} s"]


def _span(trace: int, number: int, attributes: Json) -> Json:
    pairs = [{"key": key, "value": {"stringValue": value}} for key, value in attributes.items()]
    ids = {"traceId": f"{trace:032x}", "spanId": f"{number + 1:016x}"}
    times = {
        "startTimeUnixNano": str(10**18 + number),
        "endTimeUnixNano": str(10**18 + 99 - number),
    }
    parent = {"parentSpanId": f"{1:016x}"} if number else {}
    return {**ids, **parent, **times, "name": "step", "attributes": pairs}


def _agent_run(trace: int, words: int, http_spans: int) -> Iterator[Json]:
    def said(role: str, text: str) -> Json:
        return {"role": role, "parts": [{"type": "text", "content": text}]}

    prompt = [said("system", "Be brief. " * words), said("user", f"Weather in city {trace}?")]
    chat = {
        "gen_ai.operation.name": "chat",
        "gen_ai.input.messages": json.dumps(prompt),
        "gen_ai.output.messages": json.dumps([said("assistant", "Rain. " * (1 + words // 10))]),
        "gen_ai.usage.input_tokens": "100",
    }
    tool = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "forecast"}
    steps = [{"gen_ai.operation.name": "invoke_agent"}, chat, tool, chat]
    steps += [{"http.request.method": "GET"}] * http_spans
    return (_span(trace, number, attributes) for number, attributes in enumerate(steps))


EXPORTS: dict[str, Callable[[int], Iterator[Json]]] = {
    "long prompts": lambda trace: _agent_run(trace, 400, 0),
    "one-line prompts": lambda trace: _agent_run(trace, 1, 0),
    "one span a trace": lambda trace: islice(_agent_run(trace, 1, 0), 1, 2),
    "mostly HTTP spans": lambda trace: _agent_run(trace, 1, 90),
}


def _read(name: str) -> list[str]:
    with scratch() as folder, (folder / "export.jsonl").open("w") as file:
        for traces in count(1):
            batch = {"scopeSpans": [{"spans": list(EXPORTS[name](traces))}]}
            print(json.dumps({"resourceSpans": [batch]}, separators=(",", ":")), file=file)
            if file.tell() >= EXPORT_BYTES:
                break
        file.flush()
        timed = measure([GATE, "traces", "--json", file.name], folder, repeat=1)
    assert len(json.loads(timed.stdout)) == traces
    times = (f"{timed.seconds:.1f} s", f"{timed.cpu_seconds:.1f} s")
    return [name, f"{traces:,}", *times, f"{timed.peak_mib:.0f} MiB"]


def main() -> None:
    print_table(
        "`gate replay`: two model calls and a tool a case, the agent's own time included",
        ("Cases", "Time", "CPU"),
        map(_replay, CASES),
    )
    print_table(
        "`gate traces --json` on 100 MB of JSON Lines",
        ("Export", "Traces", "Time", "CPU", "Peak memory"),
        map(_read, EXPORTS),
    )


if __name__ == "__main__":
    main()
