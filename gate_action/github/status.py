"""The commit status, on a pull request's head commit rather than on its test merge."""

from typing import Literal

from github.CommitStatus import CommitStatus
from github.GithubObject import NotSet
from github.PaginatedList import PaginatedList

from gate_action.github.client import GitHub, GitHubError

MAX_DESCRIPTION = 140
MAX_CONTEXT = 255

State = Literal["pending", "success", "failure", "error"]

_PERMISSION = "statuses: write"


def post_status(
    github: GitHub, context: str, state: State, description: str, url: str = ""
) -> None:
    commit = github.repository.get_commit(github.ci.commit)
    github.call(
        "set the commit status",
        _PERMISSION,
        lambda: commit.create_status(
            state,
            target_url=url or github.ci.workflow_run_url or NotSet,
            description=_accepted(description, MAX_DESCRIPTION),
            context=_accepted(context, MAX_CONTEXT),
        ),
    )


def post_skip_status(github: GitHub, context: str, description: str) -> bool:
    """Posts `success`, unless the commit has a verdict or awaits one; says whether it did."""
    wanted = _accepted(context, MAX_CONTEXT).casefold()
    url = f"{github.repository.url}/commits/{github.ci.commit}/statuses"

    def taken() -> bool:
        statuses = PaginatedList(CommitStatus, github.api.requester, url, None)
        return any(status.context.casefold() == wanted for status in statuses)

    try:
        if github.call("read the commit's statuses", _PERMISSION, taken):
            return False
    except GitHubError as error:
        if error.status != 404:
            raise
    post_status(github, context, "success", description)
    return True


def _accepted(text: str, limit: int) -> str:
    """GitHub refuses characters above U+FFFF. Each is spelt out, so that names stay distinct."""
    text = "".join(c if ord(c) <= 0xFFFF else f"U+{ord(c):X}" for c in " ".join(text.split()))
    return text if len(text) <= limit else text[: limit - 1] + "…"
