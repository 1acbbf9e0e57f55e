"""Who is calling, where a run came from, and what that allows."""

import re
from typing import Self

from msgspec import Struct

from gate_action.model.ci import CiContext

# Events that run the code of their `ref`. Others, such as `workflow_run`, `issue_comment` and
# `pull_request_target`, carry the default branch's ref while they handle a pull request.
_OWN_CODE_EVENTS = frozenset(
    {"push", "workflow_dispatch", "repository_dispatch", "schedule", "release", "create"}
    | {"web", "api", "trigger", "pipeline"}  # GitLab's.
    | {""}  # An issuer that names no event.
)


class Claims(Struct, frozen=True, kw_only=True):
    """What a trusted issuer said of a CI job."""

    issuer: str
    repository: str
    scope: str  # The repository as the allowlist writes it, which no other issuer can claim.
    owner_id: str = ""
    subject: str = ""
    ref: str = ""
    head_ref: str = ""  # A pull request's branch, which its `ref` does not name.
    event: str = ""
    commit: str = ""
    workflow_run_id: str = ""

    @property
    def owner(self) -> str:
        """The owner's scope; empty where the repository is only a `sub`, which has no parts."""
        return "" if self.repository == self.subject else self.scope.rpartition("/")[0]

    @property
    def branch(self) -> str:
        on_branch = self.ref.startswith("refs/heads/")
        return self.ref.removeprefix("refs/heads/") if on_branch else self.head_ref

    @property
    def pull_request(self) -> int | None:
        found = re.fullmatch(r"refs/(?:pull|merge-requests)/([0-9]{1,9})/\w+", self.ref)
        return int(found[1]) if found else None

    @property
    def mainline(self) -> bool:
        """The job ran code that is on a branch or tag of the repository itself."""
        return (
            self.event in _OWN_CODE_EVENTS
            and self.ref.startswith(("refs/heads/", "refs/tags/"))
            and not self.branch.startswith("gh-readonly-queue/")
        )


class Caller(Struct, frozen=True):
    """An API token sees its whole workspace; an access token, only its repository's runs."""

    workspace: str
    claims: Claims | None = None
    project: str | None = None  # On pages alone: the folder whose local runs it sees as well.

    @property
    def mainline(self) -> bool:
        """Not the job of a pull request or a merge queue."""
        return self.claims is None or self.claims.mainline

    def scope(self, told: str) -> str:
        """The verified repository; an API token's holder is taken at its word."""
        return self.claims.scope if self.claims else told.lower()


class Origin(Struct, frozen=True, kw_only=True):
    """Where a run came from: by verified claims, or by the word of an API token's holder."""

    verified: bool
    scope: str
    repository: str
    ref: str
    branch: str
    event: str
    commit: str
    pull_request: int | None
    mainline: bool

    @classmethod
    def of(cls, ci: CiContext, caller: Caller) -> Self:
        """Beside claims, the run's own account can only take `mainline` away."""
        source = caller.claims or ci
        return cls(
            verified=caller.claims is not None,
            scope=caller.scope(ci.repository),
            repository=source.repository,
            ref=source.ref,
            branch=source.branch,
            event=source.event,
            commit=source.commit,
            pull_request=source.pull_request,
            mainline=not ci.is_proposal and caller.mainline,
        )
