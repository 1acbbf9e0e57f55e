"""What a request may ask of an answer, and what an answer holds beyond text and tool calls."""

import json

import pytest

from gate_action.agents.replay.apis import api_at, read_prompt
from gate_action.agents.replay.recording import (
    Answer,
    ModelCall,
    Recording,
    read_recording,
    write_recording,
)
from gate_action.agents.replay.tape import Tape
from gate_action.model.case import Replay
from gate_action.privacy import Masker, StandIns
from gate_action.traces.messages import ToolRequest
from tests.support.http import serve

AGENT = """
    import anthropic, openai

    def chat(stream):
        api = openai.OpenAI().chat.completions
        asked = dict(model="m", messages=[{"role": "user", "content": "Hi"}], logprobs=True)
        if stream:
            choices = [chunk.choices[0] for chunk in api.create(**asked, stream=True)]
        else:
            choices = api.create(**asked).choices
        return "".join(t.token for c in choices if c.logprobs for t in c.logprobs.content)

    def responses(stream):
        api, asked = openai.OpenAI().responses, dict(model="m", input="Hi")
        if stream:
            with api.stream(**asked) as events:
                seen = {event.type: event for event in events}
            cited = seen["response.output_text.annotation.added"].annotation
            return seen["response.reasoning_summary_text.delta"].delta + dict(cited)["title"]
        thought, said = api.create(**asked).output
        return thought.summary[0].text + said.content[0].annotations[0].title

    def claude(stream):
        api = anthropic.Anthropic().messages
        asked = dict(model="m", messages=[{"role": "user", "content": "Hi"}], max_tokens=2000)
        asked["thinking"] = {"type": "enabled", "budget_tokens": 1024}
        if stream:
            with api.stream(**asked) as events:
                thought, said = events.get_final_message().content
        else:
            thought, said = api.create(**asked).content
        return thought.thinking + "".join(cited.document_title for cited in said.citations)

    def run(prompt):
        api, how = prompt.split()
        return globals()[api](how == "streamed")
"""
THOUGHT = "Ask ada@corp.example: "


def chat_body(*tokens):
    entries = [{"token": t, "logprob": -0.5, "bytes": list(t.encode())} for t in tokens]
    content = [entry | {"top_logprobs": [entry]} for entry in entries]
    message = {"role": "assistant", "content": "".join(tokens)}
    return {"choices": [{"index": 0, "message": message, "logprobs": {"content": content}}]}


LINK = {"type": "url_citation", "title": "Atlas", "url": "u", "start_index": 0, "end_index": 5}
PARIS = {"type": "output_text", "text": "Paris", "annotations": [LINK]}
CITED = {"type": "char_location", "document_title": "Atlas"}
BODIES = {
    "/v1/chat/completions": chat_body("Ask", " ada", "@corp", ".example", ":", " Atlas"),
    "/v1/responses": {
        "output": [
            {
                "type": "reasoning",
                "id": "r",
                "summary": [{"type": "summary_text", "text": THOUGHT}],
            },
            {"type": "message", "id": "m", "role": "assistant", "content": [PARIS]},
        ]
    },
    "/v1/messages": {
        "role": "assistant",
        "content": [
            {"type": "thinking", "thinking": THOUGHT, "signature": "s"},
            {"type": "text", "text": "Paris", "citations": [CITED]},
        ],
    },
}


def record(project, prompts):
    project.write("bot.py", AGENT)
    how = {"entrypoint": "bot:run", "concurrency": 1}
    project.setup(evaluators=(), agent=how, suite={"regression_suites": ["cases"]})
    for prompt in prompts:
        expect = {"no_error": True, "contains": ["Ask ", ": Atlas"]}
        project.write(f"cases/{prompt}.yaml", {"id": prompt, "input": prompt, "expect": expect})
    with serve(lambda request: BODIES[request.path]) as api:
        env = {"OPENAI_BASE_URL": f"{api.url}/v1", "ANTHROPIC_BASE_URL": api.url}
        done = project.gate("cases", "record", "--json", *prompts, env=env)
    assert [case.get("verdict") for case in done.json] == ["PASS"] * len(prompts), done.output
    return sorted((project.path / "cases").glob("*.json"))


def test_thinking_citations_and_logprobs_are_replayed_and_masked(project):
    apis = ("chat", "responses", "claude")
    files = record(project, [f"{api} {how}" for api in apis for how in ("plain", "streamed")])
    assert project.gate("replay", "--json").json["counts"]["passed"] == 6
    assert not any("corp" in file.read_text() or " ada" in file.read_text() for file in files)


def test_a_recording_that_lacks_them_is_incomplete(project):
    for file in record(project, ["chat plain", "claude plain"]):
        edited = json.loads(file.read_text())
        call = edited["model_calls"][0]
        del call["request"]["extras"], call["answer"]["native"]
        file.write_text(json.dumps(edited))
    done = project.gate("replay", "--json")
    assert [result["verdict"] for result in done.results] == ["INCOMPLETE"] * 2
    assert "logprobs" in done.results[0]["reason"] and "thinking" in done.results[1]["reason"]


def written(body, path):
    call = ModelCall(read_prompt({}), api_at("/chat/completions").answer(body))
    write_recording(path, Recording(1, "live", (call,)), StandIns())
    answer = read_recording(path, "id").model_calls[0].answer
    return answer, answer.native["chat"]["choices"][0]


@pytest.mark.parametrize("address", [("pa", "t@corp", ".com"), ("pat@corp.com",)])
@pytest.mark.parametrize("after", [(), (" now", ".")])
def test_tokens_and_their_bytes_spell_the_masked_text(tmp_path, address, after):
    answer, choice = written(chat_body("Yes", ", ", *address, *after), tmp_path / "r.json")
    tokens = choice["logprobs"]["content"]
    assert "".join(entry["token"] for entry in tokens) == answer.text
    assert b"".join(bytes(entry["bytes"]) for entry in tokens).decode() == answer.text
    assert tokens[0]["token"] == "Yes" and "corp" not in json.dumps(choice)


def test_a_tools_arguments_are_masked_alike_in_both_forms(tmp_path):
    args = {"body": "To:\nada@corp.example\t4111 1111 1111 1111", "phone": "415 555 2671"}
    call = {"id": "c", "function": {"name": "mail", "arguments": json.dumps(args)}}
    message = {"role": "assistant", "tool_calls": [call], "audio": {"data": "c3Bva2Vu"}}
    answer, choice = written({"choices": [{"message": message}]}, tmp_path / "r.json")
    given = json.loads(choice["message"]["tool_calls"][0]["function"]["arguments"])
    assert given == answer.tool_calls[0].args != args
    assert choice["message"]["audio"] == {"data": ""}


def named(name):
    return {"type": "function", "function": {"name": name}}


def among(*names):
    allowed = {"mode": "auto", "tools": list(map(named, names))}
    return {"type": "allowed_tools", "allowed_tools": allowed}


def plays(then, now, calls):
    call = ModelCall(read_prompt(then), Answer(tool_calls=tuple(map(ToolRequest, calls))))
    tape = Tape(Recording(1, "live", (call,)), Replay(), "", Masker(()))
    return tape.model_answer(read_prompt(now)) is not None


@pytest.mark.parametrize(
    ("then", "now", "calls", "matches"),
    [
        (None, "auto", "a", True),
        (None, "none", "a", False),
        (None, {"type": "none"}, "a", False),
        (None, "none", "", True),
        (None, "required", "", False),
        (None, {"type": "any"}, "a", True),
        (None, named("a"), "a", True),
        (None, named("b"), "a", False),
        (None, {"type": "function", "name": "b"}, "a", False),
        (None, {"type": "tool", "name": "a"}, "", False),
        (None, among("a", "b"), "a", True),
        (None, among("b"), "a", False),
        (None, {"type": "auto", "disable_parallel_tool_use": True}, "ab", False),
        ("none", "none", "a", True),  # Some servers ignore it.
        ("required", "auto", "a", False),
    ],
)
def test_an_answer_that_the_choice_of_tools_rules_out_diverges(then, now, calls, matches):
    assert plays({"tool_choice": then}, {"tool_choice": now}, calls) == matches
