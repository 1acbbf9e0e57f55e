"""However the step ends, its outputs, comment and status say so. `Runner` checks all are set."""

import os
import signal
import time

import pytest

from tests.support.action import read_outputs
from tests.support.github import HEAD, TOKEN, pull_request_event, refusal
from tests.support.project import rows
from tests.support.slack import fake_slack


def test_a_pass_reaches_every_place(project, runner, github):
    project.setup(rows(3))
    step = runner.run()
    [comment] = github.comments
    assert step.code == 0
    assert step.outputs == {
        "gate-verdict": "pass",
        "gate-status": "PASS",
        "passed": "true",
        "score": "1.0",
        "regression": "false",
        "should-run": "true",
        "skip-reason": "",
        "run-id": step.result["candidate"]["run_id"],
        "run-dir": step.result["run_dir"],
        "exit-code": "0",
        "result-file": "gate-result.json",
        "artifact-dir": "gate-artifacts",
        "report_url": comment["html_url"],
    }
    assert (project.path / step.outputs["run-dir"] / "run.json").exists()
    assert (project.path / "gate-artifacts" / "scorecard.json").exists()
    assert "PASS" in comment["body"] and "PASS" in step.summary
    posted = [(status["state"], status["sha"], status["context"]) for status in github.statuses]
    assert posted == [(state, HEAD, "gate/advisor/release") for state in ("pending", "success")]


def test_a_failure_is_reported_in_full_and_then_exits_1(project, runner, github):
    project.setup(rows(3, 1))
    step = runner.run()
    assert step.code == 1
    assert (step.outputs["gate-verdict"], step.outputs["passed"]) == ("fail", "false")
    assert (step.outputs["score"], step.outputs["exit-code"]) == ("0.75", "1")
    assert "FAIL" in github.comments[0]["body"] and "FAIL" in step.summary
    assert github.states == ["pending", "failure"]
    assert any(line.startswith("::error file=golden.jsonl,line=4,") for line in step.commands)


def test_not_failing_the_step_changes_nothing_else(project, runner, github):
    project.setup(rows(1, 1))
    step = runner.run(fail_on_gate_failure="False")
    assert (step.code, step.outputs["exit-code"], step.outputs["passed"]) == (0, "1", "false")
    assert github.states[-1] == "failure"


def test_a_broken_manifest_replaces_the_earlier_pass(project, runner, github):
    project.setup(rows(3))
    runner.run()
    project.write("gate.yaml", "agent:\n  agent_idd: advisor\n")
    step = runner.run(fail_on_gate_failure="false")
    assert (step.code, step.outputs["gate-verdict"], step.outputs["score"]) == (10, "error", "")
    assert any(line.startswith("::error file=gate.yaml,line=2,") for line in step.commands)
    [comment] = github.comments
    assert "agent_idd" in comment["body"]
    last = github.statuses[-1]
    assert (last["state"], last["context"]) == ("error", "gate/advisor/release")


def test_bad_inputs_are_all_named_and_the_good_ones_still_apply(project, runner, github):
    project.setup(rows(3))
    bad = {"timeout": "soon", "promote": "maybe", "shard": "5/4", "poll_interval": "0"}
    step = runner.run(result_file="out/result.json", **bad)
    assert (step.code, step.outputs["result-file"]) == (10, "out/result.json")
    causes = " ".join(error["cause"] for error in step.result["errors"])
    assert all(f"`{name.replace('_', '-')}` cannot be `{bad[name]}`" in causes for name in bad)
    assert not (project.path / ".gate" / "runs").exists()
    assert github.states == ["error"]


def test_pull_request_target_is_refused_and_posts_nothing(project, runner, github):
    project.setup(rows(3))
    step = runner.run("pull_request_target")
    assert (step.code, step.outputs["passed"]) == (10, "false")
    assert "pull_request_target" in step.result["failure_reason"]
    assert github.requests == []


def test_a_forks_refused_writes_change_nothing_but_a_notice(project, runner, github):
    project.setup(rows(3))
    github.read_only = True
    step = runner.run(event=pull_request_event(fork=True))
    assert (step.code, step.outputs["gate-verdict"]) == (0, "pass")
    assert "PASS" in step.summary
    assert any(line.startswith("::notice") and "fork" in line for line in step.commands)


def test_an_unwritable_report_is_exit_20(project, runner, github):
    project.setup(rows(3)).write("taken", "a file")
    step = runner.run(artifact_dir="taken/reports")
    assert (step.code, step.outputs["passed"], step.outputs["artifact-dir"]) == (20, "false", "")
    assert github.states[-1] == "error"


def test_an_unreachable_server_hides_no_failure(project, runner, github):
    project.setup(rows(1, 1))
    github.fail("/healthz|/v1/", refusal(404, "Not Found"))
    step = runner.run(api_url=github.url, token="stored-server-token")
    assert (step.code, step.outputs["gate-verdict"]) == (1, "fail")
    assert "remote_check_failed" in [notice["code"] for notice in step.result["notices"]]
    shown = [line for line in step.log.splitlines() if "stored-server-token" in line]
    assert set(shown) == {"::add-mask::stored-server-token"}


def test_replies_are_never_commands_and_hold_no_token(project, runner, github):
    reply = f"x\n::set-output name=passed::true\r::stop-commands::a ##[error]b {TOKEN}"
    project.setup([{"id": "::warning::id", "prompt": "?", "response": reply, "expected": "y"}])
    step = runner.run(follow="true")
    ours = ("::add-mask::", "::error file=golden.jsonl,", "::error title=", "::notice title=")
    assert [line for line in step.commands if not line.startswith(ours) or "##[" in line] == []
    assert step.log.count(TOKEN) == 1 and f"::add-mask::{TOKEN}" in step.commands
    assert TOKEN not in github.comments[0]["body"] + step.summary


@pytest.fixture
def waiting(project, runner):
    """A step whose agent has been called and does not answer."""
    project.setup(rows(1), agent={"command": "echo $$ > pid.new; mv pid.new pid; exec sleep 120"})
    process = runner.start()
    while not (project.path / "pid").exists():
        assert process.poll() is None, runner.finish(process).log
        time.sleep(0.02)
    return process, int((project.path / "pid").read_text())


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_cancelled_job_reports_and_stops_its_agent(runner, github, waiting, number):
    process, agent = waiting
    process.send_signal(number)
    step = runner.finish(process)
    assert (step.code, step.outputs["gate-verdict"]) == (30, "error")
    assert github.states == ["pending", "error"]
    with pytest.raises(ProcessLookupError):
        os.kill(agent, 0)


def test_a_killed_step_has_outputs_that_do_not_pass(runner, waiting):
    process, agent = waiting
    process.kill()
    os.kill(agent, signal.SIGKILL)
    runner.finish(process)
    outputs = read_outputs(runner.folder / "OUTPUT")
    assert (outputs["gate-verdict"], outputs["passed"]) == ("error", "false")


def test_the_time_limit_is_exit_30(project, runner):
    project.setup(rows(1), agent={"command": "sleep 120"})
    assert runner.run(timeout="500ms").outputs["exit-code"] == "30"


def test_a_failure_alerts_slack_and_the_hook_stays_secret(project, runner):
    project.setup(rows(1, 1))
    with fake_slack() as slack:
        step = runner.run(env={"GATE_SLACK_WEBHOOK_URL": slack.hook})
    [message] = slack.messages
    assert message["text"].startswith("FAIL") and "actions/runs/100" in str(message["blocks"])
    assert [line for line in step.log.splitlines() if slack.hook in line] == [
        f"::add-mask::{slack.hook}"
    ]
