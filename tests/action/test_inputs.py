import json
from xml.etree import ElementTree

import pytest

from gate_action.action.inputs import read_inputs
from gate_action.model.ci import CiContext
from gate_action.model.run import Shard
from tests.support.action import input_variables
from tests.support.github import HEAD, pull_request_event
from tests.support.project import rows


def test_the_defaults_of_action_yml_are_the_models():
    inputs, problems = read_inputs(input_variables({"github-token": ""}))
    assert (inputs, problems) == read_inputs({})
    assert problems == []


def test_inputs_become_the_request_and_the_servers_variables():
    given = {
        "config": "a/gate.yaml",
        "dataset-path": "d.csv",
        "command": "replay",
        "env": "staging",
        "timeout": "90s",
        "concurrency": 4,
        "repeat": 3,
        "min-pass": 2,
        "max-score-drop": 0.2,
        "case": "a, b\r\nc\n",
        "where": "k=v",
        "shard": " 2/4 ",
        "run-id": "r1",
        "api-url": "https://g.example",
        "token": "t",
        "workspace": "w",
        "oidc-audience": "aud",
    }
    inputs, problems = read_inputs(input_variables(given))
    request = inputs.request(CiContext())
    assert problems == []
    assert (request.manifest, request.dataset_path) == ("a/gate.yaml", "d.csv")
    assert (request.only, request.environment, request.run_id) == ("regression", "staging", "r1")
    assert (request.timeout, request.concurrency, request.max_score_drop) == (90, 4, 0.2)
    assert (request.repeat, request.min_pass, request.shard) == (3, 2, Shard(2, 4))
    assert (request.cases, request.where) == (("a", "b", "c"), ("k=v",))
    assert inputs.variables == {
        "GATE_API_URL": "https://g.example",
        "GATE_API_TOKEN": "t",
        "GATE_WORKSPACE": "w",
        "GATE_OIDC_AUDIENCE": "aud",
    }


@pytest.mark.parametrize(
    ("given", "named"),
    [
        ({"manifest": "a.yaml", "config": "b.yaml"}, "different files"),
        ({"merge": "runs/*", "shard": "1/2"}, "`merge`"),
        ({"command": "baseline", "case": "a"}, "every case"),
        ({"command": "report"}, "`run-dir`"),
        ({"trials": "5"}, "`trials`"),
        ({"command": "deploy"}, "'replay'"),
        ({"max-score-drop": "nan"}, "`max-score-drop`"),
        ({"timeout": "-1s"}, "not a duration"),
        ({"pr-comment": "maybe"}, "`true` or `false`"),
    ],
)
def test_bad_inputs(given, named):
    [problem] = read_inputs(input_variables(given))[1]
    assert problem.exit_code == 10 and named in problem.cause


def test_shards_decide_nothing_until_they_are_merged(project, runner, github):
    project.setup(rows(6, 2))
    folders = [runner.run(shard=f"{index}/2").outputs["run-dir"] for index in (1, 2)]
    whole = "gate/advisor/release"
    assert whole not in [status["context"] for status in github.statuses]
    assert github.comments == []
    assert runner.run(merge=folders[0]).outputs["passed"] == "false"
    step = runner.run(merge="\n".join(folders))
    assert (step.code, step.outputs["score"]) == (1, "0.75")
    assert (github.statuses[-1]["context"], github.states[-1]) == (whole, "failure")


def test_a_recorded_baseline_catches_the_next_regression(project, runner, github):
    project.setup(rows(16, 4))
    recording = runner.run("push", command="baseline")
    assert recording.code == 0 and "gate-baseline.jsonl" in recording.log
    assert "FAIL" not in recording.log + recording.summary
    assert github.requests == []
    project.write("golden.jsonl", rows(8, 12))
    step = runner.run("push")
    assert (step.code, step.outputs["regression"]) == (1, "true")


def test_replay_and_simulate_run_their_own_cases_under_their_own_names(project, runner, github):
    project.write("agent.py", "def run(prompt): return 'right'")
    project.write("cases/one.yaml", {"id": "one", "input": "Hi", "expect": {"no_error": True}})
    turns = [{"user": "Hi", "expect": {"contains": ["sorry"]}}]
    project.write("talk.yaml", {"id": "talk", "turns": turns})
    suite = {"regression_suites": ["cases"], "scenarios": ["talk.yaml"]}
    project.setup(
        rows(3), evaluators=["PIIEvaluator"], agent={"entrypoint": "agent:run"}, suite=suite
    )
    for command, state in [("replay", "success"), ("simulate", "failure")]:
        assert runner.run(command=command).result["counts"]["total"] == 1
        posted = github.statuses[-1]
        assert (posted["context"], posted["state"]) == (f"gate/advisor/release ({command})", state)
    assert len(github.comments) == 2


def test_another_entrypoint_runs_and_junit_is_written(project, runner):
    project.setup(rows(1, 1)).write("fixed.py", "def run(prompt): return 'right'")
    assert runner.run(agent_entrypoint="fixed:run", junit_file="out/junit.xml").code == 0
    cases = ElementTree.parse(project.path / "out/junit.xml").iter("testcase")
    assert [(case.get("name"), len(case)) for case in cases] == [("case-0", 0), ("case-1", 0)]


@pytest.mark.parametrize(("commit", "code", "states"), [(HEAD, 1, ["failure"]), ("c" * 40, 10, [])])
def test_a_second_workflow_posts_a_forks_run(project, runner, github, commit, code, states):
    project.setup(rows(1, 1))
    github.fork = github.read_only = True
    folder = runner.run(event=pull_request_event(fork=True)).outputs["run-dir"]
    (project.path / "gate.yaml").unlink()
    github.read_only = False
    source = {"full_name": "visitor/advisor"}
    event = {"workflow_run": {"id": 100, "head_sha": commit, "head_repository": source}}
    step = runner.run("workflow_run", event, command="report", run_dir=folder)
    assert (step.code, github.states, len(github.comments)) == (code, states, len(states))


def test_promote_releases_a_signed_pass(project, runner):
    project.setup(rows(3)).gate("keygen")
    key = {"GATE_SIGNING_KEY": (project.path / "gate.key").read_text()}
    step = runner.run("push", promote="true", run_id="release-1", env=key)
    assert (step.outputs["run-id"], step.result["reports"]["release"]["sequence"]) == (
        "release-1",
        1,
    )
    assert key["GATE_SIGNING_KEY"].splitlines()[1] not in step.log + json.dumps(step.result)


def test_changed_files_are_unquoted_or_refused():
    inputs, _ = read_inputs(input_variables({"changed-files": '"men\\303\\272",[id]/a.tsx'}))
    assert inputs.changed_files == ("menú", "[id]/a.tsx")
    _, [problem] = read_inputs(input_variables({"changed-files": r"[\"a\",\"b\"]"}))
    assert "one path a line" in problem.cause


def test_a_job_without_a_checkout_is_told_to_add_one(runner):
    step = runner.run()
    assert step.code == 10 and "actions/checkout" in step.log
