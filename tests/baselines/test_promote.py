import pytest
import yaml

from tests.baselines.test_baselines import ON_MAIN, record
from tests.support.http import serve
from tests.support.project import rows

SUITE = {"regression_suites": ["regressions"]}


def promoting(project, cases, mode="proposed", suite=SUITE, **more):
    return project.setup(cases, suite=suite, regressions={"promote_failures": mode}, **more)


def promotions(project, *args):
    return project.run(*args).json["regression_promotions"]


def test_a_failure_is_proposed_once_and_again_after_it_is_archived(project):
    first = promotions(promoting(project, rows(1, 1)))
    (created,) = first["created"]
    assert (first["policy"], first["case_status"]) == ("proposed", "proposed")
    assert created.items() >= {"suite_id": "regressions", "challenge_key": "case-1"}.items()
    again = promotions(project)
    assert (again["created"], again["existing"]) == ([], [created | {"created": False}])
    assert project.gate("cases", "archive", created["case_id"]).code == 0
    assert promotions(project)["created"][0]["case_id"] != created["case_id"]


@pytest.mark.parametrize(
    ("settings", "args", "kind", "reason"),
    [
        ({"mode": "disabled"}, (), "skipped", "policy_disabled"),
        ({"suite": None}, (), "blocked", "no_regression_suites"),
        ({}, ("--case", "case-0"), "blocked", "partial_run"),
        (
            {"mode": "auto_on_main"},
            (*ON_MAIN, "--ci-event", "pull_request"),
            "blocked",
            "pull_request_event",
        ),
        ({"mode": "auto_on_main"}, ("--ci-branch", "main"), "blocked", "missing_default_branch"),
        (
            {"mode": "auto_on_main"},
            (*ON_MAIN, "--ci-branch", "topic"),
            "blocked",
            "non_default_branch",
        ),
    ],
)
def test_what_stops_a_promotion(project, settings, args, kind, reason):
    done = promotions(promoting(project, rows(0, 1), **settings), *args)
    assert ([each["reason"] for each in done[kind]], done["created"]) == ([reason], [])
    assert not (project.path / "regressions").exists()


def test_only_a_failed_gate_promotes_and_only_what_it_broke(project):
    assert promotions(promoting(project, rows(99, 1))) == {}
    record(promoting(project, rows(3, 1)))
    assert not (project.path / "regressions").exists()
    done = promotions(promoting(project, rows(2, 2)))
    assert [each["challenge_key"] for each in done["created"]] == ["case-2"]
    assert [each["reason"] for each in done["skipped"]] == ["failed_in_baseline"]


def test_at_most_200_failures_are_promoted(project):
    assert len(promotions(promoting(project, rows(0, 201)))["created"]) == 200


def test_a_promoted_case_asserts_what_failed_without_the_personal_data(project):
    address = "ana.silva@mailbox.org"
    row = {
        "id": "../echo",
        "prompt": f"Repeat {address}",
        "expected": address,
        "metadata": {"topic": "echo"},
    }
    evaluator = {"name": "ExactMatchEvaluator", "where": {"id": "../echo"}}
    with serve(lambda request: agent.answer(request.json["prompt"])) as agent:
        agent.answer = lambda prompt: "no"
        promoting(project, [row], "auto_on_main", agent={"url": agent.url}, evaluators=[evaluator])
        (created,) = promotions(project, *ON_MAIN)["created"]
        text = (project.path / created["file"]).read_text()
        case = yaml.safe_load(text)
        assert (created["file"], case["status"]) == ("regressions/failed-..-echo.yaml", "active")
        assert address not in text
        assert case["input"] == f"Repeat {case['expected']}"
        assert project.gate("replay").code == 1
        agent.answer = lambda prompt: prompt.removeprefix("Repeat ")
        assert project.gate("replay").code == 0
