"""The sticky comment: one for each key on a pull request, edited in place."""

import re
from contextlib import suppress

from github.Issue import Issue

from gate_action.github.client import GitHub, GitHubError, OwnComment
from gate_action.model.digest import value_digest

WORKFLOW_AUTHOR = "github-actions[bot]"

_PERMISSION = "pull-requests: write"
_MARKER = re.compile(r"<!-- gate-action key=(\w+) commit=(\w*) run=(\d{1,20}) -->")


def own_comments(github: GitHub) -> list[str]:
    """The bodies of the gate's comments, under any key. The next post reuses this listing."""
    github.listed = github.call("read the comments", _PERMISSION, lambda: _list(github))
    return [comment.body for comment in github.listed]


def is_outdated(github: GitHub, key: str) -> bool:
    """The key has a comment, and it is about another commit."""
    own_comments(github)
    listed = github.listed or ()
    return any(each.key == _name(key) and each.commit != github.ci.commit for each in listed)


def post_comment(github: GitHub, key: str, body: str, replaces: str = "") -> str | None:
    """Edits the comment with this key, else the one with the key `replaces`, else adds one.

    Returns its address, or None when it is about a newer commit and was left alone. The marker
    takes under 200 of GitHub's 65,536 characters.
    """
    commit = re.sub(r"\W", "", github.ci.commit, flags=re.ASCII)[:64]
    run = int(re.sub(r"[^0-9]", "", github.ci.workflow_run_id)[:20] or 0)
    text = f"<!-- gate-action key={_name(key)} commit={commit} run={run} -->\n{body}"

    def write() -> str | None:
        """Lists again on a retry: a POST that failed may still have been stored."""
        listed, github.listed = github.listed, None
        by_key = {comment.key: comment for comment in (_list(github) if listed is None else listed)}
        found = by_key.get(_name(key)) or by_key.get(_name(replaces))
        if found is None:
            return _issue(github).create_comment(text).html_url or ""
        if found.commit != commit and _superseded(github, found, run):
            return None
        comment = _issue(github).get_comment(found.id)
        comment.edit(text)
        return comment.html_url or ""

    return github.call("post the comment", _PERMISSION, write)


def _name(key: str) -> str:
    """Ignores case, as a status's context does."""
    return value_digest(key.casefold())


def _issue(github: GitHub) -> Issue:
    return github.repository.get_issue(github.pull_number)


def _list(github: GitHub) -> list[OwnComment]:
    """Anyone can paste a marker, so the author must be the workflow or the token's owner."""
    marked = [
        (comment, marker)
        for comment in _issue(github).get_comments()
        if comment.user and (marker := _MARKER.match(comment.body or ""))
    ]
    authors = {WORKFLOW_AUTHOR}
    if any(comment.user.login != WORKFLOW_AUTHOR for comment, _ in marked):
        authors.add(_token_owner(github))
    return [
        OwnComment(comment.id, marker[1], marker[2], int(marker[3]), comment.body)
        for comment, marker in marked
        if comment.user.login in authors
    ]


def _token_owner(github: GitHub) -> str:
    """Any token may ask GraphQL who it is; only a personal one may ask REST."""

    def viewer() -> str:
        _, reply = github.api.requester.graphql_query("query { viewer { login } }", {})
        return str(reply["data"]["viewer"]["login"])

    for ask in (viewer, lambda: github.api.get_user().login):
        with suppress(GitHubError):
            return github.call("name the token's owner", _PERMISSION, ask)
    return WORKFLOW_AUTHOR


def _superseded(github: GitHub, comment: OwnComment, run: int) -> bool:
    """The pull request has moved past this run's commit."""
    if comment.commit == github.ci.previous_commit and comment.run < run:
        return False  # The event says so itself, which saves a request.
    pull = github.repository.get_pull(github.pull_number)
    try:
        head = github.call("read the pull request", _PERMISSION, lambda: pull.head.sha)
    except GitHubError:
        return comment.run > run  # Workflow runs' ids only grow, and a re-run keeps its id.
    return head != github.ci.commit
