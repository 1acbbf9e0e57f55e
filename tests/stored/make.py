"""Adds a sample of what this version stores: `python -m tests.stored.make NAME`.

A sample is a small repository. Its `.gate` folder is kept as `home`, since git would ignore it.
"""

import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.agents import eventually
from tests.support.models import Say, fake_models
from tests.support.project import Project
from tests.support.server import running

AGENT = '''\
"""Repeats a prompt, or asks a model about the weather. It waits while a file `hold` exists."""

import json
import os
import time
from pathlib import Path
from urllib.request import Request, urlopen


def forecast(city):
    return {"city": city, "sky": "rain"}


def ask(messages):
    body = json.dumps({"model": "test-model", "messages": messages}).encode()
    headers = {"Authorization": f"Bearer {os.environ['OPENAI_API_KEY']}"}
    url = f"{os.environ['OPENAI_BASE_URL']}/chat/completions"
    with urlopen(Request(url, body, headers)) as reply:
        return json.load(reply)["choices"][0]["message"]


def run(prompt):
    with Path("asked.log").open("a") as log:
        log.write(f"{prompt}\\n")
    while prompt == "third" and Path("hold").exists():
        time.sleep(0.05)
    if prompt != "Weather?":
        return prompt
    messages = [{"role": "user", "content": prompt}]
    messages.append(ask(messages))
    (call,) = messages[-1]["tool_calls"]
    result = forecast(**json.loads(call["function"]["arguments"]))
    messages.append({"role": "tool", "tool_call_id": call["id"], "content": json.dumps(result)})
    return ask(messages)["content"]
'''
ROWS = [
    {"id": "first", "prompt": "first", "expected": "first", "metadata": {"topic": "fees"}},
    {"prompt": "café", "expected": "café", "context_docs": ["A menu."]},
    {"id": "third", "prompt": "third", "expected": "third", "critical": True},
]
ENV = {"PYTHONDONTWRITEBYTECODE": "1"}


def gate(project, *args, **env):
    done = project.gate(*args, env=ENV | env)
    assert done.code == 0, done.output


def forecaster(asked):
    return "It will rain." if asked.tool_results else Say(tools=[("forecast", {"city": "Oslo"})])


def add_committed_files(project):
    project.write("advisor.py", AGENT)
    agent = {"entrypoint": "advisor:run", "tools": ["forecast"], "concurrency": 1}
    project.setup(ROWS, agent=agent, suite={"regression_suites": ["regressions"]})
    expect = {"tools": ["forecast"], "contains": ["rain"]}
    project.write(
        "regressions/trip.yaml", {"version": 1, "id": "trip", "input": "Weather?", "expect": expect}
    )
    with fake_models(forecaster) as models:
        gate(project, "cases", "record", "trip", **models.env)
    gate(project, "baseline", "update")
    shutil.rmtree(project.path / ".gate")


def add_signed_run(project):
    gate(project, "keygen")
    key = project.path / "gate.key"
    gate(project, "run", "--run-id", "signed", "--promote", GATE_SIGNING_KEY=key.read_text())
    key.unlink()


def add_unfinished_run(project):
    hold, log = project.write("hold", ""), project.write("asked.log", "")
    journal = project.path / ".gate/runs/unfinished/journal.jsonl"
    process = project.start("run", "--run-id", "unfinished", env=ENV)
    try:
        eventually(lambda: "third" in log.read_text() and journal.read_text().count("verdict") == 3)
    finally:
        process.terminate()
    assert project.finish(process).code == 30
    hold.unlink()


def add_database(project, folder):
    """Without the server's private key and the tokens' digests."""
    with running(folder) as server:
        gate(project, "run", "--run-id", "uploaded", "--promote", **server.client_env)
        project.write("server.pub", server.call("GET", "/v1/public-key").text)
    with closing(sqlite3.connect(folder / ".gate/server.db")) as database:
        database.executescript("DELETE FROM secrets; DELETE FROM tokens;")
        project.write("server.sql", "\n".join([*database.iterdump(), ""]).encode())


def make(target):
    with TemporaryDirectory() as scratch:
        project = Project(Path(scratch, "repo"))
        add_committed_files(project)
        add_signed_run(project)
        add_unfinished_run(project)
        add_database(project, Path(scratch, "server"))
        (project.path / ".gate").rename(project.path / "home")
        litter = shutil.ignore_patterns(".gitignore", "*.log", "*.lock", "__pycache__")
        shutil.copytree(project.path, target, ignore=litter)


if __name__ == "__main__":
    make(Path(__file__).parent / "samples" / sys.argv[1])
