"""The list of runs, with an agent's plots and Run gate."""

import time
from dataclasses import replace
from typing import Annotated, Literal, get_args

from fastapi import Query, Request, Response
from pydantic import BeforeValidator, Field
from sqlalchemy import Connection

from gate_action.model.decision import Status
from gate_action.reports.html.plot import Sample, plots
from gate_action.server.api.dependencies import Server
from gate_action.server.origin import Caller
from gate_action.server.pages.paging import ListQuery, listing
from gate_action.server.pages.responses import page, page_router
from gate_action.server.pages.starting import Followed, follow
from gate_action.server.pages.visitors import SignedIn
from gate_action.server.store import agents, jobs, overview, runs
from gate_action.server.store.runs import ListedFilter, RunFilter
from gate_action.server.summary import Number

PLOTTED_RUNS = 40
RECENT_JOBS = 20
FAILED_JOB_SECONDS = 3600  # How long the list tells of a job that made no run.

router = page_router()

_PullRequest = Annotated[Number, BeforeValidator(lambda text: str(text).removeprefix("#"))]
_Result = Literal[Status, "BLOCKED", "ERROR"]


class RunQuery(ListQuery):
    """The names are those of `GET /v1/runs`; `status` is the word that the list shows."""

    agent_id: str | None = None
    status: _Result | None = None
    environment: str | None = None
    branch: str | None = None
    pull_request: _PullRequest | None = None
    repository: str | None = None
    suite: str | None = None
    commit: str | None = None
    job: str = Field("", exclude=True)  # The one that this visitor has just started.


@router.get("/")
@router.get("/runs")
def run_list(
    request: Request, server: Server, visitor: SignedIn, query: Annotated[RunQuery, Query()]
) -> Response:
    caller, wanted = visitor.caller, RunFilter(**query.filters | {"status": None})
    listed = ListedFilter(**vars(wanted), result=query.status)
    with server.database.reading() as connection:
        # Jobs are read first, so that the run of one that has ended is in the list.
        followed = _jobs(connection, caller, query.job)
        found = listing(runs.page(connection, caller, listed, *query.window))
        plotted = found.rows[0].agent_id if found.rows and query.page == 1 else None
        samples = _samples(connection, caller, replace(wanted, agent_id=plotted))
        return page(
            request,
            "runs.html",
            query=query,
            runs=found,
            jobs=followed,
            plotted=plotted,
            samples=samples,
            plots=plots(samples),
            agents=agents.ranked(connection, caller),
            statuses=get_args(_Result),
            agent_ids=overview.choices(connection, caller, "agent_id"),
            environments=overview.choices(connection, caller, "environment"),
        )


def _jobs(connection: Connection, caller: Caller, own: str) -> list[Followed]:
    since = time.time() - FAILED_JOB_SECONDS
    followed = follow(connection, caller, own) if own else []
    return followed + [
        Followed(job, None)
        for job in jobs.recent(connection, caller, RECENT_JOBS)
        if job.id != own and (not job.ended or (job.problem and job.created_at.timestamp() > since))
    ]


def _samples(connection: Connection, caller: Caller, wanted: RunFilter) -> list[Sample]:
    rows = overview.whole_runs(connection, caller, wanted, PLOTTED_RUNS) if wanted.agent_id else ()
    return [
        Sample(
            run.finished_at,
            run.label,
            run.passed / run.total if run.total else None,
            run.median_latency_ms,
            run.total_tokens,
        )
        for run in reversed(rows)
    ]
