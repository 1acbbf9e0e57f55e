"""A user's repository in a temporary folder, and the installed `gate` command run inside it."""

import json
import os
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

import yaml

BIN = Path(sys.executable).parent
GATE = str(BIN / "gate")


def clean_environment(**extra):
    """Nothing of the CI system or the developer's credentials reaches the gate."""
    kept = {name: os.environ[name] for name in ("HOME", "TMPDIR", "LANG") if name in os.environ}
    return {**kept, "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}", **extra}


def read_lines(path):
    return [json.loads(line) for line in Path(path).read_bytes().splitlines()]


@dataclass
class Finished:
    code: int
    stdout: str
    stderr: str
    folder: Path

    @property
    def json(self):
        return json.loads(self.stdout)

    @property
    def output(self):
        return self.stdout + self.stderr

    @property
    def run_dir(self):
        return self.folder / self.json["run_dir"]

    @property
    def results(self):
        return read_lines(self.run_dir / "results.jsonl")


class Project:
    def __init__(self, path):
        self.path = Path(path)
        self.path.mkdir(parents=True, exist_ok=True)

    def write(self, name, content):
        """Text is dedented, bytes are written as they are, and other values as JSON or YAML."""
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            content = textwrap.dedent(content).encode()
        elif not isinstance(content, bytes):
            if path.suffix == ".jsonl":
                content = "".join(json.dumps(row) + "\n" for row in content).encode()
            elif path.suffix == ".json":
                content = json.dumps(content).encode()
            else:
                content = yaml.safe_dump(content, sort_keys=False).encode()
        path.write_bytes(content)
        return path

    def setup(self, rows=None, evaluators=("ExactMatchEvaluator",), agent=None, suite=None, **more):
        """Writes `gate.yaml` and its dataset; a test states only what differs."""
        own = {"name": "release", "evaluators": list(evaluators)}
        if rows is not None:
            own["dataset"] = self.write("golden.jsonl", rows).name
        agent = {"agent_id": "advisor", **(agent or {})}
        self.write("gate.yaml", {"agent": agent, "suite": {**own, **(suite or {})}, **more})
        return self

    def start(self, *args, env=None, **options):
        return subprocess.Popen(
            [GATE, *map(str, args)],
            cwd=self.path,
            env=clean_environment(**(env or {})),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            **options,
        )

    def finish(self, process):
        try:
            stdout, stderr = process.communicate(timeout=300)
        finally:
            process.kill()
        assert "\nTraceback (most recent call last)" not in f"\n{stderr}", stderr
        assert "met an unexpected error" not in stdout + stderr, stdout + stderr
        return Finished(process.returncode, stdout, stderr, self.path)

    def gate(self, *args, env=None, **options):
        return self.finish(self.start(*args, env=env, **options))

    def run(self, *args, env=None):
        return self.gate("run", "--json", *args, env=env)

    def git(self, *args):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        command = ["git", *identity, *args]
        return subprocess.check_output(command, cwd=self.path, text=True).strip()

    def commit(self, message="change"):
        """Commits everything, starting the repository if need be, and returns the commit's id."""
        if not (self.path / ".git").exists():
            self.git("init", "-q", "-b", "main")
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")


def rows(passing, failing=0):
    """Recorded rows for exact match, the failing ones last."""
    return [
        {
            "id": f"case-{n}",
            "prompt": f"Question {n}?",
            "response": "right" if n < passing else "wrong",
            "expected": "right",
        }
        for n in range(passing + failing)
    ]
