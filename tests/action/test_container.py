"""The real image, with the workspace owned by another user, as on GitHub's runner."""

import json
import shutil
import subprocess

import pytest

from tests.support import needs
from tests.support.container import RUNNER_USER, ContainerRunner, action_container
from tests.support.github import HEAD, TOKEN, pull_request_event
from tests.support.project import rows

pytestmark = pytest.mark.timeout(1800)  # The first test waits for the base image and the build.


@pytest.fixture(scope="module")
def container(tmp_path_factory):
    with action_container(tmp_path_factory) as made:
        yield made


@pytest.fixture
def runner(project, github, container):
    return ContainerRunner(project, github, container)


def owners(project):
    return {path.lstat().st_uid for path in project.path.rglob("*")}


def test_gsm8k_creates_the_comment_and_then_edits_it(project, runner, github):
    data = needs.public_data("golden/gsm8k_example_model_solutions.jsonl")
    shutil.copy(data, project.path / "gsm8k.jsonl")
    numeric = {"name": "NumericMatchEvaluator", "extract": "A: *(.*)"}
    for model, passed, github.head, verdict, state in [
        ("6b_finetuning", 286, HEAD, "fail", "failure"),
        ("175b_verification", 742, "c" * 40, "pass", "success"),
    ]:
        columns = {
            "prompt": "question",
            "response": f"{model}.solution",
            "expected": "ground_truth",
        }
        suite = {"dataset": "gsm8k.jsonl", "columns": columns}
        project.setup(evaluators=[numeric], suite=suite, gate={"min_pass_rate": 0.5})
        step = runner.run(event=pull_request_event(github.head))
        assert (step.code, step.outputs["gate-verdict"]) == (int(verdict == "fail"), verdict)
        assert float(step.outputs["score"]) == passed / 1319
        [comment] = github.comments
        assert f"{passed}/1319" in comment["body"] and verdict.upper() in step.summary
        posted = [(status["state"], status["sha"]) for status in github.statuses[-2:]]
        assert posted == [("pending", github.head), (state, github.head)]
    assert owners(project) == {RUNNER_USER}


def test_all_that_it_writes_goes_to_the_workspaces_owner(project, runner):
    project.write("checks.py", "def anything(sample):\n    return True\n")
    project.setup(
        rows(1, 1),
        evaluators=["ExactMatchEvaluator", "checks:anything"],
        suite={"regression_suites": ["cases/promoted"]},
        regressions={"promote_failures": "proposed"},
    )
    (project.path / "cases/promoted").mkdir(parents=True)
    assert runner.run("push", command="baseline").code == 0
    assert owners(project) == {RUNNER_USER}
    step = runner.run(artifact_dir=project.path / "out/reports", result_file="deep/er/result.json")
    assert (step.outputs["artifact-dir"], step.result["counts"]["total"]) == ("out/reports", 2)
    assert owners(project) == {RUNNER_USER}


AGENT = """
    import importlib.util, json, os, pathlib

    def run(prompt):
        try:
            parent = pathlib.Path(f"/proc/{os.getppid()}/environ").read_text()
        except OSError:
            parent = ""
        seen = {
            "user": os.getuid(),
            "environment": dict(os.environ),
            "parent": parent,
            "has_gate": bool(importlib.util.find_spec("gate_action")),
        }
        pathlib.Path("seen.json").write_text(json.dumps(seen))
        return "right"

    if __name__ == "__main__":
        print(run(input()))
"""


@pytest.mark.parametrize("agent", [{"entrypoint": "agent:run"}, {"command": "python3 agent.py"}])
def test_a_live_agent_is_the_owner_and_has_no_credentials(project, runner, agent):
    project.setup(rows(1), agent=agent).write("agent.py", AGENT)
    env = {"ACTIONS_RUNTIME_TOKEN": "runtime-token-0123", "MODEL_API_KEY": "the-agents-own"}
    step = runner.run(env=env, token="server-token-0123")
    assert step.outputs["gate-verdict"] == "pass", step.log
    text = (project.path / "seen.json").read_text()
    seen = json.loads(text)
    assert (seen["user"], seen["has_gate"]) == (RUNNER_USER, False)
    assert seen["environment"]["MODEL_API_KEY"] == "the-agents-own"
    for secret in (TOKEN, "runtime-token-0123", "server-token-0123", "INPUT_", "GITHUB_OUTPUT"):
        assert secret not in text
    assert owners(project) == {RUNNER_USER}


def test_the_image_has_the_command_all_bytecode_and_no_server(container):
    store, name = container
    script = """
        gate --version
        cd /opt/gate/packages
        for source in gate_action/action/main github/Requester; do
          ls "${source%/*}/__pycache__/${source##*/}".*.pyc
        done
        /opt/gate/bin/python -c 'import rapidfuzz.distance.metrics_cpp, genai_prices, jsonschema_rs'
        test ! -e pip && test ! -e fastapi && test ! -e sqlalchemy
    """
    done = subprocess.run([*store.command(name), "sh", "-ec", script], capture_output=True)
    assert done.returncode == 0, done.stderr
