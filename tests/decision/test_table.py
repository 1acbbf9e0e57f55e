from datetime import timedelta
from fractions import Fraction
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate_action.decision.verdict import decide
from gate_action.model.attempt import Execution, Usage
from gate_action.model.baseline import BaselineResolution
from gate_action.model.decision import CheckTotals, ControlTotals, Counts, Note
from gate_action.model.policy import Control, Levels, Waiver
from gate_action.model.result import Check
from tests.support.results import TODAY, baseline, check, codes, decided, result, results, tallied

WARNING = Note("any", "Look at this.")
GOOD = "P" * 100


def ending(decision):
    return decision.status, decision.gate_verdict, decision.exit_code, decision.reason_code


def fail(code):
    return "FAIL", "fail", 1, code


def blocked(status, code):
    return status, "insufficient_evidence", 3, code


# In the table's order. Each adds something to a run that passes against its baseline.
CAUSES = [
    ({"gaps": ["A shard is missing."]}, blocked("INCOMPLETE", "shards_incomplete")),
    ({"more": [result("r", "F", kind="regression")]}, fail("regression_failed")),
    ({"more": [result("s", "F", kind="scenario")]}, fail("scenario_failed")),
    ({"more": [result("c", "F", critical=True)]}, fail("critical_failed")),
    (
        {"more": [result("k", "F", [check("F", "FEE")])], "controls": (Control("FEE"),)},
        fail("control_below_threshold"),
    ),
    ({"more": [result(f"f{n}", "F") for n in range(9)]}, fail("pass_rate_below_floor")),
    ({"first": "F" + GOOD[1:], "max_new_failures": 0}, fail("comparison_failed")),
    ({"more": [result("i", "I")]}, blocked("INCOMPLETE", "cases_unchecked")),
    ({"resolution": BaselineResolution(stale=True)}, blocked("INCOMPLETE", "baseline_stale")),
    ({"more": [result("u", "U")]}, blocked("UNGRADED", "cases_ungraded")),
    (
        {"levels": {"cost": Levels(required=True)}, "fail_on": "insufficient_evidence"},
        blocked("INCOMPLETE", "dimension_unavailable"),
    ),
    ({"warnings": [WARNING], "fail_on": "warning"}, ("PASS", "warn", 2, "blocked_by_warning")),
    ({"warnings": [WARNING]}, ("PASS", "warn", 0, "warnings")),
    ({}, ("PASS", "pass", 0, "passed")),
]


@pytest.mark.parametrize(("higher", "lower"), list(combinations(CAUSES, 2)))
def test_the_first_line_that_applies_decides(higher, lower):
    options = lower[0] | higher[0]
    options.pop("more", None)
    cases = (
        results(options.pop("first", GOOD)) + higher[0].get("more", []) + lower[0].get("more", [])
    )
    assert ending(decided(cases, baseline(GOOD), **options)) == higher[1]


@pytest.mark.parametrize(
    ("letters", "expected", "reason"),
    [
        ("PP", CAUSES[-1][1], "2 of 2 cases passed."),
        ("", blocked("NO_COVERAGE", "nothing_checked"), "there are no cases"),
        ("SS", blocked("NO_COVERAGE", "nothing_checked"), "was skipped. `0`: no key."),
        ("PS", blocked("INCOMPLETE", "cases_unchecked"), "1 of 2 cases could not be checked."),
        ("UIS", blocked("INCOMPLETE", "cases_unchecked"), "2 of 3 cases could not be checked. `1`"),
        ("UU", blocked("UNGRADED", "cases_ungraded"), "No required check applied to 2 of 2 cases"),
        ("PPPF", fail("pass_rate_below_floor"), "Pass rate 75.0% (3/4) is under the 95% floor."),
        ("I" * 19 + "F", blocked("INCOMPLETE", "cases_unchecked"), "19 of 20"),
        ("I" * 18 + "F", fail("pass_rate_below_floor"), "0.0% (0/19)"),
        ("P" * 19 + "F", CAUSES[-1][1], "19 of 20 cases passed."),
        ("P" * 1899 + "F" * 100, fail("pass_rate_below_floor"), "94.997% (1899/1999)"),
    ],
)
def test_a_run_without_a_baseline(letters, expected, reason):
    decision = decided(letters)
    assert ending(decision) == expected
    assert reason in decision.reason


@given(st.text("PFISU", max_size=40), st.sampled_from(["regression", "warning"]), st.booleans())
def test_nothing_unchecked_is_ever_green(letters, fail_on, compared):
    decision = decided(letters, baseline("PF" * 20) if compared else None, fail_on=fail_on)
    assert decision.counts == Counts(len(letters), *map(letters.count, "PFISU"))
    if not letters or set(letters) & set("ISU"):
        assert decision.exit_code in (1, 3)


def test_only_a_required_critical_check_that_failed_is_critical():
    def with_check(safety):
        return decided([*results(GOOD), result("x", "F", [check("F"), safety])])

    assert with_check(check("F", "pii", critical=True)).reason == "1 row failed critically: `x`."
    assert with_check(check("P", "pii", critical=True)).status == "PASS"
    assert with_check(check("F", "pii", critical=True, required=False)).status == "PASS"


def test_only_dataset_rows_count_towards_the_floor():
    scenarios = [result(f"s{n}", "P", kind="scenario") for n in range(50)]
    assert decided([*results("PF"), *scenarios]).floor.total == 2
    assert decided(scenarios).floor is None


def test_the_regression_flag_is_for_regression_cases_and_the_comparison():
    assert decided([result("r", "F", kind="regression")]).regression
    assert decided("F" * 9, baseline("P" * 9)).regression
    assert not decided([result("s", "F", kind="scenario"), *results("F")]).regression


@pytest.mark.parametrize("fail_on", ["insufficient_evidence", "warning"])
def test_a_tighter_fail_on_needs_a_baseline(fail_on):
    assert ending(decided("PP", fail_on=fail_on)) == blocked("INCOMPLETE", "baseline_missing")
    assert decided("PP", baseline("PP"), fail_on=fail_on).gate_verdict == "pass"
    assert decided("PP", fail_on=fail_on, shard=True).gate_verdict == "pass"


def test_an_accepted_weakening_warns_and_does_not_block():
    def ends(*warnings, accepted):
        resolution = BaselineResolution(accepted=accepted)
        options = {"fail_on": "warning", "warnings": warnings, "resolution": resolution}
        return decided("P", baseline("P"), **options)

    weakened = Note("gate_weakened", "Looser.")
    assert ends(weakened, accepted=False).exit_code == 2
    assert ending(ends(weakened, accepted=True)) == ("PASS", "warn", 0, "warnings")
    both = ends(WARNING, weakened, weakened, accepted=True)
    assert (both.exit_code, both.warnings) == (2, (weakened, WARNING))
    assert both.reason.endswith(WARNING.message)


def test_proposed_cases_show_and_never_decide():
    proposed = [result(letter, letter, kind="regression", advisory=True) for letter in "PFISU"]
    decision = decided([*results("P"), *proposed])
    assert (decision.gate_verdict, decision.counts) == ("pass", Counts(6, 2, 1, 1, 1, 1))
    assert "proposed or waived" in decided(proposed).reason
    assert decided(proposed).status == "NO_COVERAGE"


def test_a_waiver_holds_through_its_last_day():
    cases = [*results("P"), result("1", "F", critical=True)]
    waiver = Waiver("1", TODAY, "RISK-412")
    decision = decided(cases, baseline("PP"), waivers=(waiver, Waiver("gone", TODAY, "")))
    assert (decision.gate_verdict, decision.waivers, decision.notices) == ("pass", (waiver,), ())
    expired = decided(cases, waivers=(Waiver("1", TODAY - timedelta(days=1), ""),))
    assert (expired.status, expired.notices[0].code) == ("FAIL", "waiver_expired")


def test_a_shard_decides_nothing_that_is_a_rate():
    assert decided("PFFF", baseline("PPPP"), shard=True).gate_verdict == "pass"
    assert "gate merge" in decided("", shard=True).reason
    assert decided("S", shard=True).status == "INCOMPLETE"
    assert decided(controlled("FF"), controls=(Control("FEE"),), shard=True).gate_verdict == "pass"
    assert decided([result("r", "F", kind="regression")], shard=True).status == "FAIL"


def controlled(control, own=None):
    """Rows checked by the control `FEE`, and perhaps by one of the suite's evaluators."""
    rows = []
    for case, letter in enumerate(control):
        checks = [check(letter, "FEE"), *([check(own[case])] if own else [])]
        letters = letter + (own[case] if own else "")
        rows.append(result(case, next(each for each in "FIP" if each in letters), checks))
    return rows


HALF = (Control("FEE", "FINRA 2210", Fraction(1, 2)),)


def test_a_controls_threshold_replaces_the_default_floor():
    decision = decided(controlled("PPFF"), controls=HALF)
    assert (decision.gate_verdict, decision.floor) == ("pass", None)
    assert decision.controls == (ControlTotals("FEE", "FINRA 2210", 0.5, False, 2, 2, 0, True),)
    missed = decided(controlled("PIFFF"), controls=HALF)
    assert missed.reason == "Control `FEE` passed 20.0% (1/5), under its 50% threshold."
    assert decided(controlled("IIFF"), controls=HALF).status == "INCOMPLETE"


def test_a_floor_that_is_set_applies_beside_controls():
    decision = decided(controlled("PPFF"), controls=HALF, min_pass_rate=Fraction(3, 4))
    assert decision.reason_code == "pass_rate_below_floor"


def test_the_suites_own_checks_keep_the_default_floor_beside_controls():
    assert decided(controlled("PPFF", own="PPPP"), controls=HALF).floor.passed == 4
    failed = decided(controlled("PPPP", own="PPIF"), controls=HALF)
    assert failed.reason == "Pass rate 50.0% (2/4) is under the 95% floor."


def test_a_critical_control_allows_no_failure():
    controls = (Control("FEE", min_pass_rate=Fraction(1, 2), critical=True),)
    assert "under its 100% threshold" in decided(controlled("PPPF"), controls=controls).reason
    assert decided(controlled("PP"), controls=controls).gate_verdict == "pass"


def test_every_missed_control_is_named_and_an_advisory_one_is_not():
    checks = [check("F", "A"), check("F", "B"), check("F", "C", required=False)]
    decision = decided([result(0, "F", checks)], controls=tuple(map(Control, "ABC")))
    assert decision.reason.startswith("Control `A`")
    assert decision.reason.endswith("Also missed: `B`.")


def test_a_control_that_applied_to_no_case_is_not_silently_green():
    decision = decided("PP", controls=HALF)
    assert (decision.gate_verdict, codes(decision)) == ("warn", ["control_unused"])
    assert not decision.controls[0].met
    assert codes(decided("PP", controls=HALF, partial=True)) == []
    assert codes(decided("PP", controls=HALF, shard=True)) == []
    for letter in "PFI":
        assert codes(decided(controlled(letter), controls=HALF)) == []
    checks = [check("P", f"{turn}quality:{HALF[0].id}") for turn in ("", "turn-1:")]
    decision = decided([result(0, "P", checks, kind="scenario")], controls=HALF)
    assert (codes(decision), decision.controls[0].passed) == ([], 2)


@pytest.mark.parametrize(
    ("execution", "expected"),
    [
        (Execution("trace", pairing="run"), []),
        (Execution("trace", pairing="digest-fallback"), ["weak_pairing"]),
        (Execution("trace", pairing="explicit-unscoped"), ["weak_pairing"]),
        (Execution("live"), []),
        (Execution("live", hermetic=False), ["not_hermetic"]),
        (Execution("replay", hermetic=False), []),
    ],
)
def test_weak_evidence_warns(execution, expected):
    assert codes(decided(results("P", execution=execution))) == expected


def test_totals_say_how_many_scores_a_mean_is_over():
    scores = [("P", 1.0), ("F", 0.5), ("P", 0.75), ("I", None)]
    rows = [
        result(case, letter, [check(letter, score=score), check("F", "tone", required=False)])
        for case, (letter, score) in enumerate(scores)
    ]
    assert decided(rows).checks == (
        CheckTotals("exact", True, 2, 1, 1, 0.75, 3),
        CheckTotals("tone", False, 0, 4, 0, None, 0),
    )


def test_spending_is_summed():
    spent = {"usage": Usage(total_tokens=5), "retries": 2, "execution": Execution("live")}
    decision = decided([result(ms, "P", latency_ms=ms, **spent) for ms in (10, 90, 20)])
    assert (decision.usage.total_tokens, decision.retries, decision.median_latency_ms) == (
        15,
        6,
        20,
    )


def test_long_lists_and_names_are_cut_in_sentences():
    names = ["x" * 200, *"abcde"]
    decision = decided([result(name, "F", kind="scenario") for name in names])
    assert decision.reason == f"6 scenarios failed: `{'x' * 80}`, `a`, `b`, `c`, `d` and 1 more."
    assert decided([result(n, "F", kind="scenario") for n in "abcde"]).reason.endswith("`e`.")
    assert len(decided(results("I", reason="why " * 1000)).reason) < 400


def test_a_named_baseline_that_could_not_be_fetched_is_no_evidence():
    decision = decided("P", resolution=BaselineResolution(unavailable=True))
    assert ending(decision) == blocked("INCOMPLETE", "baseline_unavailable")


def test_ungraded_cases_are_not_blamed_on_the_baseline():
    assert decided("U", baseline("P")).status == "UNGRADED"


def test_a_required_dimension_blocks_only_under_a_tighter_fail_on():
    assert decided("P", baseline("P"), levels={"cost": Levels(required=True)}).exit_code == 0


def test_a_control_that_one_case_passed_is_met():
    assert decided("P", controls=(Control("exact", critical=True),)).controls[0].met


def test_reruns_count_towards_what_was_spent():
    tally = tallied("F", live=True)
    tally.add_rerun(result(0, "P", retries=2))
    assert decide(tally, BaselineResolution()).retries == 2


def test_shards_that_are_not_one_run_show_no_regression():
    assert not decided("F", baseline("P"), gaps=["A shard is missing."]).regression


def test_an_unchecked_case_says_why():
    checks = [Check("tone", False, "UNAVAILABLE", None, "advisory"), check("P", "other")]
    checks.append(Check("judge", True, "UNAVAILABLE", None, "rate limited"))
    assert decided([result(0, "I", checks)]).reason.endswith("`0`: rate limited.")
    assert decided([result(0, "I", checks, reason="timed out")]).reason.endswith("timed out.")
