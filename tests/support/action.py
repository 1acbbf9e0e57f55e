"""Runs the Action as GitHub's runner does: inputs as variables, outputs through a file."""

import json
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import yaml

from tests.support import github as fake
from tests.support.needs import REPOSITORY
from tests.support.project import clean_environment

ACTION = yaml.safe_load((REPOSITORY / "action.yml").read_text())


def github_environment(folder, github, event_name="pull_request", event=None, **variables):
    """A job's GITHUB_* variables, with the event and fresh command files put in `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    pull = event_name.startswith("pull_request")
    if event is None:
        event = fake.pull_request_event() if pull else {"repository": {"default_branch": "main"}}
    files = {"EVENT_PATH": json.dumps(event), "OUTPUT": "", "STEP_SUMMARY": ""}
    for name, text in files.items():
        (folder / name).write_text(text)
    return {
        "CI": "true",
        "GITHUB_ACTIONS": "true",
        "GITHUB_API_URL": github.url,
        "GITHUB_SERVER_URL": "https://github.com",
        "GITHUB_REPOSITORY": fake.REPOSITORY,
        "GITHUB_EVENT_NAME": event_name,
        "GITHUB_REF": f"refs/pull/{fake.PULL}/merge" if pull else "refs/heads/main",
        "GITHUB_SHA": fake.MERGE if pull else fake.HEAD,
        "GITHUB_BASE_REF": "main" if pull else "",
        "GITHUB_HEAD_REF": "topic" if pull else "",
        "GITHUB_WORKFLOW": "gate",
        "GITHUB_RUN_ID": "100",
        "GITHUB_RUN_ATTEMPT": "1",
        **{f"GITHUB_{name}": str(folder / name) for name in files},
        **variables,
    }


def input_variables(inputs):
    """All of action.yml's inputs, with defaults unless given; `dataset_path` is `dataset-path`."""
    values = {name: spec.get("default", "") for name, spec in ACTION["inputs"].items()}
    given = {name.replace("_", "-"): str(value) for name, value in inputs.items()}
    assert given.keys() <= values.keys()
    values |= {"github-token": fake.TOKEN, **given}
    return {f"INPUT_{name.upper()}": value for name, value in values.items()}


def read_outputs(path):
    pattern = r"(?ms)^([\w-]+)(?:=([^\n]*)|<<(\S+)\n(.*?)\n\3)$"
    return {name: line or lines for name, line, _, lines in re.findall(pattern, path.read_text())}


@dataclass
class Step:
    code: int
    log: str
    outputs: dict
    summary: str
    workspace: Path

    @property
    def result(self):
        return json.loads((self.workspace / self.outputs["result-file"]).read_text())

    @property
    def commands(self):
        """The lines of the log that the runner would obey."""
        lines = re.split(r"[\r\n]", self.log)
        return [line for line in lines if line.lstrip().startswith("::") or "##[" in line]


class Runner:
    """One job's runner, for a `Project` and a `FakeGitHub`."""

    def __init__(self, project, github):
        self.project, self.github = project, github
        self.folder = project.path.parent / "runner"

    def environment(self, event_name="pull_request", event=None, env=None, **inputs):
        job = github_environment(self.folder, self.github, event_name, event)
        workspace = {"GITHUB_WORKSPACE": str(self.project.path)}
        return {**job, **workspace, **input_variables(inputs), **(env or {})}

    def launch(self, variables):
        command = [sys.executable, REPOSITORY / "entrypoint.py"]
        return command, clean_environment(**variables)

    def start(self, *args, **options):
        command, env = self.launch(self.environment(*args, **options))
        return subprocess.Popen(
            command,
            cwd=self.project.path,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )

    def finish(self, process):
        """Whatever the ending, the step must have set every output and shown no traceback."""
        try:
            log = process.communicate(timeout=300)[0].decode()
        finally:
            process.kill()
        assert "\nTraceback (most recent call last)" not in f"\n{log}", log
        assert "met an unexpected error" not in log, log
        outputs = read_outputs(self.folder / "OUTPUT")
        assert outputs.keys() == ACTION["outputs"].keys(), log
        summary = (self.folder / "STEP_SUMMARY").read_text()
        return Step(process.returncode, log, outputs, summary, self.project.path)

    def run(self, *args, **options):
        """Takes the event's name and payload, `env`, and the step's inputs by name."""
        return self.finish(self.start(*args, **options))
