from fractions import Fraction
from itertools import cycle

import pytest

from gate_action.decision.reruns import has_failed, reruns_needed
from gate_action.model.decision import Floor
from gate_action.model.policy import Control
from tests.support.results import baseline, check, codes, decided, result, results, tallied

TEAM = "P" * 41 + "F" * 9
NEAR = "P" * 18 + "FF"


def test_the_floor_is_compared_as_a_fraction():
    assert decided("P" * 7 + "F" * 93, min_pass_rate=Fraction("0.07")).status == "PASS"
    assert decided("P" * 6 + "F" * 94, min_pass_rate=Fraction("0.07")).status == "FAIL"
    assert decided("FF", min_pass_rate=Fraction(0)).status == "PASS"


def test_a_team_under_the_default_floor_is_only_warned():
    decision = decided(TEAM, baseline(TEAM))
    assert (decision.exit_code, codes(decision)) == (0, ["pass_rate_below_floor"])
    assert decision.floor == Floor(0.95, 41, 50, met=False, enforced=False)
    assert decided(TEAM, baseline(TEAM), min_pass_rate=Fraction("0.95")).status == "FAIL"


@pytest.mark.parametrize(
    ("trials", "status"),
    [
        (["P" * 19 + "F"], "FAIL"),
        (["P" * 18 + "F"], "PASS"),
        (["P" * 20, "P" * 18 + "FF"], "FAIL"),
        (["P" * 19 + "F", "P" * 18 + "FF"], "PASS"),
        (["P" * 20] * 3, "FAIL"),
        (["P" * 20] * 4, "PASS"),
    ],
)
def test_the_default_floor_yields_to_a_low_or_strong_baseline(trials, status):
    cases = [*results("P" * 18), result("new", "F"), result("newer", "F")]
    assert decided(cases, baseline(*trials)).status == status


def test_a_baseline_is_under_the_floor_only_by_what_the_floor_judges():
    both = [result(0, "F", [check("P"), check("F", "FEE")]), result(1, "F", [check("F", "FEE")])]
    against = baseline([*both, result("s", "F", kind="scenario")])
    controls = (Control("FEE", min_pass_rate=Fraction(0)),)
    decision = decided([*both, result("new", "F")], against, controls=controls)
    assert decision.reason_code == "pass_rate_below_floor"


def test_a_near_miss_is_judged_on_five_trials():
    decision = decided(NEAR, again=lambda case: "P")
    assert (decision.gate_verdict, decision.reruns, decision.counts.failed) == ("pass", 80, 2)
    assert decision.floor == Floor(0.95, 98, 100, met=True, trials=5)
    again = decided(NEAR, again=lambda case: NEAR[int(case)])
    assert again.reason == "Pass rate 90.0% (90/100) over 5 trials is under the 95% floor."


@pytest.mark.parametrize(
    ("later", "code"),
    [
        ("FFF", "passed"),
        ("FFFF", "pass_rate_below_floor"),
        ("FFI", "passed"),
        ("FFFI", "reruns_incomplete"),
        ("FFFFI", "pass_rate_below_floor"),
    ],
)
def test_reruns_that_were_not_graded_neither_pass_nor_fail(later, code):
    letters = cycle(later.ljust(80, "P"))
    assert decided(NEAR, again=lambda case: next(letters)).reason_code == code


def test_reruns_that_were_never_made_leave_the_run_incomplete():
    decision = decided(NEAR, live=True)
    assert decision.reason_code == "reruns_incomplete"
    assert decision.floor == Floor(0.95, 18, 20, met=False, settled=False)


@pytest.mark.parametrize(
    ("tally", "failed"),
    [
        (tallied(NEAR), True),
        (tallied("P" * 16 + "FFFF", live=True), True),  # A chance of 0.016.
        (tallied("P" * 19 + "F", live=True), False),
        (tallied("P" * 99 + "F", live=True, min_pass_rate=Fraction(1)), True),
        (tallied(TEAM + "PP" * 40, baseline(TEAM + "PP" * 40), live=True), False),
        (tallied([*results(NEAR), result("r", "F", kind="regression")], live=True), True),
    ],
)
def test_nothing_is_run_again_when_it_cannot_matter(tally, failed):
    assert (reruns_needed(tally), has_failed(tally)) == ({}, failed)


def test_a_miss_just_within_chance_is_run_again():
    assert reruns_needed(tallied("P" * 17 + "FFF", live=True)) == dict.fromkeys(
        map(str, range(20)), 4
    )


def test_only_five_trials_of_a_row_are_pooled():
    letters = "P" * 49 + "F"
    flaky = iter("PPPPFF")  # The case test runs it seven times.
    decision = decided(
        letters,
        baseline(*["P" * 50] * 5),
        min_pass_rate=Fraction("0.99"),
        again=lambda case: next(flaky) if case == "49" else "P",
    )
    assert (decision.floor.passed, decision.reruns) == (249, 6 + 49 * 4)


def test_controls_stay_out_of_the_pooled_rate():
    tally = tallied(NEAR, live=True, controls=(Control("FEE"),))
    for case in [*range(20)] * 4:
        tally.add_rerun(result(case, "F", [check("P"), check("F", "FEE")]))
    assert tally.rows.judge() == (Floor(0.95, 98, 100, met=True, trials=5), {})


def test_rows_that_only_controls_checked_do_not_lift_a_baseline_over_the_floor():
    before = results("PF") + [result(f"c{n}", "P", [check("P", "FEE")]) for n in range(40)]
    assert not decided(before, baseline(before), controls=(Control("FEE"),)).floor.enforced


def test_an_advisory_check_stays_out_of_the_floor_beside_controls():
    row = result(0, "P", [check("P"), check("P", "FEE"), check("F", "tone", required=False)])
    assert decided([row], controls=(Control("FEE"),)).gate_verdict == "pass"


def test_a_miss_with_a_chance_just_over_the_limit_is_run_again():
    assert decided("F" * 5, again=lambda case: "P", min_pass_rate=Fraction(1, 2)).reruns == 20


def test_a_scenarios_later_trials_leave_the_floor_alone():
    tally = tallied([*results(NEAR), result("talk", "P", kind="scenario")], live=True)
    owed = reruns_needed(tally)
    tally.add_rerun(result("talk", "P", kind="scenario"))
    assert reruns_needed(tally) == owed == dict.fromkeys(map(str, range(20)), 4)


def test_a_miss_that_would_round_up_to_the_floor_shows_more_digits():
    assert "94.975% (189/199)" in decided("P" * 189 + "F" * 10).reason
    assert "94.9% (187/197)" in decided("P" * 187 + "F" * 10).reason
