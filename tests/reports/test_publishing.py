"""The comment, the status and the files, from `gate run` in a GitHub Actions job."""

import json
from pathlib import Path

import pytest

from tests.support.github import HEAD, TOKEN
from tests.support.markdown import Page
from tests.support.project import rows

CONTEXT = "gate/advisor/release"


def final_states(github):
    return {status["context"]: status["state"] for status in github.statuses}


def headings(github):
    return [Page(comment["body"]).visible.strip().split("\n")[0] for comment in github.comments]


def test_one_comment_is_created_then_edited_and_the_status_follows(project, github, job):
    assert project.setup(rows(3, 1)).run(env=job()).code == 1
    assert headings(github) == ["❌ advisor · FAIL"]
    environment = job()
    passed = project.setup(rows(4)).run(env=environment)
    assert headings(github) == ["✅ advisor · PASS"]
    assert github.states == ["pending", "failure", "pending", "success"]
    assert {(each["context"], each["sha"]) for each in github.statuses} == {(CONTEXT, HEAD)}
    assert passed.json["reports"]["comment_url"] == github.comments[0]["html_url"]
    summary = Page(Path(environment["GITHUB_STEP_SUMMARY"]).read_text()).visible
    assert summary.count("OK to merge") == 1
    assert "unsigned" in summary
    assert "gate baseline update" in summary
    assert "no agent ran" in summary


def test_nothing_is_posted_outside_actions(project, github):
    variables = {"GITHUB_TOKEN": TOKEN, "GITHUB_API_URL": github.url}
    assert project.setup(rows(1)).run(env=variables).code == 0
    assert github.requests == []


def test_a_refusal_is_a_notice_and_the_verdict_stands(project, github, job):
    github.read_only = True
    environment = job(fork=True)
    finished = project.setup(rows(1)).run("--artifact-dir", "out", env=environment)
    assert (finished.code, finished.json["gate_verdict"]) == (0, "pass")
    codes = [notice["code"] for notice in finished.json["notices"]]
    assert codes.count("comment_not_posted") == codes.count("status_not_posted") == 1
    assert "read-only token" in Path(environment["GITHUB_STEP_SUMMARY"]).read_text()
    assert json.loads((project.path / "out/result.json").read_text())["payload"] == finished.json


def test_a_long_name_with_an_emoji_is_accepted(project, github, job):
    for ending in "ab":
        project.setup(rows(0, 1), agent={"agent_id": "🚀 advisor " * 12 + ending}).run(env=job())
    assert list(final_states(github).values()) == ["failure", "failure"]


def test_two_thousand_long_failures_fit(project, github, job):
    long = [{"prompt": f"質問{n}", "response": "誤り" * 300, "expected": "正"} for n in range(2000)]
    environment = job()
    assert project.setup(long).run(env=environment).code == 1
    summary = Path(environment["GITHUB_STEP_SUMMARY"]).read_bytes()
    for text, limit in ((github.comments[0]["body"].encode(), 65_536), (summary, 2**20)):
        assert len(text) <= limit
        assert b"FAIL" in text
        assert b"more left out" in text


def test_each_suite_and_each_partial_run_keeps_its_own_name(project, github, job):
    project.setup(rows(1, 1)).run(env=job())
    project.run("--case", "case-0", env=job())
    project.setup(rows(1), suite={"name": "smoke"}).run(env=job())
    assert len(github.comments) == 3
    assert final_states(github) == {
        CONTEXT: "failure",
        f"{CONTEXT} (selection)": "success",
        "gate/advisor/smoke": "success",
    }


def test_a_pass_never_replaces_another_datasets_failure_under_one_name(project, github, job):
    project.setup(rows(0, 1)).write("easy.jsonl", rows(1))
    project.run(env=job())
    project.run("--dataset-path", "easy.jsonl", env=job())
    assert headings(github) == ["❌ advisor · FAIL", "✅ advisor · PASS"]
    assert final_states(github)[CONTEXT] == "failure"


def test_a_broken_manifest_takes_over_its_earlier_pass(project, github, job):
    project.setup(rows(1)).run(env=job())
    project.write("gate.yaml", "agent: [")
    assert project.run(env=job()).code == 10
    assert headings(github) == ["❌ gate.yaml · ERROR"]
    assert final_states(github) == {CONTEXT: "error"}


def test_a_refused_manifest_still_names_its_status_without_a_pull_request(project, github, job):
    project.setup(rows(1), unknown_key=1).run(env=job("push"))
    assert final_states(github) == {CONTEXT: "error"}


def test_a_mended_manifest_takes_over_its_earlier_error(project, github, job):
    project.write("gate.yaml", "agent: [")
    project.run(env=job())
    project.setup(rows(1)).run(env=job())
    assert headings(github) == ["✅ advisor · PASS"]


@pytest.mark.parametrize("blocked", ["artifacts", "step summary"])
def test_an_unwritable_file_is_exit_20_everywhere_and_stops_nothing(project, github, job, blocked):
    project.setup(rows(1))
    folder, environment = "out", job()
    if blocked == "artifacts":
        folder = "gate.yaml/out"
    else:
        environment["GITHUB_STEP_SUMMARY"] = str(project.path)
    finished = project.run("--artifact-dir", folder, "--summary-file", "s.md", env=environment)
    assert (finished.code, finished.json["gate_verdict"]) == (20, "error")
    assert github.states == ["pending", "error"]
    assert headings(github) == ["❌ advisor · ERROR"]
    assert "could not be written" in (project.path / "s.md").read_text()


def test_a_summary_that_fills_the_disk_corrects_the_status(project, github, job):
    if not Path("/dev/full").exists():
        pytest.skip("needs /dev/full")
    assert project.setup(rows(1)).run(env=job(GITHUB_STEP_SUMMARY="/dev/full")).code == 20
    assert final_states(github) == {CONTEXT: "error"}


def test_a_server_that_refuses_loses_no_run_and_hides_no_failure(project, github, job):
    server = {"GATE_API_URL": github.url, "GATE_API_TOKEN": "not-a-token-of-this-server"}
    finished = project.setup(rows(0, 1)).run(env=job(**server))
    assert (finished.code, finished.json["gate_verdict"]) == (1, "fail")
    assert [error["exit_code"] for error in finished.json["errors"]][-1] == 20
    assert (finished.run_dir / "run.json").is_file()
    assert final_states(github) == {CONTEXT: "failure"}
    assert "Also an error" in github.comments[0]["body"]
