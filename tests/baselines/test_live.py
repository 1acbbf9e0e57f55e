from collections import Counter

import pytest

from tests.support.http import serve
from tests.support.project import read_lines, rows


@pytest.fixture
def agent():
    """Answers rightly, except as `script` says: for a case, a letter for each call from now."""

    def respond(request):
        case = int(request.json["prompt"].strip("Question ?"))
        server.calls[case] += 1
        letters = server.script.get(case, "")
        return "wrong" if letters[server.calls[case] - 1 :].startswith("F") else "right"

    def act(script):
        server.script, server.calls = script, Counter()

    with serve(respond) as server:
        server.act = act
        act({})
        yield server


def test_a_broken_case_blocks_and_a_flaky_one_does_not(project, agent):
    project.setup(rows(60), agent={"url": agent.url})
    assert project.gate("baseline", "update").code == 0
    assert agent.calls == dict.fromkeys(range(60), 5)
    agent.act({3: "F" * 99})
    broken = project.run()
    assert (broken.code, agent.calls[3], agent.calls.total()) == (1, 7, 66)
    agent.act({3: "F"})
    flaky = project.run()
    assert (flaky.code, flaky.json["comparison"]["newly_failing"]) == (0, 1)
    assert "newly_failing" not in [each["code"] for each in flaky.json["warnings"]]
    assert flaky.results[3]["verdict"] == "FAIL"


def test_a_near_miss_of_the_floor_runs_five_trials(project, agent):
    project.setup(rows(20), agent={"url": agent.url})
    agent.act({0: "F", 1: "F"})
    assert (project.run().code, agent.calls.total()) == (0, 100)


def test_a_refresh_keeps_the_trials(project, agent):
    project.setup(rows(4), agent={"url": agent.url}, baseline={"refresh": "propose"})
    project.gate("baseline", "update", "--trials", 4)
    agent.act({})
    done = project.run("--ci-branch", "main", "--ci-default-branch", "main")
    header = read_lines(project.path / "gate-baseline.jsonl")[0]
    assert (header["run_id"], header["trials"]) == (done.json["candidate"]["run_id"], 4)
    assert agent.calls.total() == 16


def test_the_merge_makes_the_reruns_that_one_run_would(project, agent):
    project.setup(rows(50), agent={"url": agent.url})
    project.gate("baseline", "update")
    agent.act({3: "F" * 99})
    shards = [project.run("--shard", f"{index}/2") for index in (1, 2)]
    assert ([shard.code for shard in shards], agent.calls.total()) == ([0, 0], 50)
    merged = project.gate("merge", "--json", *(shard.run_dir for shard in shards))
    assert (merged.code, agent.calls[3], agent.calls.total()) == (1, 7, 56)
