"""Parts of traces. A trace is read and dropped whole: half of one could be graded wrongly."""

import time
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, Row, and_, func, or_, select, tuple_

from gate_action.server.origin import Caller
from gate_action.server.store.runs import within_reach
from gate_action.server.store.tables import agents
from gate_action.server.store.tables import trace_parts as parts

KEPT_SECONDS = 30 * 24 * 3600
MAX_KEPT = 50_000  # Traces of one repository in one environment.
MAX_GRADED = 10_000  # The newest traces, among which a run looks for its cases'.
_STREAMED_ROWS = 50


@dataclass(frozen=True)
class NewPart:
    scope: str
    environment: str
    trace_key: str
    agent_id: str
    service: str
    part: bytes


def add(connection: Connection, caller: Caller, new: Sequence[NewPart]) -> None:
    shared = {"workspace": caller.workspace, "received_at": time.time()}
    if new:
        connection.execute(parts.insert(), [vars(part) | shared for part in new])


def newest(
    connection: Connection, caller: Caller, agent_id: str, environment: str, after: int = 0
) -> Generator[Row[int, bytes]]:
    """The `id` and `part` of each, as they came. Close the iterator if you leave it early.

    A trace counts for every agent, unless it names one or comes from another repository.
    """
    registered = select(agents.c.agent_id).where(agents.c.workspace == caller.workspace)
    owner = registered.with_only_columns(agents.c.scope).where(agents.c.agent_id == agent_id)
    readable = within_reach(parts, caller)
    if not caller.claims and (scope := connection.scalar(owner)):
        readable = and_(readable, parts.c.scope.in_(("", scope)))
    named, service = func.max(parts.c.agent_id), func.max(parts.c.service)
    others = registered.where(agents.c.agent_id != agent_id)
    traces = (
        select(parts.c.trace_key)
        .where(readable, parts.c.environment == environment)
        .group_by(parts.c.trace_key)
        .having(or_(named == agent_id, and_(named == "", service.not_in(others))))
        .order_by(func.max(parts.c.id).desc())
        .limit(MAX_GRADED)
    )
    query = select(parts.c.id, parts.c.part).where(readable, parts.c.trace_key.in_(traces))
    query = query.where(parts.c.id > after).order_by(parts.c.id)
    with connection.execute(query.execution_options(yield_per=_STREAMED_ROWS)) as rows:
        yield from rows


def expired(connection: Connection) -> Sequence[Row[Any]]:
    """The `workspace`, `scope` and `trace_key` of those that are too old or too many."""
    place = (parts.c.workspace, parts.c.scope, parts.c.environment)
    rank = func.row_number().over(partition_by=place, order_by=func.max(parts.c.id).desc())
    last = func.max(parts.c.received_at)
    ranked = select(*place, parts.c.trace_key, rank.label("rank"), last.label("last"))
    traces = ranked.group_by(*place, parts.c.trace_key).subquery()
    surplus = or_(traces.c.rank > MAX_KEPT, traces.c.last < time.time() - KEPT_SECONDS)
    query = select(*traces.c["workspace", "scope", "trace_key"]).where(surplus)
    return connection.execute(query).all()


def drop(connection: Connection, traces: Sequence[Row[Any]]) -> None:
    key = tuple_(*parts.c["workspace", "scope", "trace_key"])
    connection.execute(parts.delete().where(key.in_([tuple(trace) for trace in traces])))
