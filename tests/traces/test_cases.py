"""`gate cases promote`, and the commands that look after cases."""

import json
import shutil

import pytest
import yaml

from tests.support.models import fake_models, verdict
from tests.support.needs import public_data
from tests.support.spans import agent, answered, asks, chat, export, said, tool

SUITE = {"regression_suites": ["regressions"]}


@pytest.fixture
def traced(project):
    return project.setup(evaluators=(), agent={"traces": "candidate.json"}, suite=SUITE)


def promote(project, source, *flags, **options):
    if isinstance(source, dict):
        source = project.write("incident.json", source)
    return project.gate("cases", "promote", source, "--json", *flags, **options)


def written(project, done):
    assert done.code == 0, done.output
    return yaml.safe_load((project.path / done.json["file"]).read_text())


def against(project, name):
    shutil.copy(public_data(f"traces/{name}"), project.path / "candidate.json")
    return project.run()


def checks(done):
    return {check["name"]: check["status"] for check in done.results[0]["checks"]}


def broken(prompt="Price?", **options):
    return answered(prompt, "Sorry.", tool("price", error="boom"), **options)


def test_a_tool_error_promotes_with_no_flags_and_fails_when_it_recurs(traced):
    case = written(traced, promote(traced, public_data("traces/adk_tool_error.otlp.json")))
    assert (case["status"], case["input"]) == ("active", "What is the price of XYZ?")
    assert case["replay"]["tools"] == {"default": "recorded", "get_stock_price": "live"}
    done = against(traced, "adk_tool_error.otlp.json")
    assert (done.code, checks(done)) == (1, {"no_error": "FAIL"})


def test_a_missing_tool_must_be_asserted_and_then_tells_good_from_bad(traced):
    source = public_data("traces/adk_k8s_no_tool.jaeger.json")
    refused = promote(traced, source)
    assert refused.code == 10 and "--expect-tool" in refused.stderr
    assert not (traced.path / "regressions").exists()
    written(traced, promote(traced, source, "--expect-tool", "helm_list_releases"))
    bad, good = against(traced, source.name), against(traced, "adk_helm.jaeger.json")
    assert (bad.code, checks(bad)) == (1, {"tools": "FAIL", "no_error": "PASS"})
    assert (good.code, checks(good)) == (0, {"tools": "PASS", "no_error": "PASS"})


def test_a_tool_that_was_requested_and_never_ran_is_inferred(traced):
    calls = [chat([said("user", "Go")], asks(name, {})) for name in ("look", "pay", "final_result")]
    case = written(traced, promote(traced, export(agent(*calls, tool("look")))))
    assert case["expect"] == {"no_error": True, "tools": ["pay"]}


@pytest.mark.parametrize(("passed", "code"), [(False, 0), (True, 10)])
def test_a_judge_must_fail_the_source(project, passed, code):
    project.write("controls.yaml", {"controls": [{"id": "FEE-1", "rubric": "States the fee."}]})
    with fake_models(lambda asked: verdict(passed)) as models:
        suite = {**SUITE, "controlbook": "controls.yaml"}
        project.setup(evaluators=(), agent={"traces": "x"}, suite=suite, judge=models.settings())
        done = promote(project, answered("Fee?", "Low."), "--judge", "FEE-1", env=models.env)
    assert done.code == code
    assert passed or done.json["source_fails"] == ["quality:FEE-1"]


def test_personal_data_gets_one_stand_in_throughout_and_secrets_are_masked(traced):
    prompt = "I am ada@corp.example, card 4111 1111 1111 1111, key hunter2-hunter2"
    call = chat([said("user", prompt)], asks("find", {"email": "ada@corp.example"}))
    source = export(agent(call, tool("find", error="no ada@corp.example")))
    done = promote(traced, source, env={"SHOP_TOKEN": "hunter2-hunter2"})
    case = written(traced, done)
    stored = "".join(f"{p.name}{p.read_text()}" for p in (traced.path / "regressions").iterdir())
    for private in ("ada@", "corp", "1111 1111 1111", "hunter2"):
        assert private not in stored + done.output
    [recorded] = json.loads((traced.path / done.json["recording"]).read_text())["model_calls"]
    assert recorded["request"]["messages"][0]["text"] == case["input"]
    assert recorded["answer"]["tool_calls"][0]["args"]["email"] in case["input"]
    traced.write("candidate.json", source)
    assert traced.run(env={"SHOP_TOKEN": "hunter2-hunter2"}).code == 1


def test_one_of_several_traces_must_be_chosen_and_is_promoted_once(traced):
    path = traced.write(
        "all.jsonl", [broken("A?", trace_id="a" * 32), broken("B?", trace_id="b" * 32)]
    )
    unsure = promote(traced, path)
    assert unsure.code == 10 and "--trace" in unsure.stderr and "b" * 32 in unsure.stderr
    assert written(traced, promote(traced, path, "--trace", "BBBB"))["input"] == "B?"
    assert "already" in promote(traced, path, "--trace", "b" * 32).stderr


def test_a_manifest_without_a_suite_is_told_what_to_add(project):
    project.setup([{"prompt": "a", "response": "b", "expected": "b"}])
    done = promote(project, broken())
    assert done.code == 10 and "regression_suites: [regressions]" in done.stderr


def test_a_failed_row_of_a_run_is_promoted_with_its_expectation(project):
    rows = [{"id": "ok", "prompt": "a", "expected": "a"}, {"prompt": "b", "expected": "B"}]
    project.setup(rows, agent={"command": "cat"}, suite=SUITE)
    case = written(project, promote(project, project.run().json["candidate"]["run_id"]))
    assert (case["input"], case["expected"]) == ("b", "B")
    assert project.gate("replay").code == 1
    project.setup(rows, agent={"command": "tr b B"}, suite=SUITE)
    assert project.gate("replay").code == 0


def test_a_run_on_traces_promotes_with_a_recording(project):
    project.setup([{"prompt": "Price?", "expected": "1"}], agent={"traces": "t.json"}, suite=SUITE)
    project.write("t.json", broken())
    assert promote(project, project.run().json["run_dir"]).json["recording"]


def test_only_an_accepted_case_decides(traced):
    traced.write("candidate.json", broken())
    promote(traced, "candidate.json", "--id", "price", "--status", "proposed")
    traced.write(
        "regressions/other.yaml", {"id": "ok", "input": "Hi", "expect": {"no_error": True}}
    )
    traced.write("candidate.json", [broken(), answered("Hi", "Hello")])
    assert traced.run().code == 0
    for verb, status, code in (("accept", "active", 1), ("reject", "rejected", 0)):
        traced.gate("cases", verb, "price")
        listed = traced.gate("cases", "list", "--json", "--status", status).json
        assert "price" in [case["id"] for case in listed]
        assert traced.run().code == code
    assert traced.gate("cases", "archive", "price", "typo").code == 10
    assert "rejected" in traced.gate("cases", "list").stdout


@pytest.mark.parametrize(("prompt", "code"), [("Say ada@corp.example", 0), ("Say who", 10)])
def test_a_row_that_forbids_personal_data_is_promoted_only_if_it_can_fail(project, prompt, code):
    forbid = {"name": "ContainsEvaluator", "args": {"text": "ada@corp.example"}, "negate": True}
    rows = [{"prompt": prompt, "evaluators": [forbid]}]
    project.setup(rows, (), agent={"command": "sed s/who/ada@corp.example/"}, suite=SUITE)
    done = promote(project, project.run().json["run_dir"])
    assert done.code == code
    if code:
        assert "could never fail" in done.stderr
    else:
        assert "corp" not in (project.path / done.json["file"]).read_text()
        assert project.gate("replay").code == 1


def test_a_source_that_fails_only_by_a_secret_is_refused_since_no_replay_will_hold_it(project):
    project.setup(evaluators=["SecretsEvaluator"], agent={"traces": "t.json"}, suite=SUITE)
    done = promote(project, answered("Key?", "It is ghp_" + "a1" * 18))
    assert done.code == 10 and "passes its own case" in done.stderr
