import json

import pytest

from tests.support.project import rows

NAMES = {
    *("manifest_path", "candidate", "baseline_resolution", "release_gate", "gate_verdict"),
    *("failure_reason", "reports", "regression_promotions", "exit_code", "counts", "run_dir"),
}


def test_a_run_is_a_folder_that_git_ignores(project):
    project.setup(rows(3, 1)).commit()
    run = project.run()
    assert (run.code, run.json["release_gate"]["reason_code"]) == (1, "pass_rate_below_floor")
    assert [(r["id"], r["verdict"]) for r in run.results] == [
        ("case-0", "PASS"),
        ("case-1", "PASS"),
        ("case-2", "PASS"),
        ("case-3", "FAIL"),
    ]
    assert {"name", "required", "status", "score", "reason"} <= set(run.results[0]["checks"][0])
    files = {path.name for path in run.run_dir.iterdir()}
    assert files == {"results.jsonl", "results.leaves", "envelope.json", "run.json"}
    assert project.git("status", "--porcelain") == ""


@pytest.mark.parametrize(
    "flags",
    [
        ["--no-such-flag"],
        ["--timeout", "-1s"],
        ["--poll-interval", "0"],
        ["--shard", "5/4"],
        ["--concurrency", "0"],
        ["--repeat", "2", "--min-pass", "3"],
        ["--run-id", "../out"],
        ["--case", "nobody"],
        ["--where", "topic"],
        ["--failed"],
        ["--output", "junit"],
        ["--ci-pull-request", "x"],
        ["--manifest", "missing.yaml"],
        ["--dataset-path", "missing.jsonl"],
    ],
    ids=" ".join,
)
def test_bad_usage_exits_10_with_the_same_object_and_leaves_no_run(project, flags):
    run = project.setup(rows(2)).run("--no-fail-on-gate-failure", *flags)
    assert (run.code, run.json["exit_code"], run.json["gate_verdict"]) == (10, 10, "error")
    assert set(run.json) >= NAMES
    assert "Fix:" in run.stderr
    assert project.gate("runs", "--json").json == {"runs": []}


def test_no_fail_on_gate_failure_changes_only_the_exit_code(project):
    run = project.setup(rows(1, 1)).run("--no-fail-on-gate-failure")
    assert (run.code, run.json["gate_verdict"]) == (0, "fail")


def test_a_row_with_nothing_to_grade_is_skipped_and_blocks(project):
    run = project.setup([*rows(30), {"prompt": "Unanswered?", "expected": "yes"}]).run()
    assert (run.code, run.results[-1]["verdict"]) == (3, "SKIP")


def test_selections_are_partial(project):
    data = [{**row, "metadata": {"topic": "ab"[n % 2]}} for n, row in enumerate(rows(2, 2))]
    project.setup(data).run()

    def chosen(*flags):
        run = project.run(*flags)
        assert run.json["partial"] == "selection"
        return [result["id"] for result in run.results]

    assert chosen("--failed") == ["case-2", "case-3"]
    assert chosen("--where", "metadata.topic=b") == ["case-1", "case-3"]
    assert chosen("--case", "case-2", "--case", "case-0") == ["case-0", "case-2"]
    assert (
        project.run("--where", "metadata.topic=c").json["release_gate"]["status"] == "NO_COVERAGE"
    )


def test_a_run_id_that_is_taken_overwrites_nothing(project):
    first = project.setup(rows(1)).run(env={"GATE_RUN_ID": "build-7"})
    second = project.setup(rows(0, 1)).run("--run-id", "build-7")
    assert [run.json["candidate"]["run_id"] for run in (first, second)] == ["build-7", "build-7-2"]
    listed = project.gate("runs", "--json").json["runs"]
    assert [(run["run_id"], run["status"]) for run in listed] == [
        ("build-7-2", "FAIL"),
        ("build-7", "PASS"),
    ]
    assert "build-7-2" in project.gate("runs").stdout
    assert project.gate("runs", "build-7", "--json").json["counts"] == first.json["counts"]
    assert project.gate("runs", "build-8").code == 10


def test_ci_flags_override_what_was_detected(project):
    run = project.setup(rows(1)).run("--ci-repository", "acme/service", "--ci-commit", "abc123")
    ci = json.loads((run.run_dir / "run.json").read_text())["ci"]
    assert (ci["repository"], ci["commit"]) == ("acme/service", "abc123")


def test_all_runs_every_manifest_and_answers_with_the_worst(project):
    for name, data in (("a", rows(2)), ("b", rows(0, 1))):
        type(project)(project.path / name).setup(data, agent={"agent_id": name})
    run = project.run("--all", "--artifact-dir", "out", "--result-file", "result.json")
    assert (run.code, run.json["gate_verdict"]) == (1, "fail")
    assert [each["gate_verdict"] for each in run.json["runs"]] == ["pass", "fail"]
    assert json.loads((project.path / "result.json").read_text()) == run.json
    assert len(list(project.path.glob("out/*/result.json"))) == 2
    assert project.gate("run", "--all", "--output", "junit").stdout.count("<testsuite ") == 2
    project.write("b/gate.yaml", "agent: [")
    assert project.run("--all").code == 10


def test_text_is_graded_whole_then_masked_then_shortened(project):
    reply = "é" * 40_000 + " write to someone@mail.test"
    cut = "x" * (64 * 1024 - 30) + " 4111 1111 1111 1111 " + "y" * 100
    data = [{"prompt": "a", "response": reply}, {"prompt": "b", "response": cut}]
    run = project.setup(data, ["PIIEvaluator"]).run()
    assert [result["verdict"] for result in run.results] == ["FAIL", "FAIL"]
    assert all(len(result["output"].encode()) <= 64 * 1024 for result in run.results)
    assert "4111 11" not in run.results[1]["output"]


def test_a_part_cut_out_of_masked_text_stays_masked(project):
    row = {"id": "ann@mail.test", "prompt": "a", "response": "Call 555 0188 77", "expected": "1"}
    run = project.setup([row], [{"name": "ExactMatchEvaluator", "extract": r"([\d ]+)"}]).run()
    stored = (run.run_dir / "results.jsonl").read_text()
    assert "0188" not in stored
    assert "ann@" not in stored
    assert project.run("--case", run.results[0]["id"]).json["counts"]["failed"] == 1


def test_a_version_that_only_the_rows_name_is_the_runs(project):
    first, second = rows(2)
    run = project.setup([first, {**second, "agent_version": "2.10"}]).run()
    assert json.loads((run.run_dir / "run.json").read_text())["agent_version"] == "2.10"


def test_a_misspelt_command_is_told_the_nearest(project):
    done = project.gate("rnu")
    assert (done.code, "Did you mean 'run'?" in done.stderr) == (10, True)


@pytest.mark.parametrize(
    "command, key", [("replay", "regression_suites"), ("simulate", "scenarios")]
)
def test_a_narrow_command_without_cases_says_where_they_go(project, command, key):
    done = project.setup(rows(2)).gate(command)
    assert (done.code, f"`suite.{key}`" in done.output) == (3, True)
    assert "were graded" not in done.output
