"""Alerts to Slack and to signed webhooks. They never change a verdict."""

import base64
import hmac
import os
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

from gate_action.evidence.folder import RunFolder
from gate_action.model.decision import Note
from gate_action.model.digest import value_digest
from gate_action.model.run import Outcome
from gate_action.net.client import RETRY_STATUSES, Client, NetError
from gate_action.reports.alerts import event, slack_body, webhook_body
from gate_action.reports.escape import json_text, one_line

EVENTS = ("FAIL", "NO_COVERAGE", "ERROR", "INCOMPLETE", "UNGRADED", "PASS")
DEFAULT_EVENTS = EVENTS[:3]
TIMEOUT_SECONDS = 10
RETRIES = 3


class AlertError(Exception):
    """Says why an alert was not delivered, without the hook's address, which is a secret."""


@dataclass(frozen=True)
class Hook:
    kind: Literal["slack", "webhook"]
    url: str = field(repr=False)
    secret: str = field(default="", repr=False)


def configured_hooks(environ: Mapping[str, str]) -> list[Hook]:
    def read(name: str) -> str:
        return environ.get(name, "").strip()

    hooks = (
        Hook("slack", read("GATE_SLACK_WEBHOOK_URL")),
        Hook("webhook", read("GATE_WEBHOOK_URL"), read("GATE_WEBHOOK_SECRET")),
    )
    return [hook for hook in hooks if hook.url]


def configured_events(environ: Mapping[str, str]) -> tuple[set[str], list[Note]]:
    """A misspelt event must not silence alerts, so the defaults then apply as well."""
    named = set(environ.get("GATE_ALERT_ON", "").upper().replace(",", " ").split())
    if unknown := sorted(named.difference(EVENTS)):
        message = f"`GATE_ALERT_ON` names `{unknown[0]}`, which is none of {', '.join(EVENTS)}."
        return named.union(DEFAULT_EVENTS), [Note("alert_event_unknown", message)]
    return named or set(DEFAULT_EVENTS), []


def is_due(outcome: Outcome, events: set[str]) -> bool:
    """Someone chose to cancel a cancelled run, and a shard's verdict is the merge's to tell."""
    if any(problem.code == "cancelled" for problem in outcome.problems):
        return False
    shard = outcome.run is not None and outcome.run.record.shard is not None
    return event(outcome) in events and (not shard or event(outcome) == "ERROR")


def send(outcome: Outcome, hook: Hook, message_id: str = "") -> None:
    """Reads only the run's record, never its results. Raises `AlertError`."""
    body = json_text((slack_body if hook.kind == "slack" else webhook_body)(outcome)).encode()
    headers = {"Content-Type": "application/json"}
    if hook.kind == "webhook":
        headers |= _signature(message_id or _message_id(outcome), body, hook.secret)
    statuses = RETRY_STATUSES | {500}
    with Client(
        timeout=TIMEOUT_SECONDS, retries=RETRIES, retry_statuses=statuses, retry_dropped=True
    ) as client:
        try:
            reply = client.request("POST", hook.url, headers=headers, data=body)
        except NetError as error:
            raise AlertError(str(error)) from None
    if not reply.ok:
        raise AlertError(f"the hook answered {reply.status} {one_line(reply.text, 80)}".strip())


def alert_once(outcome: Outcome) -> None:
    """A run's folder remembers each delivery, so resuming or reporting it again sends nothing."""
    events, notes = configured_events(os.environ)
    outcome.notices += notes
    folder = outcome.run.path if isinstance(outcome.run, RunFolder) else None
    for hook in configured_hooks(os.environ) if is_due(outcome, events) else ():
        receipt = folder and folder / f"alerted.{hook.kind}.{event(outcome).lower()}"
        if receipt and receipt.exists():
            continue
        try:
            send(outcome, hook)
        except AlertError as error:
            message = f"The {hook.kind} alert was not delivered: {error}."
            outcome.notices.append(Note("alert_not_delivered", message))
            continue
        outcome.reports[f"{hook.kind}_alert"] = event(outcome)
        if receipt:
            with suppress(OSError):
                receipt.touch(exist_ok=False)


def _message_id(outcome: Outcome) -> str:
    """The same for every delivery about one run, so that a receiver can drop repeats."""
    if outcome.run is None:
        return f"msg_{os.urandom(8).hex()}"
    record = outcome.run.record
    return f"msg_{value_digest([record.run_id, record.started_at, event(outcome)])}"


def _signature(message_id: str, body: bytes, secret: str) -> dict[str, str]:
    """The headers of Standard Webhooks 1.0."""
    if not secret:
        raise AlertError("set `GATE_WEBHOOK_SECRET`, since webhooks are always signed")
    key = os.fsencode(secret)
    if secret.startswith("whsec_"):
        try:
            key = base64.b64decode(secret.removeprefix("whsec_") + "==")
        except ValueError:
            raise AlertError("what follows `whsec_` in the secret is not Base64") from None
    timestamp = str(int(time.time()))
    digest = hmac.digest(key, f"{message_id}.{timestamp}.".encode() + body, "sha256")
    return {
        "webhook-id": message_id,
        "webhook-timestamp": timestamp,
        "webhook-signature": f"v1,{base64.b64encode(digest).decode()}",
    }
