"""Finds the baseline that a manifest asks for: a file, a locked run or a branch's last green."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, Protocol

from msgspec import structs

from gate_action.evidence.folder import find_run
from gate_action.manifest.paths import read_bytes, shown_path
from gate_action.manifest.project import Project
from gate_action.model.baseline import Baseline, BaselineResolution
from gate_action.model.digest import bytes_digest
from gate_action.model.errors import InputError
from gate_action.model.result import Result
from gate_action.model.run import FinishedRun
from gate_action.pipeline.baseline_file import MAX_BASELINE_BYTES, parse_baseline
from gate_action.pipeline.request import BaseCommit, Request
from gate_action.remote.settings import configured
lazy from gate_action.decision.snapshot import GRADED, NotABaseline, snapshot
lazy from gate_action.remote.client import NotFound, connect
lazy from gate_action.remote.runs import last_green_run, locked_run

Strategy = Literal["none", "file", "locked_run", "branch_latest_green"]

_RECORD = "Run `gate baseline update` and commit `{file}`."
_NEXT_ACTIONS = {
    "manual": "To renew it, run `gate baseline update` and commit `{file}`.",
    "propose": "A green run on the default branch rewrites `{file}`; merge it after review.",
    "auto_on_main": "A green run on the default branch rewrites `{file}` for CI to commit.",
    "locked_run": "After a green run on the default branch, set `baseline.run_id` to its id.",
}


class RunWithReruns(FinishedRun, Protocol):
    def reruns(self) -> Iterator[Result]: ...


@dataclass(frozen=True)
class Found:
    resolution: BaselineResolution = field(default_factory=BaselineResolution)
    baseline: Baseline | None = None
    digest: str | None = None
    query: tuple[str, str, str] | None = None  # The agent, suite and branch asked of the server.

    def resolved(self, **changes: object) -> Found:
        return replace(self, resolution=structs.replace(self.resolution, **changes))


def baseline_path(project: Project) -> Path:
    return project.resolve(project.baseline_file, ("baseline", "file"))


def find_baseline(
    project: Project, request: Request, commit: BaseCommit | None = None, known: Found | None = None
) -> Found:
    """A file is read from `commit`, if given. What is already `known` is not loaded again."""
    settings = project.manifest.baseline
    if not (settings.run_id or settings.branch):
        path = baseline_path(project)
        data = (
            commit.read(project.relative(path)) if commit else read_bytes(path, MAX_BASELINE_BYTES)
        )
        if data is not None:
            digest = bytes_digest(data)
            if known and known.digest == digest:
                return known
            baseline = parse_baseline(data, shown_path(path))
            return _found(project, "file", "baseline.file", baseline, digest)
        if settings.file or not configured():
            source = "baseline.file" if settings.file else ""
            return _found(project, "file" if source else "none", source)
    if settings.run_id:
        held = known and (known.resolution.strategy, known.resolution.run_id)
        if known and held == ("locked_run", settings.run_id):  # A file can claim any run's id.
            return known
        run = _locked_run(project, request, settings.run_id)
        return run_as_baseline(project, "locked_run", "baseline.run_id", run)
    branch = settings.branch or request.ci.default_branch
    source = "baseline.branch" if settings.branch else "default_branch"
    agent, suite = project.manifest.agent.agent_id, project.manifest.suite.name or ""
    if known and known.query == (agent, suite, branch):
        return known
    green = _last_green_run(project, request, agent, suite, branch)
    found = run_as_baseline(project, "branch_latest_green", source, green)
    where = f"`{branch}`" if branch else "`main` or `master`"
    action = (
        f"Each green run on {where} renews it."
        if green
        else f"Run the gate on {where}: its last green run is the baseline."
    )
    found = found.resolved(label=branch or "baseline", next_action=action)
    return replace(found, query=(agent, suite, branch))


def _found(
    project: Project,
    strategy: Strategy,
    source: str,
    baseline: Baseline | None = None,
    digest: str | None = None,
) -> Found:
    refresh = project.manifest.baseline.refresh
    action = _NEXT_ACTIONS.get(strategy) or (_NEXT_ACTIONS[refresh] if baseline else _RECORD)
    action = action.format(file=project.relative(baseline_path(project)))
    resolution = BaselineResolution(strategy, source, refresh=refresh, next_action=action)
    if baseline is None:
        return Found(resolution)
    header = baseline.header
    resolution = structs.replace(
        resolution,
        found=True,
        run_id=header.run_id,
        recorded_at=header.recorded_at,
        age_days=max((datetime.now(UTC) - header.recorded_at.astimezone(UTC)).days, 0),
        trials=header.trials,
        cases=header.cases,
    )
    return Found(resolution, baseline, digest)


def run_as_baseline(
    project: Project, strategy: Strategy, source: str, run: RunWithReruns | None
) -> Found:
    if run is None:
        return _found(project, strategy, source)
    record = run.record
    try:
        if record.agent_id != project.manifest.agent.agent_id:
            raise NotABaseline(f"it is of another agent, `{record.agent_id}`")
        reruns = (result for result in run.reruns() if result.verdict in GRADED)
        baseline = snapshot(record, run.results(), reruns)
    except NotABaseline as why:
        cause = f"run `{record.run_id}` cannot be the baseline: {why}."
        fix = "Name a complete run of this agent; `gate runs` lists those made here."
        raise project.error(("baseline", "run_id"), cause, fix) from None
    return _found(project, strategy, source, baseline, record.digests.results)


def _locked_run(project: Project, request: Request, run_id: str) -> RunWithReruns:
    """The server is asked first: a pull request can commit a run folder, but not upload one."""
    elsewhere = "no server is set"
    if settings := configured(request.workspace):
        try:
            return locked_run(connect(settings), run_id, project.manifest.agent.agent_id)
        except NotFound as error:
            elsewhere = f"the server says: {error.problem.cause.rstrip('.')}"
    try:
        return find_run(run_id)
    except InputError:
        cause = f"run `{run_id}` is not in .gate/runs, and {elsewhere}."
        fix = "Name a run that `gate runs` lists or the server holds, or use `baseline.file`."
        raise project.error(("baseline", "run_id"), cause, fix) from None


def _last_green_run(
    project: Project, request: Request, agent: str, suite: str, branch: str
) -> RunWithReruns | None:
    settings = configured(request.workspace)
    if settings is None:
        cause = "`baseline.branch` needs a server, and none is set."
        raise project.error(("baseline", "branch"), cause, "Set GATE_API_URL, or use `file`.")
    return last_green_run(connect(settings), agent, suite, branch, request.ci.repository)
