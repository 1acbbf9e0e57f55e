"""Reading runs, their cases and their datasets."""

from collections.abc import Sequence
from contextlib import closing
from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Response
from msgspec import json
from pydantic import BaseModel
from sqlalchemy import Connection

from gate_action.model.result import CaseVerdict
from gate_action.remote.protocol import (
    LINES_TYPE,
    MAX_BATCH_LINES,
    Part,
    Progress,
    StoredRun,
    batches,
    join_lines,
)
from gate_action.server.api.dependencies import Authenticated, Offset, Page, Server, VisibleRun
from gate_action.server.errors import not_found
from gate_action.server.store import results, runs
from gate_action.server.store.results import CaseFilter
from gate_action.server.store.runs import RunFilter, RunRow
from gate_action.server.summary import RunSummary

HISTORY_LENGTH = 50

router = APIRouter(prefix="/v1", tags=["runs"])


class RunList(BaseModel):
    runs: list[RunSummary]
    next_offset: int | None


class CaseList(BaseModel):
    cases: list[dict[str, Any]]
    next_offset: int | None


class PastVerdict(BaseModel):
    verdict: CaseVerdict
    run: RunSummary


class CaseDetail(BaseModel):
    case: dict[str, Any]
    history: list[PastVerdict]


class Dataset(BaseModel):
    sha256: str
    registered_at: datetime


class DatasetList(BaseModel):
    datasets: list[Dataset]
    next_offset: int | None


@router.get("/runs")
def list_runs(
    server: Server, caller: Authenticated, wanted: Annotated[RunFilter, Depends()], page: Page
) -> RunList:
    """Newest first."""
    with server.database.reading() as connection:
        rows, following = page.cut(runs.page(connection, caller, wanted, *page.window))
    return RunList(runs=list(map(RunSummary.model_validate, rows)), next_offset=following)


@router.get("/runs/{run_id}")
def get_run(server: Server, run: VisibleRun) -> StoredRun:
    with server.database.reading() as connection:
        return _stored(connection, run)


@router.get("/runs/{run_id}/{part}.jsonl", response_class=Response)
def get_lines(server: Server, run: VisibleRun, part: Part, offset: Offset = 0) -> Response:
    """One batch of the exact lines, after the first `offset`. It is empty past the last."""
    with (
        server.database.reading() as connection,
        closing(results.stream(connection, run, part, offset, offset + MAX_BATCH_LINES)) as lines,
    ):
        return Response(join_lines(next(batches(lines), [])), media_type=LINES_TYPE)


@router.get("/runs/{run_id}/cases")
def list_cases(
    server: Server, run: VisibleRun, wanted: Annotated[CaseFilter, Depends()], page: Page
) -> CaseList:
    """Failures first."""
    with server.database.reading() as connection:
        lines, following = page.cut(results.page(connection, run, wanted, *page.window))
    return CaseList(cases=list(map(json.decode, lines)), next_offset=following)


@router.get("/runs/{run_id}/case")
def get_case(server: Server, caller: Authenticated, run: VisibleRun, id: str) -> CaseDetail:
    """One case, with its verdicts in the agent's newest runs."""
    with server.database.reading() as connection:
        line = results.find(connection, run, id)
        rows = results.history(connection, caller, run, id, HISTORY_LENGTH)
    history = [
        PastVerdict(verdict=results.VERDICTS[row.rank], run=RunSummary.model_validate(row))
        for row in rows
    ]
    return CaseDetail(case=json.decode(line), history=history)


@router.get("/baseline")
def find_baseline(
    server: Server,
    caller: Authenticated,
    agent: str,
    suite: str = "",
    branch: str = "",
    repository: str = "",
    run_id: str = "",
) -> StoredRun:
    """The run `run_id`, else a branch's last: whole, passing, and not a pull request's."""
    with server.database.reading() as connection:
        if run_id:
            return _stored(connection, _fit_baseline(runs.find(connection, caller, run_id), agent))
        branches: Sequence[str] = [branch] if branch else runs.USUAL_BRANCHES
        # An access token's repository is the one in its claims, whatever its job believes.
        wanted = RunFilter(agent, suite, repository=None if caller.claims else repository)
        run = runs.last_green(connection, caller, wanted, branches)
        if run is None:
            raise not_found("baseline", f"`{agent}` has no green run on `{branches[0]}` yet.")
        return _stored(connection, run)


@router.get("/datasets")
def list_datasets(server: Server, caller: Authenticated, page: Page) -> DatasetList:
    """The first run to use a dataset registers its SHA-256. The file is never uploaded."""
    with server.database.reading() as connection:
        rows, following = page.cut(runs.registered_datasets(connection, caller, *page.window))
    datasets = [Dataset.model_validate(row, from_attributes=True) for row in rows]
    return DatasetList(datasets=datasets, next_offset=following)


def _fit_baseline(run: RunRow, agent: str) -> RunRow:
    why = runs.obstacle(run) if run.agent_id == agent else f"it is of agent `{run.agent_id}`"
    if why:
        detail = f"run `{run.run_id}` cannot be the baseline: {why}."
        raise not_found("baseline", detail, "Set `baseline.run_id` to a passing run of a branch.")
    return run


def _stored(connection: Connection, run: RunRow) -> StoredRun:
    files = runs.files(connection, run)
    return StoredRun(
        record=files.record.decode(),
        envelope=files.envelope.decode(),
        countersignature=files.countersignature.decode(),
        lines=Progress(run.results, run.reruns),
    )
