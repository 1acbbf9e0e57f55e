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

    def contradicts(self, ci: CiContext) -> bool:
        """The run graded other code than this job's: it was made elsewhere, and only sent here."""
        if not self.commit or self.commit.startswith(ci.commit.lower()):
            return False
        # A pull request's job is given its test merge, while its run names the head.
        return self.pull_request is None or self.pull_request != ci.pull_request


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
        if self.claims:
            return self.claims.scope
        return told if "=" in told else told.lower()  # Only GitHub's names ignore letter case.


class Origin(Struct, frozen=True, kw_only=True):
    """Where a run came from: by verified claims, or by its own word."""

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
        """Beside claims, the run's own account can only take `mainline` and `verified` away."""
        claims = caller.claims
        foreign = claims is not None and claims.contradicts(ci)
        source = claims if claims and not foreign else ci
        return cls(
            verified=source is claims,
            scope=caller.scope(ci.repository),
            repository=(claims or ci).repository,
            ref=source.ref,
            branch=source.branch,
            event=source.event,
            commit=source.commit,
            pull_request=source.pull_request,
            mainline=caller.mainline and not (ci.is_proposal or foreign),
        )
