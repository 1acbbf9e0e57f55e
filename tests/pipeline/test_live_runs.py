import itertools
import signal
import threading
from collections import Counter

import pytest

from tests.support.http import Reply, serve
from tests.support.models import fake_models, verdict
from tests.support.project import read_lines, rows


class StallingAgent:
    """Answers at once, except that question 5 hangs until it is released."""

    def __init__(self):
        self.stalled, self.released = threading.Event(), threading.Event()

    def __call__(self, request):
        if request.json["prompt"] == "Question 5?":
            self.stalled.set()
            self.released.wait(60)
        return "right"


@pytest.fixture
def stalling(project):
    agent = StallingAgent()
    with serve(agent) as server:
        project.setup(rows(8), agent={"url": server.url, "concurrency": 1})
        agent.calls = lambda: Counter(request.json["prompt"] for request in server.requests)
        yield agent
        agent.released.set()


def start_until_stalled(project, agent):
    process = project.start("run", "--json", "--run-id", "one", "--follow")
    assert agent.stalled.wait(60)
    while "case-4" not in process.stderr.readline():
        assert process.poll() is None
    return process


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_run_resumes_without_paying_twice(project, stalling, stop):
    process = start_until_stalled(project, stalling)
    assert project.gate("resume", "one").code == 10
    process.send_signal(stop)
    stopped = project.finish(process)
    if stop != signal.SIGKILL:
        assert (stopped.code, stopped.json["release_gate"]["reason_code"]) == (30, "cancelled")
        assert (stopped.json["counts"]["passed"], stopped.json["counts"]["incomplete"]) == (5, 3)
    assert project.gate("runs", "--json").json["runs"][0]["status"] == "UNFINISHED"

    stalling.released.set()
    resumed = project.gate("resume", "one", "--json")
    assert (resumed.code, resumed.json["candidate"]["run_id"]) == (0, "one")
    assert [result["id"] for result in resumed.results] == [f"case-{n}" for n in range(8)]
    assert [prompt for prompt, count in stalling.calls().items() if count > 1] == ["Question 5?"]
    assert project.gate("verify", "one").code == 0


def test_an_answer_that_waited_for_its_judge_is_not_asked_again_unless_private(project):
    waiting, released = threading.Barrier(3, timeout=60), threading.Event()

    def judge(asked):
        if not released.is_set():
            waiting.wait()
            released.wait(60)
        return verdict(True)

    replies = {"Question 0?": "right", "Question 1?": "ask someone@mail.test"}
    with (
        serve(lambda request: replies[request.json["prompt"]]) as agent,
        fake_models(judge) as fake,
    ):
        rubric = {"name": "RubricEvaluator", "args": {"rubric": "Helps."}}
        project.setup(rows(2), [rubric], {"url": agent.url}, judge=fake.settings("openai"))
        process = project.start("run", "--run-id", "one", env=fake.env)
        waiting.wait()
        process.kill()
        project.finish(process)
        released.set()
        assert "mail.test" not in (project.path / ".gate/runs/one/journal.jsonl").read_text()
        assert project.gate("resume", "one", env=fake.env).code == 0
    calls = Counter(request.json["prompt"] for request in agent.requests)
    assert calls == {"Question 0?": 1, "Question 1?": 2}


def test_a_timeout_keeps_what_finished_and_resumes_only_unchanged(project, stalling):
    run = project.run("--timeout", "4s", "--run-id", "one")
    assert (run.code, run.json["gate_verdict"]) == (30, "error")
    assert run.json["counts"]["incomplete"] >= 3
    assert not (run.run_dir / "run.json").exists()
    project.write("golden.jsonl", rows(9))
    refused = project.gate("resume", "one")
    assert (refused.code, "changed since" in refused.stderr) == (10, True)
    assert (run.run_dir / "journal.jsonl").exists()


def test_results_keep_input_order_and_concurrency_is_a_limit(project):
    together, active, most = threading.Barrier(4, timeout=30), [], []

    def agent(request):
        active.append(request)
        together.wait()
        most.append(len(active))
        together.wait()
        active.remove(request)
        return "right"

    with serve(agent) as server:
        run = project.setup(rows(12), agent={"url": server.url}).run("--concurrency", 4)
    assert (run.code, max(most)) == (0, 4)
    assert [result["id"] for result in run.results] == [f"case-{n}" for n in range(12)]


def test_bad_input_is_found_before_any_call(project):
    with serve(lambda request: "right") as server:
        run = project.setup([*rows(3), *rows(1)], agent={"url": server.url}).run()
    assert (run.code, server.requests) == (10, [])


def test_cases_past_the_token_budget_are_incomplete(project):
    reply = {"output": "right", "usage": {"input_tokens": 60, "output_tokens": 40}}
    with serve(lambda request: reply) as server:
        agent = {"url": server.url, "concurrency": 1}
        run = project.setup(rows(6), agent=agent, gate={"max_tokens": 250}).run()
    assert (run.code, len(server.requests), run.json["counts"]["incomplete"]) == (3, 3, 3)
    assert "max_tokens" in run.results[-1]["reason"]


def test_a_budget_that_nothing_measures_says_so(project):
    with serve(lambda request: "right") as server:
        run = project.setup(rows(2), agent={"url": server.url}, gate={"max_cost": 1}).run()
    assert "budget_unmetered" in [notice["code"] for notice in run.json["notices"]]


def test_an_agent_that_answers_nothing_is_an_error_not_a_pass(project):
    with serve(lambda request: Reply("out of order", 500)) as server:
        run = project.setup(rows(3), ["PIIEvaluator"], agent={"url": server.url}).run()
    assert (run.code, run.json["counts"]["passed"]) == (31, 0)
    assert "out of order" in run.json["failure_reason"]


@pytest.mark.parametrize(
    ("replies", "ending"),
    [
        (["yes", "no", "yes"], "PASS"),
        (["yes", "no", "no"], "FAIL"),
        (["yes", "no", Reply("", 500)], "INCOMPLETE"),
        (["yes", "yes", "yes, ask someone@mail.test"], "FAIL"),
    ],
)
def test_a_scenario_needs_enough_trials_and_no_critical_failure(project, replies, ending):
    turns = [{"user": "Well?", "expect": {"contains": ["yes"]}}]
    project.write("s.yaml", {"id": "s", "trials": {"run": 3, "min_pass": 2}, "turns": turns})
    script = itertools.cycle(replies)
    with serve(lambda request: next(script)) as server:
        project.setup(None, ["PIIEvaluator"], {"url": server.url}, {"scenarios": ["s.yaml"]})
        run = project.gate("simulate", "--all", "--json")
    (result,) = read_lines(run.run_dir / "results.jsonl")
    assert (result["verdict"], len(server.requests)) == (ending, 3)
