"""A run's lines, and the index over them that lists and pages read."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, and_, func, select

from gate_action.model.case import CaseKind
from gate_action.model.digest import bytes_digest
from gate_action.model.result import CaseVerdict, Result
from gate_action.remote.protocol import Part
from gate_action.server.errors import not_found
from gate_action.server.origin import Caller
from gate_action.server.store.database import insert_many
from gate_action.server.store.runs import NEWEST_FIRST, RunRow, visible
from gate_action.server.store.tables import cases, lines, runs, storable

VERDICTS: tuple[CaseVerdict, ...] = ("FAIL", "INCOMPLETE", "SKIP", "UNGRADED", "PASS")
SEARCHED_CHARACTERS = 200  # Of a case's id and prompt together.
_STREAMED_ROWS = 200


@dataclass(frozen=True)
class CaseFilter:
    verdict: CaseVerdict | None = None
    kind: CaseKind | None = None
    check: str | None = None  # The name of a check that did not pass.
    search: str | None = None


def add_lines(
    connection: Connection, run: RunRow, part: Part, offset: int, batch: Sequence[bytes]
) -> None:
    rows = [(run.id, part, position, line) for position, line in enumerate(batch, offset)]
    insert_many(connection, lines, rows)


def add_cases(connection: Connection, run: RunRow, offset: int, batch: Sequence[Result]) -> None:
    number, series = run.id, _series(run)
    rows = [
        (
            number,
            VERDICTS.index(result.verdict),
            position,
            _case_key(series, result.id),
            result.kind,
            _delimited([check.name for check in result.checks if check.status != "PASS"]),
            storable(f"{result.id} {result.prompt}"[:SEARCHED_CHARACTERS]).casefold(),
        )
        for position, result in enumerate(batch, offset)
    ]
    insert_many(connection, cases, rows)


def stream(
    connection: Connection, run: RunRow, part: Part, start: int = 0, stop: int | None = None
) -> Generator[bytes]:
    """Lines in their own order. Close the iterator if you leave it early."""
    query = select(lines.c.line).where(lines.c.run == run.id, lines.c.part == part)
    query = query.where(lines.c.position >= start).order_by(lines.c.position)
    if stop is not None:
        query = query.where(lines.c.position < stop)
    with connection.execute(query.execution_options(yield_per=_STREAMED_ROWS)) as rows:
        yield from rows.scalars()


def count_verdicts(connection: Connection, run: RunRow) -> dict[CaseVerdict, int]:
    query = select(cases.c.rank, func.count()).where(cases.c.run == run.id).group_by(cases.c.rank)
    return {VERDICTS[rank]: count for rank, count in connection.execute(query)}


def page(
    connection: Connection, run: RunRow, wanted: CaseFilter, offset: int, limit: int
) -> list[bytes]:
    """Lines, failures first. The page is chosen from the index, and only its lines are read."""
    chosen = select(cases.c.position).where(cases.c.run == run.id, *_conditions(wanted))
    chosen = chosen.order_by(cases.c.rank, cases.c.position).offset(offset).limit(limit)
    return _lines_at(connection, run, connection.scalars(chosen).all())


def find_many(connection: Connection, run: RunRow, case_ids: Sequence[str]) -> list[bytes]:
    """The lines of those that the run has, in their own order."""
    keys = [_case_key(_series(run), case_id) for case_id in case_ids]
    query = select(cases.c.position).where(cases.c.case_key.in_(keys), cases.c.run == run.id)
    return _lines_at(connection, run, sorted(connection.scalars(query))[: len(keys)])


def _lines_at(connection: Connection, run: RunRow, positions: Sequence[int]) -> list[bytes]:
    query = select(lines.c.position, lines.c.line).where(
        lines.c.run == run.id, lines.c.part == "results", lines.c.position.in_(positions)
    )
    found = {row.position: row.line for row in connection.execute(query)}
    return [found[position] for position in positions]


def find(connection: Connection, run: RunRow, case_id: str) -> bytes:
    this_case = (cases.c.case_key == _case_key(_series(run), case_id), cases.c.run == run.id)
    position = select(func.min(cases.c.position)).where(*this_case).scalar_subquery()
    this_line = and_(lines.c.run == run.id, lines.c.part == "results", lines.c.position == position)
    line: bytes | None = connection.scalar(select(lines.c.line).where(this_line))
    if line is None:
        raise not_found("case", f"run `{run.run_id}` has no case `{case_id}`.")
    return line


def history(
    connection: Connection, caller: Caller, run: RunRow, case_id: str, limit: int
) -> Sequence[Row[Any]]:
    """The runs of the same agent that had this case, newest first, with its `rank` in each."""
    query = select(runs, cases.c.rank).join(cases, cases.c.run == runs.c.id)
    query = query.where(cases.c.case_key == _case_key(_series(run), case_id), visible(caller))
    return connection.execute(query.order_by(*NEWEST_FIRST).limit(limit)).all()


def _conditions(wanted: CaseFilter) -> Iterator[ColumnElement[bool]]:
    if wanted.verdict:
        yield cases.c.rank == VERDICTS.index(wanted.verdict)
    if wanted.kind:
        yield cases.c.kind == wanted.kind
    if wanted.check:
        yield cases.c.unpassed_checks.contains(_delimited([wanted.check]), autoescape=True)
    if wanted.search:
        yield cases.c.search.contains(wanted.search.casefold(), autoescape=True)


def _delimited(names: list[str]) -> str:
    return storable("".join([f"\n{name}\n" for name in names])).casefold()


def _series(run: RunRow) -> str:
    return repr((run.workspace, run.scope, run.agent_id))


def _case_key(series: str, case_id: str) -> str:
    """A digest, because an id can be longer than an index entry may be."""
    return bytes_digest(f"{series}{case_id}".encode())[:24]
