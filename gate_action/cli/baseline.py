"""`gate baseline` and `gate baseline update`."""

import os

import click
from msgspec import to_builtins

from gate_action.cli.common import json_option, manifest_option, say, say_json, workspace_option
from gate_action.cli.running import follow_option, poll_option, request_options, watching
from gate_action.decision.words import counted
from gate_action.manifest.project import load_project
from gate_action.model.baseline import MAX_TRIALS, BaselineResolution
from gate_action.model.errors import ServiceError
from gate_action.pipeline.bar import set_bar
from gate_action.pipeline.ci import ci_context
from gate_action.pipeline.request import Request
from gate_action.reports.result import result_object
lazy from gate_action.pipeline.update import update_baseline


@click.group(invoke_without_command=True, short_help="Show the baseline, or record one.")
@manifest_option
@click.option("--base", metavar="REV", help="Show the baseline of this commit.")
@workspace_option
@json_option
@click.pass_context
def baseline(
    context: click.Context, manifest: str, base: str | None, workspace: str | None, as_json: bool
) -> None:
    """Show the baseline that a run would be compared with, or record one."""
    if context.invoked_subcommand:
        # Options given before `update` mean the same as after it.
        given = {"manifest": manifest, "as_json": as_json}
        context.default_map = {context.invoked_subcommand: given}
        return
    request = Request(manifest=manifest, base=base, workspace=workspace, ci=ci_context(os.environ))
    bar = set_bar(load_project(manifest), request, None)
    for problem in bar.problems:
        raise ServiceError(problem.cause, fix=problem.fix, code=problem.code)
    if as_json:
        notes = {"warnings": bar.warnings, "notices": bar.notices}
        say_json({"manifest_path": manifest, **to_builtins(bar.resolution), **notes})
    else:
        say(_describe(bar.resolution))
        for warning in bar.warnings:
            say(f"Warning: {warning.message}")


@baseline.command()
@click.option(
    "--trials",
    type=click.IntRange(1, MAX_TRIALS),
    metavar="N",
    help="Runs of each case.  [default: 5 for a live agent, else 1]",
)
@request_options
@follow_option
@poll_option
@json_option
def update(request: Request, follow: bool, poll_interval: float, as_json: bool) -> int:
    """Run every case and write the baseline file, failing cases included."""
    with watching(follow, poll_interval) as hooks:
        outcome = update_baseline(request, hooks)
    code = outcome.process_exit(fail_on_gate_failure=False)
    for problem in outcome.problems:
        say(str(problem), err=True)
    if as_json:
        say_json(result_object(outcome) | {"exit_code": code})
    else:
        for notice in outcome.notices:
            say(notice.message)
    return code


def _describe(found: BaselineResolution) -> str:
    lines = {"Strategy": found.strategy, "Source": found.source or "none"}
    if found.recorded_at:
        age = counted(found.age_days or 0, "day") + (", stale" if found.stale else "")
        size = f"{counted(found.cases, 'case')}, {counted(found.trials, 'trial')}"
        lines |= {
            "Run": f"{found.run_id} ({size})",
            "Age": f"{age} (recorded {found.recorded_at:%Y-%m-%d})",
        }
    else:
        lines["Run"] = "no baseline yet"
    lines |= {"Refresh": found.refresh, "Next action": found.next_action}
    return "\n".join(f"{name + ':':<13}{value}" for name, value in lines.items())
