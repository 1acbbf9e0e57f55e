"""Azure Pipelines' logging commands: issues, the verdict as variables, and the task's result."""

from gate_action.model.run import Outcome
from gate_action.reports.annotations import azure_commands
from gate_action.reports.escape import log_text
from gate_action.reports.standing import standing, subject, tally


def render(outcome: Outcome, fail_on_gate_failure: bool = True) -> str:
    """Already safe to print: `log_text` would break the commands."""
    now = standing(outcome)
    counts = f", {tally(outcome.run.record.decision.counts)}" if outcome.run else ""
    if outcome.process_exit(fail_on_gate_failure):
        result = "Failed"
    else:
        result = (
            "SucceededWithIssues" if now.blocks or outcome.gate_verdict == "warn" else "Succeeded"
        )
    lines = [
        log_text(f"{now.label} {subject(outcome)}{counts}"),
        *azure_commands(outcome),
        f"##vso[task.setvariable variable=gateVerdict;]{outcome.gate_verdict}",
        f"##vso[task.setvariable variable=gateStatus;]{now.status}",
        f"##vso[task.complete result={result};]{now.label}",
    ]
    return "\n".join(lines)
