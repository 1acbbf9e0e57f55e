"""Rows of work that one process at a time holds. When it dies, another takes them over."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Table, and_, select
from sqlalchemy.exc import SQLAlchemyError

from gate_action.server.store.database import Database

LEASE_SECONDS = 20
_RENEWALS = 5  # In one lease, so that a few may fail.


@dataclass(frozen=True)
class Lease:
    """Its writes do nothing once another process has claimed the row, or the row has ended."""

    database: Database
    table: Table
    row: Row[Any]

    def update(self, connection: Connection, **values: object) -> bool:
        return connection.execute(self.table.update().where(self._held).values(values)).rowcount > 0

    def write(self, **values: object) -> bool:
        with self.database.writing() as connection:
            return self.update(connection, **values)

    def delete(self) -> None:
        with self.database.writing() as connection:
            connection.execute(self.table.delete().where(self._held))

    @contextmanager
    def renewed(self) -> Iterator[threading.Event]:
        """Keeps the lease while the block runs. The event is set if it is lost all the same."""
        over, lost = threading.Event(), threading.Event()

        def renew() -> None:
            while not over.wait(LEASE_SECONDS / _RENEWALS):
                with suppress(SQLAlchemyError):
                    if not self.write(due_at=time.time() + LEASE_SECONDS):
                        lost.set()

        thread = threading.Thread(target=renew, daemon=True)
        thread.start()
        try:
            yield lost
        finally:
            over.set()
            thread.join()

    @property
    def _held(self) -> ColumnElement[bool]:
        own = self.table.c
        return and_(own.id == self.row.id, own.tries == self.row.tries, own.due_at.is_not(None))


def claim(database: Database, table: Table) -> Lease | None:
    """The row that has been due longest. Looking is a read, so an idle server writes nothing."""
    while True:
        due = table.c.due_at <= time.time()
        with database.reading() as connection:
            wanted = connection.scalar(
                select(table.c.id).where(due).order_by(table.c.due_at).limit(1)
            )
        if wanted is None:
            return None
        with database.writing() as connection:
            taken = {"tries": table.c.tries + 1, "due_at": time.time() + LEASE_SECONDS}
            update = table.update().where(table.c.id == wanted, due).values(taken)
            if row := connection.execute(update.returning(table)).first():
                return Lease(database, table, row)
