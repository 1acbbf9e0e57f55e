"""Which files a change touches, and what they held before it."""

import base64
from collections.abc import Iterable
from urllib.parse import quote

import requests
from github import GithubException
from github.File import File

from gate_action.github.client import TIMEOUT_SECONDS, GitHub, GitHubError

# GitHub's lists stop here without saying so: a list this long may be cut.
PULL_FILES_LIMIT = 3000
COMPARE_FILES_LIMIT = 300


def pull_request_files(github: GitHub) -> list[str]:
    pull = github.repository.get_pull(github.pull_number)
    files = github.call(
        "list the changed files", "pull-requests: read", lambda: list(pull.get_files())
    )
    return _paths(files, PULL_FILES_LIMIT)


def compared_files(github: GitHub, base: str, head: str, *, pushed: bool) -> list[str]:
    """What `head` changed since it left `base`; a push must also have dropped nothing."""
    comparison = github.repository.compare(base, head)
    files = github.call("list the changed files", "contents: read", lambda: comparison.files)
    if pushed and comparison.status in ("diverged", "behind"):
        raise GitHubError("The push rewrote the branch's history.")
    return _paths(files, COMPARE_FILES_LIMIT)


def _paths(files: Iterable[File] | None, limit: int) -> list[str]:
    """Both names of a renamed file."""
    if files is None:
        raise GitHubError("GitHub did not list the changed files.")
    files = list(files)
    if len(files) >= limit:
        raise GitHubError(f"GitHub lists only the first {limit:,} changed files.")
    return [name for file in files for name in (file.filename, file.previous_filename) if name]


def read_file(github: GitHub, commit: str, path: str) -> bytes | None:
    """None when the commit has no such file."""

    def read() -> bytes | None:
        found = github.repository.get_contents(path, ref=commit)
        if isinstance(found, list):
            return None
        if found.content or not found.size:
            return base64.b64decode(found.content or "")
        return _read_raw(github, commit, path)

    try:
        return github.call(f"read {path} at the base commit", "contents: read", read)
    except GitHubError as error:
        # The event's own base commit exists; a revision that somebody typed may not.
        mistyped = commit != github.ci.base_commit and "No commit found" in error.problem.cause
        if error.status == 404 and not mistyped:
            return None
        raise


def _read_raw(github: GitHub, commit: str, path: str) -> bytes:
    """Over 1 MB the JSON holds no content, and PyGithub would decode a raw reply as text."""
    authorization = {"Authorization": f"Bearer {github.token}"} if github.token else {}
    reply = requests.get(
        f"{github.api.requester.base_url}/repos/{github.ci.repository}/contents/{quote(path)}",
        params={"ref": commit},
        headers={"Accept": "application/vnd.github.raw+json", **authorization},
        timeout=TIMEOUT_SECONDS,
    )
    if not reply.ok:
        headers = {name.lower(): value for name, value in reply.headers.items()}
        raise GithubException(reply.status_code, {"message": reply.reason}, headers)
    return reply.content
