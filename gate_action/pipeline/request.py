"""What a front door asks the pipeline to do."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Protocol

from msgspec import Struct

from gate_action.model.ci import CiContext
from gate_action.model.result import Result
from gate_action.model.run import Outcome, Shard

if TYPE_CHECKING:  # A dataclass reads its annotations, which would load a lazy import.
    from gate_action.manifest.project import Project
    from gate_action.pipeline.attempts import Attempter, Listener
    from gate_action.pipeline.bar import Bar
    from gate_action.pipeline.plan import Plan

DEFAULT_MANIFEST = "gate.yaml"


class BaseCommit(Protocol):
    """The commit that a change is measured against, read through git or GitHub's API."""

    @property
    def label(self) -> str: ...

    def read(self, path: str) -> bytes | None:
        """A file by its path from the repository's root; None when the commit lacks it."""

    def changed(self) -> Sequence[str]:
        """The files that differ from it. Raises `ServiceError` when it cannot tell."""


class Request(Struct, frozen=True, kw_only=True):
    """Stored with an unfinished run, so that `gate resume` asks for the same again."""

    manifest: str = DEFAULT_MANIFEST
    dataset_path: str | None = None
    ci: CiContext = CiContext()
    run_id: str | None = None
    environment: str | None = None
    workspace: str | None = None
    timeout: float = 1800  # Seconds; 0 is none.
    concurrency: int | None = None
    repeat: int = 1
    min_pass: int | None = None
    max_score_drop: float | None = None
    base: str | None = None  # A git revision; used when `Hooks.base` is not given.
    only: Literal["regression", "scenario"] | None = None
    entrypoint: str | None = None
    cases: tuple[str, ...] = ()
    where: tuple[str, ...] = ()  # Each `key=value`.
    failed: bool = False
    shard: Shard | None = None
    trials: int | None = None  # Set to record a baseline: every case runs this often.
    resumed: str | None = None  # The folder of the unfinished run to go on with.

    @property
    def partial(self) -> str | None:
        """The name that a run of only some cases goes by."""
        if self.cases or self.where or self.failed:
            return "selection"
        if self.only:
            return "replay" if self.only == "regression" else "simulate"
        return f"shard {self.shard.index}/{self.shard.count}" if self.shard else None


@dataclass(frozen=True)
class Hooks:
    """What a front door lends the pipeline for one run."""

    base: BaseCommit | None = None
    started: Callable[[Outcome], None] | None = None  # Once the manifest has named the agent.
    progress: Callable[[int, int | None], None] | None = None  # Cases done, and of how many.
    follow: Callable[[Result], None] | None = None
    # A server has no repository to find these in.
    project: Project | None = None
    bar: Bar | None = None
    attempts: Callable[[Plan, str, Listener], AbstractContextManager[Attempter]] | None = None
