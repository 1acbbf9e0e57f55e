"""What the pages ask of many runs at once."""

from collections.abc import Sequence

from sqlalchemy import Connection, select

from gate_action.server.origin import Caller
from gate_action.server.store.runs import RunFilter, RunRow, matching, owned, visible
from gate_action.server.store.tables import runs

MAX_CHOICES = 500


def choices(connection: Connection, caller: Caller, column: str) -> list[str]:
    """The values that a filter can offer."""
    query = select(runs.c[column]).where(visible(caller)).distinct().limit(MAX_CHOICES)
    return sorted(connection.scalars(query))


def whole_runs(
    connection: Connection, caller: Caller, wanted: RunFilter, limit: int
) -> Sequence[RunRow]:
    """Newest first. A partial run's figures cannot be compared with the others'."""
    query = matching(caller, wanted).where(runs.c.partial.is_(None))
    return connection.execute(query.limit(limit)).all()


def held(connection: Connection, caller: Caller) -> dict[str, RunRow]:
    """By run id, unfinished uploads included."""
    query = select(*runs.c["id", "run_id", "record_digest", "complete", "project"])
    return {row.run_id: row for row in connection.execute(query.where(owned(caller)))}


def drop_copy(connection: Connection, run: RunRow) -> None:
    connection.execute(runs.delete().where(runs.c.id == run.id, runs.c.project.is_not(None)))
