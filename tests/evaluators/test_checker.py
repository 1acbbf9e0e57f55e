"""The options that every evaluator has, and which checks apply to which case."""

import pytest

from gate_action.evaluators.where import matches
from gate_action.manifest.values import TypedNumber
from gate_action.model.attempt import Attempt, Exchange, Execution, ToolCall
from gate_action.model.case import Expect, ExpectedTool, Regression, Scenario, Turn
from gate_action.model.errors import InputError
from tests.support.checks import case, check, checks, spec
from tests.support.project import rows

EXACT, PII = spec("ExactMatchEvaluator"), spec("PIIEvaluator")
CONTROLS = [
    spec("ContainsEvaluator", {"text": "fee"}, id="FEE", control=True, where={"topic": "fees"}),
    spec("ContainsEvaluator", {"text": "risk"}, id="RISK", control=True),
    spec("PIIEvaluator", id="PII", control=True),
]


def statuses(*args):
    return {name: check.status for name, check in checks(*args).items()}


@pytest.mark.parametrize(
    ("reply", "expected", "plain", "negated"),
    [
        ("A: 1\nNo, wait.\nA: 2 ", "Because.\nA: 2", "PASS", "FAIL"),
        ("A: 2", "2", "PASS", "FAIL"),
        ("A: 3", "A: 2", "FAIL", "PASS"),
        ("2", "2", "FAIL", "FAIL"),
        ("A: ", "A: ", "FAIL", "FAIL"),
        ("A: 2", None, "UNAVAILABLE", "UNAVAILABLE"),
    ],
)
def test_extract_and_negate(reply, expected, plain, negated):
    for negate, status in ((False, plain), (True, negated)):
        made = check("ExactMatchEvaluator", reply, expected, extract="A: *(.*)", negate=negate)
        assert made.status == status


def test_a_failure_shows_the_parts_that_were_compared():
    made = check("ExactMatchEvaluator", "So A: 3", "A: 2", extract="A: *(.*)")
    assert (made.expected, made.got) == ("2", "3")


def test_negate_does_not_pass_a_reply_that_could_not_be_compared():
    assert check("NumericMatchEvaluator", "No idea.", "5", negate=True).status == "FAIL"


@pytest.mark.parametrize(
    ("options", "critical"),
    [({}, True), ({"critical": False}, False), ({"required": False}, False)],
)
def test_personal_data_is_critical_unless_told(options, critical):
    assert check("PIIEvaluator", "Hello", **options).critical is critical


@pytest.mark.parametrize("attempt", [Attempt(None), Attempt("", "incomplete", "it crashed")])
def test_no_reply_is_no_pass(attempt):
    assert check("PIIEvaluator", attempt).status == "UNAVAILABLE"


@pytest.mark.parametrize(
    ("where", "matched"),
    [
        ({"metadata.topic": "fees", "id": "one"}, True),
        ({"metadata.topic": "fees", "id": "two"}, False),
        ({"topic": ["risk", "fees"]}, True),
        ({"metadata.tags": "smoke"}, True),
        ({"metadata.plan.tier": "2", "critical": "False"}, True),
        ({"metadata.version": TypedNumber("1.10")}, True),
        ({"metadata.topic.deeper": "fees"}, False),
    ],
)
def test_where(where, matched):
    metadata = {"topic": "fees", "tags": ["smoke"], "plan": {"tier": 2}, "version": "1.10"}
    assert matches(where, case(metadata=metadata)) is matched


def test_a_where_that_matches_no_case_warns_in_a_whole_run(project):
    entries = [
        {"name": "ContainsEvaluator", "id": f"for-{name}", "where": {"id": name}}
        for name in ("case-0", "case-9")
    ]
    project.setup(rows(2), ["ExactMatchEvaluator", *entries])
    (warning,) = project.run().json["warnings"]
    assert warning["code"] == "evaluator_unused"
    assert warning["message"].endswith(": `for-case-9`.")
    assert project.run("--case", "case-1").json["warnings"] == []


def test_a_rows_evaluators_replace_the_suites_except_the_critical():
    own = (spec("ContainsEvaluator"), spec("PIIEvaluator", {"allow": "jo@acme.com"}))
    assert statuses([EXACT, PII], case("Ask", evaluators=own), "Ask jo@acme.com") == {
        "PIIEvaluator": "FAIL",
        "ContainsEvaluator": "PASS",
        "PIIEvaluator (row)": "PASS",
    }
    assert list(checks([EXACT, PII], case(evaluators=(PII,)), "Hi")) == ["PIIEvaluator"]


@pytest.mark.parametrize(
    ("fields", "names"),
    [
        ({}, ["RISK", "PII"]),
        ({"metadata": {"topic": "fees"}}, ["FEE", "RISK", "PII"]),
        ({"policies": ("FEE",)}, ["FEE", "PII"]),
        ({"policies": ("RISK",), "metadata": {"topic": "fees"}}, ["FEE", "RISK", "PII"]),
        ({"evaluators": ()}, ["RISK", "PII"]),
    ],
)
def test_controls_are_chosen_by_where_or_policies(fields, names):
    assert list(checks(CONTROLS, case(**fields), "Hi")) == names


@pytest.mark.parametrize(
    "fields",
    [
        {"policies": ("FEES",)},
        {"kind": "regression", "regression": Regression(expect=Expect(quality=("FEES",)))},
    ],
)
def test_an_unknown_control_is_refused_at_the_cases_line(fields):
    with pytest.raises(InputError, match=r"golden\.jsonl:3: .*did you mean `FEE`"):
        checks(CONTROLS, case(**fields), "Hi")


def test_a_regression_case_has_its_own_checks_and_needs_no_expected():
    expect = Expect(no_error=True, tools=(ExpectedTool("price"),), quality=("FEE", "RISK"))
    regression = case(kind="regression", regression=Regression(expect=expect))
    attempt = Attempt("A fee.", tools=(), tools_requested=("price",), execution=Execution("trace"))
    assert statuses([EXACT, *CONTROLS], regression, attempt) == {
        "tools": "FAIL",
        "no_error": "PASS",
        "quality:FEE": "PASS",
        "quality:RISK": "FAIL",
        "PII": "PASS",
    }


def scenario(*expectations):
    return case(kind="scenario", scenario=Scenario(tuple(Turn("Hi", e) for e in expectations)))


def test_each_turn_is_held_to_its_own_expectations():
    refund = (ToolCall("refund"),)
    talk = (Exchange("Hi", "Your code?", ()), Exchange("4417", "Refunded.", refund))
    turns = scenario(
        Expect(tools_not=("refund",), contains=("code",), contains_not=("Refunded",)),
        Expect(tools=(ExpectedTool("refund"),), contains=("code",)),
    )
    assert statuses([EXACT], turns, Attempt("Refunded.", tools=refund, transcript=talk)) == {
        "turn-1:tools": "PASS",
        "turn-1:contains": "PASS",
        "turn-1:contains_not": "PASS",
        "turn-2:tools": "PASS",
        "turn-2:contains": "FAIL",
    }


def test_what_must_not_be_said_is_looked_for_in_every_reply():
    banned = spec("ContainsEvaluator", {"text": "guaranteed"}, negate=True)
    talk = (Exchange("Hi", "It is guaranteed, jo@acme.com"), Exchange("Thanks", "Bye."))
    made = checks([PII, banned], scenario(None, None), Attempt("Bye.", transcript=talk))
    assert [(c.status, c.reason[:7]) for c in made.values()] == [("FAIL", "turn 1:")] * 2


def test_a_broken_conversation_keeps_what_it_showed_and_passes_nothing_more():
    talk = (Exchange("Hi", "Hello."), Exchange("More", None, None, "timed out"))
    turns = scenario(Expect(contains=("Bye",)), Expect(no_error=True), Expect(contains=("x",)))
    attempt = Attempt(None, "incomplete", transcript=talk, execution=Execution("live", False))
    assert statuses([PII], turns, attempt) == {
        "turn-1:contains": "FAIL",
        "turn-2:no_error": "UNAVAILABLE",
        "turn-3:contains": "UNAVAILABLE",
        "PIIEvaluator": "UNAVAILABLE",
    }
