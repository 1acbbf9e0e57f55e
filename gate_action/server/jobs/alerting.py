"""Delivers a claimed alert. It reads the run and never writes to it."""

import logging
import os
import time
from typing import Any

from msgspec import json
from sqlalchemy import Connection, Row, select

from gate_action.model.digest import value_digest
from gate_action.model.errors import Problem
from gate_action.model.run import Outcome
from gate_action.publish.alerts import (
    AlertError,
    Hook,
    configured_events,
    configured_hooks,
    is_due,
    send,
)
from gate_action.remote.protocol_jobs import Order
from gate_action.remote.settings import variable
from gate_action.reports.html.excerpt import excerpt
from gate_action.server.services import Services
from gate_action.server.store import runs, tables
from gate_action.server.store.leases import Lease

MAX_TRIES = 8
FIRST_WAIT_SECONDS = 30  # It doubles, so the last try comes about an hour after the first.

_log = logging.getLogger(__name__)


def send_alert(server: Services, lease: Lease) -> None:
    alert = lease.row
    hook = next((each for each in configured_hooks(os.environ) if each.kind == alert.hook), None)
    if hook and alert.tries <= MAX_TRIES:
        with lease.renewed():
            settled = _deliver(server, alert, hook)
        if not settled and alert.tries < MAX_TRIES:
            lease.write(due_at=time.time() + FIRST_WAIT_SECONDS * 2 ** (alert.tries - 1))
            return
    lease.delete()


def _deliver(server: Services, alert: Row[Any], hook: Hook) -> bool:
    """False if it is to be tried again."""
    with server.database.reading() as connection:
        if alert.run:
            run_id, outcome = _about_run(connection, alert.run)
        else:
            run_id, outcome = _about_job(connection, alert.job)
    # A run's message has the id that the CLI would give it, so a receiver can drop the second.
    message_id = "" if outcome.run else f"msg_{value_digest([outcome.workspace_id, run_id])}"
    try:
        if is_due(outcome, configured_events(os.environ)[0]):
            send(outcome, hook, message_id)
    except AlertError as error:
        failure = "the %s alert for %r was not delivered (try %d of %d): %s"
        _log.warning(failure, hook.kind, run_id, alert.tries, MAX_TRIES, error)
        return False
    return True


def _about_run(connection: Connection, key: int) -> tuple[str, Outcome]:
    row = connection.execute(select(tables.runs).where(tables.runs.c.id == key)).one()
    record = runs.record(row, runs.files(connection, row))
    url = _page(row.run_id)
    outcome = excerpt(record, location=url)
    outcome.report_url, outcome.workspace_id = url, row.workspace
    return row.run_id, outcome


def _about_job(connection: Connection, key: int) -> tuple[str, Outcome]:
    row = connection.execute(select(tables.jobs).where(tables.jobs.c.id == key)).one()
    order, problem = json.decode(row.ordered, type=Order), json.decode(row.problem, type=Problem)
    outcome = Outcome("", order.ci, order.agent_id, problems=[problem], workspace_id=row.workspace)
    outcome.report_url = _page(row.job_id)
    return row.job_id, outcome


def _page(run_id: str) -> str:
    address = variable("GATE_PUBLIC_URL").rstrip("/")
    return address and f"{address}/runs/{run_id}"
