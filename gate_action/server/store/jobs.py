"""Jobs, as those who start and watch them see them. `leases` has the workers' side."""

import time
from datetime import UTC, datetime
from typing import Any

from msgspec import json
from sqlalchemy import Connection, Row, Select, func, select, true

from gate_action.model.errors import Problem
from gate_action.remote.protocol import split_lines
from gate_action.remote.protocol_jobs import Job, Order, State
from gate_action.server.errors import not_found
from gate_action.server.origin import Caller, Claims
from gate_action.server.store.database import insert_new
from gate_action.server.store.runs import (
    NEWEST_FIRST,
    USUAL_BRANCHES,
    RunRow,
    visible,
    within_reach,
)
from gate_action.server.store.tables import jobs, runs

KEPT_SECONDS = 30 * 24 * 3600  # An ended job; its run stays.

_UNENDED = jobs.c.due_at.is_not(None)


def add(connection: Connection, caller: Caller, job_id: str, order: Order) -> bool:
    """False if the id is taken."""
    now = time.time()
    return insert_new(
        connection,
        jobs,
        workspace=caller.workspace,
        job_id=job_id,
        scope=caller.scope(order.ci.repository),
        claims=caller.claims and json.encode(caller.claims),
        ordered=json.encode(order),
        created_at=now,
        due_at=now,
        tries=0,
        done=0,
        log=b"",
    )


def find(connection: Connection, caller: Caller, job_id: str) -> Job:
    row = connection.execute(_visible(caller).where(jobs.c.job_id == job_id)).first()
    if row is None:
        raise not_found("job", f"there is no job `{job_id}` in workspace `{caller.workspace}`.")
    return _job(row)


def lines(connection: Connection, caller: Caller, job_id: str, after: int) -> tuple[str, ...]:
    query = select(jobs.c.log).where(within_reach(jobs, caller), jobs.c.job_id == job_id)
    return tuple(line.decode() for line in split_lines(connection.scalar(query) or b"")[after:])


def recent(connection: Connection, caller: Caller, limit: int) -> list[Job]:
    return list(map(_job, connection.execute(_visible(caller).limit(limit))))


def ordered_as(connection: Connection, caller: Caller, order: Order, job_id: str) -> Job | None:
    """The job with that id, or else with no id any that has not ended, if it runs `order`."""
    which = jobs.c.job_id == job_id if job_id else _UNENDED
    query = _visible(caller).where(which, jobs.c.ordered == json.encode(order))
    row = connection.execute(query.limit(1)).first()
    return _job(row) if row else None


def count_unended(connection: Connection, caller: Caller) -> int:
    query = select(func.count()).select_from(jobs).where(within_reach(jobs, caller), _UNENDED)
    return connection.execute(query).scalar_one()


def starter(row: Row[Any]) -> Caller:
    return Caller(row.workspace, row.claims and json.decode(row.claims, type=Claims))


def last_green(
    connection: Connection, caller: Caller, scope: str, suite: str, order: Order
) -> RunRow | None:
    """Of the default branch, or of no branch, as those are that a page starts."""
    branches = ("", order.ci.default_branch) if order.ci.default_branch else ("", *USUAL_BRANCHES)
    same = {"agent_id": order.agent_id, "suite": suite, "environment": order.environment}
    query = select(runs).filter_by(**same).where(visible(caller), runs.c.green, runs.c.mainline)
    query = query.where(runs.c.branch.in_(branches), runs.c.scope == scope if scope else true())
    return connection.execute(query.order_by(*NEWEST_FIRST).limit(1)).first()


def prune(connection: Connection) -> None:
    old = jobs.c.created_at < time.time() - KEPT_SECONDS
    connection.execute(jobs.delete().where(~_UNENDED, old))


def _visible(caller: Caller) -> Select[Any]:
    shown = [column for column in jobs.c if column is not jobs.c.log]
    return select(*shown).where(within_reach(jobs, caller)).order_by(jobs.c.id.desc())


def _job(row: Row[Any]) -> Job:
    order = json.decode(row.ordered, type=Order)
    return Job(
        id=row.job_id,
        agent_id=order.agent_id,
        cases=order.cases,
        environment=order.environment,
        state=_state(row),
        created_at=datetime.fromtimestamp(row.created_at, UTC),
        done=row.done,
        problem=row.problem and json.decode(row.problem, type=Problem),
        trace_run_id=order.trace_run_id,
    )


def _state(row: Row[Any]) -> State:
    if row.due_at is None:
        return "failed" if row.problem else "done"
    return "running" if row.tries else "queued"
