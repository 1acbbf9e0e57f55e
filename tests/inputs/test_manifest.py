import json
import os
from datetime import date
from fractions import Fraction

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from gate_action.manifest.models import Manifest
from gate_action.manifest.project import find_manifests, load_project
from gate_action.manifest.values import expand_environment, natural, parse_duration
from gate_action.manifest.yaml_file import MAX_YAML_BYTES, YamlFile
from gate_action.model.errors import InputError
from gate_action.model.policy import Control, Levels, Waiver

AGENT = "agent:\n  agent_id: advisor\n"


def test_text_stays_as_typed_and_arguments_keep_their_types(read):
    project = read.project("""\
        agent:
          agent_id: no
          agent_version: 1.10
          url: http://127.0.0.1/chat
          body: {n: 2, t: 0.70, stream: false, zip: 007, word: no, quoted: "3", none: null}
        suite:
          name: 2027-01-01
          evaluators:
            - {name: A, args: {value: 1.10, n: [2, on], deep: {min: 0.50}}, required: no}
        """)
    agent, [spec] = project.manifest.agent, project.evaluators
    assert (agent.agent_id, agent.agent_version, agent.kind) == ("no", "1.10", "url")
    assert project.manifest.suite.name == "2027-01-01"
    assert repr(list(agent.body.values())) == "[2, 0.7, False, '007', 'no', '3', None]"
    assert spec.args == {"value": 1.1, "n": [2, "on"], "deep": {"min": 0.5}}
    assert (str(spec.args["value"]), spec.required, spec.line) == ("1.10", False, 9)


@pytest.mark.parametrize(
    ("rest", "line", "told"),
    [
        ("suite:\n  evalutors: [A]", 4, "Did you mean `evaluators`?"),
        ("Suite: {}", 3, "Did you mean `suite`?"),
        ("suite:\n  min_pass_rate: 1", 4, "belongs at `gate.min_pass_rate`"),
        ("suite:\n  evaluators:\n  - name: A\n    tolerance: 1", 6, "go under `args`"),
        ("suite:\n  evaluators:\n  - args: {}", 5, "`suite.evaluators[0].name` is missing"),
        ("suite:\n  evaluators:\n  - A\n  - A", 6, "already at gate.yaml:5"),
        ("suite:\n  evaluators:\n  - A\n  -", 6, "but is empty"),
        ("suite:\n  columns: {promt: q}", 4, "Did you mean `prompt`?"),
        ("suite:\n  dataset: [a, b]", 4, "must be text, but is a list"),
        ("suite:\n  dataset: ../../x.jsonl", 4, "outside the repository"),
        ("suite:\n  dataset: a.csv\n  sample_input: {prompt: a}", 5, "beside a dataset"),
        ("suite:\n  controlbook: gone.yaml", 4, "no file `gone.yaml`"),
        ("suite: {}\nsuite: {}", 4, "also on line 3"),
        ("gate:\n  min_pass_rate: 95", 4, "`0.95` or `95%`"),
        ("gate:\n  min_pass_rate: 0,95", 4, "must be a number, but is `0,95`"),
        ("gate:\n  min_pass_rate: nan", 4, "min_pass_rate"),
        ("gate:\n  fail_on: warnings", 4, "Did you mean `warning`?"),
        ("gate:\n  max_new_failures: -1", 4, "at least 0"),
        ("baseline:\n  file: a\n  run_id: b", 5, "cannot both be set"),
        ("version: 2", 3, "reads version 1"),
        ("  timeout: soon", 3, "not a duration"),
        ("  timeout: 0s", 3, "more than 0"),
        ("  url: localhost:8000", 3, "`http://`"),
        ("  entrypoint: advisor.py", 3, "`module:function`"),
        ("  url: http://a\n  command: b", 4, "cannot both be set"),
        ("  start: node server.js", 3, "no effect without `agent.url`"),
        ("  url: http://a\n  body: {q: {{prompt}}}", 4, '`"{{prompt}}"`'),
        ("trigger:\n  paths:\n  - !docs/**", 5, "quotes"),
        ("trigger:\n  paths:\n  - *.md", 5, "quotes"),
        ("trigger:\n  paths: ['']", 4, "not blank"),
        ("suite:\n\tname: a", 4, "no tabs"),
        ("suite:\n  name:\xa0a\n  dataset: b", 5, "no-break space"),
        ('suite:\n  evaluators: [{name: A, extract: "\\d"}]', 4, "single quotes"),
        ("---\nsuite: {}", 3, "second YAML document"),
        ("candidate: {}\nevaluation: {}", 3, "In place of `evaluation`, use `suite`"),
        ("baseline:\n  deployment_id: 1", 4, "`baseline.branch`"),
        ("suite:\n  regression_cases: [a]", 4, "`suite.regression_suites`"),
    ],
)
def test_a_mistake_gets_its_line_cause_and_fix(read, rest, line, told):
    message = read.refusal(read.project, f"{AGENT}{rest}\n".encode())
    assert message.startswith(f"gate.yaml:{line}: ")
    assert told in message


@pytest.mark.parametrize(
    ("content", "told"),
    [
        (b"", "`agent` is missing"),
        (b"- a\n", "this file must be a mapping"),
        (b"agent:\n  agent_id: caf\xe9\n", "gate.yaml:2: this is not UTF-8"),
        (b"a: " + b"[" * 70 + b"]" * 70, "nested over 64"),
        (b"a: " + b"[" * 100_000, "nest"),
        (b"#" * (MAX_YAML_BYTES + 1), "over 4 MiB"),
        (b"a: &a [*a]", "names no anchor"),
        (b"a: &a " + b"x" * 2**20 + b"\nb: [*a, *a, *a, *a]", "aliases expanded"),
        (
            b"a0: &a0 x\n"
            + b"".join(b"a%d: &a%d [*a%d, *a%d]\n" % (n + 1, n + 1, n, n) for n in range(40)),
            "aliases expanded",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_is_no_manifest_is_refused(read, content, told):
    assert told in read.refusal(read.project, content)


def test_windows_files_anchors_and_blank_sections_read_as_usual(read):
    text = """\
        ---
        agent: {agent_id: advisor}
        trigger:
        suite:
          scenarios: talks
          evaluators:
            - &first {name: A, args: {n: 1}}
            - {id: second, <<: *first, args: {n: 2}}
        ---
        """
    plain = read.project(text)
    saved = read.project(b"\xef\xbb\xbf" + plain.path.read_bytes().replace(b"\n", b"\r\n"))
    assert (saved.manifest, saved.evaluators) == (plain.manifest, plain.evaluators)
    assert [(spec.name, spec.args["n"]) for spec in plain.evaluators] == [("A", 1), ("A", 2)]
    assert (plain.manifest.suite.scenarios, plain.manifest.trigger.paths) == (("talks",), ())


def test_json_is_read_as_yaml(read):
    name = "😀 \\ud83d\\ude00"
    written = json.dumps({"agent": {"agent_id": name}}, indent="\t")
    assert read.project(written.encode()).manifest.agent.agent_id == name


def test_gate_settings_controlbook_and_policy_make_one_policy(read):
    read.write("controls.yaml", """\
        controls:
          - {id: FEE-1, ref: 2210.10, rubric: States the fee., min_pass_rate: 0.9}
          - {id: PII-1, evaluator: PIIEvaluator, critical: true}
        """)  # fmt: skip
    read.write("policy.yaml", """\
        correctness: {warn_drop: 2%, fail_drop: 0.05}
        latency: {fail_rise: 1.0, required: true}
        waivers: [{case: 007, until: 2027-03-01, reason: RISK-412}]
        """)  # fmt: skip
    gate = {"min_pass_rate": "99.9%", "policy_file": "policy.yaml"}
    suite = {"evaluators": ["A"], "controlbook": "controls.yaml"}
    project = read.project({"agent": {"agent_id": "a"}, "suite": suite, "gate": gate})
    policy = project.policy
    assert policy.min_pass_rate == Fraction(999, 1000)
    assert policy.levels == {"correctness": Levels(0.02, 0.05), "latency": Levels(None, 1, True)}
    assert policy.waivers == (Waiver("007", date(2027, 3, 1), "RISK-412"),)
    assert policy.controls == (
        Control("FEE-1", "2210.10", Fraction(9, 10)),
        Control("PII-1", critical=True),
    )
    assert [(spec.name, spec.args, spec.control) for spec in project.evaluators[1:]] == [
        ("RubricEvaluator", {"rubric": "States the fee."}, True),
        ("PIIEvaluator", {}, True),
    ]

    read.write("policy.yaml", "cost: {warn_rise: 0.5}")
    changed = read.project()
    assert changed.digest == project.digest
    assert changed.configuration_digest != project.configuration_digest


@pytest.mark.parametrize(
    ("key", "content", "told"),
    [
        ("suite: {controlbook", "controls: []", "something in it"),
        ("suite: {controlbook", "controls: [{id: A}]", "checks nothing"),
        ("suite: {controlbook", "controls: [{id: A, rubric: a, evaluator: B}]", "cannot both"),
        ("suite: {controlbook", "controls: [{id: A, rubric: a}, {id: A, rubric: b}]", "own `id`"),
        ("gate: {policy_file", "latency: {warn_drop: 0.1}", "Did you mean `warn_rise`?"),
        ("gate: {policy_file", "waivers: [{case: a, until: 01/03/2027, reason: b}]", "year-month"),
    ],
)
def test_mistakes_in_a_named_file_are_placed_there(read, key, content, told):
    read.write("named.yaml", f"\n{content}")
    message = read.refusal(read.project, f"{AGENT}{key}: named.yaml}}")
    assert message.startswith("named.yaml:2: ")
    assert told in message


def test_a_link_may_not_lead_out_of_the_repository(read, project, tmp_path):
    (outside := tmp_path / "outside.jsonl").touch()
    (project.path / "link.jsonl").symlink_to(outside)
    assert "outside" in read.refusal(read.project, AGENT + "suite: {dataset: link.jsonl}")
    assert "outside" in read.refusal(read.project, AGENT, dataset_path="link.jsonl")
    assert read.project(dataset_path=str(outside)).dataset == outside


def test_named_files_start_at_the_root_of_the_repository(read, project):
    (project.path / ".git").mkdir()
    for name in ("checks.py", "tools/prices.py", "unrelated.py"):
        read.write(f"bot/{name}", "")
    read.write("bot/gate.yaml", """\
        agent: {agent_id: a, entrypoint: "advisor:run", tools: ["tools.prices:quote"]}
        suite: {dataset: ../data/x.csv, scenarios: talks/*.yaml, evaluators: ["checks:polite"]}
        """)  # fmt: skip
    assert set(load_project("bot").named_files()) == {
        *("bot/gate.yaml", "data/x.csv", "bot/talks/*.yaml", "bot/gate-baseline.jsonl"),
        *("bot/advisor.py", "bot/tools/prices.py", "bot/checks.py"),
    }
    read.write("agent.js", "")
    named = read.project(AGENT + "  command: node agent.js --fast").named_files()
    assert named == ["gate.yaml", "agent.js", "gate-baseline.jsonl"]


def test_manifests_are_found_by_name_or_by_their_keys(read, project):
    wanted = [read.write("a/gate.yaml", "broken"), read.write("b/bot.yml", AGENT + "suite: {}")]
    for name in (".github/workflows/gate.yml", "node_modules/x/gate.yaml", "compose.yaml"):
        read.write(name, "agent: {}")
    assert find_manifests(project.path) == wanted


def test_reading_leaves_the_environment_as_it_was(read):
    before = dict(os.environ)
    read.project(AGENT)
    assert dict(os.environ) == before


@pytest.mark.parametrize(
    ("text", "seconds"), [("0", 0), ("1.5", 1.5), ("500ms", 0.5), ("1h 30m", 5400), ("2 M", 120)]
)
def test_durations(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize("text", ["", "-5s", "5x", "inf", "1e9", "721h"])
def test_what_is_no_duration(text):
    with pytest.raises(ValueError, match=f"`{text}`"):
        parse_duration(text)


def test_variables_are_filled_in_unless_empty_or_the_gates_own(monkeypatch):
    for name, value in {"HOST": "a${B}", "EMPTY": "", "GATE_API_TOKEN": "hidden"}.items():
        monkeypatch.setenv(name, value)
    assert expand_environment("https://${HOST}/$HOST") == "https://a${B}/$HOST"
    for name in ("EMPTY", "NEVER_SET", "GATE_API_TOKEN"):
        with pytest.raises(InputError, match=name) as raised:
            expand_environment(f"${{{name}}}")
        assert "hidden" not in str(raised.value)


JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(-1e9, 1e9, width=32)
    | st.text("ab :#*-\n"),
    lambda inner: st.lists(inner) | st.dictionaries(st.text("abc", min_size=1), inner),
    max_leaves=10,
)


@given(JSON)
def test_what_pyyaml_writes_reads_back(value):
    assert natural(YamlFile(yaml.safe_dump(value).encode(), "f").value) == value


@given(
    st.sampled_from(list(Manifest.model_fields)),
    st.sampled_from(["tools", "evaluators", "paths", "body", "timeout", "columns"]),
    JSON,
)
def test_any_value_gives_a_manifest_or_a_placed_error(section, key, value):
    content = {"agent": {"agent_id": "a"}}
    content[section] = {**content.get(section, {}), key: value}
    try:
        assert YamlFile(yaml.safe_dump(content).encode(), "f").read_as(Manifest).agent.agent_id
    except InputError as error:
        assert error.problem.line and error.problem.fix
