"""The model client, against fakes of both APIs."""

import pytest

from gate_action.llm.client import ModelClient, ModelError
from gate_action.llm.prices import cost
from gate_action.manifest.models import JudgeSettings
from gate_action.model.attempt import ToolCall, Usage
from gate_action.model.errors import InputError
from tests.support.http import Reply
from tests.support.models import KEY, Say, fake_models, refusal

HELLO = [{"role": "user", "content": "Hello"}]
SCHEMA = {"type": "object"}

both_apis = pytest.mark.parametrize("provider", ["openai", "anthropic"])


@pytest.fixture
def client(monkeypatch):
    monkeypatch.setenv("MODEL_KEY", KEY)

    def make(models, provider="openai", **more):
        settings = {**models.settings(provider), "api_key_env": "MODEL_KEY", **more}
        return ModelClient(JudgeSettings(**settings))

    return make


@both_apis
def test_text_tools_and_usage(client, provider):
    tool = {"name": "weather", "description": "By city.", "parameters": SCHEMA}
    with fake_models(lambda asked: Say("Hi.", [("weather", {"city": "Oslo"})], 7, 3)) as models:
        answer = client(models, provider, params={"top_p": 0.5}).complete(
            "Be brief.", HELLO, tools=[tool]
        )
    assert (answer.text, answer.usage) == ("Hi.", Usage(7, 3, 10))
    assert answer.tool_calls == (ToolCall("weather", {"city": "Oslo"}),)
    (asked,) = models.asked
    assert (asked.system, asked.prompt, asked.body["top_p"]) == ("Be brief.", "Hello", 0.5)
    assert "By city." in str(asked.body["tools"])


@pytest.mark.parametrize(
    ("provider", "setting", "message", "calls"),
    [
        ("openai", "temperature", "Unsupported value: 'temperature'.", 3),
        ("openai", "response_format", "json_schema is not supported.", 3),
        ("openai", "temperature", "Bad request.", 4),
        ("anthropic", "temperature", "`temperature` is deprecated for this model.", 3),
        ("anthropic", "output_config", "output_config: Extra inputs are not permitted", 3),
    ],
)
def test_a_judge_does_without_a_setting_that_is_refused(client, provider, setting, message, calls):
    with fake_models(lambda a: refusal(400, message) if setting in a.body else "{}") as models:
        model = client(models, provider, params={"temperature": 0.2})
        assert [model.complete("", HELLO, schema=SCHEMA).text for _ in "12"] == ["{}", "{}"]
    assert len(models.asked) == calls


def test_an_agents_refused_setting_is_an_error(client):
    with (
        fake_models(lambda asked: refusal(400, "No temperature.")) as models,
        pytest.raises(ModelError, match="400: No temperature"),
    ):
        client(models, params={"temperature": 0.2}).complete("", HELLO)
    assert len(models.asked) == 1


@both_apis
@pytest.mark.parametrize("body", ["<html>", {"choices": []}, [], {"content": [1]}])
def test_an_answer_of_another_shape_is_an_error(client, provider, body):
    with (
        fake_models(lambda asked: Reply(body)) as models,
        pytest.raises(ModelError, match="format"),
    ):
        client(models, provider).complete("", HELLO)


def test_a_wrong_key_names_its_variable(client):
    with fake_models(str, key="another") as models, pytest.raises(ModelError, match="MODEL_KEY"):
        client(models).complete("", HELLO)


def test_the_gates_own_token_is_never_a_models_key(client):
    with fake_models(str) as models, pytest.raises(InputError, match="GITHUB_TOKEN"):
        client(models, api_key_env="GITHUB_TOKEN")


def test_cached_input_is_counted_and_costs_less(client):
    counts = {"input_tokens": 100, "cache_read_input_tokens": 900, "output_tokens": 10}
    with fake_models(lambda asked: Reply({"content": [], "usage": counts})) as models:
        usage = client(models, "anthropic", model="claude-sonnet-4-5").complete("", HELLO).usage
    assert usage.total_tokens == 1010
    assert 0 < usage.cost < cost("claude-sonnet-4-5", usage)


def test_an_unknown_price_is_not_zero():
    assert cost("gpt-4o", Usage(1_000_000, 0)) == 2.5
    assert cost("gpt-4o", Usage(total_tokens=5)) is None
    assert cost("home-made", Usage(5, 5)) is None
