"""`gate validate`."""

from contextlib import closing
from typing import Any

import click
from msgspec import to_builtins

from gate_action.cli.common import (
    PATH,
    json_option,
    manifest_option,
    say,
    say_json,
    workspace_option,
)
from gate_action.manifest.project import load_project
from gate_action.model.errors import Exit, GateError, Problem
from gate_action.pipeline import validate as pipeline
from gate_action.pipeline.plan import Plan, make_plan
from gate_action.pipeline.request import Request
from gate_action.pipeline.stop import Stopped, stoppable
from gate_action.privacy import environment_masker
lazy from gate_action.pipeline.reach import check_remotely

_KINDS = {"row": "rows", "regression": "regression_cases", "scenario": "scenarios"}


@click.command()
@click.argument("path", type=PATH, required=False)
@manifest_option
@click.option(
    "--dataset-path", type=PATH, metavar="FILE", help="A dataset in place of the manifest's."
)
@click.option("--remote", is_flag=True, help="Also try the server, baseline, agent and judge.")
@workspace_option
@json_option
def validate(path: str | None, manifest: str, remote: bool, as_json: bool, **options: Any) -> int:
    """Check the manifest and the files that it names.

    PATH is the manifest, or its folder.
    """
    request = Request(manifest=path or manifest, **options)
    try:
        with stoppable(0):  # So that an agent started for `--remote` is stopped too.
            report = _report(request, remote)
    except (GateError, Stopped) as error:
        report = _refusal(request, error.problem)
    report = environment_masker().mask_value(to_builtins(report))
    if report["failure_reason"]:
        say(report["failure_reason"], err=True)
    if as_json:
        say_json(report)
    elif "cases" in report:
        say("\n".join(_lines(report)))
    return int(report["exit_code"])


def _report(request: Request, remote: bool) -> dict[str, Any]:
    project = load_project(request.manifest, dataset_path=request.dataset_path)
    plan = make_plan(project, request)
    with closing(plan.checker):
        found = pipeline.validate(plan)
    manifest = project.manifest.model_dump(mode="json", exclude_unset=True)
    if headers := manifest["agent"].get("headers"):
        manifest["agent"]["headers"] = dict.fromkeys(headers, "[masked]")
    counts = {name: found.cases[kind] for kind, name in _KINDS.items()}
    report = {
        "path": project.shown,
        "valid": True,
        "manifest": manifest,
        "cases": {"total": found.cases.total(), **counts},
        "calls": found.calls,
        "warnings": found.warnings,
        "failure_reason": "",
        "exit_code": Exit.PASSED,
    }
    return report | _remote(plan, found) if remote else report


def _remote(plan: Plan, found: pipeline.Validation) -> dict[str, Any]:
    checks, codes = zip(*check_remotely(plan, found.first_live_case), strict=True)
    failed = ", ".join(check.resource for check in checks if not check.valid)
    workspace = next((check.id for check in checks if check.resource == "workspace"), "")
    return {
        "valid": not failed,
        "remote": {"workspace_id": workspace, "valid": not failed, "checks": checks},
        "failure_reason": failed and f"Remote checks failed: {failed}.",
        "exit_code": Exit.worst(*codes),
    }


def _refusal(request: Request, problem: Problem) -> dict[str, Any]:
    return {
        "path": request.manifest,
        "valid": False,
        "gate_verdict": "error",
        "errors": [problem],
        "failure_reason": str(problem),
        "exit_code": problem.exit_code,
    }


def _lines(report: dict[str, Any]) -> list[str]:
    def counted(counts: dict[str, int]) -> str:
        shown = (f"{name.replace('_', ' ')} ({n:,})" for name, n in counts.items() if n)
        return ", ".join(shown) or "none"

    kinds = {name: report["cases"][name] for name in _KINDS.values()}
    return [
        f"{report['path']} is valid.",
        f"Cases: {counted(kinds)}",
        f"Calls in a run, before retries and re-runs: {counted(report['calls'])}",
        *(f"Warning: {note['message']}" for note in report["warnings"]),
        *(
            f"{'ok' if check['valid'] else 'FAILED':6} {check['field']}: {check['message']}"
            for check in report.get("remote", {}).get("checks", ())
        ),
    ]
