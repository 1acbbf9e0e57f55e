"""One repository on GitHub's API, with bounded retries and one kind of error."""

import os
import time
from collections.abc import Callable
from typing import NamedTuple

import requests
from github import Auth, Github, GithubException, RateLimitExceededException

from gate_action.model.ci import CiContext
from gate_action.model.errors import ServiceError

TIMEOUT_SECONDS = 15
BACKOFF_SECONDS = (0.25, 1.0)  # One retry after each.
MAX_WAIT_SECONDS = 60  # In all, for one client. A rate limit that asks for more is not waited out.


class GitHubError(ServiceError):
    """GitHub refused, or did not answer. `status` is None when there was no reply."""

    code = "github_failed"
    status: int | None = None


class OwnComment(NamedTuple):
    id: int
    key: str
    commit: str
    run: int
    body: str


class GitHub:
    def __init__(self, token: str, ci: CiContext) -> None:
        self.ci = ci
        self.token = token
        self.api = Github(
            auth=Auth.Token(token) if token else None,
            base_url=(os.environ.get("GITHUB_API_URL") or "https://api.github.com").rstrip("/"),
            timeout=TIMEOUT_SECONDS,
            lazy=True,
            per_page=100,
            retry=0,  # PyGithub's own retries repeat a POST, and can sleep for an hour.
            seconds_between_requests=None,
            seconds_between_writes=None,
        )
        self.repository = self.api.get_repo(ci.repository)
        self.listed: list[OwnComment] | None = None  # Until the next write.
        self._patience: float = MAX_WAIT_SECONDS

    @property
    def pull_number(self) -> int:
        if self.ci.pull_request is None:
            raise GitHubError("This run is not for a pull request.")
        return self.ci.pull_request

    def call[T](self, purpose: str, permission: str, work: Callable[[], T]) -> T:
        """Does `work`, from its start again after a passing fault, so it must be safe to repeat."""
        backoffs = iter(BACKOFF_SECONDS)
        while True:
            try:
                return work()
            except (GithubException, requests.RequestException) as error:
                backoff = next(backoffs, None)
                wait = backoff and _wait_after(error, backoff)
                if wait is None or wait > self._patience:
                    raise self._explain(error, purpose, permission) from error
                self._patience -= wait
                time.sleep(wait)
            except (AssertionError, RuntimeError, ValueError) as error:
                # How PyGithub meets a link to another host, a bad redirect and broken JSON.
                cause = f"Could not {purpose}: GitHub's reply was not understood ({error})."
                raise GitHubError(cause, fix="Check GITHUB_API_URL.") from error

    def _explain(self, error: Exception, purpose: str, permission: str) -> GitHubError:
        if not isinstance(error, GithubException):
            cause = f"Could not {purpose}: GitHub did not answer ({type(error).__name__})."
            return GitHubError(cause, fix="Run the job again.")
        said = str(error.data.get("message", "")) if isinstance(error.data, dict) else ""
        if _rate_limited(error) or error.status >= 500:
            fix = "Run the job again later."
        elif error.status == 401:
            fix = "Give a valid token in `github-token` or GITHUB_TOKEN."
        elif error.status == 403 and self.ci.fork and permission.endswith("write"):
            fix = (
                "A fork's pull request gets a read-only token, whatever `permissions` says. "
                "Read the job's summary, or post from a second workflow with `gate report`."
            )
        elif error.status in (403, 404):
            fix = f"Add `{permission}` to the job's `permissions`."
        else:
            fix = ""
        answer = f"{error.status} ({said[:200]})" if said else error.status
        explained = GitHubError(f"Could not {purpose}: GitHub answered {answer}.", fix=fix)
        explained.status = error.status
        return explained


def _rate_limited(error: GithubException) -> bool:
    told_to_wait = error.status == 403 and "retry-after" in (error.headers or {})
    return told_to_wait or error.status == 429 or isinstance(error, RateLimitExceededException)


def _wait_after(error: Exception, backoff: float) -> float | None:
    """Seconds until another try makes sense, as GitHub's rate-limit rules say; None for never."""
    if not isinstance(error, GithubException):
        return None if isinstance(error, requests.Timeout) else backoff
    if not _rate_limited(error):
        return backoff if error.status >= 500 else None
    headers = error.headers or {}
    if (asked := headers.get("retry-after", "")).isdecimal():
        return int(asked)
    reset = headers.get("x-ratelimit-reset", "")
    if headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return max(int(reset) - time.time(), 0) + 1
    return None  # GitHub asks for "at least a minute" here.
