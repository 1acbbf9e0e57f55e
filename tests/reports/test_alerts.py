"""Alerts from `gate run`."""

import base64
import hmac
import json

import pytest

from tests.support.http import Reply, serve
from tests.support.project import rows
from tests.support.slack import PATH, fake_slack


def notices(finished):
    return {notice["code"]: notice["message"] for notice in finished.json["notices"]}


@pytest.mark.parametrize(
    ("dataset", "events", "titles"),
    [
        (rows(0, 1), "", ["FAIL"]),
        ([], "", ["NO_COVERAGE"]),
        ("{broken", "", ["ERROR"]),
        (rows(1), "", []),
        (rows(1), "fail, pass", ["PASS"]),
        (rows(0, 1), "ERROR", []),
        (rows(0, 1), "FAILED", ["FAIL"]),
    ],
)
def test_which_endings_alert(project, dataset, events, titles):
    with fake_slack() as slack:
        variables = {"GATE_SLACK_WEBHOOK_URL": slack.hook, "GATE_ALERT_ON": events}
        project.setup(dataset).run(env=variables)
    assert [message["text"].partition(":")[0] for message in slack.messages] == titles


def test_an_alert_is_retried_pings_nobody_and_is_sent_once_for_a_run(project):
    project.setup(rows(0, 1), agent={"agent_id": "<!channel>"})
    with fake_slack([Reply("rollup_error", 500)]) as slack:
        variables = {"GATE_SLACK_WEBHOOK_URL": slack.hook}
        finished = project.run(env=variables)
        assert project.gate("report", finished.run_dir, env=variables).code == 1
    assert (len(slack.requests), len(slack.messages)) == (2, 1)
    assert "&lt;!channel&gt;" in slack.messages[0]["text"]
    assert "<!" not in json.dumps(slack.messages)


def test_a_refused_alert_changes_no_verdict_and_shows_no_address(project):
    with fake_slack([Reply("channel_is_archived", 410)]) as slack:
        variables = {"GATE_SLACK_WEBHOOK_URL": slack.hook, "GATE_ALERT_ON": "PASS"}
        finished = project.setup(rows(1)).run(env=variables)
    assert (finished.code, finished.json["gate_verdict"]) == (0, "pass")
    assert "410 channel_is_archived" in notices(finished)["alert_not_delivered"]
    assert PATH not in finished.output


@pytest.mark.parametrize("secret", ["a plain secret", "whsec_YSBwbGFpbiBzZWNyZXQ="])
def test_a_webhook_is_signed_as_standard_webhooks_say(project, secret):
    with serve(lambda request: "") as hook:
        variables = {"GATE_WEBHOOK_URL": hook.url, "GATE_WEBHOOK_SECRET": secret}
        finished = project.setup(rows(0, 1)).run(env=variables)
    (request,) = hook.requests
    signed = "{webhook-id}.{webhook-timestamp}.".format_map(request.headers).encode() + request.body
    digest = base64.b64encode(hmac.digest(b"a plain secret", signed, "sha256")).decode()
    assert request.headers["webhook-signature"] == f"v1,{digest}"
    assert request.json["type"] == "gate.fail"
    assert request.json["data"]["candidate"] == finished.json["candidate"]


def test_a_webhook_is_never_sent_unsigned(project):
    with serve(lambda request: "") as hook:
        finished = project.setup(rows(0, 1)).run(env={"GATE_WEBHOOK_URL": hook.url})
    assert hook.requests == []
    assert "GATE_WEBHOOK_SECRET" in notices(finished)["alert_not_delivered"]
