"""A pull request with a working agent, and the two doors through which its gate can be run."""

import json
from contextlib import suppress
from dataclasses import dataclass
from threading import Event

from tests.support.action import Runner, github_environment
from tests.support.agents import eventually, numbered
from tests.support.github import TOKEN
from tests.support.http import serve

CASES = 4


@dataclass
class Ending:
    code: int
    log: str
    result: dict | None  # None where the gate had no way to write it.
    outputs: dict | None = None


class Cli:
    """`gate` in a workflow's step, so that it posts the comment and the status too."""

    def __init__(self, project, github):
        self._project = project
        job = github_environment(project.path.parent / "runner", github)
        self._env = {**job, "GITHUB_TOKEN": TOKEN}

    def start(self, env, merge=None, **options):
        command = ["merge", merge] if merge else ["run"]
        named = {name.replace("_", "-"): value for name, value in options.items()}
        flags = [f"--no-{n}" if value is False else f"--{n}={value}" for n, value in named.items()]
        return self._project.start(*command, "--json", *flags, env=self._env | env)

    def finish(self, process):
        done = self._project.finish(process)
        return Ending(done.code, done.output, done.json if done.stdout else None)


class Action:
    def __init__(self, project, github):
        self._runner = Runner(project, github)

    def start(self, env, **inputs):
        return self._runner.start(env=env, **inputs)

    def finish(self, process):
        step = self._runner.finish(process)
        result = step.result if step.outputs["result-file"] else None
        return Ending(step.code, step.log, result, step.outputs)


class Scene:
    """Left alone, its gate passes: the agent repeats each prompt, as the rows expect."""

    def __init__(self, project, github, door, stack):
        self.project, self.github, self.enter = project, github, stack.enter_context
        self._door, self._process, self._over = door(project, github), None, Event()
        self.env = {}
        self.faults = {}  # What the agent does in place of answering, by the case's number.
        self.agent = self.enter(serve(self._respond))
        stack.callback(self._over.set)
        self.setup()

    def setup(self, rows=None, agent=None, **more):
        live = {"url": self.agent.url, "concurrency": 1, "retries": 0}
        rows = numbered(CASES) if rows is None else rows
        self.project.setup(rows, agent=live if agent is None else agent, **more)

    def run(self, **options):
        self._process = self._door.start(self.env, **options)
        return self._door.finish(self._process)

    def hang(self):
        self._over.wait()

    def when_two_are_done(self, act):
        """Calls `act` with the gate's process while it waits for its third answer."""

        def fault():
            eventually(lambda: len(self.passed_on_disk()) == 2)
            return act(self._process)

        self.faults[2] = fault

    def passed_on_disk(self):
        """The ids of passing cases in run folders, finished or not."""
        passed = set()
        for path in self.project.path.glob(".gate/runs/*/*.jsonl"):
            for line in path.read_bytes().splitlines():
                with suppress(ValueError):
                    result = json.loads(line)
                    passed |= {result["id"]} if result.get("verdict") == "PASS" else set()
        return passed

    def _respond(self, request):
        prompt = request.json["prompt"]
        fault = self.faults.get(int(prompt.split()[-1]))
        return (fault and fault()) or prompt
