"""The comparison through the Action: the base comes from GitHub's API, as the clone lacks it."""

import pytest

from tests.baselines.test_baselines import FILE, record
from tests.support.action import Runner
from tests.support.github import fake_github, pull_request_event, refusal
from tests.support.project import rows


@pytest.fixture
def runner(project):
    """`main` has 40 rows, of which the last fails, and their baseline."""
    record(project.setup(rows(39, 1)))
    with fake_github() as github:
        github.changed = ["gate.yaml", "golden.jsonl", FILE]
        github.base_files = {name: (project.path / name).read_bytes() for name in github.changed}
        yield Runner(project, github)


def comment(runner):
    [only] = runner.github.comments
    return only["body"]


def test_the_comment_leads_with_what_broke_and_folds_old_failures(project, runner):
    project.setup(rows(32, 8))
    step = runner.run()
    assert (step.code, step.outputs["regression"]) == (1, "true")
    shown, _, folded = comment(runner).partition("<details>")
    assert "7 cases that pass on `main` now fail." in shown
    assert "too rare to be chance" in comment(runner)
    assert ("Question 32?" in shown, "Question 39?" in shown) == (True, False)
    assert "Question 39?" in folded
    written = (project.path / step.outputs["artifact-dir"] / "comparison.json").read_text()
    assert "case-32" in written


def test_a_change_sets_its_own_bar_only_with_the_label(project, runner):
    record(project.setup(rows(32, 8), gate={"min_pass_rate": 0.5}))
    step = runner.run()
    assert (step.code, step.result["comparison"]["newly_failing"]) == (1, 7)
    top = comment(runner).partition("|")[0]
    assert "`min_pass_rate` was loosened" in top
    assert "gate/accept" in comment(runner)
    step = runner.run(event=pull_request_event(labels=["gate/accept"]))
    assert (step.code, step.outputs["gate-verdict"], step.outputs["regression"]) == (
        0,
        "warn",
        "false",
    )


def test_deleting_the_failing_row_is_no_plain_pass(project, runner):
    assert runner.run().outputs["gate-verdict"] == "pass"
    project.setup(rows(39))
    assert runner.run().outputs["gate-verdict"] == "warn"
    assert "1 case removed: `case-39`" in comment(runner)


def test_a_baseline_that_an_earlier_step_rewrote_is_not_taken_for_the_bases(project, runner):
    runner.github.changed = ["golden.jsonl"]
    record(project.setup(rows(32, 8)))
    assert runner.run().code == 1


def test_a_base_that_github_withholds_is_no_plain_pass(runner):
    runner.github.fail("GET .*/contents/", refusal(403, "Resource not accessible by integration"))
    assert [each["code"] for each in runner.run().result["warnings"]] == ["base_unreadable"]


def test_with_no_baseline_the_comment_says_how_to_record_one(project, runner):
    del runner.github.base_files[FILE]
    (project.path / FILE).unlink()
    assert runner.run().outputs["gate-verdict"] == "pass"
    assert "gate baseline update" in comment(runner)
    assert runner.run("workflow_dispatch", command="baseline").code == 0
    assert (project.path / FILE).exists()


def test_shards_and_their_merge_are_inputs(project, runner):
    project.setup(rows(32, 8), gate={"min_pass_rate": 0.5})
    folders = [runner.run(shard=f"{index}/2").outputs["run-dir"] for index in (1, 2)]
    step = runner.run(merge="\n".join(folders))
    assert (step.code, step.outputs["score"], step.outputs["regression"]) == (1, "0.8", "true")
    assert "loosened" in runner.github.comments[-1]["body"]
    step = runner.run(merge=folders[0])
    assert (step.outputs["gate-status"], step.outputs["regression"]) == ("INCOMPLETE", "false")
