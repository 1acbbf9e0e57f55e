"""What each event runs, skips and is held to."""

import pytest

from tests.support.github import BASE, FORBIDDEN, HEAD, pull_request_event
from tests.support.project import rows

TRIGGER = {"paths": ["prompts/**"], "labels": ["gate/run"]}
PUSH = {"before": BASE, "after": HEAD, "repository": {"default_branch": "main"}}
QUEUE = {"merge_group": {"base_sha": BASE, "head_sha": "c" * 40, "base_ref": "refs/heads/main"}}


@pytest.fixture
def unrelated(project, github):
    """A gate that would fail, and a change that does not concern it."""
    project.setup(rows(1, 1), trigger=TRIGGER)
    github.changed = ["docs/guide.md"]


def test_a_skip_says_that_nothing_was_checked(runner, github, unrelated):
    step = runner.run()
    assert (step.code, step.outputs["gate-verdict"]) == (0, "skipped")
    assert (step.outputs["passed"], step.outputs["should-run"]) == ("false", "false")
    assert step.outputs["skip-reason"] == "no changed files or labels matched manifest triggers"
    [status] = github.statuses
    assert status["state"] == "success" and "skipped, not checked" in status["description"]
    assert github.comments == []


def test_a_skip_replaces_an_earlier_commits_comment(runner, github, unrelated):
    runner.run(skip_if_unmatched="false")
    github.head = "c" * 40
    runner.run(event=pull_request_event(github.head))
    [comment] = github.comments
    assert "Skipped, not checked" in comment["body"] and "FAIL" not in comment["body"]


def test_removing_the_label_does_not_turn_a_failure_green(runner, github, unrelated):
    assert runner.run(event=pull_request_event(labels=["Gate/Run"])).code == 1
    assert runner.run().outputs["gate-verdict"] == "skipped"
    assert github.states == ["pending", "failure"]
    assert "FAIL" in github.comments[0]["body"]


@pytest.mark.parametrize(
    "inputs",
    [
        {"skip_if_unmatched": "false"},
        {"changed_files": "a.md\nprompts/a b"},
        {"changed_files": "a.md prompts/a"},
        {"changed_files": '["a.md","prompts/a"]'},
        {"changed_files": 'a.md\n"prompts/men\\303\\272.txt"'},
        {"labels": "gate/run"},
        {"labels": '[\n  "gate/run"\n]'},
    ],
    ids=str,
)
def test_inputs_that_make_it_run(runner, unrelated, inputs):
    assert runner.run(**inputs).code == 1


def test_a_refused_list_of_files_runs_the_gate(runner, github, unrelated):
    github.fail("/files", FORBIDDEN)
    step = runner.run()
    assert step.code == 1 and "cannot tell which files changed" in step.log


@pytest.mark.parametrize(("name", "event"), [("push", PUSH), ("merge_group", QUEUE)])
def test_pushes_and_queues_compare_two_commits(runner, github, unrelated, name, event):
    commit = event.get("after") or event["merge_group"]["head_sha"]
    assert runner.run(name, event).outputs["gate-verdict"] == "skipped"
    assert github.requests[0].path.endswith(f"/compare/{BASE}...{commit}")
    github.changed = [("prompts/old.txt", "attic/old.txt")]
    assert runner.run(name, event).code == 1
    assert (github.statuses[-1]["sha"], github.states[-1], github.comments) == (
        commit,
        "failure",
        [],
    )


@pytest.mark.parametrize(
    ("name", "event"),
    [("push", {**PUSH, "before": "0" * 40}), ("push", PUSH), ("workflow_dispatch", {})],
    ids=["new branch", "force push", "manual"],
)
def test_events_without_a_known_range_run(runner, github, unrelated, name, event):
    github.compare_status = "diverged"
    assert runner.run(name, event).code == 1


def test_base_and_head_are_put_in_githubs_terms(runner, github, unrelated):
    step = runner.run("workflow_dispatch", base="origin/main", head="HEAD")
    assert step.outputs["gate-verdict"] == "skipped"
    assert github.requests[0].path.endswith(f"/compare/main...{HEAD}")


@pytest.fixture
def lowered(project, github):
    """A pull request that lowers the floor under its own pass rate."""
    project.setup(rows(3, 1), gate={"min_pass_rate": 0.9})
    github.base_files = {path.name: path.read_bytes() for path in project.path.iterdir()}
    base = project.commit()
    project.setup(rows(3, 1), gate={"min_pass_rate": 0.5})
    github.changed = ["gate.yaml"]
    return base


def warnings(step):
    return [warning["code"] for warning in step.result["warnings"]]


def test_a_pull_request_does_not_set_its_own_bar(runner, lowered):
    step = runner.run()
    assert step.code == 1 and "gate_weakened" in warnings(step)
    assert runner.run(event=pull_request_event(labels=["gate/accept"])).code == 0
    assert runner.run("merge_group", QUEUE).outputs["gate-verdict"] == "pass"


def test_the_clone_stands_in_for_github_and_without_either_there_is_a_warning(
    runner, github, lowered
):
    github.fail("/contents/", FORBIDDEN)
    event = pull_request_event()
    step = runner.run(event=event)
    assert (step.outputs["gate-verdict"], warnings(step)) == ("warn", ["base_unreadable"])
    event["pull_request"]["base"]["sha"] = lowered
    assert runner.run(event=event).code == 1


def test_a_mistyped_base_is_no_plain_pass(runner, lowered):
    assert warnings(runner.run(base="mian")) == ["base_unreadable"]


def test_deleting_the_failing_rows_is_no_plain_pass(project, runner, github):
    project.setup(rows(3, 1))
    github.base_files = {path.name: path.read_bytes() for path in project.path.iterdir()}
    project.write("golden.jsonl", rows(3))
    github.changed = ["golden.jsonl"]
    assert warnings(runner.run()) == ["gate_weakened"]


def test_a_thousand_rows_take_at_most_eight_requests(project, runner, github):
    project.setup(rows(1000), trigger=TRIGGER, baseline={"file": "baseline.jsonl"})
    project.gate("baseline", "update")
    files = ("gate.yaml", "golden.jsonl", "baseline.jsonl")
    github.base_files = {name: (project.path / name).read_bytes() for name in files}
    github.changed = ["prompts/system.txt", "golden.jsonl"]
    for run_id, before, github.head in [("100", "d" * 40, HEAD), ("101", HEAD, "c" * 40)]:
        github.requests.clear()
        event = pull_request_event(github.head) | {"before": before}
        step = runner.run(event=event, env={"GITHUB_RUN_ID": run_id})
        assert step.outputs["gate-verdict"] == "pass"
        assert len(github.requests) <= 8
    assert len(github.comments) == 1


def test_two_gates_keep_their_own_comment_and_status(project, runner, github):
    project.setup(rows(1, 1)).write("other.jsonl", rows(2))
    runner.run(key="billing")
    runner.run(key="support", dataset_path="other.jsonl")
    assert ["FAIL" in comment["body"] for comment in github.comments] == [True, False]
    last = {status["context"]: status["state"] for status in github.statuses}
    assert last == {"gate/billing": "failure", "gate/support": "success"}


def test_huge_failures_and_an_emoji_name_fit_githubs_limits(project, runner, github):
    cases = [{**row, "response": "誤った答えです。" * 60} for row in rows(0, 2000)]
    project.setup(cases, agent={"agent_id": "🤖 advisor " * 30})
    step = runner.run()
    assert github.states == ["pending", "failure"] and "FAIL" in github.comments[0]["body"]
    assert len(step.summary.encode()) <= 2**20
    assert sum(line.startswith("::error") for line in step.commands) == 10
