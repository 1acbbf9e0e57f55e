"""The fakes of the model APIs are what the official SDKs expect."""

import json

import anthropic
import openai
import pytest

from tests.support.models import KEY, Say, fake_models, refusal

QUESTION = {"model": "m", "messages": [{"role": "user", "content": "Weather?"}]}
STRICT = {"api_key": KEY, "max_retries": 0, "_strict_response_validation": True}
OSLO = {"city": "Oslo"}

both_ways = pytest.mark.parametrize("streamed", [False, True])


@pytest.fixture(scope="module")
def models():
    def script(asked):
        if asked.prompt == "Busy?":
            return refusal(429)
        return Say("Looking.", [("weather", OSLO)], 7, 3)

    with fake_models(script) as server:
        yield server


@pytest.fixture(scope="module")
def gpt(models):
    return openai.OpenAI(base_url=models.env["OPENAI_BASE_URL"], **STRICT)


@pytest.fixture(scope="module")
def claude(models):
    return anthropic.Anthropic(base_url=models.url, **STRICT)


@both_ways
def test_chat_completions(gpt, streamed):
    if streamed:
        with gpt.chat.completions.stream(**QUESTION, stream_options={"include_usage": True}) as s:
            answer = s.get_final_completion()
    else:
        answer = gpt.chat.completions.create(**QUESTION)
    message = answer.choices[0].message
    assert (message.content, answer.usage.total_tokens) == ("Looking.", 10)
    assert json.loads(message.tool_calls[0].function.arguments) == OSLO


@both_ways
def test_responses(gpt, streamed):
    if streamed:
        with gpt.responses.stream(model="m", input="Weather?") as stream:
            deltas = [e.delta for e in stream if e.type == "response.output_text.delta"]
            answer = stream.get_final_response()
        assert "".join(deltas) == "Looking."
    else:
        answer = gpt.responses.create(model="m", input="Weather?")
    assert (answer.output_text, answer.usage.total_tokens) == ("Looking.", 10)
    assert json.loads(answer.output[1].arguments) == OSLO


@both_ways
def test_anthropic_messages(claude, streamed):
    if streamed:
        with claude.messages.stream(**QUESTION, max_tokens=50) as stream:
            answer = stream.get_final_message()
    else:
        answer = claude.messages.create(**QUESTION, max_tokens=50)
    assert (answer.content[0].text, answer.content[1].input) == ("Looking.", OSLO)
    assert (answer.usage.input_tokens, answer.usage.output_tokens) == (7, 3)


def test_refusals_raise_the_sdks_own_errors(gpt, claude):
    with pytest.raises(openai.RateLimitError):
        gpt.responses.create(model="m", input="Busy?")
    with pytest.raises(anthropic.AuthenticationError):
        claude.with_options(api_key="wrong").messages.create(**QUESTION, max_tokens=50)
