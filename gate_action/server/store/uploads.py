"""The writes of an upload. Each is conditional, so repeating or racing one changes nothing."""

import time
from typing import Any

from sqlalchemy import Connection, select

from gate_action.remote.protocol import Part
from gate_action.server.origin import Caller
from gate_action.server.store import alerts
from gate_action.server.store.database import insert_new
from gate_action.server.store.runs import RunRow, owned
from gate_action.server.store.tables import datasets, run_files, runs

KEPT_SECONDS = 7 * 24 * 3600  # An unfinished upload, from its last request.

_LARGE = 10_000  # Results.
_UNFINISHED = ~runs.c.complete


def find(connection: Connection, caller: Caller, run_id: str) -> RunRow | None:
    return connection.execute(select(runs).where(owned(caller), runs.c.run_id == run_id)).first()


def start(
    connection: Connection, caller: Caller, columns: dict[str, Any], files: dict[str, bytes | None]
) -> RunRow | None:
    """The caller's upload of that id, new or not; None if the id is another repository's."""
    now = time.time()
    connection.execute(runs.delete().where(_UNFINISHED, runs.c.received_at < now - KEPT_SECONDS))
    if caller.project is None:  # An upload takes the place of a local run's copy.
        same = (runs.c.workspace == caller.workspace, runs.c.run_id == columns["run_id"])
        connection.execute(runs.delete().where(*same, runs.c.project.is_not(None)))
    state = {"complete": False, "received_at": now, "results": 0, "reruns": 0}
    owner = {"workspace": caller.workspace, "project": caller.project}
    new = insert_new(connection, runs, **owner, **state, **columns)
    run = find(connection, caller, columns["run_id"])
    if new and run:
        connection.execute(run_files.insert().values(run=run.id, **files))
    return run


def advance(connection: Connection, run: RunRow, part: Part, start: int, stop: int) -> bool:
    """Claims those lines for this transaction to add. False if another request got there first."""
    update = runs.update().where(runs.c.id == run.id, _UNFINISHED, runs.c[part] == start)
    return connection.execute(update.values({part: stop, "received_at": time.time()})).rowcount > 0


def finish(connection: Connection, run: RunRow, countersignature: bytes) -> None:
    """Makes the run visible, unless it has changed since `run` was read and checked."""
    now = time.time()
    as_checked = (runs.c.results == run.results, runs.c.reruns == run.reruns)
    update = runs.update().where(runs.c.id == run.id, _UNFINISHED, *as_checked)
    if not connection.execute(update.values(complete=True, received_at=now)).rowcount:
        return
    files = run_files.update().where(run_files.c.run == run.id)
    connection.execute(files.values(countersignature=countersignature))
    if run.results >= _LARGE and connection.dialect.name == "postgresql":
        # Until it knows of this run, the planner reads all of its lines to find fifty.
        connection.exec_driver_sql("ANALYZE (SKIP_LOCKED) cases, lines")
    if run.project:  # Looking at a local run alerts nobody.
        return
    alerts.queue(connection, run=run.id)
    if run.dataset:
        insert_new(
            connection, datasets, workspace=run.workspace, sha256=run.dataset, registered_at=now
        )


def discard(connection: Connection, run: RunRow) -> None:
    connection.execute(runs.delete().where(runs.c.id == run.id, _UNFINISHED))
