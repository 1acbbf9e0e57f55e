"""What to do next: commands that a person can paste."""

import shlex

from gate_action.decision.words import ACCEPT_LABEL
from gate_action.model.run import Outcome, Run
from gate_action.reports.escape import printable
from gate_action.reports.findings import pressing

MAX_REPRODUCED = 3
MAX_COMMAND = 1000


def if_intended(record: Run) -> str:
    """The way past a failure when the change is meant to cost some cases, or to ask for more."""
    code, comparison = record.decision.reason_code, record.decision.comparison
    asks_more = code == "pass_rate_below_floor" and comparison and comparison.new_failed_checks
    if not (asks_more or code == "comparison_failed") or record.baseline.strategy != "file":
        return ""
    steps = f", commit the file, and add the label `{ACCEPT_LABEL}`"
    rest = steps if record.ci.pull_request else " and commit the file"
    return f"If this is intended, run `gate baseline update`{rest}."


def reproduce_command(outcome: Outcome, paths: Outcome | Run) -> str:
    """Runs the most pressing cases again; empty if there is none that a shell can be given.

    A record's `paths` start at the repository's root, and an outcome's where the gate was run.
    """
    ids = [case.id for case in pressing(outcome, MAX_REPRODUCED) if _typable(case.id)]
    if not ids:
        return ""
    manifest, dataset = paths.manifest_path, paths.dataset_path
    words = ["gate", "run"]
    words += ["--remote", outcome.agent_id] if outcome.remote else []
    words += _which_traces(outcome)
    words += ["--manifest", manifest] if manifest != "gate.yaml" else []
    words += ["--dataset-path", dataset] if dataset else []
    command = shlex.join([*words, *(word for case in ids for word in ("--case", case))])
    return command if _typable(command) else ""


def _which_traces(outcome: Outcome) -> list[str]:
    """Without these, the command would grade another build's."""
    record = outcome.run.record if outcome.run else None
    words = ["--run-id", outcome.trace_run_id] if outcome.trace_run_id else []
    if record and record.environment != "ci" and (outcome.remote or record.agent_kind == "traces"):
        words += ["--env", record.environment]
    return words


def _typable(text: str) -> bool:
    return len(text) <= MAX_COMMAND and "\n" not in text and printable(text) == text
