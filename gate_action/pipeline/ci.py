"""Reads where a run happens from its CI system, or else from the local repository."""

import json
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gate_action.model.ci import CiContext

_BRANCHES = "refs/heads/"


def ci_context(environ: Mapping[str, str]) -> CiContext:
    variables = defaultdict(str, environ)
    if variables["GITHUB_ACTIONS"] or variables["GITHUB_EVENT_NAME"]:
        return _github(variables)
    if variables["GITLAB_CI"]:
        return _gitlab(variables)
    if variables["TF_BUILD"]:
        return _azure(variables)
    ref, commit = checked_out(Path.cwd())
    return CiContext(branch=_branch(ref), ref=ref, commit=commit)


def github_event(environ: Mapping[str, str]) -> dict[str, Any]:
    """The payload that started the workflow; empty when it is out of reach, as in `docker run`."""
    try:
        event = json.loads(Path(environ.get("GITHUB_EVENT_PATH", "")).read_bytes())
    except OSError, ValueError:
        return {}
    return event if isinstance(event, dict) else {}


def _github(env: Mapping[str, str]) -> CiContext:
    event = github_event(env)

    def field(path: str) -> Any:
        value: Any = event
        for key in path.split("."):
            value = value.get(key) if isinstance(value, dict) else None
        return value or ""

    repository, ref = env["GITHUB_REPOSITORY"], env["GITHUB_REF"]
    server, run_id = env["GITHUB_SERVER_URL"] or "https://github.com", env["GITHUB_RUN_ID"]
    head_repository = field("pull_request.head.repo.full_name") or repository
    before = field("before") if env["GITHUB_EVENT_NAME"] == "push" else ""
    return CiContext(
        provider="github_actions",
        repository=repository,
        pull_request=field("pull_request.number") or field("number") or _pull_number(ref),
        branch=field("pull_request.head.ref") or env["GITHUB_HEAD_REF"] or _branch(ref),
        ref=ref,
        commit=field("pull_request.head.sha") or field("merge_group.head_sha") or env["GITHUB_SHA"],
        workflow=env["GITHUB_WORKFLOW"],
        workflow_run_id=run_id,
        workflow_run_attempt=env["GITHUB_RUN_ATTEMPT"],
        workflow_run_url=run_id and f"{server}/{repository}/actions/runs/{run_id}",
        event=env["GITHUB_EVENT_NAME"],
        default_branch=field("repository.default_branch"),
        base_branch=field("pull_request.base.ref")
        or _branch(field("merge_group.base_ref"))
        or env["GITHUB_BASE_REF"],
        base_commit=field("pull_request.base.sha")
        or field("merge_group.base_sha")
        or _real(before),
        previous_commit=_real(field("before")),
        server_url=server,
        labels=tuple(label["name"] for label in field("pull_request.labels")),
        fork=head_repository.lower() != repository.lower(),
    )


def _gitlab(env: Mapping[str, str]) -> CiContext:
    request = env["CI_MERGE_REQUEST_IID"]
    tag, branch = env["CI_COMMIT_TAG"], env["CI_COMMIT_BRANCH"]
    own_ref = f"refs/tags/{tag}" if tag else branch and _BRANCHES + branch
    return CiContext(
        provider="gitlab",
        repository=env["CI_PROJECT_PATH"],
        pull_request=_number(request),
        branch=env["CI_MERGE_REQUEST_SOURCE_BRANCH_NAME"] or branch,
        ref=env["CI_MERGE_REQUEST_REF_PATH"] or own_ref,
        commit=env["CI_MERGE_REQUEST_SOURCE_BRANCH_SHA"] or env["CI_COMMIT_SHA"],
        workflow=env["CI_JOB_NAME"],
        workflow_run_id=env["CI_PIPELINE_ID"],
        workflow_run_url=env["CI_PIPELINE_URL"],
        event=env["CI_PIPELINE_SOURCE"],
        default_branch=env["CI_DEFAULT_BRANCH"],
        base_branch=env["CI_MERGE_REQUEST_TARGET_BRANCH_NAME"],
        base_commit=env["CI_MERGE_REQUEST_DIFF_BASE_SHA"] or _real(env["CI_COMMIT_BEFORE_SHA"]),
        server_url=env["CI_SERVER_URL"],
        labels=tuple(filter(None, env["CI_MERGE_REQUEST_LABELS"].split(","))),
        fork=env["CI_MERGE_REQUEST_SOURCE_PROJECT_ID"] != env["CI_MERGE_REQUEST_PROJECT_ID"],
    )


def _azure(env: Mapping[str, str]) -> CiContext:
    def pull(name: str) -> str:
        return env[f"SYSTEM_PULLREQUEST_{name}"]

    ref, build = env["BUILD_SOURCEBRANCH"], env["BUILD_BUILDID"]
    project_url = f"{env['SYSTEM_COLLECTIONURI']}{env['SYSTEM_TEAMPROJECTID']}"
    return CiContext(
        provider="azure_pipelines",
        repository=env["BUILD_REPOSITORY_NAME"],
        pull_request=_number(pull("PULLREQUESTNUMBER") or pull("PULLREQUESTID")),
        branch=pull("SOURCEBRANCH").removeprefix(_BRANCHES) or _branch(ref),
        ref=ref,
        commit=pull("SOURCECOMMITID") or env["BUILD_SOURCEVERSION"],
        workflow=env["BUILD_DEFINITIONNAME"],
        workflow_run_id=build,
        workflow_run_attempt=env["SYSTEM_JOBATTEMPT"],
        workflow_run_url=build and f"{project_url}/_build/results?buildId={build}",
        event=env["BUILD_REASON"],
        base_branch=pull("TARGETBRANCH").removeprefix(_BRANCHES),
        fork=pull("ISFORK").lower() == "true",
    )


def checked_out(folder: Path) -> tuple[str, str]:
    """The ref and commit of the repository around `folder`, each empty when unknown.

    Git's files are read directly: a child process would be a tenth of a small run's time.
    """
    git = next(filter(Path.exists, (path / ".git" for path in (folder, *folder.parents))), None)
    if git is None:
        return "", ""
    if git.is_file():  # A worktree or submodule.
        git = git.parent / _text(git).removeprefix("gitdir: ")
    head = _text(git / "HEAD")
    if not head.startswith("ref: "):
        return "", head
    ref, shared = head.removeprefix("ref: "), git / _text(git / "commondir")
    packed = (
        line for line in _text(shared / "packed-refs").split("\n") if line.endswith(f" {ref}")
    )
    commit = _text(shared / ref) or next(packed, "").partition(" ")[0]
    return (ref, commit) if commit else ("", "")


def _text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8", errors="replace").strip()
    except OSError:
        return ""


def _branch(ref: str) -> str:
    """Empty for a tag, so that a tag named `main` is not taken for the default branch."""
    return ref.removeprefix(_BRANCHES) if ref.startswith(_BRANCHES) else ""


def _pull_number(ref: str) -> int | None:
    return _number(ref.split("/")[2]) if ref.startswith("refs/pull/") else None


def _number(text: str) -> int | None:
    return int(text) if text.isdecimal() else None


def _real(commit: str) -> str:
    """A new branch's previous commit is written as zeros."""
    return commit if commit.strip("0") else ""
