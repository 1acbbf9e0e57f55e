"""`gate init`, `gate validate` and `gate run`, on the files that users write."""

import json
import shutil
import subprocess

import pytest
import yaml

from tests.support.http import Reply, serve
from tests.support.needs import REPOSITORY, program, public_data
from tests.support.project import BIN, read_lines, rows
from tests.support.server import running


def test_what_init_writes_passes_as_it_is(project):
    written = project.gate("init", "--json").json["written"]
    assert written == ["gate.yaml", "golden.jsonl", ".github/workflows/gate.yml"]
    assert project.gate("validate", "--json").json["warnings"] == []
    ran = project.run()
    assert (ran.code, ran.json["gate_verdict"], ran.json["counts"]["passed"]) == (0, "pass", 3)


def test_init_overwrites_only_with_force(project):
    dataset = project.write("golden.jsonl", "mine")
    assert "Kept your golden.jsonl" in project.gate("init").stdout
    manifest = project.write("gate.yaml", "mine")
    again = project.gate("init")
    assert (again.code, manifest.read_text(), dataset.read_text()) == (10, "mine", "mine")
    assert "--force" in again.stderr
    assert project.gate("init", "--force").code == 0
    assert "mine" not in (manifest.read_text(), dataset.read_text())


def test_a_manifest_in_a_folder_gets_its_own_sound_workflow(project):
    project.commit()
    assert project.gate("init", "bots/help: desk").code == 0
    workflow = project.path / ".github/workflows/gate-bots-help-desk.yml"
    job = yaml.safe_load(workflow.read_text())["jobs"]["gate-bots-help-desk"]
    assert job["permissions"] == {"contents": "read", "pull-requests": "write", "statuses": "write"}
    assert job["steps"][-1]["uses"] == "gate-action/gate-action@v0"
    assert project.run("--manifest", job["steps"][-1]["with"]["manifest"]).code == 0
    subprocess.run([program("actionlint"), workflow], check=True)


def test_the_demo_passes(project):
    shutil.copytree(REPOSITORY / "examples/fund-advisor", project.path / "demo")
    ran = project.run("--manifest", "demo/gate.yaml")
    assert (ran.json["gate_verdict"], ran.json["counts"]["passed"]) == ("pass", 6)


def test_a_fourth_failing_row_turns_a_pass_into_a_failure(project):
    """The dataset is named on the command line, from the working directory."""
    agent = {"agent_id": "fund-advisor", "agent_version": "1.1.0"}
    suite = {"name": "release-gate", "evaluators": ["ExactMatchEvaluator", "PIIEvaluator"]}
    project.write("config/agent.yaml", {"agent": agent, "suite": suite})
    checked = project.gate("validate", "config/agent.yaml", "--json")
    assert [note["code"] for note in checked.json["warnings"]] == ["no_dataset"]
    for failing in (0, 1):
        project.write("golden.jsonl", [row | agent for row in rows(3, failing)])
        ran = project.run("--config", "config/agent.yaml", "--dataset-path", "golden.jsonl")
        counts = ran.json["counts"]
        assert (ran.code, counts["passed"], counts["total"]) == (failing, 3, 3 + failing)


@pytest.mark.parametrize(
    ("model", "passed"),
    [
        ("6b_finetuning", 286),
        ("6b_verification", 515),
        ("175b_finetuning", 458),
        ("175b_verification", 742),
    ],
)
def test_gsm8k_verdicts_agree_with_the_published_labels(project, model, passed):
    dataset = public_data("golden/gsm8k_example_model_solutions.jsonl")
    columns = {"prompt": "question", "response": f"{model}.solution", "expected": "ground_truth"}
    evaluator = {"name": "NumericMatchEvaluator", "extract": "A: *(.*)"}
    ran = project.setup(None, [evaluator], suite={"columns": columns}).run(
        "--dataset-path", dataset
    )
    assert (ran.json["counts"]["passed"], ran.json["counts"]["total"]) == (passed, 1319)
    labels = ["PASS" if row[model]["is_correct"] else "FAIL" for row in read_lines(dataset)]
    assert [result["verdict"] for result in ran.results] == labels


@pytest.mark.parametrize("lacking", ["a,,b", "a,b,"])
def test_a_row_with_nothing_to_compare_is_never_green(project, lacking):
    project.write("a.csv", f"prompt,response,expected\nq,r,r\n{lacking}\n")
    ran = project.setup(suite={"dataset": "a.csv"}).run()
    assert (ran.code, ran.json["gate_verdict"]) == (3, "insufficient_evidence")


def test_a_number_in_args_or_where_is_found_as_typed(project):
    row = {"prompt": "a", "metadata": {"release": "2.10"}}
    project.write("a.jsonl", [row | {"response": "is 1.10"}, row | {"response": "is 1.15"}])
    project.write("gate.yaml", """\
        agent: {agent_id: a}
        suite:
          dataset: a.jsonl
          evaluators:
            - {name: ContainsEvaluator, args: {text: 1.10}, where: {metadata.release: 2.10}}
        """)  # fmt: skip
    assert [result["verdict"] for result in project.run().results] == ["PASS", "FAIL"]


def test_a_bad_last_row_stops_validate_and_run_before_any_call(project):
    with serve(lambda request: "right") as agent:
        project.setup([*rows(300), {"question": "a"}], agent={"url": agent.url})
        checked, ran = project.gate("validate", "--json"), project.run()
    assert (checked.code, checked.json["valid"], ran.code, agent.requests) == (10, False, 10, [])
    assert "golden.jsonl:301: this row has no `prompt`" in checked.stderr
    assert checked.json["failure_reason"] in ran.stderr


@pytest.mark.parametrize(
    ("settings", "told"),
    [
        ({"evaluators": ["ExactMatchEvaluater"]}, "ExactMatchEvaluator"),
        ({"agent": {"spec_file": "gone.json"}}, "no file `gone.json`"),
        ({"agent": {"entrypoint": "a:b", "requirements": "gone.txt"}}, "no file `gone.txt`"),
        ({"agent": {"url": "http://127.0.0.1/${NEVER_SET}"}}, "NEVER_SET"),
        ({"trigger": {"paths": ["!"]}}, "names no path"),
        ({"baseline": {"file": "golden.jsonl"}}, "golden.jsonl"),
    ],
)
def test_validate_refuses_what_a_run_would(project, settings, told):
    checked = project.setup(rows(1), **settings).gate("validate")
    assert (checked.code, checked.stdout) == (10, "")
    assert told in checked.stderr


def test_validate_counts_calls_and_flags_globs_without_calling(project):
    project.write("prompts/a.txt", "")
    project.write(
        "talks/a.yaml", {"persona": "A customer.", "turns": [{"user": "Hi"}], "trials": 2}
    )
    with serve(lambda request: "right") as agent:
        project.setup(
            rows(3),
            [{"name": "RubricEvaluator", "args": {"rubric": "Polite."}, "where": {"id": "case-1"}}],
            agent={"url": agent.url, "headers": {"X-Key": "written-in-place"}},
            suite={"scenarios": ["talks/*.yaml", "tlaks/*.yaml"]},
            trigger={"paths": ["prompts/**", "promts/**"]},
        )
        checked = project.gate("validate", "--json")
    assert (checked.code, checked.json["valid"], agent.requests) == (0, True, [])
    assert checked.json["cases"] == {"total": 4, "rows": 3, "regression_cases": 0, "scenarios": 1}
    assert checked.json["calls"] == {"agent": 3 + 2 * 7, "judge": 1, "simulated_user": 2 * 6}
    told = [note["message"].split()[0] for note in checked.json["warnings"]]
    assert told == ["`tlaks/*.yaml`", "`promts/**`", "Some"]
    assert "written-in-place" not in checked.output


def test_validate_warns_of_a_misspelt_key_and_of_rows_that_nothing_answers(project):
    project.setup([*rows(2), {"prompt": "a", "expected": "b", "critcal": True, "notes": "c"}])
    checked = project.gate("validate")
    unanswered, misspelt = (line for line in checked.stdout.splitlines() if "Warning" in line)
    assert checked.code == 0
    assert "golden.jsonl:3" in unanswered
    assert "`critcal` is ignored. Did you mean `critical`?" in misspelt


def test_remote_passes_with_a_real_server(project, tmp_path):
    with running(tmp_path) as server:
        checked = project.setup(rows(1)).gate(
            "validate", "--remote", "--json", env=server.client_env
        )
    remote = checked.json["remote"]
    assert (checked.code, remote["valid"], bool(remote["workspace_id"])) == (0, True, True)
    assert [check["resource"] for check in remote["checks"]] == ["server", "workspace", "baseline"]


def test_remote_asks_the_agent_and_the_judge_once_each(project):
    statuses = {"/agent": 200, "/v1/chat/completions": 200}
    answer = {"choices": [{"message": {"content": "Yes"}, "finish_reason": "stop"}]}

    def checks(*options):
        checked = project.gate("validate", "--remote", *options, env={"OPENAI_API_KEY": "k" * 20})
        return checked.code, checked

    with serve(lambda request: Reply(answer, statuses[request.path])) as server:
        judge = {"provider": "openai", "model": "small", "base_url": f"{server.url}/v1"}
        project.setup(rows(3), agent={"url": f"{server.url}/agent"}, judge=judge)
        code, checked = checks("--json")
        assert [request.path for request in server.requests] == list(statuses)
        found = [(check["resource"], check["code"]) for check in checked.json["remote"]["checks"]]
        assert (code, found) == (0, [("baseline", "ok"), ("agent", "ok"), ("judge", "ok")])

        statuses["/v1/chat/completions"] = 401
        code, checked = checks("--json")
        assert (code, checked.json["valid"], checked.json["remote"]["valid"]) == (20, False, False)

        statuses["/agent"] = 404
        code, checked = checks()
        assert code == 31
        assert "FAILED agent.url" in checked.stdout


def test_remote_fails_for_a_refusing_server_and_an_unknown_baseline(project):
    project.setup(rows(1))
    with serve(lambda request: Reply(status=403)) as server:
        env = {"GATE_API_URL": server.url, "GATE_API_TOKEN": "t" * 20}
        checked = project.gate("validate", "--remote", "--json", env=env)
    first = checked.json["remote"]["checks"][0]
    assert (checked.code, first["resource"], first["valid"]) == (20, "server", False)

    checked = project.setup(rows(1), baseline={"run_id": "gone"}).gate("validate", "--remote")
    assert checked.code == 10
    assert "FAILED baseline.run_id" in checked.stdout


def test_the_printed_schema_accepts_our_manifests_and_refuses_a_misspelling(project):
    printed = project.gate("schema")
    assert printed.json == json.loads((REPOSITORY / "schemas/manifest.schema.json").read_text())
    project.gate("init")
    wrong = project.write("wrong.yaml", {"agent": {"agent_id": "a", "timout": "1s"}})
    check = [BIN / "check-jsonschema", "--schemafile", project.write("schema.json", printed.json)]
    ours = [project.path / "gate.yaml", *REPOSITORY.glob("examples/*/gate.yaml")]
    assert subprocess.run([*check, *ours]).returncode == 0
    assert b"timout" in subprocess.run([*check, wrong], capture_output=True).stdout
