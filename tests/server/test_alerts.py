"""The server's alerts, for runs that are uploaded and for those that it makes."""

import base64
import hmac
import time

from gate_action.server.jobs.alerting import MAX_TRIES
from gate_action.server.store.leases import LEASE_SECONDS
from tests.support.http import Reply, serve
from tests.support.jobs import ended, register, run_job, start_job, until
from tests.support.server import result, running
from tests.support.slack import PATH, fake_slack

SECRET = "a plain secret"


def settled(server):
    until(lambda: not server.sql("SELECT 1 FROM alerts"))


def is_signed(request):
    head = f"{request.headers['webhook-id']}.{request.headers['webhook-timestamp']}.".encode()
    digest = hmac.digest(SECRET.encode(), head + request.body, "sha256")
    return request.headers["webhook-signature"] == f"v1,{base64.b64encode(digest).decode()}"


def test_failure_no_coverage_and_error_alert_once_on_each_hook(
    new_database, tmp_path, project, make_run
):
    with fake_slack() as slack, serve(lambda _: "ok") as receiver:
        env = {"GATE_SLACK_WEBHOOK_URL": slack.hook, "GATE_PUBLIC_URL": "https://gate.example/"}
        env |= {"GATE_WEBHOOK_URL": receiver.url, "GATE_WEBHOOK_SECRET": SECRET}
        with running(tmp_path / "server", **new_database(), **env) as server:
            failed = make_run([result(0, "FAIL")])
            for run in (make_run(), failed, failed):
                server.upload(run)
            register(project, server, "advisor")
            run_job(server, "advisor")
            broken = ended(server, start_job(server, "advisor", min_pass=2))
            settled(server)
    assert broken["state"] == "failed"
    bodies = {request.json["status"]: request.json["data"] for request in receiver.requests}
    assert sorted(bodies) == ["ERROR", "FAIL", "NO_COVERAGE"]
    assert len(receiver.requests) == len(slack.messages) == 3
    assert all(map(is_signed, receiver.requests))
    link = f"https://gate.example/runs/{failed.record.run_id}"
    assert bodies["FAIL"]["candidate"]["run_url"] == link and link in str(slack.messages)
    assert bodies["ERROR"]["candidate"]["run_url"].endswith(f"/runs/{broken['id']}")
    assert "--min-pass 2" in bodies["ERROR"]["failure_reason"]


def test_an_alert_is_retried_across_a_restart_and_then_given_up(new_database, tmp_path, make_run):
    def waiting(tries):
        return server.log.count(f"(try {tries} of") and server.sql(
            "SELECT 1 FROM alerts WHERE due_at > :soon", soon=time.time() + LEASE_SECONDS
        )

    with fake_slack([Reply("no_service", 404)] * 3) as slack, serve(lambda _: "ok") as receiver:
        env = {"GATE_SLACK_WEBHOOK_URL": slack.hook, "GATE_ALERT_ON": "pass"}
        env |= {"GATE_WEBHOOK_URL": receiver.url, "GATE_WEBHOOK_SECRET": SECRET}
        with running(tmp_path / "server", **new_database(), **env) as server:
            server.upload(make_run([result(0, "FAIL")]))
            abandoned = server.upload(make_run())
            until(lambda: waiting(1) and len(server.sql("SELECT 1 FROM alerts")) == 1)
            server.sql("UPDATE alerts SET due_at = 0, tries = :tries", tries=MAX_TRIES - 1)
            settled(server)

            server.upload(make_run())
            until(lambda: len(slack.requests) == 3 and len(server.sql("SELECT 1 FROM alerts")) == 1)
            server.kill()
            server.sql("UPDATE alerts SET due_at = 0")
            server.start()
            settled(server)
            assert abandoned in server.run_ids(status="PASS")
    assert (len(slack.requests), len(slack.messages), len(receiver.requests)) == (4, 1, 2)
    assert f"try {MAX_TRIES} of {MAX_TRIES}" in server.log and PATH not in server.log
