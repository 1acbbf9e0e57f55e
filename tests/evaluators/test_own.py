"""Users' own evaluators, through `gate run`."""

import json

import pytest

from tests.support.project import rows

CHECKS = """
import os, sys, threading, time
from gate_action.evaluators import Verdict

print("::error::loading")

def short(sample, limit=10):
    print("noise"); os.write(1, b"noise"); print("::error::noise", file=sys.stderr)
    threading.Thread(target=time.sleep, args=(600,)).start()
    return len(sample.reply) <= limit

class Same:
    def __init__(self, score):
        self.score = score
    async def check(self, sample):
        same = sample.reply == sample.expected
        return Verdict.passed("same", self.score) if same else Verdict.failed("other")

def moody(sample):
    match sample.reply:
        case "raise": raise KeyError("gone")
        case "exit": sys.exit(0)
        case "die": os._exit(0)
        case "hang": time.sleep(600)
        case "none": return None
        case "text": return "FAIL"
        case "score": return Verdict.passed("fine", float("nan"))
        case "expect": return sample.expected in sample.reply
    return True

def plain(output, expected, prompt, suffix=""):
    return output == expected, prompt + suffix

class Scored:
    def evaluate(self, case, attempt):
        return {"passed": attempt.output == case.expected, "score": 0.5}

def needy(sample, limit):
    return True

def environment(sample):
    return Verdict.passed(" ".join(os.environ))
"""


@pytest.fixture
def project(project):
    project.write("checks.py", CHECKS)
    return project


def test_functions_and_classes_grade_and_cannot_spoil_the_output(project):
    entries = [
        {"name": "checks:short", "args": {"limit": 5}},
        {"name": "checks:Same", "args": {"score": 0.75}},
    ]
    done = project.setup(rows(1, 1), entries).run()
    assert (done.code, done.json["counts"]["failed"]) == (1, 1)
    assert "noise" not in done.output and "loading" not in done.output
    assert [[(c["status"], c["score"]) for c in r["checks"]] for r in done.results] == [
        [("PASS", 1), ("PASS", 0.75)],
        [("PASS", 1), ("FAIL", 0)],
    ]


def test_plain_parameters_and_return_values_need_no_import(project):
    entries = [{"name": "checks:plain", "args": {"suffix": "!"}}, "checks:Scored"]
    _, failed = project.setup(rows(1, 1), entries).run().results
    assert [(c["status"], c["score"], c["reason"]) for c in failed["checks"]] == [
        ("FAIL", 0, "Question 1?!"),
        ("FAIL", 0.5, "returned False"),
    ]


def test_whatever_goes_wrong_is_unavailable_and_the_run_goes_on(project):
    reasons = {
        "raise": "raised KeyError: 'gone' (checks.py:",
        "exit": "raised SystemExit",
        "die": "ended without a verdict",
        "hang": "timed out after 2 s",
        "none": "returned NoneType",
        "text": "returned str",
        "score": "not from 0 to 1",
        "expect": "no `expected`",
    }
    dataset = [{"prompt": mood, "response": mood} for mood in [*reasons, "fine"]]
    done = project.setup(dataset, [{"name": "checks:moody", "args": {"timeout": "2s"}}]).run()
    *broken, fine = done.results
    assert (done.code, fine["verdict"]) == (3, "PASS")
    for result in broken:
        assert result["verdict"] == "INCOMPLETE"
        assert reasons[result["prompt"]] in result["checks"][0]["reason"]


def test_it_gets_none_of_the_gates_credentials(project):
    env = {"GITHUB_TOKEN": "token-of-the-workflow", "ACTIONS_RUNTIME_TOKEN": "x", "THEIRS": "1"}
    done = project.setup(rows(1), ["checks:environment"]).run(env=env)
    assert set(done.results[0]["checks"][0]["reason"].split()) & set(env) == {"THEIRS"}


@pytest.mark.parametrize(
    ("name", "cause"),
    [("nowhere:short", "nowhere"), ("checks:long", "long"), ("checks:needy", "limit")],
)
def test_one_that_cannot_be_loaded_is_bad_input(project, name, cause):
    done = project.setup(rows(1), [name]).run()
    assert done.code == 10
    assert "gate.yaml" in done.stdout and f"'{cause}'" in json.dumps(done.json)


def test_an_installed_package_offers_one_by_an_entry_point(project):
    project.write("site/house.py", "def rule(sample): return sample.reply == 'right'")
    project.write("site/house-1.dist-info/METADATA", "Name: house\nVersion: 1\n")
    points = "[gate_action.evaluators]\nHouseStyle = house:rule\n"
    project.write("site/house-1.dist-info/entry_points.txt", points)
    done = project.setup(rows(1, 1), ["HouseStyle"]).run(env={"PYTHONPATH": f"{project.path}/site"})
    assert [result["verdict"] for result in done.results] == ["PASS", "FAIL"]
