"""Each agent's release record. A repository's agents have chains of their own."""

from msgspec import json
from sqlalchemy import Connection, Select, select

from gate_action.evidence.keys import SigningKey
from gate_action.evidence.releases import Release, next_release
from gate_action.server.store import runs
from gate_action.server.store.database import insert_new
from gate_action.server.store.runs import RunRow
from gate_action.server.store.tables import releases


def append(connection: Connection, run: RunRow, key: SigningKey) -> Release:
    """The run's entry, added unless it has one. Whoever loses a race for a place takes the next."""
    record = runs.files(connection, run).record
    while not (release := of_run(connection, run)):
        last = connection.scalar(_entries(run).order_by(releases.c.sequence.desc()).limit(1))
        entry = next_release(_decode(last) if last else None, record, key)
        insert_new(
            connection,
            releases,
            workspace=run.workspace,
            scope=run.scope,
            agent_id=run.agent_id,
            sequence=entry.sequence,
            run=run.id,
            entry=json.encode(entry),
        )
    return release


def of_run(connection: Connection, run: RunRow) -> Release | None:
    entry = connection.scalar(select(releases.c.entry).where(releases.c.run == run.id))
    return _decode(entry) if entry else None


def chain(connection: Connection, run: RunRow) -> list[Release]:
    return list(map(_decode, connection.scalars(_entries(run).order_by(releases.c.sequence))))


def _entries(run: RunRow) -> Select[bytes]:
    return select(releases.c.entry).where(
        releases.c.workspace == run.workspace,
        releases.c.scope == run.scope,
        releases.c.agent_id == run.agent_id,
    )


_decode = json.Decoder(Release).decode
