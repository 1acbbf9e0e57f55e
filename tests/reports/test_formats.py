"""What `gate run` prints and writes."""

import json
import re
from xml.etree import ElementTree

import pytest

from gate_action.model.attempt import Execution
from gate_action.model.decision import Note
from gate_action.model.errors import InputError
from gate_action.reports import annotations, junit, terminal
from tests.support.outcomes import baseline, outcome, passing, result
from tests.support.project import rows

NASTY = "\x1b[31mred\0 ]]> <b> & 100%\n::error::forged\r##[error]x ##vso[task.complete]y"
KINDS = ("run", "scorecard", "comparison", "gate", "result")


def nasty_rows():
    return [*rows(2), {"id": "odd", "prompt": NASTY, "response": NASTY, "expected": "right"}]


def test_the_terminal_report_names_what_failed_and_its_command_reproduces_it(project):
    report = project.setup(rows(3, 1)).gate("run").stdout
    assert "golden.jsonl:4" in report
    assert re.search(r"expected right\n +got +wrong", report)
    assert "FAIL  advisor  3/4 passed (75.0%), 1 failed" in report
    assert "\x1b" not in report and "differs" not in report
    again = project.run(*re.search("Reproduce: gate run (.*)", report)[1].split())
    assert [(each["id"], each["verdict"]) for each in again.results] == [("case-3", "FAIL")]


def test_a_pass_is_said_once(tmp_path):
    first, second = terminal.render(outcome(tmp_path, passing(6))).split("\n")
    assert first == "PASS  advisor 1.1.0  6/6 passed (100.0%)" and second.startswith("Run: ")


def test_a_divergence_is_shown_once_with_its_remedy(tmp_path):
    diverged = Execution("replay", False, f"the prompt was {'long ' * 80}and is now short")
    reason = f"{diverged.divergence}. If that is meant, run `gate cases record a`"
    case = result("a", None, verdict="INCOMPLETE", reason=reason, execution=diverged)
    report = terminal.render(outcome(tmp_path, [case]))
    assert report.count("is now short") == 1 and "gate cases record a" in report


def test_colour_is_ours_alone(tmp_path):
    ending = outcome(tmp_path, [result("a", NASTY, prompt=NASTY)])
    coloured = terminal.render(ending, colour=True)
    assert "\x1b[1;31mFAIL" in coloured
    assert "\x1b[31m" not in coloured
    assert re.sub(r"\x1b\[[\d;]+m", "", coloured) == terminal.render(ending)


def test_the_terminal_report_stays_short(tmp_path):
    report = terminal.render(outcome(tmp_path, [result(f"c{n}", "wrong") for n in range(2000)]))
    assert report.count("\n") < 70
    assert "1,990 more" in report


def test_the_result_has_the_same_keys_on_a_verdict_and_on_an_error(project):
    failed = project.setup(rows(3, 1)).run().json
    assert failed["release_gate"]["status"] == "FAIL"
    assert failed["release_gate"]["reason_code"] == "pass_rate_below_floor"
    assert (failed["gate_verdict"], failed["exit_code"]) == ("fail", 1)
    assert failed["run_dir"] == f".gate/runs/{failed['candidate']['run_id']}"
    assert failed["counts"] == {
        "total": 4,
        "passed": 3,
        "failed": 1,
        "incomplete": 0,
        "skipped": 0,
        "ungraded": 0,
    }
    project.write("golden.jsonl", "{broken")
    broken = project.run().json
    assert broken.keys() == failed.keys()
    assert (broken["gate_verdict"], broken["exit_code"]) == ("error", 10)
    assert "golden.jsonl:1" in broken["failure_reason"]


def test_five_artifacts_share_an_envelope_and_only_one_lists_ids(project):
    project.setup(rows(4), baseline={"file": "gate-baseline.jsonl"}).gate("baseline", "update")
    printed = project.setup(rows(3, 1), baseline={"file": "gate-baseline.jsonl"}).run(
        "--artifact-dir", "out/new"
    )
    folder = project.path / "out/new"
    found = {kind: json.loads((folder / f"{kind}.json").read_text()) for kind in KINDS}
    for kind, artifact in found.items():
        assert (artifact["kind"], artifact["schema_version"]) == (f"gate.ci.{kind}", "2026-05-04")
        assert artifact["candidate"] == printed.json["candidate"]
    assert found["result"]["payload"] == printed.json
    assert found["comparison"]["payload"]["newly_failing_ids"] == ["case-3"]
    assert printed.json["comparison"]["newly_failing"] == 1
    assert "newly_failing_ids" not in printed.json["comparison"]
    assert found["scorecard"]["payload"]["pass_rate"] == 0.75
    assert found["gate"]["payload"]["floor"]["met"] is False


def test_junit_parses_whatever_a_reply_holds(project):
    printed = project.setup(nasty_rows()).gate("run", "--output", "junit").stdout
    suite = ElementTree.fromstring(printed).find("testsuite")
    assert [case.get("name") for case in suite.iter("testcase")] == ["case-0", "case-1", "odd"]
    assert [suite.get(name) for name in ("tests", "failures", "errors")] == ["3", "1", "0"]
    assert "]]> <b> & 100%" in suite.find("testcase/failure").text
    assert not re.search(r"(?m)^\s*::|##(vso)?\[", printed)


def test_junit_counts_agree_with_its_elements(tmp_path):
    results = [result("bad", "wrong"), result("proposed", "wrong", advisory=True), *passing(1)]
    results += [result(verdict, verdict=verdict) for verdict in ("INCOMPLETE", "SKIP", "UNGRADED")]
    endings = outcome(tmp_path, results[:4]), outcome(tmp_path, results[4:])
    root = ElementTree.fromstring("".join(junit.render(*endings)))
    assert [suite.get("tests") for suite in root] == ["4", "2"]
    tags = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
    assert [int(root.get(name)) for name in tags] == [6, 1, 3, 1]
    assert [len(list(root.iter(tag))) for tag in tags.values()] == [6, 1, 3, 1]


@pytest.mark.parametrize("cause", ["no cases", "warning", "error"])
def test_junit_is_not_green_when_the_gate_blocks_without_a_failing_case(tmp_path, cause):
    results = [] if cause == "no cases" else passing(2)
    notes = [Note("x", "Hm.")] * (cause == "warning")
    ending = outcome(tmp_path, results, baseline(results), notes, fail_on="warning")
    ending.problems += [InputError("broken").problem] * (cause == "error")
    root = ElementTree.fromstring("".join(junit.render(ending)))
    assert (root.get("tests"), root.get("errors")) == (str(len(results) + 1), "1")
    assert root.find(".//testcase[@name='(gate)']/error") is not None


def test_azure_gets_only_our_commands(project):
    printed = project.setup(nasty_rows()).gate("run", "--output", "azure-pipelines").stdout
    commands = re.findall(r"##vso\[([\w.]+)", printed)
    assert commands == [*["task.logissue"] * 2, *["task.setvariable"] * 2, "task.complete"]
    assert "type=error;sourcepath=golden.jsonl;linenumber=3;]" in printed
    assert "100%AZP25" in printed
    assert "result=Failed;" in printed


def test_azure_does_not_fail_the_task_when_told_not_to(project):
    options = ("--output", "azure-pipelines", "--no-fail-on-gate-failure")
    assert "result=SucceededWithIssues;" in project.setup(rows(0, 1)).gate("run", *options).stdout


def test_annotations_keep_to_githubs_syntax_and_limit(tmp_path):
    results = [result(f"c{n}", NASTY, prompt="a:b,c", file="x,y.jsonl", line=7) for n in range(30)]
    verdict, *cases = annotations.github_commands(outcome(tmp_path, results))
    assert verdict.startswith("::error title=FAIL advisor 1.1.0::Pass rate 0.0%25 (0/30)")
    assert len(cases) == 9
    assert cases[0].startswith("::error file=x%2Cy.jsonl,line=7,title=FAIL a%3Ab%2Cc::")
    assert not re.search(r"[\r\n]|##\[", cases[0])


def test_a_second_format_is_refused_and_not_dropped(project):
    done = project.setup(rows(1)).gate("run", "--output", "junit", "--output", "github-summary")

    assert done.code == 10 and "both want standard output" in done.stderr


def test_the_terminal_names_cases_that_also_fail_on_the_baseline(project):
    project.setup(rows(1, 1)).gate("baseline", "update")

    assert "Also failing on baseline: 1\n  Question 1?" in project.gate("run").stdout


def test_a_control_that_applied_to_no_case_is_not_shown_as_missed(project):
    project.write("c.yaml", "controls: [{id: C, evaluator: PIIEvaluator, where: {id: none}}]")
    said = project.setup(rows(1), suite={"controlbook": "c.yaml"}).gate("run").stdout

    assert re.search(r"^C .* no case$", said, re.MULTILINE)


def test_a_stopped_run_says_how_to_finish_it(project):
    project.setup(rows(1), agent={"command": "sleep 600"})
    done = project.gate("run", "--timeout", "5s", "--run-id", "slow")

    assert done.code == 30 and "gate resume slow" in done.output


@pytest.mark.parametrize(("failing", "code"), [(1, 1), (0, 20)])
def test_all_names_each_manifest_and_no_lost_report_hides_a_failure(project, failing, code):
    for name in "ab":
        type(project)(project.path / name).setup(rows(1, failing))
    done = project.gate("run", "--all", "--summary-file", "a/gate.yaml/summary.md")

    assert done.code == code and "could not be" in done.stderr
    assert "== a/gate.yaml" in done.stdout and "== b/gate.yaml" in done.stdout


@pytest.mark.parametrize(
    "options",
    [
        "--summary-file golden.jsonl",
        "--result-file other/../gate.yaml",
        "--dataset-path other/golden.jsonl --result-file other/golden.jsonl",
        "--all --summary-file other/golden.jsonl",
    ],
)
def test_a_report_never_replaces_a_file_that_the_gate_reads(project, options):
    project.setup(rows(1))
    type(project)(project.path / "other").setup(rows(2))
    target = project.path / options.split()[-1]
    before = target.read_bytes()
    done = project.gate("run", *options.split())
    assert (done.code, "no report is written over it" in done.output) == (10, True)
    assert target.read_bytes() == before


def test_a_report_replaces_an_earlier_one(project):
    project.setup(rows(1)).write("result.json", "old")
    done = project.run("--result-file", "result.json")
    assert (done.code, json.loads((project.path / "result.json").read_text())) == (0, done.json)


def test_all_runs_chosen_cases_in_the_manifests_that_have_them(project):
    for name, data in (("a", rows(1)), ("b", rows(1, 1))):
        type(project)(project.path / name).setup(data)

    def totals(*options):
        done = project.run("--all", *options)
        return done.code, {r["manifest_path"][0]: r["counts"]["total"] for r in done.json["runs"]}

    assert totals("--failed")[0] == totals("--case", "case-0", "--case", "typo")[0] == 10
    assert totals("--case", "case-0", "--case", "case-1") == (1, {"a": 1, "b": 2})
    assert totals("--failed") == totals("--case", "case-1") == (1, {"b": 1})
    project.write("a/gate.yaml", "agent: [")
    assert totals("--failed") == totals("--case", "case-1") == (10, {"a": 0, "b": 1})


@pytest.mark.parametrize("words", ["run --manifest", "run --result-file", "verify", "merge"])
def test_a_shell_is_told_to_complete_file_names(project, words):
    env = {"COMP_WORDS": f"gate {words} g", "COMP_CWORD": str(len(words.split()) + 1)}
    assert project.gate(env={**env, "_GATE_COMPLETE": "bash_complete"}).stdout == "file,g\n"
