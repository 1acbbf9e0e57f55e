from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate_action.decision.verdict import decide
from gate_action.model.attempt import Execution, Usage
from gate_action.model.baseline import BaselineResolution
from gate_action.model.decision import Dimension, Retried, ScoreDrop
from gate_action.model.policy import Levels
from tests.support.results import baseline, check, codes, decided, result, results, tallied

LIVE = Execution("live")
STEADY = baseline(*["P" * 50] * 5)
ONE_BROKE = "F" + "P" * 49


def compared(now, *before, **options):
    return decided(now, baseline(*before), **{"min_pass_rate": Fraction(0), **options})


def level(decision, name):
    return next(each.level for each in decision.comparison.dimensions if each.name == name)


def test_each_case_is_sorted_by_how_it_changed():
    decision = compared("FPFPP", "PFFP", resolution=BaselineResolution(label="main"))
    found = decision.comparison
    ids = found.newly_failing_ids, found.newly_passing_ids, found.still_failing_ids
    assert ids == (("0",), ("1",), ("2",))
    assert (found.newly_failing, found.newly_passing, found.still_failing) == (1, 1, 1)
    assert (found.paired, found.added, found.p_value, found.failed) == (4, 1, 0.75, False)
    assert decision.warnings[0].message == "1 case went from passing to failing: `0`."
    assert decision.reason == "3 of 5 cases passed. 1 warning."
    assert found.explanation == (
        "Of 4 cases compared, 1 newly failed and 1 newly passed; an unchanged agent does this "
        "badly or worse in 75% of runs (p = 0.75), so that alone could be chance."
    )


def test_a_failure_leads_with_what_broke():
    on_main = compared("FFP", "PPP", resolution=BaselineResolution(label="main"))
    assert on_main.reason == (
        "2 cases that pass on `main` now fail. "
        "Correctness fell from 100.0% to 33.3% on the cases compared."
    )
    assert compared("FP", "PP").reason.startswith("1 case that passes on the baseline now fails.")
    assert compared("P", "P").comparison.explanation.startswith("None of the 1 case")
    assert "under 0.01% of runs" in compared("F" * 14, "P" * 14).comparison.explanation
    assert "in 0.012% of runs" in compared("F" * 13, "P" * 13).comparison.explanation


def test_cases_with_mixed_trials_are_flaky_and_do_not_warn():
    before = ["PPPFPP", "PPFFPF", "PFFFFF", "FFFFFF"]
    decision = compared("FFFFPP", *before, live=True)
    found = decision.comparison
    assert (found.newly_failing_ids, found.still_failing_ids) == (("0",), ("1", "2", "3"))
    assert (found.flaky_ids, found.newly_passing_ids) == (("0", "1", "2"), ("5",))
    assert "newly_failing" not in codes(decision)
    assert found.dimensions[0] == Dimension("correctness", 9 / 24, 2 / 6, "warn")


@given(st.lists(st.tuples(st.sampled_from("PF"), st.sampled_from("PFI")), min_size=1), st.randoms())
def test_order_changes_nothing(pairs, random):
    before, now = (results(letters) for letters in zip(*pairs, strict=True))
    plain = decided(now, baseline(before))
    mixed = decided(random.sample(now, len(now)), baseline(random.sample(before, len(before))))
    assert (plain.reason_code, codes(plain)) == (mixed.reason_code, codes(mixed))
    assert plain.comparison.p_value == mixed.comparison.p_value


@pytest.mark.parametrize(("broke", "failed"), [(5, False), (6, True)])
def test_the_suite_test_fails_beyond_chance(broke, failed):
    decision = compared("F" * broke + "P" * 500, "P" * (500 + broke))
    assert (decision.comparison.failed, "beyond chance" in decision.reason) == (failed, failed)
    assert ("too rare to be chance" in decision.comparison.explanation) == failed


def test_a_p_value_of_exactly_the_limit_fails():
    decision = compared("F", *["P"] * 39, levels={"correctness": Levels(fail=2)})
    assert decision.comparison.p_value == pytest.approx(0.025)
    assert decision.comparison.failed


@pytest.mark.parametrize(
    ("later", "finding", "verdict"),
    [
        ("FFFFFF", "broken", "fail"),
        ("FFFFFP", "suspect", "warn"),
        ("FFFPPP", "suspect", "warn"),
        ("FFPPPP", "flaky", "pass"),
        ("IIIPPP", "suspect", "warn"),
        ("FFFFFI", "unsettled", "insufficient_evidence"),
    ],
)
def test_a_steady_case_that_fails_is_run_again(later, finding, verdict):
    letters = iter(later)
    options = {"levels": {"correctness": Levels(warn=0.5)}, "again": lambda case: next(letters)}
    decision = decided(ONE_BROKE, STEADY, **options)
    assert (decision.gate_verdict, decision.reruns, decision.counts.failed) == (verdict, 6, 1)
    graded, failures = 7 - later.count("I"), 1 + later.count("F")
    assert decision.comparison.retried == (Retried("0", graded, failures, finding),)
    assert decision.comparison.newly_failing_ids == ("0",)


def test_half_of_the_runs_failing_is_a_warning():
    decision = decided("F", baseline(*"PPPPP"), again=lambda case: "P")
    assert decision.comparison.retried == (Retried("0", 2, 1, "suspect"),)


def test_the_case_test_needs_four_trials_and_a_live_agent():
    def reruns(trials):
        return decided(ONE_BROKE, baseline(*["P" * 50] * trials), again=lambda case: "F").reruns

    assert (reruns(3), reruns(4)) == (0, 7)
    assert decided(ONE_BROKE, STEADY).comparison.retried == ()


def test_reruns_stop_once_the_gate_has_failed():
    decision = decided("FFF" + "P" * 47, STEADY, again=lambda case: "F")
    assert (decision.status, decision.reruns) == ("FAIL", 0)
    with_floor = decided(ONE_BROKE, STEADY, again=lambda case: "F", min_pass_rate=Fraction("0.99"))
    assert with_floor.reason.endswith("now failed all 7 runs: `0`.")
    assert with_floor.reruns == 6


@pytest.mark.parametrize(("allowed", "status"), [(0, "FAIL"), (1, "PASS"), (None, "PASS")])
def test_max_new_failures(allowed, status):
    assert compared("FPF", "PFF", max_new_failures=allowed).status == status


@pytest.mark.parametrize(
    ("cases", "options", "expected"),
    [
        (51, {}, "ok"),
        (50, {}, "warn"),
        (21, {}, "warn"),
        (20, {}, "fail"),
        (20, {"live": True}, "warn"),
        (20, {"live": True, "levels": {"correctness": Levels(fail=0.05)}}, "fail"),
        (20, {"levels": {"correctness": Levels(0.1, 0.2)}}, "ok"),
    ],
)
def test_one_failure_against_the_plain_thresholds(cases, options, expected):
    decision = compared("F" + "P" * (cases - 1), "P" * cases, **options)
    assert level(decision, "correctness") == expected
    assert (decision.status == "FAIL") == (expected == "fail")
    assert ("correctness_drop" in codes(decision)) == (expected == "warn")


def test_a_level_of_zero_needs_some_drop():
    assert compared("PF", "PF", levels={"correctness": Levels(0, 0)}).gate_verdict == "pass"


def test_reliability_counts_errors_and_calls_that_broke_off():
    def run(*failures, **options):
        rest = results("P" * 20, execution=LIVE)
        before = [result(0, "P", execution=LIVE, error="old"), *rest[1:]]
        return compared([*failures, *rest[len(failures) :]], before, before, **options)

    errors = [result(case, "P", execution=LIVE, error="tool failed") for case in range(2)]
    assert run(*errors).comparison.dimensions[1] == Dimension("reliability", 0.95, 0.9, "fail")
    assert level(run(errors[0]), "reliability") == "ok"
    for mode, expected in (("live", "warn"), ("trace", "ok")):
        lost = result(1, "I", execution=Execution(mode, completed=False))
        assert level(run(errors[0], lost, live=True), "reliability") == expected


def measured(**measures):
    return results("PPP", execution=LIVE, output="yes", **measures)


@pytest.mark.parametrize(
    ("before", "now", "levels", "expected"),
    [
        (100, 125, Levels(), "ok"),
        (100, 125.1, Levels(), "warn"),
        (50, 5000, Levels(), "warn"),
        (49, 5000, Levels(), "ok"),
        (10, 20, Levels(warn=0.1), "warn"),
        (0.1, 10, Levels(warn=0.25, fail=1), "ok"),
        (100, 200, Levels(fail=1), "warn"),
        (100, 201, Levels(fail=1), "fail"),
    ],
)
def test_median_latency(before, now, levels, expected):
    decision = compared(
        measured(latency_ms=now), measured(latency_ms=before), levels={"latency": levels}
    )
    assert decision.comparison.dimensions[2] == Dimension("latency", before, now, expected)
    assert (decision.status == "FAIL") == (expected == "fail")


def test_tokens_and_cost_warn():
    before = measured(usage=Usage(total_tokens=10, cost=0))
    decision = compared(measured(usage=Usage(total_tokens=13, cost=0.002)), before)
    assert [(note.code, note.message) for note in decision.warnings] == [
        ("tokens_rise", "Median tokens rose from 10 to 13 (+30%)."),
        ("cost_rise", "Median cost rose from $0 to $0.002."),
    ]


def test_medians_are_over_the_cases_that_both_runs_measured():
    unanswered = result(0, "I", execution=LIVE, latency_ms=60_000)
    now = [unanswered, *measured(latency_ms=100)[1:2], result("new", "P", latency_ms=9000)]
    assert level(compared(now, measured(latency_ms=100)), "latency") == "ok"


def test_a_required_dimension_that_cannot_be_compared_warns():
    required = {"tokens": Levels(required=True)}
    known, unknown = measured(usage=Usage(total_tokens=5)), measured(usage=Usage(cost=1))
    for now, before in ((known, unknown), (unknown, known)):
        assert codes(compared(now, before, levels=required)) == ["dimension_unavailable"]
    assert codes(compared(known, known, levels=required)) == []


def scored(*scores, **more):
    return [result(case, "P", [check("P", score=s)], **more) for case, s in enumerate(scores)]


@pytest.mark.parametrize(
    ("now", "limit", "verdict"),
    [
        (0.81, None, "pass"),
        (0.8, None, "warn"),
        (0.8, 0.1, "fail"),
        (0.85, 0.05, "fail"),
        (0.9, 0, "pass"),
    ],
)
def test_a_mean_score_drop(now, limit, verdict):
    decision = compared(scored(now, now, None, 0), scored(0.9, 0.9, 1, None), max_score_drop=limit)
    assert decision.gate_verdict == verdict


def test_scores_are_compared_scenario_by_scenario():
    decision = compared(scored(0.5, 1, kind="scenario"), scored(1, 0.5, kind="scenario"))
    assert decision.comparison.score_drops == (ScoreDrop("exact", 1, 0.5, "warn", "0"),)
    assert "`exact` in scenario `0` dropped from 1.00 to 0.50" in decision.warnings[0].message


def test_cases_pair_on_the_checks_that_both_runs_have():
    added = [result(0, "F", [check("P"), check("F", "new")])]
    assert compared(added, "P").comparison.newly_failing == 0
    dropped = compared("P", added)
    assert dropped.comparison.newly_passing == 0
    assert dropped.warnings[0].message == "1 check dropped: `new`."
    demoted = [result(0, "P", [check("P"), check("F", "new", required=False)])]
    assert codes(compared(demoted, added)) == ["gate_weakened"]


def test_a_trial_that_failed_two_checks_is_one_failure():
    both, none = ([result(0, each, [check(each), check(each, "tone")])] for each in "FP")
    assert compared(none, both, none).comparison.dimensions[0].baseline == 0.5


@pytest.mark.parametrize(
    "unknown",
    [
        result(0, "I"),
        result(0, "I", [], reason="timed out"),
        result(0, "I", [check("P")], reason="diverged"),
        result(0, "F", [check("I"), check("F", "new")]),
    ],
)
def test_a_case_without_an_outcome_is_not_paired(unknown):
    decision = compared([unknown, result(1, "P")], "PP")
    assert (decision.comparison.paired, codes(decision)) == (1, [])


def test_edited_and_removed_cases_are_listed_and_weaken_the_gate():
    now = [
        result(0, "F", input_digest="other"),
        result(1, "F", expect_digest="other"),
        result(2, "P"),
    ]
    decision = compared(now, "PPPP")
    assert (decision.comparison.changed_ids, decision.comparison.paired) == (("0", "1"), 1)
    assert [note.message for note in decision.warnings] == [
        "1 case removed: `3`.",
        "2 cases edited: `0`, `1`.",
    ]
    assert codes(compared("P", "PP", partial=True)) == []


def test_a_baseline_that_shares_no_case_is_no_evidence():
    other = [result("other", "P")]
    assert compared("P", other).reason_code == "baseline_shares_no_case"
    assert compared("P", other).comparison.explanation.startswith("No case")
    assert compared("P", other, partial=True).gate_verdict == "pass"


@pytest.mark.parametrize(
    ("age", "limit", "warns"),
    [(22, 30, False), (23, 30, True), (30, 30, True), (2, 5, False), (3, 5, True), (99, 0, False)],
)
def test_age_warns_a_week_ahead(age, limit, warns):
    resolution = BaselineResolution(age_days=age, next_action="Record one.")
    decision = compared("P", "P", resolution=resolution, max_baseline_age_days=limit)
    told = f"The baseline is {age} days old, near its `max_age_days` of {limit}. Record one."
    assert [note.message for note in decision.warnings] == [told] * warns


def test_a_case_that_was_already_flaky_is_not_run_again():
    before = baseline(ONE_BROKE, *["P" * 50] * 4)
    assert decided(ONE_BROKE, before, again=lambda case: "F").reruns == 0


def test_reruns_are_judged_on_the_required_checks_that_both_runs_have():
    tally = tallied(ONE_BROKE, STEADY, live=True)
    others = [check("F", "new"), check("F", required=False)]
    for _ in range(6):
        tally.add_rerun(result(0, "F", [check("P"), *others]))
    assert decide(tally, BaselineResolution()).comparison.retried[0].finding == "flaky"


def test_a_case_with_no_check_in_common_is_not_paired():
    assert compared([result(0, "P", [check("P", "new")])], "P").comparison.paired == 0


def test_a_scenario_has_checks_of_its_own_so_it_drops_none():
    before = [result(0, "P", [check("P"), check("P", "turn 2")], kind="scenario")]
    assert codes(compared([result(0, "P", kind="scenario")], before)) == []


def test_a_case_that_mostly_failed_and_now_passes_is_fixed():
    assert compared("P", *"PPFFF").comparison.newly_passing == 1


def test_the_mean_score_of_rows_is_one_warning_or_one_failure():
    before, now = (results("PP", checks=[check("P", score=score)]) for score in (0.9, 0.5))
    [warning] = compared(now, before).warnings
    assert warning.message == "The mean score of `exact` dropped from 0.90 to 0.50."
    assert codes(compared(now, before, max_score_drop=0.2)) == []


def test_a_drop_beyond_chance_is_explained_though_no_case_is_newly_failing():
    found = compared("F" * 20, "P" * 20, "F" * 20).comparison
    assert (found.newly_failing, "too rare to be chance" in found.explanation) == (0, True)


def test_a_last_green_run_does_not_block_the_run_that_replaces_it():
    def ending(now, **state):
        resolution = BaselineResolution("branch_latest_green", **state)
        decision = compared(now, "P", resolution=resolution, max_baseline_age_days=30)
        return decision.reason_code, codes(decision)

    assert ending("P", age_days=40, stale=True) == ("baseline_stale", [])
    assert ending("P", age_days=40, stale=True, accepted=True) == ("passed", [])
    assert ending("P", age_days=29, accepted=True) == ("passed", [])
    assert ending([result("new", "P")], accepted=True) == ("warnings", ["gate_weakened"])


def test_age_matters_only_where_there_is_a_comparison():
    for resolution in (BaselineResolution(age_days=29), BaselineResolution(stale=True)):
        decision = decided("P", resolution=resolution, max_baseline_age_days=30, shard=True)
        assert decision.gate_verdict == "pass"


def test_an_agent_that_still_costs_nothing_does_not_warn():
    free = measured(usage=Usage(total_tokens=0, cost=0))
    assert codes(compared(free, free)) == []
