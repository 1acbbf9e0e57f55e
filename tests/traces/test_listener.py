"""A live agent's spans reach the case that caused them."""

import socket

import pytest

from gate_action.traces.otlp import protobuf_spans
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
