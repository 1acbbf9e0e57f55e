"""The host action, in a workflow that `act` runs on this machine."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.support import needs
from tests.support.action import read_outputs
from tests.support.github import REPOSITORY, TOKEN, pull_request_event
from tests.support.needs import REPOSITORY as SOURCE
from tests.support.project import rows

ACT = """pull_request -P ubuntu-latest=-self-hosted --action-offline-mode --no-cache-server
    --artifact-server-addr 127.0.0.1 --cache-server-addr 127.0.0.1 --container-daemon-socket -"""
PYTHON = 'echo "$PATH"; command -v python3; python3 -m pip freeze'
WORKFLOW = f"""
    on: pull_request
    jobs:
      gate:
        runs-on: ubuntu-latest
        steps:
          - uses: actions/checkout@v4
          - run: ({PYTHON}) > "$SEEN/before"
          - id: gate
            uses: ./vendor/.github/actions/host
            with:
              dataset-path: other.jsonl
          - if: always()
            env:
              OUTPUTS: ${{{{ toJSON(steps.gate.outputs) }}}}
              VERDICT: ${{{{ steps.gate.outputs.gate-verdict }}}} ${{{{ steps.gate.outcome }}}}
            run: |
              echo "$OUTPUTS" > "$SEEN/outputs"
              echo "$VERDICT" > "$SEEN/verdict"
              ({PYTHON}) > "$SEEN/after"
"""


@pytest.fixture
def vendored(project):
    for name in (".github/actions", "gate_action", "requirements"):
        shutil.copytree(SOURCE / name, project.path / "vendor" / name)
    shutil.copy(SOURCE / "entrypoint.py", project.path / "vendor")
    return project


def test_a_later_step_reads_the_verdict(vendored, github, tmp_path):
    """The agent imports a module that only the job's own Python has."""
    act, project = needs.program("act"), vendored
    project.write("agent.py", "import hypothesis\ndef run(prompt): return 'right'")
    project.setup(agent={"entrypoint": "agent:run"}, gate={"min_pass_rate": 1})
    project.write("other.jsonl", [*rows(3), {"prompt": "Hard?", "expected": "other"}])
    project.write(".github/workflows/gate.yml", WORKFLOW)
    project.commit()
    project.git("remote", "add", "origin", f"https://github.com/{REPOSITORY}")
    (tmp_path / "event.json").write_text(json.dumps(pull_request_event()))
    own = {name: value for name, value in os.environ.items() if not name.startswith("GITHUB_")}
    own |= {"ACT_DISABLE_VERSION_CHECK": "1", "PATH": f"{sys.prefix}/bin:{own['PATH']}"}
    options = [f"--eventpath={tmp_path}/event.json", f"--action-cache-path={tmp_path}/act"]
    options += [f"--env=GITHUB_API_URL={github.url}", f"--env=SEEN={tmp_path}"]
    command = [act, *ACT.split(), *options, f"--secret=GITHUB_TOKEN={TOKEN}"]
    done = subprocess.run(command, cwd=project.path, env=own, capture_output=True, text=True)
    log = done.stdout + done.stderr
    assert (tmp_path / "verdict").read_text() == "fail failure\n", log
    outputs = json.loads((tmp_path / "outputs").read_text())
    assert (outputs["score"], outputs["exit-code"], outputs["passed"]) == ("0.75", "1", "false")
    assert github.states == ["pending", "failure"] and len(github.comments) == 1
    assert (tmp_path / "before").read_text() == (tmp_path / "after").read_text()


def test_a_failed_install_says_so(vendored, tmp_path):
    vendored.write("vendor/requirements/action.txt", "not a requirement")
    launch = [sys.executable, vendored.path / "vendor/.github/actions/host/launch.py"]
    env = {**os.environ, "RUNNER_TEMP": str(tmp_path), "GITHUB_OUTPUT": str(tmp_path / "outputs")}
    done = subprocess.run(launch, env=env, capture_output=True, text=True)
    assert done.returncode == 20 and "could not be installed" in done.stdout
    assert read_outputs(tmp_path / "outputs")["gate-verdict"] == "error"
    assert not list(tmp_path.glob("*/ready"))
