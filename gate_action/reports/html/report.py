"""`report.html`: one file that needs no server, no script and no other file."""

from base64 import b64encode
from collections.abc import Iterator
from hashlib import sha256
from itertools import islice

from markupsafe import Markup

from gate_action.model.result import Result
from gate_action.model.run import FinishedRun, Outcome
from gate_action.reports.findings import groups
from gate_action.reports.html import engine
from gate_action.reports.html.case_view import IN_A_FILE, CaseRow, CaseView, Marks
from gate_action.reports.html.run_view import RunView, Signatures

MAX_CASES = 200
MAX_PASSED = 50  # Of those.
MAX_DETAIL_BYTES = 2_000_000  # No further case is added once the cases take this much.


def render(outcome: Outcome, signatures: Signatures) -> str:
    style = engine.asset("style.css")
    cases = list(_cases(outcome, outcome.run)) if outcome.run else []
    return engine.render(
        "report.html",
        run=RunView(outcome, signatures),
        rows=[row for row, _ in cases],
        details=[detail for _, detail in cases],
        style=Markup(style),
        style_digest=b64encode(sha256(style.encode()).digest()).decode(),
    )


def _cases(outcome: Outcome, run: FinishedRun) -> Iterator[tuple[CaseRow, Markup]]:
    marks, room = Marks(run.record), MAX_DETAIL_BYTES
    for number, result in enumerate(islice(_chosen(outcome, run), MAX_CASES), 1):
        row = marks.row(result, f"#case-{number}")
        detail = engine.render("report_case.html", case=CaseView(row, IN_A_FILE), number=number)
        yield row, Markup(detail)
        if (room := room - len(detail.encode())) < 0:
            return


def _chosen(outcome: Outcome, run: FinishedRun) -> Iterator[Result]:
    """The most pressing first, as in the comment; then some that passed, if there is room."""
    ids = [case.id for group in groups(outcome).values() for case in group.first(MAX_CASES)]
    places = {case_id: place for place, case_id in enumerate(ids[:MAX_CASES])}
    found = islice((result for result in run.unpassed() if result.id in places), len(places))
    yield from sorted(found, key=lambda result: places[result.id])
    passed = (result for result in run.results() if result.verdict == "PASS")
    yield from islice(passed, min(run.record.decision.counts.passed, MAX_PASSED))
