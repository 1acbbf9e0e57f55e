"""Registering agents: what the server takes, from whom, and what it will never run."""

import pytest

from tests.support.http import serve
from tests.support.issuer import PULL_REQUEST
from tests.support.jobs import CASE, SCENARIO, register, run_job, send_trace, trace, write_agent
from tests.support.models import fake_models, verdict
from tests.support.project import rows

BARE_CASE = {"id": "a", "input_digest": "0", "prompt": "Hi", "file": "a.yaml", "line": 1}


def put(server, agent, token=None, **suite):
    body = {"agent_id": agent, "manifest_digest": "0" * 64, "cases": [BARE_CASE], **suite}
    return server.call("PUT", "/v1/agents", token, json=body)


def listed(server, agent, token=None):
    return [a for a in server.get("/v1/agents", token)["agents"] if a["agent_id"].startswith(agent)]


def test_agents_are_ranked_by_promoted_cases(server, project, agent):
    talks = [SCENARIO, {**SCENARIO, "id": "two"}, {**SCENARIO, "id": "off", "enabled": False}]
    cases = [CASE, {**CASE, "id": "gone", "status": "archived"}]
    said = register(project, server, f"{agent}-a", cases, talks).stdout
    assert "1 case · 2 scenarios" in said and "gate agents endpoint" in said
    register(project, server, f"{agent}-b", [{**CASE, "id": "more"}])
    table = project.gate("agents", "list", env=server.client_env).stdout
    lines = [" ".join(line.split()) for line in table.splitlines() if agent in line]
    assert lines == [f"{agent}-b 2 cases · 0 scenarios no", f"{agent}-a 1 case · 2 scenarios no"]
    assert server.gate("agents", "remove", f"{agent}-b").code == 0
    assert len(listed(server, agent)) == 1
    assert server.gate("agents", "remove", f"{agent}-b").code == 10


def test_the_command_points_at_what_a_server_will_not_run(server, project, agent):
    project.write("own.py", "def check(case, attempt):\n    return True\n")
    project.write("reply.json", {"type": "object"})
    schema = {"name": "JSONSchemaEvaluator", "args": {"schema": "reply.json"}}
    for evaluator, cause in [("own:check", "not a built-in"), (schema, "names a file")]:
        write_agent(project, agent, evaluators=[evaluator])
        done = project.gate("agents", "register", env=server.client_env)
        assert done.code == 10 and "gate.yaml:" in done.stderr and cause in done.stderr
    assert listed(server, agent) == []


@pytest.mark.parametrize(
    "suite",
    [
        {"evaluators": [{"name": "own:check"}]},
        {"evaluators": [{"name": "JSONSchemaEvaluator", "args": {"schema": "task.json"}}]},
        {"cases": [{**BARE_CASE, "evaluators": [{"name": "own:check"}]}]},
        {"cases": [{**BARE_CASE, "regression": {"recording": "task.json"}}]},
        {"cases": [{**BARE_CASE, "scenario": {"trials": 10**6}}]},
        {"cases": [BARE_CASE, BARE_CASE]},
        {"policy": {"min_pass_rate": "1e999999999"}},
        {"command": "true"},
        {"judge": {"provider": "openai", "model": "any"}},
        {"format": 2},
    ],
)
def test_the_server_refuses_it_too(server, agent, suite):
    assert put(server, agent, **suite).status_code == 422
    assert listed(server, agent) == []
    assert put(server, agent).ok


def test_only_what_an_administrator_registered_is_called(server, project, agent):
    with (
        serve(lambda _: "Welcome") as uploaded,
        serve(lambda _: {"answer": "Welcome"}) as registered,
        fake_models(lambda _: verdict(True), key=None) as models,
    ):
        talk = {**SCENARIO, "goal": "Is polite."}
        own = {**models.settings(), "base_url": uploaded.url, "api_key_env": "none"}
        register(project, server, agent, [], [talk], agent={"url": uploaded.url}, judge=own)
        run = run_job(server, agent)
        assert run["status"] == "NO_COVERAGE"
        assert "gate agents endpoint" in run["cases"]["greets"]["reason"]

        calling = {"url": registered.url, "headers": {"X-Team": "a"}, "reply_path": "answer"}
        calling |= {"body": {"q": "{{prompt}}", "n": 1, "v": "1.10"}, "start": "exit 1"}
        settings = {"agent": {"agent_id": "any", **calling}}
        settings["judge"] = {**models.settings(), "api_key_env": "none"}
        file = server.project.write(f"{agent}.yaml", settings)
        assert server.gate("agents", "endpoint", agent, "--manifest", file).code == 0
        assert project.gate("agents", "register", env=server.client_env).code == 0
        assert run_job(server, agent)["status"] == "PASS"
    assert (len(uploaded.requests), len(models.asked)) == (0, 1)
    [call] = registered.requests
    assert (call.json, call.headers["X-Team"]) == ({"q": "Hello", "n": 1, "v": "1.10"}, "a")


def test_an_endpoint_needs_an_agent_and_an_address(server, agent):
    unknown = server.gate("agents", "endpoint", agent, server.url)
    assert unknown.code == 10 and "gate agents register" in unknown.stderr
    unfit = server.gate("agents", "endpoint", agent, "not an address")
    assert unfit.code == 10 and "http://" in unfit.stderr


def test_an_agent_is_its_repositorys_and_no_pull_request_changes_it(server, issuer, agent):
    ours = server.access_token(issuer.token())
    theirs = server.access_token(issuer.token(repository="acme/theirs"))
    proposal = server.access_token(issuer.token(**PULL_REQUEST))
    assert put(server, agent, proposal).status_code == 403
    assert put(server, agent, ours, repository="acme/theirs").ok and put(server, agent).ok
    assert put(server, agent, theirs).json()["code"] == "agent_taken"
    assert listed(server, agent, theirs) == []
    assert listed(server, agent, ours)[0]["repository"] == "acme/service"
    order = {"agent_id": agent}
    assert server.call("PUT", f"/v1/jobs/{agent}", theirs, json=order).status_code == 409
    run = run_job(server, agent, proposal)
    assert (run["verified"], run["pull_request"], run["mainline"]) == (True, 7, False)
    assert server.call("GET", f"/v1/jobs/{run['run_id']}", theirs).status_code == 404
    assert server.get("/v1/jobs", theirs)["jobs"] == []


def test_an_administrator_gives_an_agent_to_a_repository(server, issuer, other, project, agent):
    register(project, server, agent)
    for token, owner, name in [
        (issuer.token(), "no repository", "acme/service"),
        (other.token(repository="team/App"), "another repository", f"{other.url}=team/App"),
    ]:
        job = {"GATE_API_URL": server.url, "GATE_API_TOKEN": server.access_token(token)}
        fix = ("agents", "register", "--repository", name)
        for command in (("run", "--remote"), fix):
            done = project.gate(*command, env=job)
            assert done.code == 20 and f"belongs to {owner}" in done.stderr
            assert " ".join(fix) in done.stderr
        assert project.gate(*fix, env=server.client_env).code == 0
        assert project.gate("agents", "register", env=job).code == 0


def test_rows_come_along_only_where_traces_answer_them(server, project, agent):
    write_agent(project, agent)
    suite = {"regression_suites": ["regressions"]}
    send_trace(server, trace(agent, reply="right"))
    send_trace(server, trace(agent, prompt="Question 0?", reply="wrong"))
    for reach, ending in [
        ({"traces": "server"}, ("release", 2, "FAIL")),
        ({"command": "false"}, ("release (without its dataset)", 1, "PASS")),
    ]:
        project.setup(rows(1), agent={"agent_id": agent, **reach}, suite=suite)
        assert project.gate("agents", "register", env=server.client_env).code == 0
        run = run_job(server, agent)
        assert (run["suite"], run["total"], run["status"]) == ending


def test_checks_mean_on_the_server_what_they_mean_in_the_file(server, project, agent):
    """An unquoted `1.10` is text to one evaluator and a number to another."""
    write_agent(project, agent, [{"id": "fee", "input": "Fee?", "expected": "1.2"}])
    project.write(
        "gate.yaml",
        f"""
        agent: {{agent_id: {agent}, traces: server}}
        suite:
          regression_suites: [regressions]
          controlbook: controls.yaml
          evaluators:
            - {{name: ContainsEvaluator, args: {{text: [1.10]}}}}
            - {{name: NumericMatchEvaluator, args: {{tolerance: 0.20}}}}
        gate: {{min_pass_rate: 0.9, policy_file: policy.yaml}}
        """,
    )
    project.write("controls.yaml", {"controls": [{"id": "PII", "evaluator": "PIIEvaluator"}]})
    project.write("policy.yaml", "waivers: [{case: fee, until: 2020-01-01, reason: Old.}]")
    done = project.gate("agents", "register", env=server.client_env)
    assert done.code == 0, done.output
    send_trace(server, trace(agent, prompt="Fee?", reply="1.1"))
    checks = run_job(server, agent)["cases"]["fee"]["checks"]
    assert [check["status"] for check in checks] == ["FAIL", "PASS", "PASS"]
    assert checks == project.run(env=server.client_env).results[0]["checks"]
