from datetime import date
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs

from gate_action.decision.strictness import stricter, weakened_baseline, weakened_checks
from gate_action.model.case import EvaluatorSpec
from gate_action.model.policy import Control, Levels, Policy, Waiver
from tests.support.results import TODAY, baseline, check, decided, result

LOW, HIGH = Fraction("0.8"), Fraction("0.99")
SOON, LATE = (Waiver("0", date(year, 1, 1), "") for year in (2031, 2032))


@pytest.mark.parametrize(
    ("field", "strict", "loose", "told"),
    [
        ("fail_on", "warning", "insufficient_evidence", "from warning to insufficient_evidence"),
        ("min_pass_rate", HIGH, LOW, "`min_pass_rate` was loosened from 99% to 80%."),
        ("min_pass_rate", None, LOW, "from the default to 80%"),
        ("min_pass_rate", HIGH, None, "from 99% to the default"),
        ("max_new_failures", 0, 1, "from 0 to 1"),
        ("max_new_failures", 0, None, "from 0 to no limit"),
        ("max_tokens", 10, 20, "max_tokens"),
        ("max_cost", 1.5, None, "max_cost"),
        ("max_baseline_age_days", 30, 0, "`max_age_days` was loosened from 30 to no limit"),
        ("levels", {"cost": Levels(0.1, 0.2, True)}, {}, "cost"),
        ("levels", {"cost": Levels(0.1)}, {"cost": Levels(0.2)}, "cost"),
        ("levels", {"correctness": Levels()}, {"correctness": Levels(fail=0.5)}, "correctness"),
        ("waivers", (), (SOON,), "1 waiver added or extended: `0`"),
        ("waivers", (SOON,), (LATE,), "waiver"),
        ("controls", (Control("A"),), (Control("A", min_pass_rate=LOW),), "1 control loosened"),
        ("controls", (Control("A", critical=True),), (Control("A"),), "`A`"),
    ],
)
def test_the_stricter_setting_applies_and_a_looser_one_warns(field, strict, loose, told):
    strict, loose = Policy(**{field: strict}), Policy(**{field: loose})
    policy, (warning,) = stricter(loose, strict, None, live=False)
    assert (policy, warning.code) == (strict, "gate_weakened")
    assert told in warning.message
    assert stricter(strict, loose, None, live=False) == (strict, [])
    assert stricter(loose, loose, None, live=False) == (loose, [])


def test_a_setting_that_only_adds_a_bar_is_no_loosening():
    floor, default = Policy(min_pass_rate=LOW), Policy()
    assert stricter(floor, default, baseline("PF"), live=False) == (floor, [])
    assert stricter(default, floor, baseline("PF"), live=False)[0] == floor
    same = Policy(min_pass_rate=Fraction("0.95"))
    assert stricter(same, default, None, live=False) == (same, [])
    assert stricter(default, same, None, live=False) == (default, [])
    levels = Policy(levels={"correctness": Levels(fail=0.5)}, controls=(Control("new"),))
    assert stricter(levels, default, None, live=True) == (levels, [])


def test_removing_the_floor_beside_controls_is_a_loosening():
    own = Policy(controls=(Control("A"),))
    policy, _ = stricter(own, structs.replace(own, min_pass_rate=LOW), None, live=False)
    assert policy.min_pass_rate == Fraction("0.95")


RATES = st.sampled_from([None, Fraction(0), Fraction(1, 2), LOW, HIGH])
POLICIES = st.fixed_dictionaries(
    {
        "fail_on": st.sampled_from(["regression", "insufficient_evidence", "warning"]),
        "min_pass_rate": RATES,
        "max_new_failures": st.sampled_from([None, 0, 2]),
        "waivers": st.sampled_from([(), (Waiver("0", TODAY, ""),)]),
        "levels": st.sampled_from([{}, {"correctness": Levels(0.3, 0.9)}]),
    }
)
LETTERS = st.text("PPF", min_size=8, max_size=8)


@given(POLICIES, POLICIES, LETTERS, st.none() | LETTERS)
def test_a_change_cannot_pass_what_its_base_would_fail(own, base, now, before):
    against = before and baseline(before)
    policy, _ = stricter(Policy(**own), Policy(**base), against, live=False)
    held = structs.asdict(policy)
    if decided(now, against, **base | {"waivers": held["waivers"]}).exit_code:
        assert decided(now, against, **held).exit_code


def test_checks_that_were_dropped_or_edited():
    spec = EvaluatorSpec("Numeric", {"tolerance": 0.01}, line=3)

    def told(**changes):
        return [
            note.message for note in weakened_checks([structs.replace(spec, **changes)], [spec])
        ]

    assert told(line=9, file="moved.yaml") == told(critical=True) == []
    assert told(required=False) == told(name="Other") == ["1 check dropped: `Numeric`."]
    assert told(args={"tolerance": 5}) == told(critical=False) == ["1 check edited: `Numeric`."]
    assert weakened_checks([], [structs.replace(spec, required=False)]) == []


def lost(case):
    return f"1 case passed in the old baseline and not in the new: `{case}`."


@pytest.mark.parametrize(
    ("before", "now", "told"),
    [
        (["PF"], ["PF"], []),
        (["PF"], ["PP"], []),
        (["PF"], ["FP"], [lost(0)]),
        (["PP"], ["P"], [lost(1)]),
        (["P"], [[result(0, "P", expect_digest="other")]], [lost(0)]),
        (["P"], [[result(0, "P", [check("P", "other")])]], [lost(0)]),
        (["P"], [[result(0, "P", [check("P", score=0.5)])]], []),
        (["PF"] * 5, ["FP", "FP", "PP", "PP", "PP"], []),
        ([[result(0, "F", [check("P"), check("F", "other")])]], ["F"], []),
        (["PF"] * 4, ["FP", "FP", "PP", "PP"], [lost(0)]),
        (["PF", "FF"], ["FF"] * 2, ["The baseline's pass rate was lowered to 0.0%, from 25.0%."]),
        (["P"] * 2, ["P"], ["The baseline's trials were changed from 2 to 1."]),
        (["P"] * 3, ["P"] * 4, ["The baseline's trials were changed from 3 to 4."]),
        (["P"], ["P"] * 3, []),
        (["P"] * 4, ["P"] * 5, []),
    ],
)
def test_a_new_baseline_that_guards_less(before, now, told):
    assert [note.message for note in weakened_baseline(baseline(*now), baseline(*before))] == told


@pytest.mark.parametrize("rate", ["pass_rate", "manual_pass_rate"])
def test_either_rate_of_a_baseline_can_be_lowered(rate):
    old = baseline("P")
    new = structs.replace(old, header=structs.replace(old.header, **{rate: 0.5}))
    assert "50.0%" in weakened_baseline(new, old)[0].message
    assert weakened_baseline(None, old)[0].message == "The baseline was removed."


@pytest.mark.parametrize(
    ("own", "base", "before"),
    [
        (Policy(max_baseline_age_days=7), Policy(max_baseline_age_days=30), None),
        (Policy(min_pass_rate=Fraction("0.96")), Policy(min_pass_rate=LOW), None),
        (*[Policy(levels={"cost": Levels(required=True)})] * 2, None),
        (*[Policy(controls=(Control("A"),))] * 2, None),
        (Policy(min_pass_rate=Fraction(0)), Policy(), baseline("F")),
        (Policy(min_pass_rate=HIGH, controls=(Control("A"),)), Policy(min_pass_rate=LOW), None),
    ],
)
def test_what_is_no_looser_stays(own, base, before):
    assert stricter(own, base, before, live=False) == (own, [])


def test_a_new_waiver_goes_and_a_shortened_one_stays():
    own = Policy(waivers=(SOON, Waiver("1", TODAY, "")))
    assert stricter(own, Policy(waivers=(LATE,)), None, live=False)[0].waivers == (SOON,)
