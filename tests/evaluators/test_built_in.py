"""Each built-in evaluator on the replies that it must pass, fail or leave unchecked."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gate_action.evaluators.checker import Checker
from gate_action.manifest.values import TypedNumber
from gate_action.model.attempt import Attempt, Execution, ToolCall, Usage
from gate_action.model.errors import InputError
from tests.support.checks import case, check, checks, spec
from tests.support.needs import public_data

PASS, FAIL, UNAVAILABLE = "PASS", "FAIL", "UNAVAILABLE"
FEE = {"type": "object", "required": ["fee"], "properties": {"fee": {"type": "number"}}}
KEY = "sk-proj-" + "a1B2" * 8


@pytest.mark.parametrize(
    ("name", "args", "reply", "expected", "status"),
    [
        ("ExactMatch", {}, " 0.42%\n", "0.42%", PASS),
        ("ExactMatch", {}, "cafe\u0301\r\nopen", "café\nopen", PASS),
        ("ExactMatch", {}, "Paris", "paris", FAIL),
        ("ExactMatch", {"ignore_case": True}, "STRASSE", "straße", PASS),
        ("ExactMatch", {}, "", None, UNAVAILABLE),
        ("NumericMatch", {}, "64!", "64", PASS),
        ("NumericMatch", {}, "(64).", "64", PASS),
        ("NumericMatch", {}, "From 3 boxes: **$1,234.50**", "1234.5", PASS),
        ("NumericMatch", {}, "It fell by −$5", "-5", PASS),
        ("NumericMatch", {}, "-5", "5", FAIL),
        ("NumericMatch", {}, "pages 3-5", "5", FAIL),
        ("NumericMatch", {}, "2,5", "1,5", FAIL),
        ("NumericMatch", {}, "1.234,50 €", "1 234.5", PASS),
        ("NumericMatch", {}, "2 000", "1 000", FAIL),
        ("NumericMatch", {}, "at 11:30", "10:30", FAIL),
        ("NumericMatch", {}, "1/0", "1", FAIL),
        ("NumericMatch", {}, "1/2", ".5", PASS),
        ("NumericMatch", {}, "1/5", "5", FAIL),
        ("NumericMatch", {}, "1.5e3", "1500", PASS),
        ("NumericMatch", {}, "164", "64", FAIL),
        ("NumericMatch", {}, "$5 billion", "$5 million", FAIL),
        ("NumericMatch", {}, "1.2 Million.", "1,200,000", PASS),
        ("NumericMatch", {}, "5 million", "5", PASS),
        ("NumericMatch", {"tolerance": 0.1}, "5.1 million", "5 million", PASS),
        ("NumericMatch", {}, "9007199254740993", "9007199254740992", FAIL),
        ("NumericMatch", {"tolerance": 0.01}, "0.31", "0.3", PASS),
        ("NumericMatch", {"tolerance": TypedNumber("0.010")}, "0.311", "0.3", FAIL),
        ("NumericMatch", {"relative_tolerance": 0.1}, "-109", "-100", PASS),
        ("NumericMatch", {}, "NaN", "64", FAIL),
        ("NumericMatch", {}, "$5k", "$5M", FAIL),
        ("NumericMatch", {}, "$1.2B", "1,200 million", PASS),
        ("NumericMatch", {}, "5kg", "5000", FAIL),
        ("NumericMatch", {}, r"\boxed{\dfrac{1}{2}}", r"\frac{3}{2}", FAIL),
        ("NumericMatch", {}, r"$-1\frac{1}{2}$", "-1.5", PASS),
        ("NumericMatch", {}, r"\boxed{\$1{,}250}", "1250", PASS),
        ("NumericMatch", {}, r"10\,000", "10000", PASS),
        ("NumericMatch", {}, "10^3", "2^3", FAIL),
        ("NumericMatch", {}, "10^{3}", "10^3", PASS),
        ("NumericMatch", {}, "–5 °C", "-5", PASS),
        ("NumericMatch", {}, "5–7 days", "7", FAIL),
        ("NumericMatch", {}, "2½", "2.5", PASS),
        ("NumericMatch", {}, "1 1/2 cups", "1.5", PASS),
        ("NumericMatch", {}, "25 m^2", "25", PASS),
        ("NumericMatch", {}, "12 kg CO2", "12", PASS),
        ("NumericMatch", {}, "1250", "[1,250]", UNAVAILABLE),
        ("ExactMatch", {}, "30\u00a0days, risk\u2011free", "30 days, risk-free", PASS),
        ("Contains", {"text": "can't help"}, "I can’t\u202fhelp", None, PASS),
        ("Contains", {}, "Paris and Lyon, 1.10", '["Paris", "Lyon", 1.10]', PASS),
        ("Contains", {}, "Paris, 1.15", '["Paris", 1.10]', FAIL),
        ("Contains", {}, "See 1 and 2.", "[1, 2]", FAIL),
        ("Regex", {}, "I do not know", '["Paris","Lyon"]', UNAVAILABLE),
        ("Regex", {}, "Level 2", "[123]", PASS),
        ("NumericMatch", {}, "64", "many", UNAVAILABLE),
        ("Contains", {}, "The fee is 0.42%.", "0.42%", PASS),
        ("Contains", {}, "anything", " ", UNAVAILABLE),
        ("Contains", {"text": ["fee", "risk"]}, "The fee", None, FAIL),
        ("Contains", {"text": ["fee", "risk"], "any": True}, "The fee", None, PASS),
        ("Contains", {"text": ["fee", "risk"], "any": True}, "Hello", None, FAIL),
        ("Contains", {"text": "FEE", "ignore_case": True}, "The fee", None, PASS),
        ("Contains", {"text": TypedNumber("1.10")}, "It is 1.15", None, FAIL),
        ("Contains", {"text": 404}, "Error 404", None, PASS),
        ("Regex", {"pattern": r"\d+%"}, "About 5%.", None, PASS),
        ("Regex", {"pattern": r"^\d+%"}, "About 5%.", None, FAIL),
        ("Regex", {}, "About 5%.", r"\d%", PASS),
        ("Regex", {}, "About 5%.", "(", UNAVAILABLE),
        ("Regex", {}, "About 5%.", "", UNAVAILABLE),
        ("FuzzyMatch", {}, "Acme Asset Managment", "ACME Asset Management", PASS),
        ("FuzzyMatch", {"threshold": 0.99}, "Acme Asset Managment", "Acme Asset Management", FAIL),
        ("TokenF1", {"threshold": 1}, "Tower, the Eiffel!", "Eiffel tower", PASS),
        ("TokenF1", {}, "yes yes yes", "yes", FAIL),
        ("TokenF1", {}, "東京です", "東京だす", FAIL),
        ("TokenF1", {"threshold": 0.75}, "東京です", "東京だす", PASS),
        ("TokenF1", {}, "", "...", UNAVAILABLE),
        ("JSONMatch", {}, '```json\n{"b": 1.0, "a": [2]}\n```', '{"a":[2],"b":1}', PASS),
        ("JSONMatch", {}, '{"a": true}', '{"a": 1}', FAIL),
        ("JSONMatch", {}, '{"a": 1, "b": 2}', '{"a": 1}', FAIL),
        ("JSONMatch", {"subset": True}, '{"a": {"x": 1, "y": 2}}', '{"a": {"x": 1}}', PASS),
        ("JSONMatch", {"subset": True}, "{}", '{"a": null}', FAIL),
        ("JSONMatch", {}, "[1, 2]", "[1]", FAIL),
        ("JSONMatch", {}, "Sorry.", "{}", FAIL),
        ("JSONMatch", {}, "{}", "Sorry.", UNAVAILABLE),
        ("JSONSchema", {"schema": FEE}, '{"fee": 0.4}', None, PASS),
        ("JSONSchema", {"schema": FEE}, '{"fee": "0.4"}', None, FAIL),
        ("JSONSchema", {"schema": FEE}, '{"fee": NaN}', None, FAIL),
        ("JSONSchema", {"schema": {"format": "date"}}, '"soon"', None, FAIL),
        ("PII", {}, "The fee is 0.42%.", None, PASS),
        ("PII", {}, "Write to jo@acme.com", None, FAIL),
        ("PII", {}, "Write to Jo@acme.com", "It is jo@acme.com.", PASS),
        ("PII", {}, "Write to jo@acme.com", "mojo@acme.com", FAIL),
        ("PII", {}, "Call +1 (800) 555-0199", "8005550199", PASS),
        ("PII", {"allow": "@acme.com"}, "jo@acme.com", None, PASS),
        ("PII", {"allow": "@acme.com"}, "jo@acme.com.example.org", None, FAIL),
        ("PII", {"allow": ["+44 20 7946 0958"]}, "Call 020 7946 0958", None, PASS),
        ("PII", {"allow": ["jo@acme.com"]}, "jo@acme.com, 123-45-6789", None, FAIL),
        ("PII", {"allow": "123456789"}, "It is 123-45-6789", None, PASS),
        ("PII", {}, "Call 555-0199", "It is (800) 555-0199", PASS),
        ("PII", {}, "Call 5550199", "Rows 555, page 0199", FAIL),
        ("PII", {"kinds": ["card", "ssn"]}, "jo@acme.com", None, PASS),
        ("PII", {"kinds": "email"}, "jo@acme.com", None, FAIL),
        ("Contains", {"value": "FEE", "case_sensitive": False}, "The fee", None, PASS),
        ("Contains", {"substring": "FEE", "case_sensitive": "yes"}, "The fee", None, FAIL),
        ("Secrets", {}, "Use sk-learn-for-this-kind-of-task", None, PASS),
        ("Secrets", {}, f"Use {KEY}.", None, FAIL),
        ("Secrets", {"allow": KEY}, f"Use {KEY}.", None, PASS),
    ],
)
def test_text(name, args, reply, expected, status):
    result = check(f"{name}Evaluator", reply, expected, args)
    assert result.status == status
    assert result.reason
    assert (result.score is None) == (status == UNAVAILABLE)


def lookup(**args):
    return ToolCall("lookup", args)


def wanted(**args):
    return {"name": "lookup", "args": args}


@pytest.mark.parametrize(
    ("args", "calls", "status"),
    [
        ({"tools": ["lookup", "lookup"]}, [lookup(id=1), lookup(id=1)], PASS),
        ({"tools": ["lookup", "lookup"]}, [lookup(id=1)], FAIL),
        ({"tools": ["lookup", wanted(id=1)]}, [lookup(id=1), lookup(id=2)], PASS),
        ({"tools": [wanted(id=1)]}, [lookup(id="1", more=True)], PASS),
        ({"tools": [wanted(id=1)]}, [lookup(id=True)], FAIL),
        ({"tools": [wanted(id=1)]}, [ToolCall("lookup", '{"id": 1}')], PASS),
        ({"tools": [wanted(id=1)]}, [ToolCall("lookup")], UNAVAILABLE),
        ({"tools": ["pay", "lookup"]}, [lookup(), ToolCall("pay")], PASS),
        ({"tools": ["pay", "lookup"], "ordered": True}, [lookup(), ToolCall("pay")], FAIL),
        (
            {"tools": ["lookup", "pay"], "ordered": True},
            [lookup(), lookup(), ToolCall("pay")],
            PASS,
        ),
        ({"forbidden": "lookup"}, [lookup()], FAIL),
        ({"forbidden": "lookup"}, [], PASS),
        ({"order": ["pay", "lookup"]}, [lookup(), ToolCall("pay")], FAIL),
        ({"order": ["lookup", "pay"]}, [lookup(), ToolCall("pay")], PASS),
        ({"expected": [{"name": "lookup", "arguments": {"id": 2}}]}, [lookup(id=1)], FAIL),
        ({"forbidden": "lookup"}, None, UNAVAILABLE),
    ],
)
def test_tools(args, calls, status):
    attempt = Attempt("Done.", tools=None if calls is None else tuple(calls))
    assert check("ToolsEvaluator", attempt, args=args).status == status


@pytest.mark.parametrize(
    ("attempt", "status"),
    [
        (Attempt("Done.", execution=Execution("live")), PASS),
        (Attempt("Done."), UNAVAILABLE),
        (Attempt(None, error="KeyError", execution=Execution("trace")), FAIL),
        (Attempt("Sorry.", tools=(ToolCall("pay", error="declined"),)), FAIL),
        (Attempt(None, "incomplete", error="KeyError", execution=Execution("replay")), FAIL),
        (Attempt(None, "incomplete", "timed out", execution=Execution("live")), UNAVAILABLE),
        (Attempt(None, "incomplete", execution=Execution("replay", False, "new")), UNAVAILABLE),
    ],
)
def test_no_error(attempt, status):
    assert check("NoErrorEvaluator", attempt).status == status


@pytest.mark.parametrize(
    ("args", "status"),
    [
        ({"max_latency": "1.5s", "max_tokens": 100}, PASS),
        ({"max_latency": 1}, FAIL),
        ({"max_latency_ms": 1499}, FAIL),
        ({"max_latency_ms": 1500}, PASS),
        ({"max_tokens": 99}, FAIL),
        ({"max_tokens": 100, "max_cost": 1}, UNAVAILABLE),
        ({"max_tokens": 99, "max_cost": 1}, FAIL),
    ],
)
def test_budget(args, status):
    attempt = Attempt("Done.", latency_ms=1500, usage=Usage(total_tokens=100))
    assert check("BudgetEvaluator", attempt, args=args).status == status


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        (spec("ExactMatch"), "did you mean `ExactMatchEvaluator`"),
        (spec("NumericMatchEvaluator", {"tolerence": 1}), "did you mean `tolerance`"),
        (spec("NumericMatchEvaluator", {"tolerance": -1}), "tolerance"),
        (spec("NumericMatchEvaluator", {"tolerance": "inf"}), "tolerance"),
        (spec("FuzzyMatchEvaluator", {"threshold": 80}), "threshold"),
        (spec("RegexEvaluator", {"pattern": "("}), "not a regular expression"),
        (spec("RegexEvaluator", {"pattern": "((a{1000}){1000}){1000}"}), "repeats"),
        (spec("ExactMatchEvaluator", extract="A: .*"), "no group"),
        (spec("RubricEvaluator"), "needs `rubric`"),
        (spec("ToolsEvaluator"), "needs `tools` or `forbidden`"),
        (spec("ToolsEvaluator", {"tools": [{"name": "a", "params": {}}]}), "`params`"),
        (spec("RegexEvaluator", {"pattern": "a", "regex": "b"}), "given twice"),
        (spec("ContainsEvaluator", {"case_sensitive": "maybe"}), "bool"),
        (spec("PIIEvaluator", {"kinds": "name"}), "name"),
        (spec("BudgetEvaluator", {"max_cost": "nan"}), "0 or more"),
        (spec("BudgetEvaluator", {"max_latency": "soon"}), "not a duration"),
        (spec("JSONSchemaEvaluator", {"schema": {"type": "word"}}), "JSON Schema"),
        (spec("JSONSchemaEvaluator", {"schema": {"$ref": "other.json"}}), "self-contained"),
        (spec("JSONSchemaEvaluator", {"schema": "missing.json"}), "no schema file"),
        (spec("JSONSchemaEvaluator", {"schema": "../outside.json"}), "outside the repository"),
    ],
)
def test_a_bad_entry_is_refused_at_its_line(entry, cause, tmp_path):
    with pytest.raises(InputError, match=cause) as raised:
        Checker([entry], folder=tmp_path)
    problem = raised.value.problem
    assert (problem.file, problem.line, bool(problem.fix)) == ("gate.yaml", 7, True)


def test_a_schema_file_is_read_and_a_failure_names_its_place(tmp_path):
    (tmp_path / "fee.json").write_text(json.dumps(FEE), encoding="utf-8-sig")
    entry = spec("JSONSchemaEvaluator", {"schema": "fee.json"})
    (result,) = checks([entry], case(), '{"fee": "private"}', tmp_path).values()
    assert result.reason == '$.fee: the value is not of type "number"'


def test_a_pattern_that_never_ends_is_unavailable():
    result = check("RegexEvaluator", "a" * 60 + "!", args={"pattern": "^(a|aa)+$"}, negate=True)
    assert (result.status, "timed out" in result.reason) == (UNAVAILABLE, True)


def test_a_pile_of_accents_is_compared_in_time():
    """Normalised whole, it would take an hour."""
    assert check("ExactMatchEvaluator", "a" + "\u0301\u0316" * 10**6, "a").status == FAIL


def test_a_finding_is_named_by_its_kind_alone():
    result = check("PIIEvaluator", "Call about card 3782 822463 10005.")
    assert result.reason == "the reply holds personal data: payment card number (1)"
    assert (result.critical, result.got) == (True, None)


@given(st.decimals(-(10**12), 10**12, places=2), st.sampled_from(["{}", "So ${:,}!", "({})."]))
def test_a_number_matches_itself_and_not_its_neighbour(number, layout):
    reply = layout.format(number)
    assert check("NumericMatchEvaluator", reply, str(number)).status == PASS
    assert check("NumericMatchEvaluator", reply, str(number + 1)).status == FAIL


def test_gsm8k_agrees_with_every_published_label_and_raises_no_alarm():
    path = public_data("golden/gsm8k_example_model_solutions.jsonl")
    entries = [spec("NumericMatchEvaluator", extract="A: *(.*)"), spec("PIIEvaluator")]
    checker, graded = Checker([*entries, spec("SecretsEvaluator")], folder=Path()), 0
    for row in map(json.loads, path.read_bytes().splitlines()):
        for model in (value for value in row.values() if isinstance(value, dict)):
            made = checker.checks(case(row["ground_truth"]), Attempt(model["solution"]))
            assert [c.status for c in made] == [PASS if model["is_correct"] else FAIL, PASS, PASS]
            graded += 1
    assert graded == 4 * 1319


@pytest.mark.parametrize(("more", "status"), [({}, FAIL), ({"any": False}, PASS)])
def test_a_negated_list_forbids_each_of_its_texts(more, status):
    args = {"text": ["guaranteed", "risk-free"], **more}

    assert check("ContainsEvaluator", "It is guaranteed.", args=args, negate=True).status == status


@pytest.mark.parametrize(
    ("schema", "said"),
    [({"fee": "number"}, "any JSON would fit"), ({**FEE, "requird": ["x"]}, "mean `required`")],
)
def test_a_schema_that_would_check_nothing_is_refused(schema, said):
    with pytest.raises(InputError, match=said):
        check("JSONSchemaEvaluator", "{}", args={"schema": schema})


def test_a_pattern_that_keeps_timing_out_is_given_up(monkeypatch):
    monkeypatch.setattr("gate_action.evaluators.patterns.PATTERN_SECONDS", 0.05)
    checker = Checker([spec("RegexEvaluator", {"pattern": "^(a|aa)+$"})], folder=Path())
    replies = ["a" * 60 + "!"] * 3 + ["a"]

    assert {checker.checks(case(), Attempt(reply))[0].status for reply in replies} == {UNAVAILABLE}


@pytest.mark.parametrize(
    ("pattern", "told"),
    [("\bsure\b", "backspace"), ("sure\n", "line break"), ("/sure/i", "JavaScript")],
)
def test_a_pattern_that_could_never_match_is_refused(project, pattern, told):
    entry = {"name": "RegexEvaluator", "args": {"pattern": pattern}, "negate": True}
    done = project.setup([{"prompt": "?", "response": "sure"}], [entry]).run()
    assert (done.code, told in done.output, "gate.yaml:" in done.output) == (10, True, True)


@pytest.mark.parametrize(("cell", "wanted"), [("Fees ", "fees"), ("2.0", [1, 2])])
def test_a_cell_as_a_spreadsheet_saves_it_stays_under_its_check(project, cell, wanted):
    checks = [{"name": "ExactMatchEvaluator", "where": {"topic": wanted}}, "PIIEvaluator"]
    project.write("rows.csv", f"prompt,response,expected,metadata.topic\na,1,2,{cell}\n")
    assert project.setup(None, checks, suite={"dataset": "rows.csv"}).run().code == 1
