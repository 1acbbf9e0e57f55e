"""However a run goes unchecked, it is not green, it says why, and it keeps what was finished."""

from contextlib import ExitStack

import pytest

from tests.hardening.scene import CASES, Action, Cli, Scene
from tests.hardening.ways import WAYS
from tests.support.github import fake_github

BESIDE_A_FAILURE = [
    "dead_server",
    "server_refuses_the_token",
    "server_with_the_baseline_is_down",
    "nowhere_to_write_reports",
]


@pytest.fixture(params=[Cli, Action], ids=["cli", "action"])
def scene(request, project):
    with fake_github() as github, ExitStack() as stack:
        yield Scene(project, github, request.param, stack)


def test_the_scene_passes_when_nothing_goes_wrong(scene):
    ending = scene.run()
    assert (ending.code, ending.result["gate_verdict"]) == (0, "pass")
    assert scene.github.states == ["pending", "success"]
    assert len(scene.passed_on_disk()) == CASES


@pytest.mark.parametrize("way", WAYS.values(), ids=WAYS)
def test_an_unchecked_run_is_never_green(scene, way):
    ending = scene.run(**way.happen(scene) or {})

    assert ending.code == way.code, ending.log
    assert "success" not in scene.github.states
    verdict = "insufficient_evidence" if way.code == 3 else "error"
    if ending.outputs:
        assert (ending.outputs["passed"], ending.outputs["gate-verdict"]) == ("false", verdict)
    if ending.result:
        assert (ending.result["exit_code"], ending.result["gate_verdict"]) == (way.code, verdict)
        only_delivery_failed = way.resumes and way.kept == CASES
        assert (ending.result["release_gate"]["status"] == "PASS") == only_delivery_failed
        assert way.cause in ending.result["failure_reason"]
    if way.cause:  # A process that is killed cannot say so.
        assert_told(scene.github, ending, way)

    assert len(scene.passed_on_disk()) == way.kept
    if way.resumes:
        assert_resumes(scene, way)


@pytest.mark.parametrize("name", BESIDE_A_FAILURE)
def test_trouble_never_hides_a_failed_gate(scene, name):
    options = WAYS[name].happen(scene) or {}
    scene.faults[0] = lambda: "a wrong answer"
    ending = scene.run(**options)

    assert (ending.code, scene.github.states[-1]) == (1, "failure"), ending.log
    assert WAYS[name].cause in ending.log
    if ending.result:
        assert ending.result["gate_verdict"] == "fail"
    if ending.outputs:
        assert (ending.outputs["passed"], ending.outputs["gate-verdict"]) == ("false", "fail")


@pytest.mark.parametrize("name", ["dead_agent", "no_dataset", "server_refuses_the_token"])
def test_a_gate_that_only_reports_still_stops_on_an_error(scene, name):
    WAYS[name].happen(scene)
    assert scene.run(fail_on_gate_failure=False).code == WAYS[name].code


def assert_told(github, ending, way):
    assert way.cause in ending.log
    assert github.states[-1] == ("failure" if way.code == 3 else "error")
    (comment,) = github.comments
    assert way.cause.replace("`", "") in comment["body"].replace("`", "").replace("\\", "")


def assert_resumes(scene, way):
    """Once the trouble is over, only the cases that are left are paid for."""
    scene.faults.clear()
    scene.agent.requests.clear()
    (folder,) = scene.project.path.glob(".gate/runs/*")
    done = scene.project.gate("resume", "--json", folder.name)
    assert (done.code, done.json["counts"]["passed"]) == (way.resumed, CASES), done.output
    assert len(scene.agent.requests) == CASES - way.kept
