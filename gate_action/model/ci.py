"""Where a run happened, as its CI system tells it."""

from msgspec import Struct


class CiContext(Struct, frozen=True):
    provider: str = ""  # `github_actions`, `gitlab`, `azure_pipelines`; empty outside CI.
    repository: str = ""
    pull_request: int | None = None
    branch: str = ""
    ref: str = ""
    commit: str = ""  # A pull request's head, not its test merge.
    workflow: str = ""
    workflow_run_id: str = ""
    workflow_run_attempt: str = ""
    workflow_run_url: str = ""
    event: str = ""
    default_branch: str = ""
    base_branch: str = ""
    base_commit: str = ""
    previous_commit: str = ""  # The branch's head before the push that started this.
    server_url: str = ""  # For links to files.
    labels: tuple[str, ...] = ()
    fork: bool = False

    @property
    def is_proposal(self) -> bool:
        """The code has not been merged yet."""
        return self.pull_request is not None or self.event.startswith(
            ("pull_request", "merge_group", "merge_request")
        )

    @property
    def on_default_branch(self) -> bool:
        return not self.is_proposal and self.branch == self.default_branch != ""
