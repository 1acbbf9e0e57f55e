import csv
import io
import json
import math
import os

import pytest
from hypothesis import HealthCheck, assume, example, given, settings
from hypothesis import strategies as st

from gate_action.cases.json_rows import MAX_JSON_BYTES
from gate_action.cases.records import MAX_ROW_CHARACTERS

BOM = "\ufeff"
ROW = '{"prompt": "Fee, in %?", "response": "1.10", "expected": "1.10"}'
TABLE = 'prompt,response,expected\n"Fee, in %?",1.10,1.10\n'
LIVE = {"command": "cat"}


def meaning(cases):
    return [(case.id, case.prompt, case.response, case.expected) for case in cases]


@pytest.mark.parametrize(
    ("name", "content", "line"),
    [
        ("a.jsonl", f"{BOM}\r\n{ROW}\r\n \r\n", 2),
        ("a.jsonl", f"\r{ROW}\r", 2),
        ("a.jsonl", '{"Input": "Fee, in %?", "RESPONSE": 1.10, "Expected ": 1.10, "x": NaN}', 1),
        ("a.jsonl", f'{{"prompt": NaN, "response": null}}\n{{}}\n{ROW}', 3),
        ("a.jsonl", f"[\n{ROW}\n]", 2),
        ("a.JSON", f"{BOM}[\r\n\r\n{ROW}]", 3),
        ("a.json", f'{{"tags": ["x"], "n": NaN,\n"rows": [\n{ROW}]}}', 3),
        ("a.json", f"\n{ROW}\n", 2),
        ("a.json", f"{ROW}\n{{}}\n", 1),
        ("a.csv", BOM + TABLE.replace("\n", "\r\n"), 2),
        ("a.csv", "Prompt;Response;Expected\nFee, in %?;1.10;1.10\n;;\n", 2),
        ("a.csv", "sep=^\nprompt^response^expected\nFee, in %?^1.10^1.10", 3),
        ("a.csv", f"Golden set,,\nPrompt\n,,\n\n{TABLE},\n", 6),
        ("a.csv", 'prompt, response, expected\n"Fee, in %?", 1.10, "1.10"', 2),
        ("a.csv", ',prompt,response,expected,,\n0,"Fee, in %?",1.10,1.10,,', 2),
        ("a.csv", TABLE + "prompt,response,expected\n", 2),
        ("a.csv", "prompt\tresponse\texpected\nFee, in %?\t1.10\t1.10", 2),
        ("a.csv", 'prompt,response,expected,"Own\nnotes"\n"Fee, in %?",1.10,1.10,', 3),
        ("a.tsv", "input\tresponse\texpected\nFee, in %?\t1.10\t1.10", 2),
    ],
)
def test_a_file_as_people_save_it_gives_the_same_cases(read, name, content, line):
    cases = read.rows(name, content.encode())
    assert meaning(cases) == meaning(read.rows("clean.jsonl", ROW))
    assert (cases[0].file, cases[0].line, cases[0].expected) == (name, line, "1.10")


@pytest.mark.parametrize(
    ("name", "content", "line", "told"),
    [
        ("a.jsonl", f'{ROW}\n{{"question": "a", "answer": "b"}}', 2, "{prompt: question}"),
        ("a.jsonl", f"{ROW}\n\n{{'prompt': 'a'}}", 3, "not valid JSON"),
        ("a.jsonl", f"{ROW}\n{ROW[:20]}", 2, "not valid JSON"),
        ("a.jsonl", f'{ROW}\n"text"', 2, "not a JSON object"),
        ("a.jsonl", '{"prompt": "a"}', 1, "no agent is set"),
        ("a.jsonl", '{"prompt": null, "response": "a"}', 1, "`prompt` is empty"),
        ("a.jsonl", '{"prompt": "a", "input": "b", "response": "a"}', 1, "could each be"),
        ("a.jsonl", ROW[:-1] + ', "critical": "maybe"}', 1, "`true` or `false`"),
        ("a.jsonl", ROW[:-1] + ', "metadata": 3}', 1, "not a JSON object"),
        ("a.jsonl", ROW[:-1] + ', "evaluators": [{"nme": "A"}]}', 1, "Did you mean `name`?"),
        ("a.jsonl", ROW[:-1] + ', "evaluators": ["A", "A"]}', 1, "own `id`"),
        ("a.jsonl", ROW[:-1] + ', "agent_id": "other"}', 1, "the manifest says `advisor`"),
        ("a.jsonl", ROW[:-1] + ', "metadata": ' + '{"a":' * 70 + "1" + "}" * 71, 1, "nested"),
        ("a.jsonl", ROW + '\n{"a":' + "[" * 100_000, 2, "nested"),
        ("a.json", f"[\n{ROW}\n{ROW}]", 3, "not a JSON list"),
        ("a.json", f'{{"a": [{ROW}], "b": [{ROW}]}}', 1, "several lists"),
        ("a.json", '{"prompt": {"0": "a", "1": "b"}, "expected": {"0": 1, "1": 2}}', 1, "columns"),
        ("a.json", '{"prompt": ["a", "b"], "expected": ["c", "d"]}', 1, "columns"),
        ("a.json", f"[{ROW},\n3]", 2, "not a JSON object"),
        ("a.csv", TABLE + '"two\nlines",a,a\nshort,a\n', 5, "2 cells, but the header has 3"),
        ("a.csv", TABLE + "a, b,c,d\n", 3, "4 cells"),
        ("a.csv", TABLE + '"open,a,a\nb,b,b\n', 3, "quotes do not pair up"),
        ("a.csv", "a,b,c\n" + TABLE, 1, "the header is below it"),
        ("a.csv", "Title\nquestion;answer\na;b\n", 3, "`question`, `answer`"),
        ("a.csv", "prompt,expected,Expected\na,b,c\n", 2, "could each be"),
        ("a.csv", "id,prompt,expected\n7,a,a\n\n7 ,b,b\n", 4, "on line 2 and again on line 4"),
        ("a.csv", "prompt,expected,agent_version\na,a,1.1\nb,b,\nc,c,1.10", 4, "line 2 says `1.1`"),
        ("a.csv", (TABLE + "café,a,a\n").encode("cp1252"), 3, "not UTF-8"),
        ("a.csv", (TABLE + "café,a,a\n").replace("\n", "\r").encode("mac-roman"), 3, "not UTF-8"),
        ("a.tsv", TABLE.encode("utf-16"), 1, "not UTF-8"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_row_gets_its_line_cause_and_fix(read, name, content, line, told):
    message = read.refusal(read.rows, name, content)
    assert message.startswith(f"{name}:{line}: ")
    assert told in message


@pytest.mark.parametrize("name", ["a.jsonl", "a.csv"])
def test_a_row_past_the_limit_is_refused(read, name):
    assert "over the limit" in read.refusal(read.rows, name, b"x" * (MAX_ROW_CHARACTERS + 1))


def test_a_file_past_a_limit_is_refused(read):
    assert "20,000 keys" in read.refusal(
        read.rows, "a.csv", f"prompt{',' * 20_000}\na{',' * 20_000}"
    )
    os.truncate(read.write("a.json", "["), MAX_JSON_BYTES + 1)
    manifest = "agent: {agent_id: a}\nsuite: {dataset: a.json}"
    assert "JSON Lines" in read.refusal(read.cases, manifest)


def test_a_missing_or_foreign_file_is_named(read):
    assert "`.csv`" in read.refusal(read.rows, "a.xlsx", b"PK")
    manifest = "agent: {agent_id: a}\nsuite:\n  dataset: gone.csv\n"
    assert "gate.yaml:3: there is no file `gone.csv`" in read.refusal(read.cases, manifest)
    assert "no cases to check" in read.refusal(read.cases, "agent: {agent_id: a}")


@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "a.csv"])
def test_an_empty_file_has_no_cases(read, name):
    assert read.rows(name, b"\n") == []


def test_no_value_is_not_an_empty_one(read):
    rows = [{"prompt": "a", "response": "", "expected": none} for none in (None, math.nan, "")]
    assert [case.expected for case in read.rows("a.jsonl", rows)] == [None, None, ""]
    table = read.rows("a.csv", "prompt,response,expected\na,b,\nc,,d\n")
    assert [(case.response, case.expected) for case in table] == [("b", None), (None, "d")]


def test_with_an_agent_a_response_is_neither_needed_nor_kept(read):
    cases = read.rows("a.jsonl", [{"prompt": "a"}, {"prompt": "b", "response": "c"}], LIVE)
    assert [case.response for case in cases] == [None, None]


@pytest.mark.parametrize("name", ["a.jsonl", "a.json"])
def test_what_pythons_json_writes_is_read(read, name):
    prompt = 'NaN "Infinity" \\ud83d 😀 '
    [case] = read.rows(name, [{"prompt": prompt + "\ud83d", "response": -math.inf}])
    assert (case.prompt, case.response) == (prompt + "\ufffd", "-Infinity")


def test_other_values_read_as_their_json_text(read):
    [case] = read.rows("a.jsonl", '{"id": 0, "prompt": 5, "response": false, "expected": [1.50]}')
    assert meaning([case]) == [("0", "5", "false", "[1.50]")]


def test_identity_is_of_the_input_alone(read):
    rows = [{"prompt": "a", "response": str(n)} for n in range(3)]
    rows.append({"prompt": "a", "response": "0", "context_docs": "b"})
    first, second, third, grounded = (case.id for case in read.rows("a.jsonl", rows))
    assert first == "2bd4aa01326115da"  # Committed baselines depend on it.
    assert (second, third) == (f"{first}-2", f"{first}-3")
    assert not grounded.startswith(first)


def test_identity_does_not_depend_on_how_accents_are_saved(read):
    rows = [{"prompt": text, "context_docs": text} for text in ("caf\xe9", "cafe\u0301")]
    composed, split = read.rows("a.jsonl", rows, LIVE)
    assert (split.input_digest, split.prompt) == (composed.input_digest, "cafe\u0301")


def test_a_rows_own_arguments_stay_as_typed(read):
    [case] = read.rows("a.jsonl", ROW[:-1] + ', "evaluators": {"name": "A", "args": {"n": 1.10}}}')
    number = case.evaluators[0].args["n"]
    assert (number, str(number)) == (1.1, "1.10")


def test_a_spreadsheet_holds_all_that_json_does(read):
    row = {
        "prompt": "a\nb",
        "expected": "c",
        "critical": True,
        "context_docs": ["d", "e"],
        "policies": ["F", "G"],
        "metadata": {"n": 1.5, "topic": "fees"},
        "evaluators": [{"name": "A", "args": {"n": 1}}],
    }
    table = (
        "prompt,expected,Critical,Context Docs,policies,metadata,METADATA.TOPIC,evaluators\r\n"
        '"a\r\nb",c,TRUE,"[""d"", ""e""]","F, G","{""n"": 1.5}",fees,'
        '"[{""name"": ""A"", ""args"": {""n"": 1}}]"\r\n'
    )
    for [case] in (read.rows("a.jsonl", [row]), read.rows("a.csv", table.encode())):
        assert (case.prompt, case.critical, case.metadata) == ("a\nb", True, row["metadata"])
        assert (case.context_docs, case.policies) == (("d", "e"), ("F", "G"))
        assert [(spec.name, spec.args) for spec in case.evaluators] == [("A", {"n": 1})]


def test_columns_descend_and_replace_the_usual_names(read):
    row = {"Q": "a", "prompt": "system", "response": "old", "runs": [{"text": "b"}], "x.y": "c"}
    columns = {"prompt": "q", "response": "runs.-1.text", "expected": "x.y"}
    cases = read.rows("a.jsonl", [row, {**row, "runs": []}], columns=columns)
    assert [case[1:] for case in meaning(cases)] == [("a", "b", "c"), ("a", None, "c")]
    message = read.refusal(read.rows, "a.jsonl", [row], columns=columns | {"expected": "runs.0.z"})
    assert "gate.yaml:8: no row of the dataset has `runs.0.z`" in message


def test_sample_input_is_one_row(read):
    [case] = read.cases("""\
        agent: {agent_id: a}
        suite:
          sample_input: {prompt: no, response: 1.10, metadata: {n: 2}, critical: true}
        """)
    assert (case.prompt, case.response, case.metadata) == ("no", "1.10", {"n": 2})
    assert (case.critical, case.file, case.line) == (True, "gate.yaml", 3)


CELL = st.text(st.sampled_from('ab1.,;|\t"\n é😀\\'), min_size=1).filter(str.strip)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(st.lists(st.tuples(CELL, CELL), min_size=1, max_size=4), st.sampled_from(",;\t"))
@example([("1", '\t"1')], "\t")
def test_every_format_gives_the_rows_that_were_written(read, pairs, delimiter):
    cells = "".join(map("".join, pairs))
    assume(not (delimiter == "\t" and "\t" in cells and "\n" in cells))  # It may read as two rows.
    table = io.StringIO()
    csv.writer(table, delimiter=delimiter).writerows([("prompt", "expected"), *pairs])
    rows = [{"prompt": prompt, "expected": expected} for prompt, expected in pairs]
    expected = meaning(read.rows("a.jsonl", rows))
    assert [(prompt, answer) for _, prompt, _, answer in expected] == pairs
    assert meaning(read.rows("a.csv", table.getvalue().encode())) == expected
    assert meaning(read.rows("a.json", json.dumps(rows, indent=2).encode())) == expected


def test_tsv_without_quoting_loses_no_row(project):
    def run(*lines):
        project.write("a.tsv", "\n".join(["prompt\tresponse\texpected", *lines, ""]).encode())
        return project.setup(suite={"dataset": "a.tsv"}).run()

    done = run('"Hi" she said\t1\t1', '"two\nlines"\t2\t2', '"a ""b"""\t3\t3')
    assert [each["prompt"] for each in done.results] == ['"Hi" she said', "two\nlines", 'a "b"']
    done = run('"Hi\t1\t2', "b\t3\t4", 'screen of 5"\t2\t2')
    assert done.code == 10
    assert "a.tsv:2" in done.output
    assert "down to line 4" in done.output
