"""Reads finished runs. Every query starts from `visible`, which is the whole rule of access."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from msgspec import json, structs
from sqlalchemy import (
    ColumnElement,
    Connection,
    Row,
    Select,
    Table,
    and_,
    func,
    literal,
    or_,
    select,
    true,
)

from gate_action.model.decision import GateVerdict, Status
from gate_action.model.run import Run
from gate_action.server.errors import not_found
from gate_action.server.origin import Caller
from gate_action.server.store.tables import datasets, run_files, runs
from gate_action.server.summary import Number

RunRow = Row[Any]  # Of `tables.runs`.

USUAL_BRANCHES = ("main", "master")  # Where a caller names no default branch.
NEWEST_FIRST = (runs.c.finished_at.desc(), runs.c.id.desc())
_ORIGIN = ("repository", "ref", "branch", "event", "commit", "pull_request")


@dataclass(frozen=True)
class RunFilter:
    """Each field that is set must equal the run's own, but a commit may be cut short."""

    agent_id: str | None = None
    suite: str | None = None
    status: Status | None = None
    gate_verdict: GateVerdict | None = None
    environment: str | None = None
    repository: str | None = None
    branch: str | None = None
    pull_request: Number | None = None
    commit: str | None = None
    dataset: str | None = None


@dataclass(frozen=True)
class ListedFilter(RunFilter):
    result: str | None = None  # The first word of the run's label, which is what a list shows.


def within_reach(table: Table, caller: Caller) -> ColumnElement[bool]:
    """An API token has its whole workspace, and an access token its repository."""
    in_scope = table.c.scope == caller.claims.scope if caller.claims else true()
    return and_(table.c.workspace == caller.workspace, in_scope)


def owned(caller: Caller) -> ColumnElement[bool]:
    """The caller's runs, and its unfinished uploads too."""
    kept = or_(runs.c.project.is_(None), runs.c.project == caller.project)
    return and_(within_reach(runs, caller), kept)


def visible(caller: Caller) -> ColumnElement[bool]:
    return and_(owned(caller), runs.c.complete)


def find(connection: Connection, caller: Caller, run_id: str) -> RunRow:
    row = connection.execute(select(runs).where(visible(caller), runs.c.run_id == run_id)).first()
    if row is None:
        raise not_found("run", f"there is no run `{run_id}` in workspace `{caller.workspace}`.")
    return row


def files(connection: Connection, run: RunRow) -> Row[Any]:
    """Its `record`, `envelope`, `claims` and `countersignature`, as JSON bytes."""
    return connection.execute(select(run_files).where(run_files.c.run == run.id)).one()


def record(run: RunRow, files: Row[Any]) -> Run:
    """For showing: where the run came from is as the server found, not as the run says."""
    told = json.decode(files.record, type=Run)
    origin = {name: getattr(run, name) for name in _ORIGIN}
    return structs.replace(told, ci=structs.replace(told.ci, **origin))


def page(
    connection: Connection, caller: Caller, wanted: RunFilter, offset: int, limit: int
) -> Sequence[RunRow]:
    return connection.execute(matching(caller, wanted).offset(offset).limit(limit)).all()


def last_green(
    connection: Connection, caller: Caller, wanted: RunFilter, branches: Sequence[str]
) -> RunRow | None:
    """An unnamed suite is one suite among the agent's others, not any of them."""
    same_suite = runs.c.suite == (wanted.suite or "")
    fit = (runs.c.green, runs.c.mainline, runs.c.branch.in_(branches), same_suite)
    return connection.execute(matching(caller, wanted).where(*fit).limit(1)).first()


def obstacle(run: RunRow) -> str | None:
    """Why a run can be neither a baseline nor a release."""
    if not run.green:
        unfit = "it did not pass, or its baseline could not be fetched"
        return f"it is partial ({run.partial})" if run.partial else unfit
    if not run.mainline:
        return (
            "it is a pull request's or merge queue's run, or the job that uploaded it "
            "was of another commit or of no branch or tag"
        )
    return None


def registered_datasets(
    connection: Connection, caller: Caller, offset: int, limit: int
) -> Sequence[Row[Any]]:
    """Those that the caller's runs used, newest first."""
    used = datasets.c.sha256.in_(select(runs.c.dataset).where(visible(caller)))
    query = select(datasets).where(datasets.c.workspace == caller.workspace, used)
    query = query.order_by(datasets.c.registered_at.desc(), datasets.c.sha256)
    return connection.execute(query.offset(offset).limit(limit)).all()


def matching(caller: Caller, wanted: RunFilter) -> Select[Any]:
    equal = [_equal(name, value) for name, value in asdict(wanted).items() if value]
    return select(runs).where(visible(caller), *equal).order_by(*NEWEST_FIRST)


def _equal(name: str, value: object) -> ColumnElement[bool]:
    if name == "repository":  # GitHub's names ignore letter case.
        return func.lower(runs.c.repository) == func.lower(literal(value, runs.c.repository.type))
    if name == "commit":
        return runs.c.commit.istartswith(value, autoescape=True)
    if name == "result":
        return runs.c.label.startswith(value, autoescape=True)
    return runs.c[name] == value
