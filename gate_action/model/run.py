"""A run's record (`run.json`), and how a command that makes a run ended."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, Protocol

from msgspec import Struct

from gate_action.model.baseline import BaselineResolution
from gate_action.model.ci import CiContext
from gate_action.model.decision import Decision, GateVerdict, Note
from gate_action.model.errors import Exit, Problem
from gate_action.model.result import Result

RUN_FORMAT = 1
RUN_ID = "[A-Za-z0-9][A-Za-z0-9._-]{0,99}"  # As a user may choose it.

AgentKind = Literal["recorded", "url", "command", "entrypoint", "spec_file", "traces"]


class Digests(Struct, frozen=True):
    """SHA-256, in hex."""

    manifest: str
    configuration: str  # The manifest and all else that shapes a run; equal across shards.
    dataset: str | None = None
    baseline: str | None = None
    results: str = ""  # The RFC 6962 Merkle root over the lines of `results.jsonl`.
    reruns: str | None = None  # Likewise for `reruns.jsonl`.


class Shard(Struct, frozen=True):
    index: int  # From 1.
    count: int

    @classmethod
    def parse(cls, text: str) -> Shard:
        index, _, count = (part.strip() for part in text.partition("/"))
        if not (index.isdecimal() and count.isdecimal() and 1 <= int(index) <= int(count)):
            raise ValueError(f"`{text}` is not a shard. Write I/N, from 1/N to N/N, such as 2/4.")
        return cls(int(index), int(count))


class Options(Struct, frozen=True, omit_defaults=True):
    """The flags that bear on a verdict, which a merge takes over from its shards."""

    repeat: int = 1
    min_pass: int | None = None
    max_score_drop: float | None = None
    base: str | None = None


class Run(Struct, frozen=True, kw_only=True):
    format: int = RUN_FORMAT
    gate_version: str
    run_id: str
    started_at: datetime
    finished_at: datetime
    agent_id: str
    agent_version: str = ""
    agent_kind: AgentKind
    suite: str = ""
    manifest_path: str  # Relative to the repository's root.
    dataset_path: str | None = None  # Likewise; set when it is not the manifest's own.
    environment: str = "ci"
    partial: str | None = None  # `replay`, `simulate`, `selection` or `shard I/N`.
    shard: Shard | None = None
    options: Options = Options()
    ci: CiContext = CiContext()
    digests: Digests
    baseline: BaselineResolution = BaselineResolution()
    decision: Decision
    problem: Problem | None = None  # What cut the run short.
    notices: tuple[Note, ...] = ()
    regression_promotions: dict[str, Any] = {}

    @property
    def missed_baseline(self) -> bool:
        """The server did not say what this run is to be compared with."""
        return any(note.code == "baseline_unavailable" for note in self.decision.warnings)


class FinishedRun(Protocol):
    """What reports are rendered from. Results are streamed, in input order."""

    @property
    def record(self) -> Run: ...

    @property
    def location(self) -> str:
        """The run's folder, as it is shown to the user."""

    def results(self) -> Iterator[Result]: ...

    def unpassed(self) -> Iterator[Result]:
        """The results that are not `PASS`, without the cost of decoding the others."""


@dataclass
class Outcome:
    """How a gate ended: with a run, with problems, with both, or skipped."""

    manifest_path: str
    ci: CiContext = field(default_factory=CiContext)
    agent_id: str = ""  # This and `suite` are empty when the manifest could not be read.
    suite: str = ""
    dataset_path: str | None = None  # As given, where it replaces the manifest's.
    partial: str | None = None
    run: FinishedRun | None = None
    skip_reason: str = ""
    problems: list[Problem] = field(default_factory=list)
    notices: list[Note] = field(default_factory=list)  # Beyond those in the run's record.
    reports: dict[str, Any] = field(default_factory=dict)  # What was written or posted, by kind.
    report_url: str = ""
    workspace_id: str = ""
    remote: bool = False  # The server made the run, so it has a page and no folder.
    trace_run_id: str | None = None  # The build whose traces the server was asked to grade.

    @classmethod
    def of(cls, run: FinishedRun) -> Outcome:
        """The ending of a stored run."""
        record = run.record
        problems = [record.problem] if record.problem else []
        place = (record.manifest_path, record.ci, record.agent_id, record.suite)
        return cls(*place, record.dataset_path, record.partial, run, problems=problems)

    @property
    def exit_code(self) -> Exit:
        codes = [problem.exit_code for problem in self.problems]
        if self.run:
            codes.append(self.run.record.decision.exit_code)
        return Exit.worst(*codes)

    @property
    def problem(self) -> Problem | None:
        """The error that decides the exit code, if one does."""
        code = self.exit_code
        return next((problem for problem in self.problems if problem.exit_code == code), None)

    @property
    def gate_verdict(self) -> GateVerdict:
        if self.exit_code.is_error:
            return "error"
        return self.run.record.decision.gate_verdict if self.run else "skipped"

    def process_exit(self, fail_on_gate_failure: bool) -> int:
        """Without `fail_on_gate_failure`, verdicts exit 0, and errors as they would alone."""
        if fail_on_gate_failure:
            return self.exit_code
        return Exit.worst(*(problem.exit_code for problem in self.problems))
