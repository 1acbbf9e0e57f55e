"""What the commit status says."""

from typing import Literal

from gate_action.model.run import Outcome
from gate_action.reports.escape import one_line
from gate_action.reports.standing import grounds, standing, untold_tally, warnings

MAX_DESCRIPTION = 140

State = Literal["success", "failure", "error"]


def state(outcome: Outcome) -> State:
    if outcome.problem:
        return "error"
    return "failure" if standing(outcome).blocks else "success"


def description(outcome: Outcome) -> str:
    now = standing(outcome)
    if outcome.problem:
        text = f"{now.label}: {now.reason}"
    elif outcome.run:
        partial = " (partial run)" if outcome.partial else ""
        record = outcome.run.record
        why = grounds(record) or next((note.message for note in warnings(outcome)), "")
        text = f"{now.label}{partial}: {'. '.join(filter(None, (untold_tally(record), why)))}"
    else:
        text = f"skipped, not checked: {outcome.skip_reason}"
    return one_line(text, MAX_DESCRIPTION)
