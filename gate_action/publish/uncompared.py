"""A run that passed while its baseline could not be fetched is green only if there is none."""

from msgspec import structs

from gate_action.decision.verdict import INCOMPLETE
from gate_action.evidence.folder import RunFolder
from gate_action.model.errors import as_problem
from gate_action.model.run import Outcome, Run
from gate_action.remote.settings import Settings
lazy from gate_action.remote.client import connect
lazy from gate_action.remote.runs import last_green_run


def withhold_pass(outcome: Outcome, run: RunFolder, server: Settings | None) -> None:
    """Changes the verdict that is reported. The sealed one stays, with its warning."""
    record = run.record
    if outcome.problems or record.decision.status != "PASS" or not record.missed_baseline:
        return
    try:
        if server and not _has_baseline(server, record):
            return
    except Exception as error:
        outcome.problems.append(as_problem(error))
        return
    now = "The server has one" if server else "No server is set to say whether there is one"
    decision = structs.replace(
        record.decision,
        **INCOMPLETE._asdict(),
        reason_code="baseline_unavailable",
        reason=f"This run was never compared with a baseline. {now}, so run the gate again.",
    )
    outcome.run = RunFolder(run.path, structs.replace(record, decision=decision))


def _has_baseline(server: Settings, record: Run) -> bool:
    """Only the default branch's is in question: without one that is named, no run passes."""
    asked = record.agent_id, record.suite, record.ci.default_branch, record.ci.repository
    return last_green_run(connect(server), *asked) is not None
