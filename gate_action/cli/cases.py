"""`gate cases`: makes regression cases and looks after them."""

from collections.abc import Callable, Sequence
from typing import Any, get_args

import click

from gate_action.cases.regressions import read_cases
from gate_action.cases.writing import set_status
from gate_action.cli.common import PATH, answer, json_option, manifest_option, say, say_json, table
from gate_action.manifest.project import Project, load_project
from gate_action.model.case import Case, CaseStatus, Expect, ExpectedTool, Regression
from gate_action.model.errors import Exit, InputError
from gate_action.privacy import environment_masker
from gate_action.reports.escape import one_line
lazy from gate_action.pipeline.failures import find_failure
lazy from gate_action.pipeline.plan import make_plan
lazy from gate_action.pipeline.promote_trace import Wishes, promote_failure
lazy from gate_action.pipeline.request import Request
lazy from gate_action.pipeline.rerecord import record_cases

_INPUT_WIDTH = 60

Command = Callable[..., Any]


def _repeated(*names: str, metavar: str, text: str) -> Callable[[Command], Command]:
    return click.option(*names, multiple=True, metavar=metavar, help=f"{text}; repeatable.")


@click.group()
def cases() -> None:
    """Turn failures into regression cases, and look after them."""


@cases.command()
@click.argument("source", type=PATH, metavar="FILE|RUN_ID")
@click.option("--trace", "--case", metavar="ID", help="Which trace, or which case of a run.")
@click.option(
    "--status", type=click.Choice(["active", "proposed"]), default="active", show_default=True
)
@click.option("--id", "case_id", metavar="ID", help="The new case's id.")
@click.option("--input", "prompt", metavar="TEXT", help="The input, if the trace lacks it.")
@_repeated("--expect-tool", "--tool", "tools", metavar="NAME", text="A tool that must run")
@_repeated("--forbid-tool", "tools_not", metavar="NAME", text="A tool that must not run")
@_repeated("--judge", "--quality", "quality", metavar="ID", text="A control or evaluator to pass")
@_repeated("--contains", metavar="TEXT", text="Text that the reply must hold")
@manifest_option
@json_option
def promote(
    source: str,
    trace: str | None,
    status: CaseStatus,
    case_id: str | None,
    prompt: str | None,
    tools: tuple[str, ...],
    manifest: str,
    as_json: bool,
    **asserted: Any,
) -> None:
    """Write a case and its recording from a trace file or a past run.

    The case expects no error, and the tools that were requested and never ran. The source must
    fail it.
    """
    project = load_project(manifest)
    expect = Expect(tools=tuple(map(ExpectedTool, tools)), **asserted)
    failure = find_failure(project, source, trace)
    case, failed = promote_failure(project, failure, Wishes(expect, status, case_id, prompt))
    if as_json:
        return say_json({**_entry(project, case), "source_fails": [c.name for c in failed]})
    say(f"Wrote {case.file} ({status}). Its source fails it:")
    for check in failed:
        say(f"  {check.name}: {one_line(check.reason, 200)}")
    regression = _regression(case)
    live = [name for name, mode in regression.replay.tools.items() if mode == "live"]
    if not regression.recording:
        say(f"It has no recording yet. To replay it, run `gate cases record {case.id}`.")
    elif live:
        say(f"A replay runs these tools for real, so that a fix shows: {', '.join(live)}.")
    if failure.attempt.tools == () and failure.attempt.tools_requested:
        say("The trace has no tool span. If the tools are not traced, name them in `agent.tools`.")
    say(f"Check that it fails before your fix: `gate run --case {case.id}`.")
    return say("Read the files before you commit them: names and addresses are not detected.")


@cases.command("list")
@click.option("--status", type=click.Choice(get_args(CaseStatus)), help="Only these cases.")
@manifest_option
@json_option
def list_cases(status: CaseStatus | None, manifest: str, as_json: bool) -> None:
    """List the regression cases."""
    project = load_project(manifest)
    found = [case for case in read_cases(project) if status in (None, _regression(case).status)]
    entries = [_entry(project, case) for case in found]
    if as_json:
        return say_json(entries)
    rows = [
        (
            e["id"],
            e["status"],
            "yes" if e["recording"] else "no",
            one_line(e["input"], _INPUT_WIDTH),
        )
        for e in entries
    ]
    text = table(("Id", "Status", "Recorded", "Input"), rows)
    return say(text or "No regression cases. Make one with `gate cases promote`.")


def _status_command(name: str, status: CaseStatus, summary: str) -> None:
    @cases.command(name, help=summary)
    @click.argument("ids", nargs=-1, required=True, metavar="ID...")
    @manifest_option
    @json_option
    def change(ids: tuple[str, ...], manifest: str, as_json: bool) -> None:
        project = load_project(manifest)
        chosen = _with_ids(project, ids)
        for case in chosen:
            set_status(project, case, status)
        entries = [{**_entry(project, case), "status": status} for case in chosen]
        answer(as_json, entries, "\n".join(f"{case.id} is now {status}." for case in chosen))


_status_command("accept", "active", "Make cases active, so that they decide.")
_status_command("reject", "rejected", "Turn cases down. They stay on file and do not run.")
_status_command("archive", "archived", "Retire cases. They stay on file and do not run.")


@cases.command()
@click.argument("ids", nargs=-1, metavar="[ID...]")
@click.option("--stale", is_flag=True, help="Every case that no longer replays.")
@click.option("--entrypoint", metavar="MODULE:FUNCTION", help="Run this, not the manifest's agent.")
@manifest_option
@json_option
def record(
    ids: tuple[str, ...], stale: bool, entrypoint: str | None, manifest: str, as_json: bool
) -> Exit:
    """Record cases again, with the live model and your own API key."""
    if not ids and not stale:
        raise click.UsageError("Name the cases to record, or pass `--stale`.")
    project = load_project(manifest)
    chosen = _with_ids(project, ids) if ids else list(filter(_runs, read_cases(project)))
    plan = make_plan(project, Request(manifest=manifest, entrypoint=entrypoint))
    done = []
    for one in record_cases(plan, chosen, only_stale=stale):
        done.append(one)
        if one.outcome == "failed":
            say(f"{one.id} was not recorded: {one.reason}", err=True)
        elif one.outcome == "recorded" and not as_json:
            say(f"Recorded {one.recording}: {one.verdict}{one.reason and ', '}{one.reason}")
    if as_json:
        say_json(done)
    elif all(one.outcome == "current" for one in done):
        say("No recording is stale.")
    return Exit.AGENT_DOWN if any(one.outcome == "failed" for one in done) else Exit.PASSED


def _regression(case: Case) -> Regression:
    return case.regression or Regression()


def _runs(case: Case) -> bool:
    return _regression(case).runs


def _with_ids(project: Project, ids: Sequence[str]) -> list[Case]:
    known = {case.id: case for case in read_cases(project)}
    if unknown := [name for name in ids if name not in known]:
        cause = f"there is no regression case `{unknown[0]}`."
        raise InputError(cause, fix="`gate cases list` shows the ids.", file=project.shown)
    return [known[name] for name in dict.fromkeys(ids)]


def _entry(project: Project, case: Case) -> dict[str, Any]:
    regression = _regression(case)
    return {
        "id": case.id,
        "status": regression.status,
        "input": environment_masker().mask(case.prompt),
        "file": case.file,
        "recording": regression.recording and project.relative(regression.recording),
        "source": regression.source,
    }
