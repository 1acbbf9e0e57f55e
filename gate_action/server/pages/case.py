"""A case's page."""

from fastapi import Request, Response
from msgspec import json

from gate_action.model.result import Result
from gate_action.reports.html.case_view import ON_A_PAGE, CaseView, Marks
from gate_action.server.api.dependencies import Server
from gate_action.server.pages.responses import case_url, page, page_router
from gate_action.server.pages.starting import follow
from gate_action.server.pages.visitors import SignedIn
from gate_action.server.store import agents, results, runs

HISTORY_LENGTH = 20

router = page_router()


@router.get("/runs/{run_id}/case")
def case_page(
    request: Request, server: Server, visitor: SignedIn, run_id: str, id: str, job: str = ""
) -> Response:
    caller = visitor.caller
    with server.database.reading() as connection:
        run = runs.find(connection, caller, run_id)
        result = json.decode(results.find(connection, run, id), type=Result)
        record = runs.record(run, runs.files(connection, run))
        followed = follow(connection, caller, job) if job else []
        history = results.history(connection, caller, run, id, HISTORY_LENGTH)
        replayable = id in agents.case_ids(connection, caller, run.agent_id)
    return page(
        request,
        "case.html",
        case=CaseView(Marks(record).row(result, case_url(run_id, id)), ON_A_PAGE),
        stored=run,
        history=[(results.VERDICTS[row.rank], row) for row in history],
        replayable=replayable,
        jobs=followed,
    )
