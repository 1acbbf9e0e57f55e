"""Registers agents on the server, and has it run them."""

import time
from collections.abc import Iterator
from contextlib import suppress

from msgspec import json

from gate_action.model.errors import InputError, ServiceError
from gate_action.remote.client import Client, Unreachable
from gate_action.remote.protocol_jobs import AgentSummary, Job, Order, Suite

_FIRST_WAIT_SECONDS = 0.25  # It grows to the poll interval, so a short job is not waited out.


def register(client: Client, suite: Suite) -> AgentSummary:
    return client.fetch(AgentSummary, "PUT", "/v1/agents", lines=suite.encode())


def registered(client: Client) -> list[AgentSummary]:
    return client.fetch(dict[str, list[AgentSummary]], "GET", "/v1/agents")["agents"]


def start(client: Client, job_id: str, order: Order) -> Job:
    try:
        return client.fetch(Job, "PUT", f"/v1/jobs/{job_id}", lines=json.encode(order))
    except ServiceError as error:
        said = error.problem
        if said.code in ("agent_not_found", "case_not_found", "invalid_request"):
            raise InputError(said.cause, fix=said.fix, code=said.code) from None
        raise


def watch(client: Client, job_id: str, interval: float) -> Iterator[Job]:
    """The job, each time with its new lines, until it has ended.

    A job outlives a restart of the server, so watching it does too.
    """
    seen, pause = 0, _FIRST_WAIT_SECONDS
    while True:
        with suppress(Unreachable):
            job = client.fetch(Job, "GET", f"/v1/jobs/{job_id}", query={"after": seen})
            yield job
            if job.ended:
                return
            seen += len(job.lines)
        time.sleep(pause := min(pause * 1.5, interval))
