"""Registering agents, and starting and watching the jobs that run them."""

from http import HTTPStatus
from typing import Annotated, Any

from fastapi import APIRouter, Path, Query, Response
from msgspec import json, structs

from gate_action.model.errors import InputError
from gate_action.model.run import RUN_ID
from gate_action.remote.protocol_jobs import Order, Suite, from_json
from gate_action.server.api.dependencies import (
    MAX_PAGE,
    Authenticated,
    Offset,
    RawBody,
    Server,
    takes,
)
from gate_action.server.decoding import decode
from gate_action.server.errors import Refusal
from gate_action.server.jobs.starting import start
from gate_action.server.jobs.vetting import vet
from gate_action.server.origin import Caller
from gate_action.server.store import agents, jobs

router = APIRouter(prefix="/v1", tags=["jobs"])

JobId = Annotated[str, Path(pattern=f"^{RUN_ID}$")]

_OF_AN_AGENT = takes(
    "application/json",
    {"type": "object", "required": ["agent_id"], "properties": {"agent_id": {"type": "string"}}},
)


@router.get("/agents")
def list_agents(server: Server, caller: Authenticated) -> Response:
    """Those with the most promoted cases first."""
    with server.database.reading() as connection:
        return _answer({"agents": agents.ranked(connection, caller)})


@router.put("/agents", openapi_extra=_OF_AN_AGENT)
def register_agent(server: Server, caller: Authenticated, body: RawBody) -> Response:
    """Replaces an agent's cases and checks with those that `gate agents register` sends."""
    _require_mainline(caller)
    suite = decode(body, Suite, "the suite", from_json)
    try:
        vet(suite)
    except InputError as error:
        status, problem = HTTPStatus.UNPROCESSABLE_ENTITY, error.problem
        raise Refusal(status, "suite_refused", problem.summary, problem.fix) from None
    with server.database.writing() as connection:
        agents.register(connection, caller, suite)
        return _answer(agents.summary(connection, caller, suite.agent_id))


@router.get("/jobs")
def list_jobs(
    server: Server, caller: Authenticated, limit: Annotated[int, Query(ge=1, le=MAX_PAGE)] = 50
) -> Response:
    """Newest first."""
    with server.database.reading() as connection:
        return _answer({"jobs": jobs.recent(connection, caller, limit)})


@router.put("/jobs/{job_id}", openapi_extra=_OF_AN_AGENT)
def start_job(server: Server, caller: Authenticated, job_id: JobId, body: RawBody) -> Response:
    """Queues a run of a registered agent, or of some of its `cases`. The run gets this id."""
    return _answer(start(server.database, caller, decode(body, Order, "the body"), job_id))


@router.get("/jobs/{job_id}")
def get_job(server: Server, caller: Authenticated, job_id: str, after: Offset = 0) -> Response:
    """Its state, and a line for each finished case but the first `after`."""
    with server.database.reading() as connection:
        job = jobs.find(connection, caller, job_id)
        return _answer(structs.replace(job, lines=jobs.lines(connection, caller, job_id, after)))


def _require_mainline(caller: Caller) -> None:
    if not caller.mainline:
        raise Refusal(
            HTTPStatus.FORBIDDEN,
            "not_mainline",
            "a pull request's job cannot register an agent: it would set its own bar.",
            "Register from a workflow that runs on a push to the default branch.",
        )


def _answer(value: Any) -> Response:
    return Response(json.encode(value), media_type="application/json")
