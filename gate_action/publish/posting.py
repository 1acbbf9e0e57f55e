"""The sticky comment and the commit status. What GitHub refuses is a notice, and no more."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from gate_action.github.client import GitHub, GitHubError
from gate_action.github.comment import is_outdated, own_comments, post_comment
from gate_action.github.status import post_skip_status, post_status
from gate_action.model.decision import Note
from gate_action.model.run import Outcome
from gate_action.publish import naming
from gate_action.publish.naming import Stamp
from gate_action.publish.targets import Targets
from gate_action.reports import markdown, status

SHARED_KEY = "FAIL: another manifest or dataset with this name does not pass; see its comment."


def post_pending(outcome: Outcome, targets: Targets) -> None:
    """A refusal is passed over here: the final status will meet it too, and say so."""
    github = GitHub(targets.token_for(outcome.ci), outcome.ci)
    context = naming.context(naming.named_key(outcome, targets.key))
    with suppress(GitHubError):
        post_status(github, context, "pending", "The gate is running.")


def post_verdict(outcome: Outcome, targets: Targets) -> None:
    github = GitHub(targets.token_for(outcome.ci), outcome.ci)
    key = naming.named_key(outcome, targets.key)
    shard = (outcome.partial or "").startswith("shard")  # Their merge comments, once for all.
    commenting = targets.pr_comment and outcome.ci.pull_request is not None and not shard
    if outcome.gate_verdict == "skipped":
        if targets.commit_status:
            with _noting(outcome, "status_not_posted"):
                post_skip_status(github, naming.context(key), status.description(outcome))
        with suppress(GitHubError):  # An earlier commit's verdict must not pass for this one's.
            if commenting and is_outdated(github, key):
                _comment(github, outcome, key)
        return
    earlier: list[Stamp] | None = None
    if commenting:
        with _noting(outcome, "comment_not_posted"):
            earlier = naming.read_stamps(own_comments(github))
    keys = _keys(outcome, key, earlier or [])
    for own in keys:
        if earlier is not None:
            _comment(github, outcome, own)
        if targets.commit_status:
            _status(github, outcome, own)
    if key and key not in keys and targets.commit_status:
        with _noting(outcome, "status_not_posted"):  # This run's `pending` covered the failure.
            post_status(github, naming.context(key), "failure", SHARED_KEY)


def _keys(outcome: Outcome, key: str, earlier: list[Stamp]) -> list[str]:
    """The names to post under.

    A gate whose manifest cannot be read takes over whatever that manifest posted before, so
    that no old pass stands. A pass steps aside from another job's failure under the same name.
    """
    own = naming.stamp(outcome, key)
    before = [stamp.key for stamp in earlier if stamp.source == own.source]
    if not key:
        return before or [naming.guessed_key(outcome) or naming.source_key(outcome)]
    rivals = [
        stamp
        for stamp in earlier
        if stamp.key.casefold() == key.casefold() and stamp.source != own.source
        if stamp.attempt == own.attempt and stamp.blocks
    ]
    aside = f"{key} {naming.source_key(outcome)}"
    if rivals and not own.blocks:
        return [aside]
    return [key, aside] if aside in before else [key]


def _comment(github: GitHub, outcome: Outcome, key: str) -> None:
    body = f"{naming.stamp(outcome, key)}\n{markdown.render(outcome, markdown.MAX_COMMENT_BYTES)}"
    with _noting(outcome, "comment_not_posted"):
        url = post_comment(github, key, body, replaces=naming.source_key(outcome))
        if url is None:
            message = "The comment was left as it is: it is about a newer commit."
            outcome.notices.append(Note("comment_superseded", message))
        else:
            outcome.reports["comment_url"] = url


def _status(github: GitHub, outcome: Outcome, key: str) -> None:
    context = naming.context(key)
    url = outcome.report_url or outcome.reports.get("comment_url", "")
    with _noting(outcome, "status_not_posted"):
        post_status(github, context, status.state(outcome), status.description(outcome), url)
        outcome.reports["status_context"] = context


@contextmanager
def _noting(outcome: Outcome, code: str) -> Iterator[None]:
    try:
        yield
    except GitHubError as error:
        outcome.notices.append(Note(code, f"{error.problem.cause} {error.problem.fix}".strip()))
