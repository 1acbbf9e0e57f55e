"""`gate should-run`: applies the manifest's trigger to a change."""

import os

import click

from gate_action.cli.common import PATH, json_option, manifest_option, say, say_json
from gate_action.manifest.project import Project, load_project
from gate_action.model.ci import CiContext
from gate_action.model.errors import ServiceError
from gate_action.pipeline.ci import ci_context
from gate_action.pipeline.trigger import decide_trigger, files_from_git

SHOWN_MATCHES = 10


@click.command("should-run")
@manifest_option
@click.option(
    "--base",
    envvar="GATE_CI_BASE",
    metavar="REV",
    help="What the change is measured against.  [default: GATE_CI_BASE, or the CI job's]",
)
@click.option(
    "--head",
    envvar="GATE_CI_HEAD",
    metavar="REV",
    help="What holds the change.  [default: GATE_CI_HEAD, GITHUB_SHA or HEAD]",
)
@click.option(
    "--changed-file",
    "changed_files",
    multiple=True,
    type=PATH,
    metavar="PATH",
    help="A changed file, from the repository's root, in place of asking git. Repeatable.",
)
@click.option("--labels", multiple=True, metavar="A,B", help="The pull request's labels.")
@json_option
def should_run(
    manifest: str,
    base: str | None,
    head: str | None,
    changed_files: tuple[str, ...],
    labels: tuple[str, ...],
    as_json: bool,
) -> None:
    """Say whether a change calls for the gate. Exits 0 either way."""
    project, ci = load_project(manifest), ci_context(os.environ)
    given = [name for text in labels for part in text.split(",") if (name := part.strip())]
    changed = [name for name in changed_files if name] or _ask_git(project, ci, base, head)
    decision = decide_trigger(project, changed, [*given, *ci.labels])
    if as_json:
        say_json(decision)
        return
    say(f"{'Run' if decision.should_run else 'Skip'}: {decision.reason}.")
    for match in decision.matched_paths[:SHOWN_MATCHES]:
        say(f"  {match.file} ({match.pattern})")
    for label in decision.matched_labels:
        say(f"  label {label}")


def _ask_git(
    project: Project, ci: CiContext, base: str | None, head: str | None
) -> list[str] | None:
    """None when a change was meant and its files are unknown, as in a scheduled job."""
    branch = ci.base_branch or os.environ.get("GITHUB_BASE_REF")
    bases = [base] if base else [ci.base_commit, branch and f"origin/{branch}"]
    pushed = not base and ci.event == "push"
    for revision in filter(None, bases):
        try:
            tip = head or os.environ.get("GITHUB_SHA") or "HEAD"
            return files_from_git(project.root, revision, tip, pushed=pushed)
        except ServiceError as error:
            say(str(error), err=True)
    return None if any(bases) or head or ci.provider else []
