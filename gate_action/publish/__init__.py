"""Delivers how a gate ended: to the server, files, GitHub and alert hooks."""

import os

from gate_action.model.decision import Note
from gate_action.model.run import Outcome
from gate_action.pipeline.conceal import conceal_ci, conceal_problem
from gate_action.privacy import environment_masker
from gate_action.publish import files, keeping
from gate_action.publish.targets import Targets
lazy from gate_action.publish.alerts import alert_once
lazy from gate_action.publish.posting import post_pending, post_verdict

__all__ = ["Targets", "announce", "publish"]


def announce(outcome: Outcome, targets: Targets) -> None:
    """Posts the pending status, before a run whose agent is known."""
    if outcome.agent_id and targets.commit_status and targets.token_for(outcome.ci):
        post_pending(outcome, targets)


def publish(outcome: Outcome, targets: Targets) -> None:
    """Fills in the outcome's `reports`, `notices`, `problems` and `report_url`.

    Whatever can change the exit code comes before GitHub hears of it. Files are written before
    that too, and once more if the steps after them added anything. The page alone waits until
    GitHub has the verdict; should it then fail, the verdict is posted again.
    """
    keeping.keep(outcome, targets)
    _conceal(outcome)
    files.plan(outcome, targets)
    written = _snapshot(outcome)
    files.write(outcome)
    _post(outcome, targets)
    _alert(outcome)
    posted = outcome.exit_code
    _conceal(outcome)
    files.write_page(outcome)
    files.append_step_summary(outcome)
    if _snapshot(outcome) != written:
        files.write(outcome)
    if outcome.exit_code != posted:
        _post(outcome, targets)


def _snapshot(outcome: Outcome) -> tuple[object, ...]:
    return *outcome.problems, *outcome.notices, dict(outcome.reports)


def _conceal(outcome: Outcome) -> None:
    """A service's error may quote a credential, and these texts are about to be shown."""
    masker = environment_masker()
    outcome.ci = conceal_ci(outcome.ci, masker)
    outcome.problems[:] = [conceal_problem(problem, masker) for problem in outcome.problems]
    outcome.notices[:] = [Note(note.code, masker.mask(note.message)) for note in outcome.notices]


def _post(outcome: Outcome, targets: Targets) -> None:
    if (targets.pr_comment or targets.commit_status) and targets.token_for(outcome.ci):
        post_verdict(outcome, targets)


def _alert(outcome: Outcome) -> None:
    if os.environ.get("GATE_SLACK_WEBHOOK_URL") or os.environ.get("GATE_WEBHOOK_URL"):
        alert_once(outcome)
