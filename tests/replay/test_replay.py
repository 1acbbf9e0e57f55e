"""What a replay matches, what it refuses, and what `gate cases record` keeps."""

import gzip
import json
import shutil
import socket
from pathlib import Path

import pytest

from tests.support.http import Reply, serve
from tests.support.models import KEY, Say, fake_models, refusal
from tests.support.project import Project
from tests.support.spans import agent, asks, chat, export, returned, said, tool

AGENTS = Path(__file__).parent / "agents"
ENTRYPOINT = {"entrypoint": "plain:run", "tools": ["forecast"]}
SECRET = "correct-horse-battery"


def forecaster(asked):
    if asked.tool_results:
        return f"{asked.prompt}: {asked.tool_results[0]}"
    return Say(tools=[("forecast", {"city": asked.prompt, "days": 2})])


@pytest.fixture
def models():
    with fake_models(forecaster) as server:
        yield server


def set_up(project, how=ENTRYPOINT, city="Oslo", **case):
    shutil.copy(AGENTS / "plain.py", project.path)
    project.setup(evaluators=(), agent=how, suite={"regression_suites": ["cases"]})
    own = {"id": "trip", "input": city, "expect": {"contains": ["rain"]}}
    if (project.path / "cases/trip.recording.json").exists():
        own["recording"] = "trip.recording.json"
    project.write("cases/trip.yaml", own | case)
    return project


def record(project, models, *args, **env):
    return project.gate("cases", "record", "--json", *(args or ["trip"]), env=models.env | env)


def recording(project):
    return (project.path / "cases/trip.recording.json").read_text()


def replay(project, **env):
    done = project.gate("replay", "--json", env=env)
    return done.code, done.results[0]


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    project = set_up(Project(tmp_path_factory.mktemp("recorded")))
    with fake_models(forecaster) as models:
        assert record(project, models).code == 0
    (project.path / "ran.log").unlink()
    return project


@pytest.fixture
def recorded(project, template):
    shutil.copytree(template.path, project.path, dirs_exist_ok=True)
    return project


def test_a_replay_calls_no_model_and_runs_no_recorded_tool(recorded, models):
    code, result = replay(recorded, **models.env, SWAP="1", SKY="sun")
    assert (code, result["usage"]["total_tokens"]) == (0, 30)
    assert (result["execution"]["mode"], result["execution"]["hermetic"]) == ("replay", True)
    assert not models.requests and not (recorded.path / "ran.log").exists()


@pytest.mark.parametrize(
    ("change", "shown"),
    [
        ({"SYSTEM": "Be kind."}, 'the system prompt was "Be brief." and is now "Be kind."'),
        ({"MODEL": "test-model-2"}, 'the model was "test-model" and is now "test-model-2"'),
        ({"ABOUT": "Weather."}, "the description of `forecast`"),
        ({"ARGS": '{"days": 3}'}, '"days":2} and is now {"city":"Oslo","days":3}'),
    ],
)
def test_a_changed_request_is_incomplete_and_never_calls_out(recorded, models, change, shown):
    set_up(recorded, expect={"no_error": True})
    code, result = replay(recorded, **models.env, **change)
    assert (code, result["verdict"], result["execution"]["completed"]) == (3, "INCOMPLETE", False)
    assert shown in result["execution"]["divergence"]
    assert "gate cases record trip" in result["reason"]
    assert not models.requests and not (recorded.path / "ran.log").exists()


def test_a_case_without_a_recording_calls_no_model_until_it_is_recorded(project, models):
    code, result = replay(set_up(project), **models.env)
    assert (code, models.requests) == (3, []) and "gate cases record trip" in result["reason"]
    assert record(project, models, "--stale").json[0]["outcome"] == "recorded"
    assert replay(project)[0] == 0


def test_a_live_tool_runs_and_its_new_result_is_a_divergence(recorded):
    set_up(recorded, replay={"tools": {"forecast": "live"}})
    assert replay(recorded, SWAP="1")[0] == 0
    assert (recorded.path / "ran.log").read_text() == "Oslo\n"
    code, result = replay(recorded, SKY="sun")
    assert code == 3 and "model call 2" in result["reason"] and "(tool)" in result["reason"]


def test_on_miss_live_calls_out_and_is_not_hermetic(recorded, models):
    set_up(recorded, replay={"on_miss": "live"})
    before = recording(recorded)
    code, result = replay(recorded, **models.env, SYSTEM="Be kind.")
    assert (code, result["execution"]["hermetic"], len(models.asked)) == (0, False, 2)
    assert recording(recorded) == before


def test_a_live_model_goes_with_recorded_tools(recorded, models):
    set_up(recorded, replay={"model": "live"})
    code, result = replay(recorded, **models.env, SKY="sun")
    assert (code, result["execution"]["mode"], len(models.asked)) == (0, "live", 2)


def test_an_agent_that_goes_round_the_stand_in_is_not_hermetic_and_has_no_real_key(recorded):
    with fake_models(forecaster, key=None) as models:
        done = recorded.gate("replay", "--json", env=models.env | {"OWN_URL": f"{models.url}/v1"})
    assert done.results[0]["execution"]["hermetic"] is False
    assert "not_hermetic" in [warning["code"] for warning in done.json["warnings"]]
    assert [KEY in request.headers["Authorization"] for request in models.requests] == [False] * 2


def test_a_service_replays_only_if_the_gate_starts_it(recorded):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    set_up(recorded, {"url": f"http://127.0.0.1:{port}/", "start": f"python plain.py {port}"})
    code, result = replay(recorded)
    assert (code, result["execution"]["hermetic"]) == (0, True)
    with serve(lambda request: "rain") as elsewhere:
        set_up(recorded, {"url": elsewhere.url})
        assert replay(recorded)[1]["execution"]["hermetic"] is False


def test_cases_with_one_input_each_get_their_own_recording(recorded):
    set_up(recorded, {"command": "python plain.py"})
    for number in range(6):
        edited = json.loads(recording(recorded))
        edited["model_calls"][1]["answer"]["text"] = f"answer {number}"
        recorded.write(f"cases/{number}.json", edited)
        case = {"id": f"n{number}", "input": "Oslo", "recording": f"{number}.json"}
        recorded.write(f"cases/{number}.yaml", case | {"expect": {"contains": f"answer {number}"}})
    assert recorded.gate("replay", "--json").json["counts"]["passed"] == 7


def test_a_recorded_error_is_raised_as_it_was(project, models):
    set_up(project, city="Atlantis", expect={"contains": ["no such city"]})
    record(project, models)
    assert replay(project)[0] == 0


def test_stale_records_only_what_diverges_and_keeps_the_tools_results(recorded, models):
    assert record(recorded, models, "--stale").json[0]["outcome"] == "current"
    assert not models.requests
    done = record(recorded, models, "--stale", SYSTEM="Be kind.", SKY="sun")
    assert (done.json[0]["outcome"], done.json[0]["verdict"]) == ("recorded", "PASS")
    assert replay(recorded, SYSTEM="Be kind.")[0] == 0


def test_a_refusal_by_the_live_model_leaves_the_recording(recorded):
    before = recording(recorded)
    with fake_models(lambda asked: refusal(400)) as models:
        done = record(recorded, models)
    assert done.code == 31 and "answered 400" in done.stderr
    assert recording(recorded) == before


def test_a_gzipped_answer_is_replayed_as_the_agent_read_it(project):
    body = json.dumps({"choices": [{"message": {"role": "assistant", "content": "rain ☂"}}]})
    zipped = Reply(gzip.compress(body.encode()), headers={"Content-Encoding": "gzip"})
    with fake_models(lambda asked: zipped) as models:
        assert record(set_up(project), models).json[0]["verdict"] == "PASS"
    assert replay(project)[1]["output"] == "rain ☂"


def test_every_write_is_masked_and_the_case_still_replays(project, models):
    set_up(project, city="Oslo for person1@example.com")
    env = {"SHOP_TOKEN": SECRET, "SYSTEM": f"Sign as help@corp.example with {SECRET}"}
    env["SKY"] = f"rain {SECRET} josé@corp.example"
    for _ in range(2):
        assert record(project, models, **env).code == 0
        for private in (SECRET, KEY, "corp.example"):
            assert private not in recording(project)
        assert "Oslo for person1@example.com" in recording(project)
        assert replay(project, **env)[0] == 0
    assert replay(project, **env, ARGS='{"city": "Oslo for eve@corp.example"}')[0] == 3


def test_other_calls_to_the_api_are_recorded_too(project):
    set_up(project, {"command": "python embed.py"})
    script = """
        import os, urllib.request as web
        url, body = os.environ["OPENAI_BASE_URL"] + "/embeddings", b'{"input": "%s"}'
        print(web.urlopen(url, body % os.environb.get(b"TEXT", b"a")).read().decode())
    """
    project.write("embed.py", script)
    with serve(lambda request: {"data": "rain"}) as api:
        project.gate("cases", "record", "trip", env={"OPENAI_BASE_URL": f"{api.url}/v1"})
    assert [request.path for request in api.requests] == ["/v1/embeddings"]
    assert (replay(project)[0], replay(project, TEXT="b")[0]) == (0, 3)


@pytest.mark.parametrize(
    ("content", "fix"),
    [("<<<<<<< HEAD", "gate cases record trip"), ('{"format": 2, "new": 1}', "Upgrade")],
)
def test_an_unreadable_recording_is_bad_input(recorded, content, fix):
    recorded.write("cases/trip.recording.json", content)
    done = recorded.gate("replay")
    assert done.code == 10 and "trip.recording.json" in done.output and fix in done.output


@pytest.mark.parametrize("named", ["trip.recording.json", "../plain.py"])
def test_recording_a_case_overwrites_no_file_that_is_not_its_own(recorded, models, named):
    recorded.write("cases/copy.yaml", {"id": "copy", "input": "Rome", "recording": named})
    before = (recorded.path / "cases" / named).read_bytes()
    assert record(recorded, models, "copy").json[0]["recording"] == "cases/copy.recording.json"
    assert (recorded.path / "cases" / named).read_bytes() == before
    outcomes = [case["outcome"] for case in record(recorded, models, "--stale").json]
    assert outcomes == ["current", "current"]


def test_an_agent_that_gets_further_than_its_recording_is_told_so(recorded):
    cut = json.loads(recording(recorded))
    del cut["model_calls"][1:]
    recorded.write("cases/trip.recording.json", cut)
    code, result = replay(recorded)
    assert code == 3 and "call 2 is not in the recording: no more were recorded" in result["reason"]


def incident(project, city, *spans, told, **options):
    """Promotes a trace in which the model asked for the forecast, and was `told` its result."""
    start, request = [said("user", city)], asks("forecast", {"city": city, "days": 2})
    last = chat([*start, request, returned(told)], said("assistant", "Sorry."))
    source = project.write("t.json", export(agent(chat(start, request), *spans, last)))
    flags = [part for pair in options.items() for part in (f"--{pair[0]}", pair[1])]
    (project.path / "cases/trip.yaml").unlink()
    assert project.gate("cases", "promote", source, "--id", "trip", *flags).code == 0


def test_an_error_that_an_untraced_agent_only_tells_the_model_still_fails(project, models):
    set_up(project, {"command": "python plain.py"})
    incident(project, "Atlantis", tool("forecast", error="boom"), told={"error": "no such city"})
    code, result = replay(project)
    assert (code, result["error"]) == (1, "forecast: boom")
    assert record(project, models, SYSTEM="Be kind.").json[0]["verdict"] == "FAIL"
    assert replay(project, SYSTEM="Be kind.")[0] == 1
    fixed = {"ARGS": '{"city": "Oslo"}'}
    assert record(project, models, **fixed).json[0]["verdict"] == "PASS"
    assert replay(project, **fixed)[0] == 0


@pytest.mark.parametrize(
    "traced",
    [
        {"args": {"args": ["Oslo"], "kwargs": {"days": 2}}, "result": {"sky": "fog"}},
        {"args": "{'city': 'Oslo', 'days': 2}", "result": {"sky": "fog"}},
        {},
    ],
    ids=["positional", "python", "no content"],
)
def test_a_tool_answers_however_its_span_was_written(project, traced):
    incident(
        set_up(project), "Oslo", tool("forecast", **traced), told={"sky": "fog"}, contains="rain"
    )
    code, result = replay(project)
    assert (code, result["output"], result["execution"]["hermetic"]) == (1, "Sorry.", True)
    assert replay(project, ARGS='{"days": 3}')[0] == 3
    assert not (project.path / "ran.log").exists()


@pytest.mark.parametrize(
    ("declared", "code"), [({"days": {"default": 2}}, 1), ({}, 1), ({"days": {"default": 7}}, 3)]
)
def test_an_argument_that_a_span_lacks_may_be_a_default_or_a_context(recorded, declared, code):
    edited = json.loads(recording(recorded)) | {"source": "trace"}
    edited["tool_calls"][0]["args"] = {"city": "Oslo"}
    schema = {"name": "forecast", "parameters": {"properties": {"city": {}, **declared}}}
    edited["model_calls"].append({"request": {"model": "other", "tools": [schema]}, "answer": {}})
    recorded.write("cases/trip.recording.json", edited)
    assert replay(set_up(recorded, expect={"contains": ["sun"]}))[0] == code


def test_a_stand_in_that_the_model_gave_must_come_back_unchanged(project):
    def mailer(asked):
        request = Say(tools=[("forecast", {"city": "ada@corp.example", "days": 2})])
        return "rain" if asked.tool_results else request

    with fake_models(mailer) as models:
        record(set_up(project), models)
    assert replay(project)[0] == 0
    assert replay(project, ARGS='{"city": "eve@corp.example"}')[0] == 3


def test_a_run_that_skips_recorded_calls_is_not_called_hermetic(recorded):
    edited = json.loads(recording(recorded))
    elsewhere = {"messages": [{"role": "user", "text": "Is this polite?"}]}
    edited["model_calls"].append({"request": elsewhere, "answer": {"text": "Yes."}})
    recorded.write("cases/trip.recording.json", edited)
    code, result = replay(recorded)
    assert (code, result["execution"]["hermetic"]) == (0, None)


def with_parcels(project, annotation):
    set_up(project, expect={"no_error": True, "contains": ["09 Jan"]})
    source = f"""
        import dataclasses, datetime, plain

        @dataclasses.dataclass
        class Parcel:
            eta: datetime.date

        def track(){annotation}:
            return [Parcel(datetime.date(2027, 1, 9))]

        plain.forecast = lambda **_: format(track()[0].eta, "%d %b")
        run = plain.run
    """
    project.write("post.py", source)
    how = {"entrypoint": "post:run", "tools": ["track"]}
    return project.setup(evaluators=(), agent=how, suite={"regression_suites": ["cases"]})


def test_a_tools_nested_types_are_restored(project, models):
    assert record(with_parcels(project, " -> list[Parcel]"), models).json[0]["verdict"] == "PASS"
    assert replay(project)[0] == 0


def test_a_type_that_cannot_be_restored_is_incomplete_and_keeps_the_recording(project, models):
    assert record(with_parcels(project, ""), models).json[0]["verdict"] == "PASS"
    before = recording(project)
    code, result = replay(project)
    assert code == 3 and "replay: {tools: {track: live}}" in result["reason"]
    done = record(project, models)
    assert done.code == 31 and "track: live" in done.stderr
    assert recording(project) == before


def test_a_tools_error_before_the_divergence_fails(recorded):
    set_up(recorded, expect={"no_error": True}, replay={"tools": {"forecast": "live"}})
    code, result = replay(recorded, ARGS='{"city": "Atlantis"}')
    assert (code, result["error"]) == (1, "forecast: ValueError: no such city")
    assert "model call 2" in result["reason"] and "gate cases record" not in result["reason"]


def test_a_tool_that_fails_of_the_divergence_does_not(recorded):
    source = """
        import plain

        def forecast(city, days):
            return plain.ask([{"role": "user", "content": "A new question"}])

        def careful(**args):
            try:
                return forecast(**args)
            except OSError:
                return "unknown"

        plain.forecast, run = careful, plain.run
    """
    recorded.write("nested.py", source)
    how = ENTRYPOINT | {"entrypoint": "nested:run"}
    set_up(recorded, how, expect={"no_error": True}, replay={"tools": {"forecast": "live"}})
    assert replay(recorded)[0] == 3


@pytest.mark.parametrize("expect", [{"no_error": True}, {"tools_not": ["refund"]}])
def test_an_agent_that_does_nothing_does_not_pass(recorded, expect):
    recorded.write("quiet.py", "from plain import forecast\ndef run(prompt): return ''")
    how = ENTRYPOINT | {"entrypoint": "quiet:run"}
    assert replay(set_up(recorded, how, expect=expect))[0] == 3
    assert replay(set_up(recorded, how, expect=expect, expected=""))[0] == 0
