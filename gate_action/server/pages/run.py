"""A run's page, which is what `report_url` opens."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from fastapi import Query, Request, Response
from msgspec import json
from sqlalchemy import Connection, Row

from gate_action.evidence.envelope import Envelope
from gate_action.model.case import CaseKind
from gate_action.model.result import CaseVerdict, Result
from gate_action.reports.html.case_view import Marks
from gate_action.reports.html.excerpt import excerpt
from gate_action.reports.html.run_view import RunView, Signatures
from gate_action.server.api.dependencies import Server
from gate_action.server.pages.paging import ListQuery, listing
from gate_action.server.pages.responses import case_url, page, page_router
from gate_action.server.pages.starting import follow
from gate_action.server.pages.visitors import SignedIn
from gate_action.server.store import results, runs
from gate_action.server.store.results import CaseFilter
from gate_action.server.store.runs import RunRow

LEADING_CASES = 10  # Newly failing ones, shown above a first page that lacks them.

router = page_router()

_decode = json.Decoder(Result).decode


class CaseQuery(ListQuery):
    verdict: CaseVerdict | None = None
    kind: CaseKind | None = None
    check: str | None = None
    search: str | None = None
    only: Literal["newly-failing"] | None = None  # Takes the place of the other filters.


@router.get("/runs/{run_id}")
def run_page(
    request: Request,
    server: Server,
    visitor: SignedIn,
    run_id: str,
    query: Annotated[CaseQuery, Query()],
) -> Response:
    with server.database.reading() as connection:
        followed = follow(connection, visitor.caller, run_id)
        if followed and not followed[0].run:
            return page(request, "job.html", jobs=followed)
        run = runs.find(connection, visitor.caller, run_id)
        files = runs.files(connection, run)
        record = runs.record(run, files)
        broken = record.decision.comparison.broken_ids if record.decision.comparison else ()
        found = listing(_cases(connection, run, query, broken))
        missing = [] if query.filters or query.page > 1 else _missing(broken, found.rows)
        leading = _by_id(connection, run, missing)
    marks, new = Marks(record), set(broken)
    shown = sorted(found.rows, key=lambda result: result.id not in new)
    outcome = excerpt(record, [*leading, *shown])
    if followed:
        outcome.remote, outcome.trace_run_id = True, followed[0].job.trace_run_id
    return page(
        request,
        "run.html",
        run=RunView(outcome, _signatures(run, files)),
        stored=run,
        query=query,
        broken=len(broken),
        leading=[marks.row(each, case_url(run_id, each.id)) for each in leading],
        rows=[marks.row(each, case_url(run_id, each.id)) for each in shown],
        more=found.more,
    )


def _cases(
    connection: Connection, run: RunRow, query: CaseQuery, broken: Sequence[str]
) -> list[Result]:
    offset, limit = query.window
    if query.only:
        return _by_id(connection, run, broken[offset : offset + limit])
    lines = results.page(connection, run, CaseFilter(**query.filters), offset, limit)
    return list(map(_decode, lines))


def _missing(broken: Sequence[str], shown: Sequence[Result]) -> Sequence[str]:
    """Old failures can fill the first page, and what this change broke must not lie behind them."""
    first = broken[:LEADING_CASES]
    return first if set(first) - {result.id for result in shown} else ()


def _by_id(connection: Connection, run: RunRow, ids: Sequence[str]) -> list[Result]:
    return list(map(_decode, results.find_many(connection, run, ids))) if ids else []


def _signatures(run: RunRow, files: Row[Any]) -> Signatures:
    """Nobody uploaded a local run, so the server vouches for nothing in it."""
    own, server = (
        json.decode(each, type=Envelope) for each in (files.envelope, files.countersignature)
    )
    identity = run.repository if run.verified else ""
    return Signatures(own.key_ids, () if run.project else server.key_ids, identity)
