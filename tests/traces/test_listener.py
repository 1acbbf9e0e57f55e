"""A live agent's spans reach the case that caused them."""

import socket
import time

import pytest

from gate_action.agents.inbox import Inbox
from gate_action.traces.otlp import protobuf_spans
from gate_action.traces.span import Span
from tests.support.http import serve

INSTRUMENTED = """
    from opentelemetry import trace
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    provider = TracerProvider()
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    trace.set_tracer_provider(provider)

    def span(operation, attributes):
        attributes["gen_ai.operation.name"] = operation
        return trace.get_tracer("test").start_as_current_span(operation, attributes=attributes)

    def run(prompt):
        attributes = {"input.value": prompt, "gen_ai.usage.input_tokens": len(prompt)}
        with span("invoke_agent", attributes):
            with span("execute_tool", {"gen_ai.tool.name": prompt}):
                return "done"

    if __name__ == "__main__":
        import http.server, json, sys

        class Handler(http.server.BaseHTTPRequestHandler):  # It ignores `traceparent`.
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                reply = run(json.loads(body)["prompt"])
                self.send_response(200)
                self.end_headers()
                self.wfile.write(reply.encode())

        if sys.argv[1:]:
            address = "127.0.0.1", int(sys.argv[1])
            http.server.ThreadingHTTPServer(address, Handler).serve_forever()
        print(run(input()))
"""
PROMPTS = ["pay", "pay twice", "refund"]


def service():
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    return {"url": f"http://127.0.0.1:{port}/", "start": f"python agent.py {port}"}


def run(project, agent, **env):
    project.write("agent.py", INSTRUMENTED)
    rows = [
        {"prompt": p, "evaluators": [{"name": "ToolsEvaluator", "args": {"tools": [{"name": p}]}}]}
        for p in PROMPTS
    ]
    return project.setup(rows, (), agent=agent).run(env=env)


@pytest.mark.parametrize(
    "agent",
    [lambda: {"entrypoint": "agent:run"}, lambda: {"command": "python agent.py"}, service],
    ids=["entrypoint", "command", "service"],
)
def test_each_case_gets_its_own_tools_and_tokens(project, agent):
    done = run(project, agent(), OTEL_EXPORTER_OTLP_COMPRESSION="gzip")
    assert done.code == 0, done.output
    assert [[tool["name"] for tool in r["tools"]] for r in done.results] == [[p] for p in PROMPTS]
    assert [r["usage"]["total_tokens"] for r in done.results] == list(map(len, PROMPTS))


def test_the_users_own_collector_still_gets_every_span_with_its_headers(project):
    with serve(lambda request: b"") as collector:
        own = {"OTEL_EXPORTER_OTLP_ENDPOINT": collector.url, "OTEL_EXPORTER_OTLP_HEADERS": "team=a"}
        assert run(project, {"entrypoint": "agent:run"}, **own).code == 0
    assert sum(len(protobuf_spans(request.body)) for request in collector.requests) == 6
    assert {(r.path, r.headers["team"]) for r in collector.requests} == {("/v1/traces", "a")}


def test_a_grpc_collector_is_left_alone(project):
    own = {"OTEL_EXPORTER_OTLP_ENDPOINT": "http://127.0.0.1:4317"}
    command = 'sh -c "echo $OTEL_EXPORTER_OTLP_ENDPOINT,$OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"'
    project.setup(
        [{"prompt": "a", "expected": "http://127.0.0.1:4317,"}], agent={"command": command}
    )
    assert project.run(env=own).code == 0


def test_an_agent_without_spans_has_unknown_tools(project):
    done = run(project, {"command": "cat"})
    assert (done.code, {result["verdict"] for result in done.results}) == (3, {"INCOMPLETE"})


def converse(project, run_function, agent, scenarios):
    project.write("agent.py", INSTRUMENTED.replace("    if __name__", run_function + "if __name__"))
    for name, turns in scenarios.items():
        project.write(f"scenarios/{name}.yaml", {"id": name, "turns": turns})
    return project.setup(None, (), agent, {"scenarios": ["scenarios"]}).run()


def test_calls_with_the_same_text_get_their_own_spans_without_traceparent(project):
    first_in_last_out = """
    import itertools, time
    numbers = itertools.count()

    def run(prompt):
        number = next(numbers)
        with span("invoke_agent", {"input.value": prompt}):
            with span("execute_tool", {"gen_ai.tool.name": str(number)}):
                time.sleep(0.2)
        time.sleep(0.3 - number / 10)
        return str(number)

    """
    turns = [{"user": "Yes", "expect": {"no_error": True}}]
    done = converse(project, first_in_last_out, service(), dict.fromkeys("abcd", turns))
    assert done.code == 0, done.output
    assert all([tool["name"] for tool in r["tools"]] == [r["output"]] for r in done.results)


def test_spans_that_could_be_of_two_calls_go_to_neither():
    inbox, now = Inbox(service=False, ids_may_be_lost=False), time.time_ns() + 10**9
    attributes = {"gen_ai.operation.name": "invoke_agent", "input.value": "Yes"}
    with inbox.expecting("Yes", needed=True) as one, inbox.expecting("Yes", needed=True) as two:
        inbox.add([Span("a" * 32, "b" * 16, "agent", now, now, attributes=attributes)])
        assert (inbox.collect(one), inbox.collect(two)) == (None, None)
    assert one.confused and two.confused


@pytest.mark.parametrize(("second", "code"), [("approve", 0), ("again", 3)])
def test_a_tool_that_was_held_back_is_cleared_once_a_turn_shows_it_traced(project, second, code):
    waits_for_approval = """
    def run(prompt):
        with span("invoke_agent", {"input.value": prompt}):
            with span("chat", {"gen_ai.completion.0.tool_calls.0.name": "pay"}):
                pass
            if prompt == "approve":
                with span("execute_tool", {"gen_ai.tool.name": "pay"}):
                    pass
        return "done"

    """
    turns = [{"user": "pay", "expect": {"tools_not": ["pay"]}}, {"user": second}]
    done = converse(project, waits_for_approval, {"entrypoint": "agent:run"}, {"a": turns})
    assert done.code == code, done.output
