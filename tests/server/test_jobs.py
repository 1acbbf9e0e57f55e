"""Runs that the server makes: their verdicts, the CLI that waits for them, and their leases."""

import json
from contextlib import contextmanager
from threading import Event
from uuid import uuid4

import pytest

from gate_action.server.jobs.running import MAX_TRIES
from gate_action.server.jobs.starting import MAX_UNENDED
from tests.support import spans
from tests.support.action import Runner
from tests.support.github import fake_github
from tests.support.http import Reply, serve
from tests.support.jobs import (
    CASE,
    PROMPT,
    SCENARIO,
    ended,
    register,
    run_job,
    send_trace,
    start_job,
    trace,
    until,
)
from tests.support.server import running
from tests.support.slack import fake_slack


@contextmanager
def endpoint(server, agent, answer="Welcome"):
    """It holds each call until its `release` is set."""
    release = Event()
    with serve(lambda _: release.wait(120) and answer) as served:
        served.release = release
        assert server.gate("agents", "endpoint", agent, served.url).code == 0
        try:
            yield served
        finally:
            release.set()


def remote(project, server, *args):
    return project.run("--remote", *args, env=server.client_env)


def expire_leases(server):
    server.sql("UPDATE jobs SET due_at = 0 WHERE due_at IS NOT NULL")


def test_run_gate_grades_the_newest_trace_and_drives_the_scenario(server, project, agent):
    register(project, server, agent, [CASE], [SCENARIO])
    with endpoint(server, agent) as served:
        served.release.set()
        send_trace(server, trace(agent, **{"gate.case_id": "price", "gate.run_id": "build-1"}))
        green = remote(project, server, "--follow")
        send_trace(server, trace(agent, fixed=False))
        red = remote(project, server)
        replayed = run_job(server, agent, cases=["price"])
    assert (green.code, green.json["counts"]["passed"]) == (0, 2), green.output
    assert "PASS       price" in green.stderr and "PASS       greets" in green.stderr
    run_id = green.json["candidate"]["run_id"]
    assert green.json["reports"]["report_url"] == f"{server.url}/runs/{run_id}"
    assert json.loads(server.get(f"/v1/runs/{run_id}")["countersignature"])["signatures"]
    assert (red.code, red.json["comparison"]["newly_failing"]) == (1, 1), red.output
    assert red.json["baseline"]["run_id"] == run_id
    assert (replayed["status"], replayed["total"], replayed["partial"]) == ("FAIL", 1, "selection")
    assert [request.json for request in served.requests] == [{"prompt": "Hello"}] * 2


def test_a_remote_failure_gives_its_address_once_and_a_command_that_repeats_it(
    server, project, agent
):
    register(project, server, agent)
    send_trace(server, trace(agent, fixed=False))
    report = project.gate("run", "--remote", env=server.client_env).stdout
    assert report.count(f"{server.url}/runs/") == 1
    command = f"gate run --remote {agent} --case price"
    assert f"Reproduce: {command}\n" in report
    address = next(word for word in report.split() if word.startswith(server.url))
    assert command in server.call("GET", address.removeprefix(server.url)).text


def test_only_a_run_id_gives_a_plain_pass(server, project, agent):
    register(project, server, agent)
    send_trace(server, trace(agent, **{"gate.case_id": "price", "gate.run_id": "build-1"}))
    runs = [run_job(server, agent, trace_run_id=stamp) for stamp in (None, "build-2")]
    assert [run["gate_verdict"] for run in runs] == ["warn", "insufficient_evidence"]
    assert runs[0]["cases"]["price"]["execution"]["pairing"] == "explicit-unscoped"
    assert remote(project, server, "--run-id", "build-1").json["gate_verdict"] == "pass"


def test_the_line_to_reproduce_a_job_grades_the_same_build(server, project, agent):
    register(project, server, agent)
    for build, fixed in (("broken", False), ("mended", True)):
        send_trace(server, trace(agent, fixed, **{"gate.run_id": build}), env="staging")
    options = ("--run-id", "broken", "--env", "staging")
    done = project.gate("run", "--remote", *options, env=server.client_env)
    line = f"gate run --remote {agent} {' '.join(options)} --case price"
    assert line in done.stdout
    assert line in server.call("GET", f"/runs/{server.run_ids(agent_id=agent)[0]}").text
    assert project.gate(*line.split()[1:], env=server.client_env).code == 1


def test_tokens_are_compared_with_the_last_green_run(server, project, agent):
    register(project, server, agent)
    send_trace(server, trace(agent))
    run_job(server, agent)
    answer = spans.said("assistant", "42")
    costly = spans.chat([spans.said("user", PROMPT)], answer, **spans.tokens(900))
    whole = spans.agent(spans.tool("get_price"), costly)
    send_trace(server, spans.export(whole, resource={"gate.agent_id": agent}), env="ci")
    done = project.gate("run", "--remote", agent, env=server.client_env)
    assert done.code == 0 and "baseline" in done.stdout, done.output
    assert "last green run" not in done.stdout
    assert "tokens" in done.stdout.lower()


@pytest.mark.parametrize(
    ("candidate", "status", "verdict", "code"),
    [
        ([True], "PASS", "warn", 0),
        ([True, False], "FAIL", "fail", 1),
        ([], "NO_COVERAGE", "insufficient_evidence", 3),
    ],
)
def test_page_cli_and_action_give_one_verdict(
    server, project, agent, candidate, status, verdict, code
):
    register(project, server, agent)
    for fixed in candidate:
        send_trace(server, trace(agent, fixed))
    clicked = server.call("POST", "/run-gate", data={"agent_id": agent}, allow_redirects=False)
    job = ended(server, clicked.headers["Location"].rpartition("job=")[2])
    by_page = json.loads(server.get(f"/v1/runs/{job['id']}")["record"])["decision"]
    endings = [(by_page["status"], by_page["gate_verdict"], by_page["exit_code"])]
    for done in (project.run(env=server.client_env), remote(project, server)):
        endings.append((done.json["release_gate"]["status"], done.json["gate_verdict"], done.code))
    with fake_github() as github, fake_slack() as slack:
        env = {"GATE_SLACK_WEBHOOK_URL": slack.hook}
        step = Runner(project, github).run("push", env=env, api_url=server.url, token=server.token)
    endings.append((step.outputs["gate-status"], step.outputs["gate-verdict"], step.code))
    assert endings == [(status, verdict, code)] * 4
    assert [status in message["text"] for message in slack.messages] == [True] * bool(code)


def test_an_endpoint_that_is_down_is_an_error_and_no_verdict(server, project, agent):
    register(project, server, agent, [], [SCENARIO])
    with endpoint(server, agent, Reply("No such page.", 404)) as served:
        served.release.set()
        done = remote(project, server)
    assert (done.code, done.json["gate_verdict"]) == (31, "error"), done.output


def test_the_cli_stops_waiting_and_the_job_goes_on(server, project, agent):
    register(project, server, agent, [], [SCENARIO])
    with endpoint(server, agent) as served:
        done = remote(project, server, "--timeout", "3s", "--poll-interval", "100ms")
    [job] = [job for job in server.get("/v1/jobs")["jobs"] if job["agent_id"] == agent]
    assert done.code == 30 and f"/runs/{job['id']}" in done.stderr
    assert ended(server, job["id"])["state"] == "done" and len(served.requests) == 1


def test_a_jobs_order_holds_no_personal_data(server, project, agent):
    register(project, server, agent)
    assert remote(project, server, "--ci-branch", "fix/customer@example.org").code == 3
    orders = b"".join(row.ordered for row in server.sql("SELECT ordered FROM jobs"))
    assert agent.encode() in orders and b"customer" not in orders


def test_what_cannot_start_says_why(server, project, agent):
    register(project, server, agent)
    for args, code, cause in [
        (["nobody"], 10, "no agent `nobody` is registered"),
        (["--case", "typo"], 10, "no case `typo`"),
        (["--shard", "1/2"], 10, "`--shard` has no effect"),
        (["--repeat", "2", "--min-pass", "3"], 10, "--min-pass 3"),
    ]:
        done = remote(project, server, *args)
        assert done.code == code and cause in done.stderr, done.output
    assert "GATE_API_URL" in project.run("--remote").stderr


def test_asking_twice_starts_one_job(server, project, agent, make_run):
    register(project, server, agent, [], [SCENARIO])
    path, order = f"/v1/jobs/{uuid4().hex}", {"agent_id": agent}
    with endpoint(server, agent) as served:
        first, again = (server.call("PUT", path, json=order).json() for _ in range(2))
        clicked = server.call("POST", "/run-gate", data=order, allow_redirects=False)
        assert first["id"] == again["id"] and clicked.headers["Location"].endswith(first["id"])
        assert server.call("PUT", path, json={**order, "environment": "b"}).status_code == 409
        served.release.set()
        ended(server, first["id"])
    assert len(served.requests) == 1
    taken = f"/v1/jobs/{server.upload(make_run())}"
    assert server.call("PUT", taken, json=order).status_code == 409


def test_a_job_whose_server_was_killed_ends_once(new_database, tmp_path, project):
    env = {**new_database(), "TMPDIR": str(tmp_path)}
    with (
        fake_slack() as slack,
        running(tmp_path, **env, GATE_SLACK_WEBHOOK_URL=slack.hook) as server,
    ):
        register(project, server, "advisor", [], [SCENARIO])
        with endpoint(server, "advisor", "Go away") as served:
            waiting = project.start("run", "--remote", "--json", env=server.client_env)
            until(lambda: served.requests)
            [folder] = tmp_path.glob("gate-job-*")
            server.kill()
            until(lambda: not folder.exists())  # The job's own process has ended too.
            expire_leases(server)
            server.start()
            until(lambda: len(served.requests) == 2)
        done = project.finish(waiting)
        assert done.code == 1, done.output
        assert server.run_ids() == [done.json["candidate"]["run_id"]]
        until(lambda: not server.sql("SELECT 1 FROM alerts"))

        # As if the server had died between storing the run and ending the job.
        server.sql("UPDATE jobs SET due_at = 0")
        assert ended(server, server.run_ids()[0])["state"] == "done"
        assert server.sql("SELECT tries FROM jobs") == [(3,)]
        assert not server.sql("SELECT 1 FROM alerts")
        assert (len(server.run_ids()), len(slack.messages), len(served.requests)) == (1, 1, 2)


def test_processes_share_jobs_and_each_runs_once(new_database, tmp_path, project):
    with fake_slack() as slack:
        env = {**new_database(), "GATE_SLACK_WEBHOOK_URL": slack.hook}
        with running(tmp_path, **env) as one, running(tmp_path, **env) as two:
            register(project, one, "advisor", [], [SCENARIO])
            with endpoint(one, "advisor", "Go away") as served:
                jobs = [start_job(each, "advisor") for each in (one, two, one, two, one)]
                until(lambda: len(served.requests) == 4)  # More than one process runs at once.
                served.release.set()
                assert {ended(two, job)["state"] for job in jobs} == {"done"}
            until(lambda: not one.sql("SELECT 1 FROM alerts"))
            assert sorted(one.run_ids()) == sorted(jobs)
            assert (len(served.requests), len(slack.messages)) == (5, 5)


def test_a_job_taken_from_a_process_that_still_lives_stores_one_run(server, project, agent):
    register(project, server, agent, [], [SCENARIO])
    with endpoint(server, agent) as served:
        job = start_job(server, agent)
        until(lambda: served.requests)
        takeover = "UPDATE jobs SET tries = tries + 1, due_at = 0 WHERE job_id = :job"
        server.sql(takeover, job=job)
        until(lambda: len(served.requests) == 2)
    assert ended(server, job)["state"] == "done"
    assert server.run_ids(agent_id=agent) == [job]


def test_the_queue_is_bounded_and_a_job_is_not_tried_for_ever(new_database, tmp_path, project):
    with running(tmp_path, **new_database()) as server:
        register(project, server, "advisor", [], [SCENARIO])
        with endpoint(server, "advisor"):
            jobs = [start_job(server, "advisor") for _ in range(MAX_UNENDED)]
            refused = server.call("PUT", "/v1/jobs/more", json={"agent_id": "advisor"})
            assert refused.status_code == 429
            server.kill()
        server.sql("UPDATE jobs SET tries = :tries, due_at = 0", tries=MAX_TRIES)
        server.start()
        assert ended(server, jobs[-1])["problem"]["code"] == "job_abandoned"
        assert server.run_ids() == []
