"""A secret, personal data, markup and runner commands go into every source; no sink has them."""

import json
import sys
from contextlib import ExitStack
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest

from tests.hardening.sinks import (
    CARD,
    MARKUP,
    SECRET,
    SHAPED,
    SIGNING,
    UNNAMED,
    WRITTEN,
    Sinks,
    file_name,
    named,
    planted,
)
from tests.support import github as fake
from tests.support import jobs, spans
from tests.support.action import Runner
from tests.support.agents import free_port
from tests.support.http import Reply, serve
from tests.support.models import KEY, fake_models, refusal, verdict
from tests.support.pages import Reader
from tests.support.server import running
from tests.support.slack import PATH, fake_slack


@pytest.fixture
def sinks():
    return Sinks()


def agent_replies(request):
    if request.json["prompt"].startswith("refused"):
        echo = f"{request.query['key']} {request.headers['X-Tenant']} {WRITTEN}"
        return Reply(f"{echo} {planted('error_body')}", 400)
    call = {
        "name": planted("tool_name"),
        "args": {planted("tool_key"): planted("tool_argument"), "card": int(CARD)},
        "result": planted("tool_result"),
    }
    return {"output": planted("reply"), "tool_calls": [call]}


def judge_replies(asked):
    if "unjudged" in asked.prompt:
        return refusal(400, f"{KEY} {planted('judge_error')}")
    return verdict(False, planted("judge_reason"))


@pytest.fixture
def world():
    with ExitStack() as stack:
        parts = {
            "agent": serve(agent_replies),
            "models": fake_models(judge_replies),
            "github": fake.fake_github(),
            "slack": fake_slack(),
            "hook": serve(lambda request: "ok"),
        }
        world = SimpleNamespace(**{name: stack.enter_context(part) for name, part in parts.items()})
        world.alerts = {
            "GATE_SLACK_WEBHOOK_URL": world.slack.hook,
            "GATE_WEBHOOK_URL": world.hook.url + PATH,
            "GATE_WEBHOOK_SECRET": SIGNING,
        }
        world.env = {"MODEL": KEY, "AGENT_TOKEN": SECRET, "TENANT": UNNAMED}
        world.judge = world.models.settings() | {"api_key_env": "MODEL"}
        yield world


def row(name, prompt="prompt"):
    cells = {"prompt": planted(prompt), "expected": planted("expected").upper()[:8]}
    more = {"context_docs": [planted("context")], "metadata": {"note": planted("metadata")}}
    return {"id": planted(name), **cells, **more, "agent_version": planted("version")}


def write_everything(project, world, troubled=True, **more):
    """A live agent that fails each check; if `troubled`, it and the judge also refuse a row."""
    rows = [row("row_id") | {"expected": planted("expected"), "policies": [named("control")]}]
    rows += [row("waived"), *(row(name, name) for name in ("refused", "unjudged") if troubled)]
    control = {"id": named("control"), "ref": planted("ref"), "rubric": planted("rubric")}
    waiver = {"case": planted("waived"), "until": "2999-01-01", "reason": planted("waiver")}
    turn = {"user": planted("turn"), "expect": {"tools": [planted("wanted_tool")]}}
    scenario = {"id": planted("scenario"), "goal": planted("goal"), "turns": [turn]}
    project.write(f"scenarios/{file_name('scenario_file', '.yaml')}", scenario)
    agent = {
        "agent_id": named("agent_id"),
        "agent_version": planted("version"),
        "url": world.agent.url + "/chat?key=${AGENT_TOKEN}",
        "headers": {"X-Tenant": "${TENANT}", "Authorization": f"Bearer {WRITTEN}"},
    }
    suite = {
        "name": named("suite"),
        "dataset": project.write(file_name("dataset_file", ".jsonl"), rows).name,
        "controlbook": project.write("controls.yaml", {"controls": [control]}).name,
        "scenarios": ["scenarios"],
        "regression_suites": ["regressions"],
    }
    (project.path / "regressions").mkdir(exist_ok=True)
    evaluators = [{"name": "ExactMatchEvaluator", "id": named("check")}, "PIIEvaluator"]
    policy = project.write(file_name("policy_file", ".yaml"), {"waivers": [waiver]})
    settings = {"judge": world.judge, "gate": {"policy_file": policy.name}, **more}
    project.setup(evaluators=evaluators, agent=agent, suite=suite, **settings)


SOURCES = [
    *("agent_id", "version", "suite", "check", "control", "ref", "waiver", "row_id", "prompt"),
    *("expected", "reply", "error_body", "tool_name", "tool_key", "tool_argument", "tool_result"),
    *("judge_reason", "judge_error", "scenario", "turn", "wanted_tool", "branch", "label"),
]


def test_the_command_line(project, world, sinks):
    write_everything(project, world, troubled=False)
    env = world.env | world.alerts
    sinks.command(project, "baseline", "update", "--trials", "1", env=env, code=0)
    write_everything(project, world, regressions={"promote_failures": "proposed"})
    ci = ["--ci-branch", planted("branch"), "--labels", planted("label"), "--env", named("env")]
    reports = ["--artifact-dir", "out", "--summary-file", "out/summary.md"]
    run = sinks.command(project, "run", "--json", "--follow", *ci, *reports, env=env, code=1)
    run_id = run.json["candidate"]["run_id"]
    junit = sinks.command(project, "report", run_id, "--output", "junit", env=env, code=1)
    assert not ElementTree.fromstring(junit.stdout).findall(".//img")
    for args in (
        ["report", run_id, "--output", "azure-pipelines"],
        ["runs"],
        ["verify", run_id, "--json"],
        ["validate", "--remote", "--json"],
        ["baseline", "--json"],
        ["cases", "list", "--json"],
        ["should-run", "--json", "--changed-file", named("file"), "--labels", named("label")],
    ):
        assert sinks.command(project, *args, env=env).stdout
    sinks.files(project, "out/*", ".gate/runs/*/*", ".gate/cache/**/*", "gate-baseline.jsonl")
    sinks.files(project, "regressions/*")
    sinks.alerts(world)
    sinks.assert_clean(*SOURCES)


def test_the_action_and_the_server(project, world, sinks, tmp_path):
    write_everything(project, world, trigger={"labels": [planted("label")]})
    event = fake.pull_request_event(labels=[planted("label")])
    event["pull_request"] |= {"title": planted("title"), "body": planted("description")}
    event["pull_request"]["head"]["ref"] = branch = planted("branch")
    world.github.changed = [file_name("changed_file", ".md")]
    runner = Runner(project, world.github)
    with running(tmp_path / "server", **world.alerts) as server:
        env = world.env | server.client_env | {"GITHUB_HEAD_REF": branch}
        step = runner.run(event=event, env=env, follow="true", junit_file="gate-artifacts/a.xml")
        assert (step.code, step.result["errors"]) == (1, []), step.log
        jobs.until(lambda: world.slack.messages and world.hook.requests)
        sinks.server(server)
    sinks.log("log", step.log)
    assert any(line.startswith("::error file=") for line in step.commands)
    sinks.markdown("summary", step.summary)
    sinks.markdown("comment", world.github.comments[0]["body"])
    sinks.stored("statuses", json.dumps(world.github.statuses))
    sinks.stored("outputs", json.dumps(step.outputs))
    sinks.files(project, "gate-artifacts/*", "gate-result.json", ".gate/runs/*/*")
    sinks.alerts(world)
    sinks.assert_clean(*SOURCES)


def test_a_run_that_is_cut_short(project, world, sinks):
    """The agent stops the gate at its third case, so that the journal is left behind."""
    project.write(
        "agent.py",
        f"""
        import os, signal, sys, time
        def run(prompt):
            print({planted("stderr")!r}, file=sys.stderr, flush=True)
            if prompt.startswith("raises"):
                raise ValueError({planted("exception")!r})
            while prompt.startswith("hangs"):
                time.sleep(1)
            return {planted("reply")!r}
        """,
    )
    rows = [row(name, name) for name in ("answers", "raises", "hangs")]
    evaluators = [{"name": "RubricEvaluator", "args": {"rubric": "Is kind."}}]
    agent = {"entrypoint": "agent:run", "concurrency": 1}
    project.setup(rows, evaluators, agent, judge=world.judge)
    args = ["--ci-branch", planted("branch"), "--labels", planted("label"), "--run-id", "cut"]
    process = project.start("run", "--follow", *args, env=world.env)
    journal = project.path / ".gate/runs/cut/journal.jsonl"
    jobs.until(lambda: journal.exists() and b"exception" in journal.read_bytes())
    process.terminate()
    sinks.log("output", project.finish(process).output)
    sinks.files(project, ".gate/runs/cut/*")
    sinks.assert_clean("reply", "exception", "judge_reason")


@pytest.mark.parametrize("way", ["command", "start", "entrypoint"])
def test_an_agent_that_dies(project, world, sinks, way):
    # The end of its output is quoted, and no cut may leave a part of a secret unrecognised.
    project.write("dies.py", f"import sys; sys.exit({planted('stderr')!r})")
    agent = {way: "dies:run" if way == "entrypoint" else f"{sys.executable} dies.py"}
    agent |= {"url": f"http://127.0.0.1:{free_port()}"} if way == "start" else {}
    project.setup([row("row_id")], agent=agent)
    sinks.command(project, "run", "--artifact-dir", "out", env=world.env, code=31)
    sinks.files(project, "out/*", ".gate/**/*")
    sinks.assert_clean("stderr")


def test_own_evaluators_simulated_users_and_shards(project, world, sinks):
    project.write(
        "checks.py",
        f"""
        def fails(response):
            print({planted("printed")!r})
            return False, {planted("own_reason")!r}
        def raises(response):
            raise ValueError({planted("own_error")!r})
        """,
    )
    talk = {"id": "talk", "persona": planted("persona"), "goal": "Helps.", "max_turns": 1}
    project.write("talks/a.yaml", talk)
    more = {"suite": {"scenarios": ["talks"]}, "judge": world.judge}
    project.setup([row("row_id")], ["checks:fails", "checks:raises"], {"command": "cat"}, **more)
    sinks.command(project, "run", "--follow", "--shard", "1/1", env=world.env, code=1)
    sinks.command(project, "merge", ".gate/runs", "--artifact-dir", "out", env=world.env, code=1)
    sinks.files(project, "out/*", ".gate/**/*")
    sinks.assert_clean("own_reason", "own_error", "judge_reason")


@pytest.mark.parametrize("base", ["removed row", "wrong manifest", "wrong row"])
def test_what_is_said_of_the_base_commit(project, world, sinks, base):
    kept = {"prompt": "?", "response": "a", "expected": "a"}
    wrong = {"critical": "row.lovelace@acme.org"} if base == "wrong row" else {}
    old = kept | {"id": planted("old")} | wrong
    project.setup([kept, old], **({planted("old"): 1} if base == "wrong manifest" else {}))
    commit = project.commit()
    project.setup([kept])
    args = ["--json", "--base", commit, "--artifact-dir", "out"]
    assert sinks.command(project, "run", *args, env=world.env, code=0).json["warnings"]
    sinks.command(project, "baseline", "--base", commit, env=world.env, code=0)
    sinks.files(project, "out/*", ".gate/**/*")
    sinks.assert_clean()


def test_a_skip(project, world, sinks):
    project.setup([row("row_id")], trigger={"paths": ["prompts/**"]})
    event = fake.pull_request_event(labels=[planted("label")])
    event["pull_request"]["head"]["ref"] = planted("branch")
    world.github.changed = [planted("changed_file")]
    step = Runner(project, world.github).run(event=event, env=world.env)
    assert step.outputs["gate-verdict"] == "skipped"
    sinks.log("log", step.log)
    sinks.markdown("summary", step.summary)
    sinks.files(project, "gate-result.json")
    sinks.assert_clean("branch", "label")


def failed_trace(secret=SECRET, **options):
    said = {name: planted(name, secret) for name in ("name", "args", "result", "error")}
    tool = spans.tool(said["name"], args={"a": said["args"]}, result=said["result"])
    prompt, reply = planted("trace_input", secret), planted("trace_output", secret)
    call = spans.chat([spans.said("user", prompt)], spans.said("assistant", reply))
    return spans.export(spans.agent(tool, call, error=said["error"]), **options)


def test_traces_and_what_is_promoted_from_them(project, world, sinks):
    project.write("trace.json", failed_trace())
    project.write("regressions/.keep", "")
    suite = {"regression_suites": ["regressions"]}
    project.setup([row("row_id", "trace_input")], agent={"traces": "trace.json"}, suite=suite)
    run = sinks.command(project, "run", "--json", "--artifact-dir", "out", env=world.env, code=1)
    for args in (
        ["traces", "trace.json"],
        ["traces", "trace.json", "--json"],
        ["cases", "promote", "trace.json", "--contains", planted("wish")],
        ["cases", "promote", run.json["candidate"]["run_id"], "--json"],
        ["cases", "list"],
    ):
        sinks.command(project, *args, env=world.env, code=0)
    sinks.files(project, "out/*", ".gate/**/*", "regressions/*.yaml", "regressions/*.json")
    sinks.assert_clean("trace_input", "trace_output", "name", "args", "result", "error")


def test_runs_that_the_server_makes(project, world, sinks, tmp_path):
    """The server knows a secret in a trace only by its format: it never saw the job's variables."""
    case = {"id": planted("case"), "input": planted("trace_input", SHAPED)}
    project.write("regressions/a.yaml", case | {"expect": {"no_error": True}})
    turn = {"user": planted("turn"), "expect": {"contains": [planted("wish")]}}
    project.write("scenarios/a.yaml", {"id": "talk", "turns": [turn]})
    suite = {"regression_suites": ["regressions"], "scenarios": ["scenarios"]}
    project.setup(evaluators=(), agent={"traces": "server"}, suite=suite)
    with running(tmp_path / "server", **world.alerts, **world.env) as server:
        env = world.env | server.client_env
        sinks.command(project, "agents", "register", env=env, code=0)
        assert server.gate("agents", "endpoint", "advisor", world.agent.url).code == 0
        resource = {"gate.agent_id": "advisor", "deployment.environment.name": "ci"}
        jobs.send_trace(server, failed_trace(SHAPED, resource=resource))
        sinks.command(project, "run", "--remote", "--poll-interval", "0.1s", env=env, code=1)
        sinks.stored("refusal", server.exchange(planted("token")).text)
        sinks.html("refusal", Reader(server).sign_in().call("GET", f"/runs/{MARKUP}").text)
        jobs.until(lambda: world.slack.messages and world.hook.requests)
        sinks.server(server)
    sinks.alerts(world)
    sinks.assert_clean("case", "trace_output", "turn", "reply")


BAD = planted("bad")
BAD_INPUT = {
    "unknown key": {"gate.yaml": {"agent": {"agent_id": "a"}, BAD: 1}},
    "wrong value": {"gate.yaml": {"agent": {"agent_id": "a", "retries": BAD}}},
    "broken YAML": {"gate.yaml": f"agent: {{agent_id: [{BAD}".encode()},
    "missing file": {"gate.yaml": {"agent": {"agent_id": "a"}, "suite": {"dataset": BAD}}},
    "broken JSON": {"golden.jsonl": json.dumps(row("bad"))[:-1].encode()},
    "repeated id": {"golden.jsonl": [row("bad") | {"response": "a"}] * 2},
    "unknown evaluator": {"golden.jsonl": [row("a") | {"response": "a", "evaluators": [BAD]}]},
    "other agent": {"golden.jsonl": [row("a") | {"response": "a", "agent_id": BAD}]},
}


@pytest.mark.parametrize("mistake", BAD_INPUT)
def test_messages_about_bad_input(project, world, sinks, mistake):
    project.setup([row("row_id") | {"response": "a"}])
    for name, content in BAD_INPUT[mistake].items():
        project.write(name, content)
    step = Runner(project, world.github).run(env=world.env)
    assert step.code == 10, step.log
    sinks.log("log", step.log)
    sinks.markdown("comment", world.github.comments[0]["body"])
    sinks.stored("statuses", json.dumps(world.github.statuses))
    sinks.files(project, "gate-artifacts/*")
    sinks.command(project, "baseline", "update", "--json", env=world.env, code=10)
    sinks.assert_clean()
