"""The comment, as GitHub's parser renders it."""

import re
import shlex
from datetime import date
from fractions import Fraction

import pytest

from gate_action.model.attempt import Exchange, Execution, ToolCall
from gate_action.model.decision import Note
from gate_action.model.errors import InputError, ServiceError
from gate_action.model.policy import Control, Waiver
from gate_action.model.result import Check
from gate_action.model.run import Outcome
from gate_action.reports import markdown
from tests.support.github import HEAD, REPOSITORY
from tests.support.markdown import Page
from tests.support.outcomes import PULL_REQUEST, baseline, outcome, passing, result


def comment(ending):
    return Page(markdown.render(ending, markdown.MAX_COMMENT_BYTES))


def test_it_answers_whether_to_merge_then_what_broke_then_what_to_do(tmp_path):
    results = [*passing(2), result("fee-z", "1.10%", "0.90%", line=3, prompt="Fee on Fund Z?")]
    page = comment(outcome(tmp_path, results))
    parts = ("❌ advisor 1.1.0 · FAIL", "Do not merge.", "Fund Z?", "gate run --case fee-z")
    places = [page.visible.index(part) for part in parts]
    assert places == sorted(places)
    assert page.rows[1][2:] == ["0.90%", "1.10%"]
    assert f"https://github.com/{REPOSITORY}/blob/{HEAD}/golden.jsonl#L3" in page.links


def test_new_failures_lead_while_old_and_flaky_ones_are_folded(tmp_path):
    results = [result(name, "wrong") for name in ("old", "shaky", "broken")] + passing(5)
    before = baseline(results, {"old": (1, 2, 3, 4, 5), "shaky": (2,)}, trials=5)
    ending = outcome(tmp_path, results, before, min_pass_rate=Fraction(1))
    page = comment(ending)
    assert re.findall(r"Question (\w+)", page.visible) == ["broken"]
    assert re.findall(r"Question (\w+)", page.text) == ["broken", "old", "shaky"]
    assert "1 case also fails on main" in page.visible
    assert ending.run.record.decision.comparison.explanation in page.visible
    assert page.rows[0] == ["", "main", "this PR", ""]


def test_old_failures_do_not_crowd_out_new_ones(tmp_path):
    results = [result(f"c{n}", "wrong", prompt="long " * 30) for n in range(700)]
    before = baseline(results, {each.id: (1,) for each in results[:550]})
    cells = [row[0].split()[-1] for row in comment(outcome(tmp_path, results, before)).rows[2:]]
    assert {each.id for each in results[550:]} <= set(cells)


def test_a_critical_failure_is_in_sight_however_late_and_old_it_is(tmp_path):
    results = [result(f"bad-{n}", "wrong") for n in range(600)]
    results.append(result("vital", "wrong", critical=True))
    page = comment(outcome(tmp_path, results, baseline(results[-1:], {"vital": (1,)})))
    assert re.findall(r"Question ([\w-]+)", page.visible)[0] == "vital"


def test_a_weakened_gate_is_said_before_anything_else(tmp_path):
    notes = [Note("latency_rise", "Slower."), Note("gate_weakened", "The floor was lowered.")]
    lines = comment(outcome(tmp_path, passing(2), warnings=notes)).visible.split("\n")
    assert lines[0] == "⚠️ advisor 1.1.0 · PASS with warnings"
    parts = ("gate_weakened", "only if you accept a weaker gate", "Slower")
    places = ["\n".join(lines).index(part) for part in parts]
    assert places == sorted(places)


def test_a_warning_that_blocks_never_reads_as_a_pass(tmp_path):
    results, notes = passing(2), [Note("x", "Hm.")]
    page = comment(outcome(tmp_path, results, baseline(results), notes, fail_on="warning"))
    assert page.visible.startswith("❌ advisor 1.1.0 · BLOCKED\nDo not merge.")


def test_a_partial_run_gives_no_leave_to_merge(tmp_path):
    page = comment(outcome(tmp_path, passing(2), partial="replay"))
    assert "Partial run (replay)" in page.visible
    assert "OK to merge" not in page.text


def test_a_mean_says_over_how_many(tmp_path):
    scored = Check("tone", True, "PASS", 1.0, "")
    lost = Check("tone", True, "UNAVAILABLE", None, "the judge answered 500")
    results = [result("a", checks=[scored])]
    results += [result(name, verdict="INCOMPLETE", checks=[lost]) for name in "bcd"]
    page = comment(outcome(tmp_path, results))
    assert ["tone", "1/4", "25.0%", "1.00 over 1 of 4", "3 unavailable"] in page.rows
    assert "Not checked (3)" in page.visible
    assert page.visible.count("tone: the judge answered 500") == 1
    assert page.text.count("tone: the judge answered 500") == 3


def test_a_failed_comparison_says_how_to_accept_it_and_names_each_case_once(tmp_path):
    results = [result(f"bad-{n}", "wrong") for n in range(6)] + passing(4)
    page = comment(outcome(tmp_path, results, baseline(results), min_pass_rate=Fraction(0)))
    assert "gate baseline update" in page.visible and "gate/accept" in page.visible
    assert page.text.count("bad-5") == 2  # Its prompt and its id, in one row.


def test_controls_waivers_and_retries_are_shown(tmp_path):
    fee = [Check("FEE-1", True, "FAIL", 0.0, "no fee is stated")]
    live = Execution("live")
    results = [result("a", "wrong", checks=fee, retries=2, execution=live), result("b", "wrong")]
    controls = (Control("FEE-1", "FINRA 2210", Fraction(9, 10)),)
    waivers = (Waiver("b", date(2027, 3, 1), "RISK-412"),)
    page = comment(outcome(tmp_path, results, controls=controls, waivers=waivers))
    assert ["FEE-1", "FINRA 2210", "0/1", "0.0%", "90.0%", "❌ missed"] in page.rows
    assert ["b", "2027-03-01", "RISK-412"] in page.rows
    assert "Question b?" not in page.visible
    assert "2 retries" in page.visible


def test_a_failed_scenario_shows_its_transcript_and_a_replay_its_divergence(tmp_path):
    turns = (Exchange("Refund 1182", "Done ``` </details>", (ToolCall("issue_refund"),)),)
    diverged = Execution("replay", False, "messages[0]:\n- Be brief\n+ Be kind")
    results = [
        result("refund", "Done", kind="scenario", transcript=turns),
        result("inc-1", None, verdict="INCOMPLETE", kind="regression", execution=diverged),
    ]
    page = comment(outcome(tmp_path, results))
    assert "user  Refund 1182\ntools issue_refund\nagent Done ``` </details>" in page.text
    assert "- Be brief\n+ Be kind" in page.text


def test_long_values_are_shown_where_they_differ(tmp_path):
    start = "The fee is charged yearly. " * 20
    page = comment(outcome(tmp_path, [result("a", f"{start}1.10%", f"{start}0.90%")]))
    assert [cell[-5:] for cell in page.rows[1][2:]] == ["0.90%", "1.10%"]


@pytest.mark.parametrize("case", ["it's; rm -rf `x` $(y)", "two  words", "-x"])
def test_the_reproduce_command_survives_a_shell(tmp_path, case):
    page = comment(outcome(tmp_path, [result(case, "wrong")]))
    command = re.search("Reproduce: (.*)", page.visible)[1]
    assert shlex.split(command) == ["gate", "run", "--case", case]


def test_markup_in_every_text_stays_text(tmp_path):
    text = "<img src=x> @octocat #1 [a](http://evil.test) | `\n<!-- __init__"
    check = Check(text, True, "FAIL", 0.0, text)
    results = [result(text, text, "x", prompt=text, checks=[check], file=text, critical=True)]
    ending = outcome(tmp_path, results, warnings=[Note("gate_weakened", text)], agent=text)
    ending.problems.append(ServiceError(text, fix=text).problem)
    ending.notices.append(Note("x", text))
    page = comment(ending)
    assert not {"img", "em"} & set(page.tags)
    assert all(link.startswith(f"https://github.com/{REPOSITORY}/") for link in page.links)
    assert not re.search("@|#1", page.live)
    assert page.rows[1][3] == text.replace("\n", " ")
    assert "commit aaaaaaa" in page.visible


@pytest.mark.parametrize("limit", [markdown.MAX_COMMENT_BYTES, 200_000, 3000])
def test_thousands_of_long_failures_fit_and_are_counted(tmp_path, limit):
    results = [result(f"c{n}", "誤" * 400, "正" * 400, prompt="問" * 400) for n in range(2000)]
    text = markdown.render(outcome(tmp_path, results), limit)
    assert limit / 2 < len(text.encode()) <= limit
    page = Page(text)
    left_out = int(re.search(r"([\d,]+) more left out", page.text)[1].replace(",", ""))
    assert left_out + sum(row[0].startswith("問") for row in page.rows) == 2000
    assert "FAIL" in page.visible


def test_an_error_gives_its_place_and_its_fix():
    fix = "Map your key:\n  suite:\n    columns: {prompt: question}"
    error = InputError("this row has no `prompt`.", fix=fix, file="golden.jsonl", line=14)
    page = comment(Outcome("gate.yaml", PULL_REQUEST, problems=[error.problem]))
    assert page.visible.startswith("❌ gate.yaml · ERROR\nDo not merge")
    assert "golden.jsonl:14: this row has no prompt." in page.visible
    assert "  suite:\n    columns: {prompt: question}" in page.visible
