"""The threads in which each server process looks for jobs, alerts and rows to drop."""

import logging
import os
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial

from fastapi import FastAPI
from sqlalchemy import Table
from sqlalchemy.exc import SQLAlchemyError

from gate_action.publish.alerts import configured_events
from gate_action.server.jobs.alerting import send_alert
from gate_action.server.jobs.running import run_job
from gate_action.server.services import Services
from gate_action.server.store import jobs, tables, traces
from gate_action.server.store.leases import Lease, claim

JOBS_AT_ONCE = 2  # In each process; likewise for alerts.
_LOOK_SECONDS = 0.5
_RECOVERY_SECONDS = 5
_TIDY_SECONDS = 600
_DROPPED_AT_ONCE = 500

_log = logging.getLogger(__name__)

Work = Callable[[Services, Lease], None]


@asynccontextmanager
async def working(app: FastAPI) -> AsyncIterator[None]:
    """Nothing is waited for at the end: what is cut off is claimed again."""
    server, over = app.state.services, threading.Event()
    for note in configured_events(os.environ)[1]:
        _log.warning("%s", note.message)
    queues = [(tables.jobs, run_job), (tables.alerts, send_alert)] * JOBS_AT_ONCE
    chores = [(partial(_drain, server, *queue, over), _LOOK_SECONDS) for queue in queues]
    for chore in (*chores, (partial(_tidy, server), _TIDY_SECONDS)):
        threading.Thread(target=_repeat, args=(*chore, over), daemon=True).start()
    try:
        yield
    finally:
        over.set()


def _repeat(chore: Callable[[], None], seconds: float, over: threading.Event) -> None:
    while not over.is_set():
        try:
            chore()
        except SQLAlchemyError as error:
            _log.error("the database failed: %s", getattr(error, "orig", error))
            over.wait(_RECOVERY_SECONDS)
        except Exception:
            _log.exception("work in the background failed, and will be tried again")
        over.wait(seconds)


def _drain(server: Services, table: Table, work: Work, over: threading.Event) -> None:
    while not over.is_set() and (lease := claim(server.database, table)):
        work(server, lease)


def _tidy(server: Services) -> None:
    with server.database.reading() as connection:
        expired = traces.expired(connection)
    for start in range(0, len(expired), _DROPPED_AT_ONCE):
        with server.database.writing() as connection:
            traces.drop(connection, expired[start : start + _DROPPED_AT_ONCE])
    with server.database.writing() as connection:
        jobs.prune(connection)
