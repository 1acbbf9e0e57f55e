"""Run gate and Replay: both queue a job, and lead back to a page that follows it."""

from contextlib import suppress
from typing import Annotated, NamedTuple

from fastapi import Form, Response
from sqlalchemy import Connection

from gate_action.remote.protocol_jobs import Job, Order
from gate_action.server.api.dependencies import Server
from gate_action.server.errors import Refusal
from gate_action.server.jobs.starting import start
from gate_action.server.origin import Caller
from gate_action.server.pages.responses import address, case_url, page_router, redirect
from gate_action.server.pages.visitors import Sender
from gate_action.server.store import jobs, runs
from gate_action.server.store.runs import RunRow

router = page_router()


class Followed(NamedTuple):
    job: Job
    run: RunRow | None  # Once it is done.


def follow(connection: Connection, caller: Caller, job_id: str) -> list[Followed]:
    """That job, unless there is none: ended ones are forgotten, but their links remain."""
    with suppress(Refusal):
        job = jobs.find(connection, caller, job_id)
        return [
            Followed(job, runs.find(connection, caller, job.id) if job.state == "done" else None)
        ]
    return []


@router.post("/run-gate")
def run_gate(server: Server, visitor: Sender, agent_id: Annotated[str, Form()]) -> Response:
    job = start(server.database, visitor.caller, Order(agent_id=agent_id))
    return redirect(address("/", job=job.id))


@router.post("/runs/{run_id}/replay")
def replay(server: Server, visitor: Sender, run_id: str, id: str) -> Response:
    with server.database.reading() as connection:
        run = runs.find(connection, visitor.caller, run_id)
    job = start(server.database, visitor.caller, Order(agent_id=run.agent_id, cases=(id,)))
    return redirect(case_url(run_id, id, job=job.id))
