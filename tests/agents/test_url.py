import gzip
import itertools
import threading
import time

import pytest

from tests.support.agents import echoes, free_port, numbered, sse, verdicts
from tests.support.http import Reply, serve


def echo(request):
    return request.json["prompt"]


def run(project, respond, rows, env=None, **agent):
    with serve(respond) as server:
        project.setup(rows, agent={"url": f"{server.url}/chat", **agent})
        return project.run(env=env), server.requests


def test_any_prompt_arrives_exactly_as_valid_json(project):
    prompts = ['say "hi"\\ \n\tthere', "{{session_id}} ${HOME} \\1", "日本語 🙂\u2028x", "1.10"]
    body = {"input": {"text": "{{prompt}}", "note": "Q: {{ prompt }}"}, "n": 2, "stream": False}
    done, requests = run(project, lambda r: r.json["input"]["text"], echoes(*prompts), body=body)

    assert done.code == 0
    assert sorted(r.json["input"]["note"] for r in requests) == sorted(f"Q: {p}" for p in prompts)
    assert all(r.json["n"] == 2 and r.json["stream"] is False for r in requests)
    assert all(r.headers["Content-Type"] == "application/json" for r in requests)
    assert all(result["latency_ms"] > 0 for result in done.results)


def test_headers_read_the_environment_and_their_secrets_are_not_stored(project):
    secret = "s3cr3t-of-the-agent-0123"
    done, [request] = run(
        project,
        lambda r: Reply(f"bad key {r.headers['Authorization']}", 401),
        numbered(1),
        env={"AGENT_TOKEN": secret},
        headers={"Authorization": "Bearer ${AGENT_TOKEN}"},
    )

    assert request.headers["Authorization"] == f"Bearer {secret}"
    assert done.code == 31
    assert "HTTP 401: bad key" in done.stdout
    assert secret not in done.output
    assert not any(secret.encode() in path.read_bytes() for path in done.run_dir.iterdir())


@pytest.mark.parametrize(
    ("agent", "said"),
    [
        ({"headers": {"X-Key": "${UNSET_KEY}"}}, "UNSET_KEY is unset"),
        ({"headers": {"X-Key": "${GITHUB_TOKEN}"}}, "the gate's own credentials"),
        ({"headers": {"X-Key": "a\nX-Other: b"}}, "HTTP does not allow"),
        ({"body": {"q": "{{question}}"}}, "`{{question}}` is not a placeholder"),
        ({"body": '{"q": "{{prompt}}"'}, "not valid JSON"),
        ({"headers": {"X-Question": "{{prompt}}"}}, "is not a placeholder that `headers` knows"),
        ({"url": "http://127.0.0.1:port/"}, "not an HTTP address"),
    ],
)
def test_a_bad_request_is_refused_before_any_call(project, agent, said):
    done, requests = run(project, echo, numbered(1), env={"GITHUB_TOKEN": "t"}, **agent)

    assert (done.code, requests) == (10, [])
    assert said in done.stdout
    assert "gate.yaml:" in done.output


def test_each_shape_of_reply_is_read(project):
    as_json = {"Content-Type": "application/json"}
    replies = {
        "plain": "plain",
        "quoted": Reply('"quoted"', headers=as_json),
        "1.10": Reply("1.10", headers=as_json),
        '{"fee": 1}': {"fee": 1},
        "zipped": Reply(gzip.compress(b"zipped"), headers={"Content-Encoding": "gzip"}),
        "full": {
            "output": "full",
            "tool_calls": ["a", {"function": {"name": "b", "arguments": '{"x": 1}'}}],
            "usage": {"prompt_tokens": 7, "completion_tokens": 3, "cost": 0.25},
        },
    }
    done, _ = run(project, lambda r: replies[r.json["prompt"]], echoes(*replies))

    assert verdicts(done) == ["PASS"] * 6
    full = done.results[-1]
    assert full["tools"] == [{"name": "a"}, {"name": "b", "args": {"x": 1}}]
    assert (full["usage"]["total_tokens"], full["usage"]["cost"]) == (10, 0.25)


def test_reply_path_finds_the_reply_or_says_what_came_instead(project):
    def respond(request):
        message = {"content": "here", "tool_calls": [{"name": "lookup"}]}
        usage = {"prompt_tokens": 1000, "completion_tokens": 100}
        found = {"choices": [{"message": message}], "usage": usage, "model": "gpt-4o"}
        return found if echo(request) == "here" else {"detail": "no such user"}

    done, _ = run(project, respond, echoes("here", "gone"), reply_path="choices[0].message.content")

    here, gone = done.results
    assert (done.code, verdicts(done)) == (3, ["PASS", "INCOMPLETE"])
    assert here["tools"] == [{"name": "lookup"}]
    assert here["usage"]["cost"] == pytest.approx(0.0035)
    assert "no such user" in gone["reason"]


def test_only_passing_faults_are_retried_and_retries_are_counted(project):
    tries = {status: itertools.count() for status in ("429", "503", "500", "400")}

    def respond(request):
        status = echo(request)
        return status if next(tries[status]) else Reply("no", int(status), {"Retry-After": 1})

    done, requests = run(project, respond, echoes(*tries))

    assert verdicts(done) == ["PASS", "PASS", "INCOMPLETE", "INCOMPLETE"]
    assert [result.get("retries", 0) for result in done.results] == [1, 1, 0, 0]
    assert len(requests) == 6


def test_a_dead_endpoint_is_not_retried_for_every_case(project):
    project.setup(numbered(500), agent={"url": f"http://127.0.0.1:{free_port()}/", "retries": 1})
    done = project.run()

    assert done.code == 31
    assert "Connection refused" in done.stdout
    assert done.json["counts"]["incomplete"] == 500
    assert 0 < sum(result.get("retries", 0) for result in done.results) < 50


def test_a_reply_that_hangs_trickles_breaks_off_or_never_ends_is_incomplete(project):
    released = threading.Event()

    def trickle():
        while not released.wait(0.05):
            yield b"."

    def broken():
        yield b"broken"
        raise ConnectionError

    def respond(request):
        if echo(request) == "hung":
            released.wait()
        bodies = {"trickle": trickle(), "broken": broken()}
        return Reply(bodies.get(echo(request), "fine"), headers={"Connection": "close"})

    done, _ = run(project, respond, echoes("hung", "trickle", "broken", "fine"), timeout="2s")
    released.set()

    assert (done.code, verdicts(done)) == (3, ["INCOMPLETE"] * 3 + ["PASS"])
    hung, slow, cut = (result["reason"] for result in done.results[:3])
    assert "timed out after 2 s" in hung
    assert "timed out after 2 s" in slow
    assert "dropped the connection" in cut


def test_ten_megabytes_are_graded_whole_and_more_than_the_limit_is_refused(project):
    bomb = Reply(gzip.compress(b"x" * 2**26, 1), headers={"Content-Encoding": "gzip"})
    replies = {"large": "word " * 2_000_000 + "needle", "bomb": bomb}
    rows = [{"prompt": prompt, "expected": "needle"} for prompt in replies]
    with serve(lambda request: replies[echo(request)]) as server:
        done = project.setup(rows, ["ContainsEvaluator"], {"url": server.url}).run()

    assert verdicts(done) == ["PASS", "INCOMPLETE"]
    assert len(done.results[0]["output"]) < 70_000
    assert "limit of 32 MiB" in done.results[1]["reason"]


def test_a_redirect_is_not_followed_and_cookies_do_not_join_cases(project):
    with serve(echo) as elsewhere:
        moved = Reply("", 307, {"Location": elsewhere.url, "Set-Cookie": "user=1"})
        done, requests = run(project, lambda _: moved, numbered(2), concurrency=1)

    assert (done.code, elsewhere.requests) == (31, [])
    assert elsewhere.url in done.results[0]["reason"]
    assert [request.headers["Cookie"] for request in requests] == [None, None]


def test_concurrency_is_reached_and_not_passed(project):
    together, lock, open_now, most = threading.Barrier(4, timeout=60), threading.Lock(), set(), []

    def respond(request):
        with lock:
            open_now.add(echo(request))
            most.append(len(open_now))
        together.wait()
        open_now.remove(echo(request))
        return echo(request)

    done, _ = run(project, respond, numbered(12), concurrency=4)

    assert (done.code, max(most)) == (0, 4)


def test_requests_per_minute_spaces_the_calls(project):
    started = time.monotonic()
    arrivals = []
    done, _ = run(
        project,
        lambda request: arrivals.append(time.monotonic()) or echo(request),
        numbered(4),
        requests_per_minute=60,
    )

    assert done.code == 0
    assert all(at - started >= n for n, at in enumerate(sorted(arrivals)))


def test_a_stream_that_stays_open_after_its_end_is_not_waited_for(project):
    released = threading.Event()

    def stream():
        yield from (bytes([byte]) for byte in sse("ca", "fé", "[DONE]"))
        released.wait()

    done, _ = run(project, lambda _: Reply(stream()), echoes("café"), stream="sse", timeout="20s")
    released.set()

    assert done.code == 0


def test_a_stream_without_the_setting_is_not_graded_as_text(project):
    reply = Reply(sse("hi"), headers={"Content-Type": "text/event-stream"})
    done, _ = run(project, lambda _: reply, echoes("hi"))

    assert done.code == 31
    assert "set `stream`" in done.stdout


def test_a_body_may_be_written_as_json_text(project):
    body = '{"q": "Q: {{prompt}}", "history": {{messages}}, "ui": {{ ui_messages }}}'
    done, [request] = run(project, lambda r: r.json["q"][3:], echoes('a "b"\n'), body=body)

    assert done.code == 0
    assert request.json["history"] == [{"role": "user", "content": 'a "b"\n'}]
    assert request.json["ui"][0]["parts"] == [{"type": "text", "text": 'a "b"\n'}]


def test_a_session_with_no_place_in_the_request_goes_back_under_its_own_name(project):
    project.write("talk.yaml", {"expected": "t-1", "turns": [{"user": "a"}, {"user": "b"}]})
    with serve(lambda r: {"output": r.json.get("thread", ""), "meta": {"thread": "t-1"}}) as server:
        agent = {"url": server.url, "session_path": "meta.thread"}
        done = project.setup(agent=agent, suite={"scenarios": ["talk.yaml"]}).run()

    assert done.code == 0
    assert server.requests[0].json == {"prompt": "a"}


def test_a_body_without_the_prompt_is_refused(project):
    done, requests = run(project, echo, numbered(1), body={"prompt": "{prompt}"})

    assert (done.code, requests) == (10, [])
    assert "no place for the prompt" in done.stderr
