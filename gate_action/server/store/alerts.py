"""Alerts are queued in the transaction that ends a run or a job, so each is queued once."""

import time

from sqlalchemy import Connection

from gate_action.server.store.tables import alerts

_HOOKS = ("slack", "webhook")


def queue(connection: Connection, *, run: int | None = None, job: int | None = None) -> None:
    """One for each hook, to be retried apart. Whoever claims it drops it if it is not wanted."""
    shared = {"run": run, "job": job, "due_at": time.time(), "tries": 0}
    connection.execute(alerts.insert(), [{"hook": hook, **shared} for hook in _HOOKS])
