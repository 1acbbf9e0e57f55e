"""Turns a stored run back into an outcome. The folder may come from a fork, and is not trusted."""

import os
from dataclasses import replace
from typing import Any

from msgspec import structs

from gate_action.evidence.folder import RunFolder
from gate_action.evidence.verify import verify
from gate_action.model.ci import CiContext
from gate_action.model.decision import Note
from gate_action.model.errors import InputError
from gate_action.model.run import Outcome, Run
from gate_action.pipeline.ci import github_event
lazy from gate_action.github.client import GitHub

ELSEWHERE = Note("other_commit", "Nothing was posted: the run is of another commit than this job.")


def reopen(folder: RunFolder, here: CiContext, github_token: str) -> Outcome:
    """Where the outcome is posted comes from this job's event, never from the folder alone."""
    require_intact(folder)
    record = folder.record
    notices = []
    if here.event == "workflow_run":
        ci = _triggering_run(record, here, github_token)
    elif here.provider and record.ci.commit in (here.commit, ""):
        ci = here
    else:
        ci = structs.replace(record.ci, provider="")
        notices = [ELSEWHERE] if here.provider == "github_actions" else []
    return replace(Outcome.of(folder), ci=ci, notices=notices)


def require_intact(folder: RunFolder) -> None:
    links = [f"{path.name} is a link" for path in folder.path.iterdir() if path.is_symlink()]
    if faults := links or verify(folder).faults:
        raise InputError(
            f"this run cannot be reported: {faults[0].removesuffix('.')}.",
            fix="Report a finished run's folder as the gate wrote it; `gate verify` lists faults.",
            file=folder.location,
            code="run_not_intact",
        )


def _triggering_run(record: Run, here: CiContext, github_token: str) -> CiContext:
    """The context of the workflow run that made the record, as GitHub tells it."""
    told: dict[str, Any] = github_event(os.environ).get("workflow_run") or {}
    commit = told.get("head_sha")
    if not commit or record.ci.commit != commit:
        raise _foreign(f"commit `{record.ci.commit}`")
    ci = structs.replace(
        here,
        commit=commit,
        branch=told.get("head_branch") or "",
        workflow_run_id=str(told.get("id", "")),
        workflow_run_url=told.get("html_url") or "",
        pull_request=record.ci.pull_request,
    )
    source = (told.get("head_repository") or {}).get("full_name")
    if ci.pull_request is not None and github_token:
        _check_pull_request(ci, source, github_token)
    return ci


def _check_pull_request(ci: CiContext, source: str | None, github_token: str) -> None:
    """The event lists no pull request for a fork, so the record's must be on the event's branch."""
    github = GitHub(github_token, ci)
    pull = github.repository.get_pull(ci.pull_request or 0)
    head = github.call(
        "read the pull request", "pull-requests: read", lambda: pull.raw_data["head"]
    )
    same_source = (head.get("repo") or {}).get("full_name") == source
    if not same_source or (head["sha"] != ci.commit and head.get("ref") != ci.branch):
        raise _foreign(f"pull request {ci.pull_request}")


def _foreign(what: str) -> InputError:
    return InputError(
        f"the run says that it is of {what}, which is not what started this workflow.",
        fix="Download the run folder from the workflow run `github.event.workflow_run.id`.",
        code="run_of_another_change",
    )
