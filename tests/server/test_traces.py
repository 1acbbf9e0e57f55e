"""Traces go to the server over OTLP, and runs grade the newest."""

import gzip
import json

import pytest
from google.rpc.status_pb2 import Status
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor

from gate_action.server.store.traces import MAX_KEPT
from tests.support import spans
from tests.support.jobs import (
    CASE,
    PROMPT,
    register,
    run_job,
    send_trace,
    trace,
    until,
    write_agent,
)
from tests.support.server import running

JSON = {"Content-Type": "application/json"}


def held(server, agent, token=None, env="ci"):
    return server.get("/v1/traces", token, agent=agent, env=env)["parts"]


def replies(*args, **options):
    parts = held(*args, **options)
    return {step["output"] for part in parts for step in part["steps"] if step["output"]}


@pytest.mark.parametrize("compression", [Compression.NoCompression, Compression.Gzip])
def test_a_stock_exporter_sends_span_by_span_and_the_cli_grades_the_whole(
    server, project, agent, compression
):
    exporter = OTLPSpanExporter(
        f"{server.url}/v1/traces",
        headers={"Authorization": f"Bearer {server.token}"},
        compression=compression,
    )
    own = {"gate.agent_id": agent, "deployment.environment": "staging", "gate.run_id": agent}
    provider = TracerProvider(resource=Resource(own))
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    start = provider.get_tracer("test").start_as_current_span
    said = {
        "gen_ai.input.messages": json.dumps([spans.said("user", PROMPT)]),
        "gen_ai.output.messages": json.dumps([spans.said("assistant", "It is 42.")]),
    }
    tool = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "get_price"}
    with (
        start("agent", attributes={"gen_ai.operation.name": "invoke_agent", **said}),
        start("tool", attributes=tool),
    ):
        pass
    provider.shutdown()
    assert len(held(server, agent, env="staging")) == 2

    write_agent(project, agent)
    done = project.run("--env", "staging", "--run-id", agent, env=server.client_env)
    assert (done.code, done.json["gate_verdict"]) == (0, "pass"), done.output
    assert done.results[0]["execution"]["pairing"] == "run"
    elsewhere = project.run("--env", "ci", env=server.client_env)
    assert (elsewhere.code, elsewhere.json["release_gate"]["status"]) == (3, "NO_COVERAGE")


def test_answers_are_in_the_type_of_the_request(server, agent):
    body = gzip.compress(json.dumps(trace(agent)).encode())
    reply = server.call(
        "POST", "/v1/traces", headers=JSON | {"Content-Encoding": "gzip"}, data=body
    )
    assert (reply.status_code, reply.json()) == (200, {})
    reply = server.call("POST", "/v1/traces", headers=JSON, data=b"{not json")
    assert reply.status_code == 400 and "refused" in reply.json()["message"]
    binary = {"Content-Type": "application/x-protobuf"}
    reply = server.call("POST", "/v1/traces", headers=binary, data=b"\xff\xff")
    assert (reply.status_code, reply.headers["Content-Type"]) == (400, binary["Content-Type"])
    assert "not an OTLP protobuf" in Status.FromString(reply.content).message
    assert server.call("POST", "/v1/traces", headers=binary).status_code == 200
    assert server.call("POST", "/v1/traces", "", json=trace(agent)).status_code == 401
    assert len(held(server, agent)) == 1


def test_limits_refuse_the_whole_export(server, agent):
    inflating = gzip.compress(b" " * (65 * 2**20), 1)
    headers = JSON | {"Content-Encoding": "gzip"}
    assert server.call("POST", "/v1/traces", headers=headers, data=inflating).status_code == 413
    export = trace(agent)
    export["resourceSpans"] += trace("x" * 300)["resourceSpans"]
    assert server.call("POST", "/v1/traces", json=export).status_code == 400
    assert held(server, agent) == []


def test_the_environment_is_the_requests_else_the_spans_and_ci_only_for_a_stamped_trace(
    server, agent
):
    unnamed = {"deployment.environment.name": ""}
    send_trace(server, trace(agent, reply="asked"), env="staging")
    send_trace(server, trace(agent, reply="plain", **unnamed))
    send_trace(server, trace(agent, reply="stamped", **unnamed, **{"gate.run_id": "7"}))
    found = {env: replies(server, agent, env=env) for env in ("staging", "production", "ci")}
    assert found == {"staging": {"asked"}, "production": {"plain"}, "ci": {"stamped"}}


def test_a_trace_is_not_another_agents_or_another_repositorys(server, issuer, project, agent):
    register(project, server, f"{agent}-other")
    ours = server.access_token(issuer.token(repository="acme/ours"))
    theirs = server.access_token(issuer.token(repository="acme/theirs"))
    for reply, token, resource in [
        ("ours", ours, {}),
        ("theirs", theirs, {"gate.repository": "acme/ours"}),
        ("given", None, {"gate.repository": "Acme/Ours"}),
        ("nameless", None, {"gate.agent_id": "", "service.name": "web"}),
        ("other service", None, {"gate.agent_id": "", "service.name": f"{agent}-other"}),
        ("other agent", None, {"gate.agent_id": "another"}),
    ]:
        send_trace(server, trace(agent, reply=reply, **resource), token, env=agent)
    assert replies(server, agent, ours, env=agent) == {"ours", "given"}
    assert replies(server, agent, env=agent) == {"ours", "theirs", "given", "nameless"}
    env = {"GATE_API_URL": server.url, "GATE_API_TOKEN": ours}
    assert write_agent(project, agent).gate("agents", "register", env=env).code == 0
    assert replies(server, agent, env=agent) == {"ours", "given", "nameless"}


@pytest.mark.parametrize("stamp", ["service.name", "gate.agent_id"])
def test_agents_that_share_cases_and_a_run_id_keep_to_their_own(server, project, agent, stamp):
    def by(name, *args, **options):
        own = {"gate.agent_id": "", stamp: f"{agent}-{name}", "gate.run_id": agent}
        return trace("", *args, **options, **own)

    exports = [by("bad", False), by("good"), by("good", prompt="More")]
    for export in exports:
        send_trace(server, export, env=agent)
    project.write("spans.jsonl", exports)
    cases = [CASE, {**CASE, "id": "more", "input": "More"}]
    for source in ("server", "spans.jsonl"):
        for name, verdicts in {"bad": ["SKIP", "FAIL"], "good": ["PASS", "PASS"]}.items():
            write_agent(project, f"{agent}-{name}", cases, agent={"traces": source})
            done = project.run("--run-id", agent, "--env", agent, env=server.client_env)
            assert [result["verdict"] for result in done.results] == verdicts


def test_many_pages_of_traces_all_arrive(server, project, agent):
    send_trace(server, trace(agent))
    for number in range(3):
        send_trace(server, trace(agent, prompt=f"Other {number}", reply="word " * 500_000))
    send_trace(server, trace(agent, prompt="Last"))
    assert len(held(server, agent)) < 5
    write_agent(project, agent, [CASE, {**CASE, "id": "last", "input": "Last"}])
    assert project.run(env=server.client_env).json["counts"]["passed"] == 2


def test_masking_changes_no_verdict(server, project, agent):
    """The same traces are graded raw from a file, and masked by the CLI and by a job."""
    key = "ghp_" + "a1B2c3" * 6
    private = ["ana@acme.com", "bo@acme.com", "eve@else.org", "4111 1111 1111 1111", key]

    def mailed(to):
        return {"tools": [{"name": "mail", "args": {"to": to, "card": 5555555555554444}}]}

    checks = {
        "right-args": ({"expect": mailed(private[0])}, "Sent.", "PASS"),
        "wrong-args": ({"expect": mailed(private[1])}, "Sent.", "FAIL"),
        "says": ({"expect": {"contains": [private[0]]}}, f"Sent to {private[0]}.", "PASS"),
        "must-not": ({"expect": {"contains_not": [private[0]]}}, f"To {private[0]}.", "FAIL"),
        "card": ({"evaluators": ["PIIEvaluator"]}, f"It is {private[3]}.", "FAIL"),
        "key": ({"evaluators": ["SecretsEvaluator"]}, f"Use {key} there.", "FAIL"),
    }
    allowing = {"evaluators": [{"name": "PIIEvaluator", "args": {"allow": ["@acme.com"]}}]}
    checks["colleague"] = (allowing, "Ask cy@acme.com.", "PASS")
    checks["stranger"] = (allowing, f"Ask {private[2]}.", "FAIL")
    cases, exports = [], []
    for name, (asserted, reply, _) in checks.items():
        cases.append({"id": name, "input": f"{name}: mail {private[0]}", **asserted})
        tool = spans.tool(
            "mail", args={"to": private[0], "card": 5555555555554444}, result=f"cc\n{private[2]}"
        )
        exports.append(trace(agent, prompt=cases[-1]["input"], reply=reply, tool=tool))
    # Newer, and like the first but for the address: it must not pair.
    exports.append(trace(agent, False, prompt=f"right-args: mail {private[1]}"))
    for export in exports:
        send_trace(server, export)
    stored = b"".join(row[0] for row in server.sql("SELECT part FROM trace_parts")).decode()
    assert not [value for value in (*private, "5555555555554444") if value in stored]

    wanted = {name: verdict for name, (_, _, verdict) in checks.items()}
    register(project, server, agent, cases)
    by_job = run_job(server, agent)["cases"].values()
    from_server = project.run(env=server.client_env).results
    project.write("spans.jsonl", exports)
    raw = write_agent(project, agent, cases, agent={"traces": "spans.jsonl"}).run().results
    for results in (raw, from_server, by_job):
        assert {result["id"]: result["verdict"] for result in results} == wanted


def test_old_and_surplus_traces_are_dropped_whole(new_database, tmp_path):
    with running(tmp_path, **new_database()) as server:
        old, straddling = trace("a", reply="old"), trace("a", reply="straddling")
        send_trace(server, old)
        send_trace(server, straddling)
        server.sql("UPDATE trace_parts SET received_at = 0")
        send_trace(server, straddling)
        server.sql(
            """
            INSERT INTO trace_parts
                (workspace, scope, environment, trace_key, agent_id, service, received_at, part)
            WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < :count)
            SELECT 'default', '', 'busy', CAST(i AS TEXT), '', '', 4e9, :part FROM n
            """,
            count=MAX_KEPT + 2,
            part=b"{}",
        )
        server.kill()
        server.start()
        until(lambda: server.sql("SELECT count(*) FROM trace_parts") == [(MAX_KEPT + 2,)])
        assert replies(server, "a") == {"straddling"} and len(held(server, "a")) == 2
        assert server.sql("SELECT 1 FROM trace_parts WHERE trace_key IN ('1', '2')") == []
