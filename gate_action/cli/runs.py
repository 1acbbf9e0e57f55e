"""`gate runs`."""

from typing import Any

import click
lazy from tabulate import tabulate

from gate_action.cli.common import json_option, say, say_json
from gate_action.evidence.folder import RunFolder, find_run, list_runs
from gate_action.model.errors import InputError
from gate_action.model.run import Outcome
from gate_action.reports import terminal
from gate_action.reports.escape import one_line
from gate_action.reports.result import result_object
from gate_action.reports.standing import standing, subject, tally


@click.command()
@click.argument("run_id", metavar="[ID]", required=False)
@click.option("--limit", type=click.IntRange(1), default=20, show_default=True, metavar="N")
@json_option
def runs(run_id: str | None, limit: int, as_json: bool) -> None:
    """List the runs made in this folder, newest first, or show one."""
    if run_id:
        outcome = Outcome.of(find_run(run_id))
        say_json(result_object(outcome)) if as_json else click.echo(terminal.render(outcome))
        return
    entries = [_entry(run) for run in list_runs()[:limit]]
    if as_json:
        say_json({"runs": entries})
    elif entries:
        columns = {"run_id": "Run", "status": "Status", "agent": "Agent", "summary": ""}
        table = [[one_line(entry.get(key, ""), 100) for key in columns] for entry in entries]
        say(tabulate(table, list(columns.values()), "plain", disable_numparse=True))
    else:
        say("No runs in this folder yet. Make one with `gate run`.")


def _entry(run: RunFolder) -> dict[str, Any]:
    place = {"run_id": run.path.name, "run_dir": run.location}
    try:
        outcome, record = Outcome.of(run), run.record
    except InputError as error:
        status = "DAMAGED" if run.finished else "UNFINISHED"
        return {**place, "status": status, "summary": error.problem.fix}
    return {
        **place,
        "status": standing(outcome).status,
        "gate_verdict": outcome.gate_verdict,
        "agent": subject(outcome),
        "agent_id": record.agent_id,
        "finished_at": record.finished_at,
        "commit": record.ci.commit,
        "partial": record.partial,
        "counts": record.decision.counts,
        "summary": tally(record.decision.counts)
        + (f"; {record.partial}" if record.partial else ""),
    }
