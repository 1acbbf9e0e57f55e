"""Queues jobs. Pages and the API start them alike."""

from http import HTTPStatus

from msgspec import structs
from sqlalchemy import Connection

from gate_action.evidence.writer import new_run_id
from gate_action.remote.protocol_jobs import Job, Order
from gate_action.server.errors import Refusal, not_found
from gate_action.server.origin import Caller
from gate_action.server.store import agents, jobs, uploads
from gate_action.server.store.database import Database

MAX_UNENDED = 100  # Jobs of one workspace, or of one repository, that wait or run.


def start(database: Database, caller: Caller, order: Order, job_id: str = "") -> Job:
    """Asking again, with the same `job_id` or else before the job has ended, starts no other."""
    with database.writing() as connection:
        agent = agents.summary(connection, caller, order.agent_id)
        # The write makes those who start one agent take turns, on PostgreSQL too.
        agents.change(connection, caller, agent.agent_id, agent_id=agent.agent_id)
        ci = structs.replace(order.ci, repository=order.ci.repository or agent.repository)
        order = structs.replace(order, ci=ci)
        if same := jobs.ordered_as(connection, caller, order, job_id):
            return same
        _admit(connection, caller, order)
        job_id = job_id or new_run_id()
        taken = uploads.find(connection, Caller(caller.workspace), job_id)
        if taken or not jobs.add(connection, caller, job_id, order):
            detail = f"another job or run has the id `{job_id}` in this workspace."
            raise Refusal(HTTPStatus.CONFLICT, "run_id_taken", detail, "Choose another id.")
        return jobs.find(connection, caller, job_id)


def _admit(connection: Connection, caller: Caller, order: Order) -> None:
    if unknown := set(order.cases) - agents.case_ids(connection, caller, order.agent_id):
        raise not_found(
            "case",
            f"no case `{min(unknown)}` is registered for agent `{order.agent_id}`.",
            "Check the id, or bring the agent up to date with `gate agents register`.",
        )
    if jobs.count_unended(connection, caller) >= MAX_UNENDED:
        detail = f"{MAX_UNENDED} jobs are waiting or running already."
        raise Refusal(HTTPStatus.TOO_MANY_REQUESTS, "too_many_jobs", detail, "Try again later.")
