"""The official SDKs, and Node, read a replay as they read the real APIs."""

import shutil
from pathlib import Path

from tests.support.models import Say, fake_models
from tests.support.needs import program
from tests.support.spans import agent, asks, chat, export, returned, said

AGENTS = Path(__file__).parent / "agents"
REPLY = "Rain in Oslo; Rain in Tromsø"
PROMPTS = [f"{a} {h}" for a in ("chat", "responses", "claude") for h in ("plain", "streamed")]


def forecaster(asked):
    if asked.tool_results:
        return "; ".join(asked.tool_results)
    return Say("Let me look.", [("weather", {"city": "Oslo"}), ("weather", {"city": "Tromsø"})])


def set_up(project, **how):
    shutil.copytree(AGENTS, project.path, dirs_exist_ok=True)
    project.setup(agent=how, suite={"regression_suites": ["cases"]})


def record(project, prompts):
    for prompt in prompts:
        expect = {"tools": ["weather", "weather"]}
        case = {"id": prompt, "input": prompt, "expected": REPLY, "expect": expect}
        project.write(f"cases/{prompt}.yaml", case)
    with fake_models(forecaster) as models:
        done = project.gate("cases", "record", "--json", *prompts, env=models.env)
    assert [case.get("verdict") for case in done.json] == ["PASS"] * len(prompts), done.output


def assert_hermetic_pass(project, count):
    done = project.gate("replay", "--json")
    assert done.code == 0, [result.get("reason") for result in done.results]
    assert [result["execution"]["hermetic"] for result in done.results] == [True] * count


def test_each_api_records_and_replays_plain_and_streamed(project):
    set_up(project, entrypoint="sdks:run", tools=["weather"], concurrency=1)
    record(project, PROMPTS)
    assert_hermetic_pass(project, len(PROMPTS))


def test_a_recording_from_a_trace_answers_in_any_api(project):
    set_up(project, entrypoint="sdks:run", concurrency=1)
    usage = {"gen_ai.usage.input_tokens": 10, "gen_ai.usage.output_tokens": 5}
    for number, prompt in enumerate(PROMPTS):
        start, request = [said("user", prompt)], asks("weather", {"city": "Oslo"})
        first = chat(start, request, **usage)
        second = chat(
            [*start, request, returned("Rain in Oslo")], said("assistant", "Wet."), **usage
        )
        source = project.write("t.json", export(agent(first, second)))
        project.gate("cases", "promote", source, "--id", number)
        case = {"input": prompt, "expected": "Wet.", "recording": f"{number}.recording.json"}
        project.write(f"cases/{number}.yaml", case)
    assert_hermetic_pass(project, len(PROMPTS))


def test_a_node_agent_replays(project):
    set_up(project, command=[program("node"), "fetch.mjs"])
    record(project, ["Weather"])
    assert_hermetic_pass(project, 1)
