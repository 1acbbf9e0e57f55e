"""The bodies of alerts, for Slack and for plain webhooks."""

from typing import Any

from gate_action.model.run import Outcome
from gate_action.reports.escape import entities, one_line
from gate_action.reports.result import result_object
from gate_action.reports.standing import MAX_NAME, standing, subject, tally

WEBHOOK_FORMAT = 1
MAX_REASON = 500  # Even as entities this stays under Slack's 3,000 characters for a section.


def event(outcome: Outcome) -> str:
    """The run's status, or `ERROR` for a run that could not execute."""
    executed = outcome.run and not outcome.run.record.problem
    return "ERROR" if outcome.problem and not executed else standing(outcome).status


def webhook_body(outcome: Outcome) -> dict[str, Any]:
    return {
        "format": WEBHOOK_FORMAT,
        "type": f"gate.{event(outcome).lower()}",
        "status": event(outcome),
        "data": result_object(outcome),
    }


def slack_body(outcome: Outcome) -> dict[str, Any]:
    """Foreign text goes into `plain_text` objects, where Slack reads no markup."""
    now, ci = standing(outcome), outcome.ci
    partial = f" ({one_line(outcome.partial, 20)})" if outcome.partial else ""
    title = f"{now.label}: {subject(outcome)}{partial}"
    reason = one_line(now.reason, MAX_REASON)
    facts = [
        tally(outcome.run.record.decision.counts) if outcome.run else "",
        ci.repository,
        f"pull request {ci.pull_request}" if ci.pull_request else ci.branch,
        ci.commit[:7],
    ]
    context = [_plain(one_line(fact, MAX_NAME)) for fact in facts if fact]
    if (url := outcome.report_url or ci.workflow_run_url).startswith(("https://", "http://")):
        target = entities(url).replace("|", "%7C")
        context.append({"type": "mrkdwn", "text": f"<{target}|Open the run>", "verbatim": True})
    blocks: list[dict[str, Any]] = [
        {"type": "section", "text": _plain(title)},
        {"type": "section", "text": _plain(reason or title)},
    ]
    blocks += [{"type": "context", "elements": context}] if context else []
    return {"text": entities(f"{title}. {reason}"), "mrkdwn": False, "blocks": blocks}


def _plain(text: str) -> dict[str, Any]:
    return {"type": "plain_text", "text": entities(text), "emoji": False}
