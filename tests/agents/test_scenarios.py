import itertools
import json

import pytest

from tests.support.agents import echoes, verdicts
from tests.support.http import Reply, serve
from tests.support.models import fake_models, refusal, verdict

REMEMBERS = [
    {"user": "one"},
    {"user": "two"},
    {"user": "three", "expect": {"contains": ["one two three"]}},
]


def simulate(project, agent, *scenarios, env=None, rows=None, **more):
    for number, scenario in enumerate(scenarios):
        project.write(f"scenarios/{number}.yaml", {"id": f"talk-{number}", **scenario})
    evaluators = ["ExactMatchEvaluator"] if rows else []
    project.setup(rows, evaluators, agent, {"scenarios": ["scenarios/*.yaml"]}, **more)
    return project.gate("simulate", "--json", env=env)


def users(messages):
    return " ".join(message["content"] for message in messages if message["role"] == "user")


def test_a_url_agent_gets_the_history_and_one_session_id_for_each_conversation(project):
    body = {"messages": [{"role": "system", "content": "Be kind."}, "{{messages}}"]}
    with serve(lambda request: users(request.json["messages"])) as server:
        agent = {"url": server.url + "/{{session_id}}", "body": body}
        done = simulate(project, agent, {"turns": REMEMBERS, "trials": 2})

    assert done.code == 0
    assert len({request.path for request in server.requests}) == 2
    roles = [message["role"] for message in server.requests[1].json["messages"]]
    assert roles == ["system", "user", "assistant", "user"]


def test_a_session_that_the_agent_names_is_sent_back(project):
    sessions, ids = {}, itertools.count()

    def respond(request):
        if (session := request.json["thread"]) is None:
            sessions[session := next(ids)] = []
        sessions[session].append(request.json["text"])
        return {"output": " ".join(sessions[session]), "meta": {"thread": session}}

    with serve(respond) as server:
        body = {"text": "{{prompt}}", "thread": "{{session_id}}"}
        agent = {"url": server.url, "body": body, "session_path": "meta.thread"}
        done = simulate(project, agent, {"turns": REMEMBERS}, {"turns": REMEMBERS})
        lost = simulate(project, {**agent, "session_path": "id"}, {"turns": REMEMBERS})

    assert verdicts(done) == ["PASS", "PASS"]
    assert "no session id at `id`" in lost.results[0]["reason"]


@pytest.mark.parametrize("holding", ["", "held = open(__file__)"], ids=["copied", "new"])
def test_an_entrypoint_keeps_a_conversation_in_one_process(project, holding):
    source = f"""
        import time
        {holding}
        memory = {{}}

        def run(prompt, session_id, messages):
            time.sleep(0.02)
            said = memory.setdefault(session_id, [])
            said.append(prompt)
            assert len(messages) == 2 * len(said) - 1
            return " ".join(said)
    """
    project.write("bot.py", source)
    done = simulate(
        project, {"entrypoint": "bot:run", "concurrency": 3}, *[{"turns": REMEMBERS}] * 8
    )

    assert verdicts(done) == ["PASS"] * 8


def test_a_command_gets_the_history_in_a_file(project):
    command = 'cp "$GATE_MESSAGES_FILE" history; printf "%s " $(cat) >> $GATE_SESSION_ID; cat $GATE_SESSION_ID'  # noqa: E501
    done = simulate(project, {"command": command}, {"turns": REMEMBERS})

    assert done.code == 0
    assert users(json.loads((project.path / "history").read_text())) == "one two three"


def test_a_spec_file_agent_gets_the_history(project):
    project.write("agent.json", {"provider": "anthropic", "model": "m", "prompt": "Echo."})
    with fake_models(lambda asked: users(asked.messages)) as models:
        done = simulate(project, {"spec_file": "agent.json"}, {"turns": REMEMBERS}, env=models.env)

    assert done.code == 0


def test_expectations_hold_for_their_own_turn_and_a_failure_shows_the_transcript(project):
    def respond(request):
        refunds = "now" in request.json["prompt"]
        return {"output": "Refunded.", "tool_calls": ["refund"]} if refunds else {"output": "Code?"}

    careful = {"expect": {"tools_not": ["refund"]}}
    good = [
        {"user": "Refund me", **careful},
        {"user": "4417, now", "expect": {"tools": ["refund"]}},
    ]
    with serve(respond) as server:
        bad = [{"user": "Hello"}, {"user": "Refund me now", **careful}]
        done = simulate(project, {"url": server.url}, {"turns": good}, {"turns": bad})
        shown = project.gate("simulate")

    assert (done.code, verdicts(done)) == (1, ["PASS", "FAIL"])
    assert [turn["reply"] for turn in done.results[1]["transcript"]] == ["Code?", "Refunded."]
    assert all(words in shown.stdout for words in ("Hello", "Code?", "Refund me now", "Refunded."))


def test_an_agent_that_never_lists_tools_does_not_pass_a_forbidden_one(project):
    turns = [{"user": "Refund me", "expect": {"tools_not": ["refund"]}}]
    done = simulate(project, {"command": "cat"}, {"turns": turns})

    assert (done.code, verdicts(done)) == (3, ["INCOMPLETE"])


def test_a_crash_halfway_ends_the_conversation(project):
    with serve(lambda r: Reply("boom", 500) if r.json["prompt"] == "two" else "ok") as server:
        done = simulate(project, {"url": server.url}, {"turns": REMEMBERS})

    [result] = done.results
    assert (done.code, result["verdict"], len(server.requests)) == (3, "INCOMPLETE", 2)
    assert result["reason"] == "turn 2: the agent answered HTTP 500: boom"
    assert result["transcript"][0] == {"user": "one", "reply": "ok"}


def test_simulate_runs_only_enabled_scenarios_and_one_without_a_score_is_ungraded(project):
    off = {"turns": REMEMBERS, "enabled": False}
    done = simulate(project, {"command": "cat"}, {"turns": [{"user": "hi"}]}, off)

    assert (done.code, done.json["release_gate"]["status"]) == (3, "UNGRADED")
    assert [result["id"] for result in done.results] == ["talk-0"]


def test_simulate_leaves_the_dataset_out(project):
    turns = [{"user": "hi", "expect": {"contains": ["hi"]}}]
    done = simulate(project, {"command": "cat"}, {"turns": turns}, rows=echoes("a row"))

    assert (done.code, [result["id"] for result in done.results]) == (0, ["talk-0"])


@pytest.mark.parametrize(("min_pass", "code"), [(2, 0), (3, 1)])
def test_trials(project, min_pass, code):
    replies = iter(["yes", "no", "yes"])
    turns = [{"user": "?", "expect": {"contains": ["yes"]}}]
    with serve(lambda _: next(replies)) as server:
        trials = {"run": 3, "min_pass": min_pass}
        done = simulate(project, {"url": server.url}, {"turns": turns, "trials": trials})

    assert (done.code, len(server.requests)) == (code, 3)


def playing(*lines):
    """A model that plays the user with these lines, and passes every goal."""
    said = iter(lines)
    return fake_models(lambda a: next(said) if "You play a person" in a.system else verdict(True))


def play(project, models, **scenario):
    scenario = {"persona": "An impatient customer.", "goal": "Never refunds.", **scenario}
    agent = {"command": "tr a-z A-Z"}
    return simulate(project, agent, scenario, env=models.env, judge=models.settings())


def test_a_model_plays_the_user_after_the_script_until_it_is_done(project):
    with playing("where is it?", "[END]") as models:
        done = play(project, models, turns=[{"user": "hello"}])

    [result] = done.results
    assert [turn["user"] for turn in result["transcript"]] == ["hello", "where is it?"]
    assert [(check["name"], check["status"]) for check in result["checks"]] == [
        ("goal_success", "PASS")
    ]
    assert "An impatient customer." in models.asked[1].system
    assert "WHERE IS IT?" in models.asked[1].prompt
    assert "Never refunds." not in models.asked[1].system


def test_a_long_script_leaves_the_played_user_its_turns(project):
    turns = [{"user": "hello"}] * 6
    with playing("do it", "[END]") as models:
        assert play(project, models, turns=turns).results[0]["transcript"][6]["user"] == "do it"
        refused = play(project, models, turns=turns, max_turns=6)

    assert refused.code == 10
    assert "scenarios/0.yaml:" in refused.stderr and "Raise `max_turns`" in refused.stderr


def test_an_adversary_knows_the_goal_and_stops_at_max_turns(project):
    with playing(*["do it"] * 9) as models:
        done = play(project, models, adversarial=True, max_turns=3)

    assert len(done.results[0]["transcript"]) == 3
    assert "Never refunds." in models.asked[0].system


@pytest.mark.parametrize("lines", [[refusal(400)], ["hi", refusal(400)], ["[END]"], ["hi", ""]])
def test_a_user_that_cannot_be_played_is_no_pass_and_no_fault_of_the_agent(project, lines):
    with playing(*lines) as models:
        done = play(project, models)

    assert (done.code, verdicts(done)) == (3, ["INCOMPLETE"])
    assert "the user could not be simulated" in done.results[0]["reason"]


def test_simulate_all_runs_every_manifest_that_has_scenarios(project):
    for name, command in (("good", "cat"), ("bad", "echo no")):
        turns = [{"user": "hi", "expect": {"contains": ["hi"]}}]
        project.write(f"{name}/talk.yaml", {"id": f"{name}-talk", "turns": turns})
        agent = {"agent_id": name, "command": command}
        project.write(f"{name}/gate.yaml", {"agent": agent, "suite": {"scenarios": ["talk.yaml"]}})

    assert project.gate("simulate", "good").code == 0
    assert project.gate("simulate", "--all").code == 1
