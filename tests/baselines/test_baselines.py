import json
import random
import re
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.needs import public_data
from tests.support.project import read_lines, rows

FILE = "gate-baseline.jsonl"
ON_MAIN = ("--ci-branch", "main", "--ci-default-branch", "main", "--ci-event", "push")


def record(project, *args):
    done = project.gate("baseline", "update", *args)
    assert done.code == 0, done.output
    return (project.path / FILE).read_bytes()


def header(project):
    return read_lines(project.path / FILE)[0]


def age(project, days):
    then = f"{datetime.now(UTC) - timedelta(days=days):%Y-%m-%dT%H:%M:%SZ}"
    text = (project.path / FILE).read_text()
    project.write(FILE, re.sub(r"\d{4}-\d\d-\d\dT[\d:]+Z", then, text))


def test_gsm8k_models_differ_beyond_chance_in_one_direction(project):
    solutions = read_lines(public_data("golden/gsm8k_example_model_solutions.jsonl"))

    def use(model):
        columns = {
            "prompt": "question",
            "expected": "ground_truth",
            "response": f"{model}.solution",
        }
        evaluator = {"name": "NumericMatchEvaluator", "extract": "A: *(.*)"}
        project.setup(solutions, [evaluator], suite={"columns": columns})

    use("6b_verification")
    first = record(project)
    random.Random(0).shuffle(solutions)
    use("175b_finetuning")
    worse = project.run()
    comparison = worse.json["comparison"]
    assert (worse.code, worse.json["release_gate"]["status"]) == (1, "FAIL")
    assert (comparison["newly_failing"], comparison["newly_passing"]) == (209, 152)
    assert round(comparison["p_value"], 4) == 0.0016
    record(project)
    use("6b_verification")
    better = project.run()
    assert (better.code, better.json["comparison"]["newly_passing"]) == (0, 209)
    assert record(project).splitlines()[1:] == first.splitlines()[1:]


def test_the_file_is_sorted_and_holds_no_text(project):
    project.setup(rows(1, 1)[::-1])
    assert project.gate("baseline", "--json").json["found"] is False
    assert "gate baseline update" in project.gate("run").output
    done = project.gate("baseline", "--json", "update")
    assert (done.code, done.json["exit_code"], done.json["reports"]) == (0, 0, {"baseline": FILE})
    top, *cases = read_lines(project.path / FILE)
    assert (top["format"], top["trials"], top["pass_rate"]) == (1, 1, 0.5)
    assert [case["id"] for case in cases] == ["case-0", "case-1"]
    assert not re.search("Question|right|wrong", json.dumps(cases))
    shown = project.gate("baseline").stdout
    assert re.search(r"Strategy: +file\nSource: +baseline.file\n.*\nAge: +0 days", shown)
    assert "Next action: To renew it, run `gate baseline update`" in shown


def test_a_stored_baseline_still_opens_however_it_was_saved(project):
    project.setup(rows(0, 1), baseline={"file": "kept/base.jsonl"})
    lines = [
        '{"format":1,"run_id":"r","recorded_at":"2027-01-04T10:00:00Z","commit":"","trials":1,'
        '"cases":1,"pass_rate":1.0,"manual_pass_rate":1.0}',
        '{"id":"case-0","input":"92194449c4e5a846","expect":"187e87df03ab04bf",'
        '"checks":[{"name":"ExactMatchEvaluator","score":1.0}]}',
    ]
    project.write("kept/base.jsonl", "\r\n".join([*lines, "", ""]).encode("utf-8-sig"))
    assert project.run().json["comparison"]["newly_failing"] == 1


@pytest.mark.parametrize(
    ("damage", "told"),
    [
        (lambda lines: [], f"{FILE}:1: this is not a baseline's first line"),
        (lambda lines: lines[:-1], "says 2 cases, and the file has 1"),
        (lambda lines: [*lines[:2], b"<<<<<<< HEAD", *lines[2:]], f"{FILE}:3:"),
        (lambda lines: [line.replace(b"[1]", b"[7]") for line in lines], f"{FILE}:3:"),
        (lambda lines: [lines[0].replace(b'"format":1', b'"format":2')], "Upgrade"),
    ],
)
def test_a_damaged_file_is_an_error_and_can_be_recorded_again(project, damage, told):
    project.setup(rows(1, 1))
    project.write(FILE, b"\n".join(damage(record(project).splitlines())))
    done = project.run()
    assert (done.code, told in done.stderr) == (10, True), done.stderr
    assert len(record(project).splitlines()) == 3


def test_a_file_that_is_no_baseline_is_not_overwritten(project):
    project.setup(rows(2), baseline={"file": "old.jsonl"}).write("old.jsonl", rows(2))
    done = project.gate("baseline", "update")
    assert (done.code, "`old.jsonl` is not a baseline" in done.stderr) == (10, True)
    assert read_lines(project.path / "old.jsonl") == rows(2)
    project.write("old.jsonl", "")
    assert project.gate("baseline", "update").code == 0
    project.write("old.jsonl", "<<<<<<< HEAD\n" + (project.path / "old.jsonl").read_text())
    assert project.gate("baseline", "update").code == 0


def test_an_incomplete_or_partial_run_never_becomes_the_baseline(project):
    project.setup(rows(2))
    before = record(project)
    assert project.gate("baseline", "update", "--case", "case-0").code == 10
    project.setup([*rows(2), {"id": "blank", "prompt": "?", "response": "x"}])
    done = project.gate("baseline", "update")
    assert (done.code, "`blank` was not checked" in done.stderr) == (3, True)
    assert (project.path / FILE).read_bytes() == before


def test_an_old_baseline_warns_then_blocks(project):
    project.setup(rows(2), baseline={"max_age_days": 30})
    record(project)
    age(project, 30)
    assert [each["code"] for each in project.run().json["warnings"]] == ["baseline_expiring"]
    age(project, 31)
    done = project.run()
    assert (done.code, done.json["release_gate"]["reason_code"]) == (3, "baseline_stale")
    assert "31 days, stale" in project.gate("baseline").stdout


def test_a_locked_run_is_a_baseline(project):
    project.setup(rows(3))
    project.run("--run-id", "whole")
    project.run("--run-id", "part", "--case", "case-0")
    project.setup(rows(2, 1), baseline={"run_id": "whole"}, gate={"min_pass_rate": 0})
    done = project.run().json
    assert (done["exit_code"], done["comparison"]["newly_failing"]) == (1, 1)
    assert done["baseline_resolution"]["strategy"] == "locked_run"
    for settings, told in (
        ({"baseline": {"run_id": "part"}}, "partial run"),
        ({"baseline": {"run_id": "lost"}}, "no server is set"),
        ({"baseline": {"run_id": "whole"}, "agent": {"agent_id": "other"}}, "another agent"),
        ({"baseline": {"branch": "main"}}, "GATE_API_URL"),
    ):
        refused = project.setup(rows(3), **settings).run()
        assert (refused.code, told in refused.stderr) == (10, True), refused.stderr


@pytest.mark.parametrize("mode", ["manual", "propose", "auto_on_main"])
def test_a_refresh_happens_only_on_the_default_branch_and_despite_age(project, mode):
    project.setup(rows(2), baseline={"refresh": mode, "max_age_days": 30})
    record(project)
    age(project, 40)
    before = header(project)
    project.run(*ON_MAIN, "--ci-pull-request", 7)
    assert header(project) == before
    done = project.run(*ON_MAIN)
    renewed = header(project)["run_id"] == done.json["candidate"]["run_id"]
    assert renewed == (mode != "manual")


def test_auto_on_main_never_drifts_under_the_last_manual_baseline(project):
    def merged(passing):
        settings = {"baseline": {"refresh": "auto_on_main"}, "gate": {"min_pass_rate": 0.5}}
        project.setup(rows(passing, 100 - passing), **settings).run(*ON_MAIN)
        return header(project)["pass_rate"]

    project.setup(rows(90, 10))
    record(project)
    assert [merged(passing) for passing in (92, 90, 89, 10)] == [0.92, 0.9, 0.9, 0.9]


def test_a_policy_file_decides(project):
    project.setup(rows(99, 1))
    record(project)
    project.setup(rows(98, 2), gate={"policy_file": "policy.yaml"})
    policy = {"correctness": {"warn_drop": 0.005, "fail_drop": 0.01}}
    project.write("policy.yaml", policy)
    assert project.run().json["release_gate"]["reason_code"] == "comparison_failed"
    waiver = {"case": "case-98", "until": "2999-01-01", "reason": "RISK-412"}
    project.write("policy.yaml", policy | {"waivers": [waiver]})
    done = project.gate("run")
    assert (done.code, "RISK-412" in done.output) == (0, True)


def test_max_score_drop_fails_a_run(project):
    project.setup(rows(100))
    record(project)
    assert project.setup(rows(99, 1)).run("--max-score-drop", "0.02").code == 0
    assert project.run("--max-score-drop", "0.01").code == 1
