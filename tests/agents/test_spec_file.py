import pytest

from tests.support.agents import echoes, verdicts
from tests.support.models import Say, fake_models, refusal

AGENT = {"spec_file": "agent.json"}


@pytest.mark.parametrize(
    "spec",
    [
        {"provider": "openai", "model": "gpt-4o", "prompt": "Be brief.", "params": {"top_p": 0.5}},
        {"model": "claude-sonnet-4-5", "system_prompt": "Be brief.", "top_p": 0.5},
    ],
)
def test_the_model_is_called_with_the_prompt_documents_and_tools(project, spec):
    project.write("agent.json", {**spec, "tools": [{"name": "fee"}]})
    project.setup([{"prompt": "Fee?", "expected": "1%", "context_docs": ["Z: 1%"]}], agent=AGENT)
    with fake_models(lambda _: Say("1%", [("fee", {"fund": "Z"})])) as models:
        done = project.run(env=models.env)

    [asked], [result] = models.asked, done.results
    assert asked.api == ("chat" if "provider" in spec else "anthropic")
    assert asked.system == "Be brief.\n\n<document>\nZ: 1%\n</document>"
    assert (asked.prompt, asked.body["top_p"], len(asked.body["tools"])) == ("Fee?", 0.5, 1)
    assert (done.code, result["tools"]) == (0, [{"name": "fee", "args": {"fund": "Z"}}])
    assert result["usage"]["total_tokens"] == 15
    assert result["usage"]["cost"] > 0


def test_a_refused_call_is_incomplete_and_answers_are_never_cached(project):
    project.write("agent.json", {"model": "m", "prompt": "Echo."})
    project.setup(echoes("fine", "long"), agent=AGENT)
    with fake_models(
        lambda a: refusal(400, "Too long.") if a.prompt == "long" else "fine"
    ) as models:
        project.run(env=models.env)
        done = project.run(env=models.env)

    assert (done.code, verdicts(done), len(models.asked)) == (3, ["PASS", "INCOMPLETE"], 4)
    assert "Too long." in done.results[1]["reason"]


@pytest.mark.parametrize(
    ("spec", "code", "said"),
    [
        (None, 10, "no file `agent.json`"),
        ('{"model": "m",\n "promt": "x"}', 10, "agent.json:2"),
        ({"model": "m", "prompt": "x"}, 31, "set OPENAI_API_KEY"),
    ],
)
def test_a_spec_that_cannot_be_used_says_why(project, spec, code, said):
    if spec:
        project.write("agent.json", spec)
    done = project.setup(echoes("hi"), agent=AGENT).gate("run")

    assert done.code == code
    assert said in done.output
