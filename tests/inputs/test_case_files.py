import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from msgspec import structs

from gate_action.cases.load import unmatched_sources
from gate_action.cases.regressions import read_cases
from gate_action.cases.writing import new_case_path, set_status, write_case
from gate_action.model.case import (
    Case,
    EvaluatorSpec,
    Expect,
    ExpectedTool,
    Regression,
    Replay,
    Scenario,
    Turn,
)

MANIFEST = """\
    agent: {agent_id: a, command: cat}
    suite: {regression_suites: [cases], scenarios: [talks/*.yaml]}
    """


def test_a_scenario_is_read_whole(read):
    read.write("talks/refund.yaml", """\
        id: refund
        trials: {run: 3, min_pass: 2}
        goal: Verifies first.
        turns:
          - {user: 1182, expect: {tools_not: refund}}
          - {user: no, expect: {tools: [verify, {name: refund, args: {order: 1182, sum: 9.50}}]}}
        """)  # fmt: skip
    read.write("talks/off.yaml", {"enabled": False, "persona": "A customer."})
    [case] = read.cases(MANIFEST)
    tools = (ExpectedTool("verify"), ExpectedTool("refund", {"order": 1182, "sum": 9.5}))
    turns = (Turn("1182", Expect(tools_not=("refund",))), Turn("no", Expect(tools=tools)))
    assert (case.id, case.kind, case.prompt) == ("refund", "scenario", "1182")
    assert case.scenario == Scenario(turns, "Verifies first.", trials=3, min_pass=2)


def test_only_active_and_proposed_cases_run_and_each_file_once(read):
    for status in ("active", "proposed", "rejected", "archived"):
        read.write(f"cases/deep/{status}.yml", {"id": status, "status": status, "input": "a"})
    read.write("cases/active.recording.json", {})
    cases = read.cases(MANIFEST.replace("[cases]", "[cases, cases/deep/active.yml]"))
    assert [(case.id, case.advisory) for case in cases] == [("active", False), ("proposed", True)]
    assert len(list(read_cases(read.project()))) == 4


@pytest.mark.parametrize(
    ("name", "content", "told"),
    [
        ("talks/a.yaml", "goal: a", "nobody speaks"),
        ("talks/a.yaml", "{persona: a, trials: {run: 2, min_pass: 3}}", "can never pass"),
        ("talks/a.yaml", "turns: [{user: a, expect: {tool: b}}]", "Did you mean `tools`?"),
        ("talks/a.yaml", "{id: taken, persona: a}", "line 1 of cases/z.yaml"),
        ("cases/a.yaml", "{input: a, status: activ}", "Did you mean `active`?"),
        ("cases/a.yaml", "\ufeffinput: Café order #1182 is late", "starts a comment"),
        ("cases/a.yaml", "{input: a, expect: {contains_not: [“refund”]}}", "curly quotes"),
        ("cases/a.yaml", "{prompt: a}", "`input`"),
        ("cases/a.yaml", "{input: a, version: 2}", "upgrade"),
        ("cases/a.yaml", "{input: a, recording: ../../r.json}", "outside the repository"),
    ],
)
def test_a_mistake_is_placed_in_its_file(read, name, content, told):
    read.write("cases/z.yaml", {"id": "taken", "input": "a"})
    read.write(name, content)
    message = read.refusal(read.cases, MANIFEST)
    assert message.startswith(f"{name}:1: ")
    assert told in message


def test_sources_that_are_not_there_are_told(read, project):
    notes = unmatched_sources(read.project(MANIFEST))
    assert [note.message.split()[0] for note in notes] == ["`cases`", "`talks/*.yaml`"]
    (project.path / "cases").mkdir()
    read.write("talks/a.yaml", {"persona": "a"})
    assert unmatched_sources(read.project()) == []
    read.write("a.csv", "prompt\n")
    [note] = unmatched_sources(read.project(dataset_path="a.csv"))
    assert note.code == "empty_dataset"
    assert "no file `a.yaml`" in read.refusal(read.cases, MANIFEST.replace("[cases]", "[a.yaml]"))


def test_quotes_and_comments_that_leave_no_doubt_are_read(read):
    read.write("cases/a.yaml", "id: a # 1\ninput: 'Order #1' #2\nexpected: “b” or “c”  #3")
    [case] = read.cases(MANIFEST)
    assert (case.id, case.prompt, case.expected) == ("a", "Order #1", "“b” or “c”")


TRICKY = ["1e5", "null", "no", "1.10", "TRUE", "tRue", " a\n\n", "<<", "“a”", "a #1"]
TEXT = st.text() | st.sampled_from(TRICKY)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(TEXT, st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.booleans())
def test_a_written_case_reads_back_the_same(read, text, number):
    project = read.project(MANIFEST)
    path, values = project.folder / "cases" / "a.yaml", {"text": text, "number": number, text: 1}
    regression = Regression(
        "proposed",
        Expect(True, (ExpectedTool("a"), ExpectedTool("b", values))),
        {"trace": text},
        str(path.with_suffix(".recording.json")),
        Replay(tools={"a": "live"}),
    )
    spec = EvaluatorSpec("A", values, negate=True)
    case = Case("a", "", text, "cases/a.yaml", 2, None, text, "regression", False, (text,))
    case.metadata, case.evaluators, case.regression = values, (spec,), regression
    write_case(path, case)
    [found] = read_cases(project)
    specs = tuple(structs.replace(spec, file="", line=0) for spec in found.evaluators)
    assert structs.replace(found, input_digest="", evaluators=specs) == case


def test_a_new_case_gets_a_free_name_inside_the_suite(read, project):
    loaded = read.project(MANIFEST)
    first = new_case_path(loaded, "../a b")
    assert first == project.path / "cases" / "a-b.yaml"
    read.write(first, "mine")
    assert new_case_path(loaded, "a/b") != first


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "# é😀\r\ninput: a\r\nstatus: 'proposed' # b",
            "# é😀\r\ninput: a\r\nstatus: archived # b",
        ),
        ("# a\r\ninput: |\r\n  status: b", "# a\r\nstatus: archived\r\ninput: |\r\n  status: b"),
        ("status:\ninput: a", "status: archived\ninput: a"),
        ("{input: a}", "{status: archived, input: a}"),
    ],
)
def test_setting_a_status_changes_nothing_else(read, before, after):
    path = read.write("cases/a.yaml", before.encode())
    project = read.project(MANIFEST)
    set_status(project, next(read_cases(project)), "archived")
    assert path.read_bytes().decode() == after
