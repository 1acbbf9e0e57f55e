"""Takes a run in: its sealed record, then its lines, then the checks and the countersignature."""

import logging
import time
from dataclasses import dataclass
from http import HTTPStatus
from typing import get_args

from msgspec import json
from sqlalchemy import Connection

from gate_action.evidence import merkle
from gate_action.evidence.envelope import Envelope
from gate_action.evidence.folder import ENVELOPE, RECORD, RunFolder
from gate_action.evidence.keys import SigningKey
from gate_action.evidence.releases import obstacle
from gate_action.evidence.statement import seal, sealed_predicate
from gate_action.model.digest import bytes_digest
from gate_action.model.result import Result
from gate_action.model.run import RUN_FORMAT, Run
from gate_action.remote.protocol import Part, Progress, batches
from gate_action.reports.html.excerpt import listed
from gate_action.server.decoding import decode
from gate_action.server.errors import Refusal, invalid, not_found
from gate_action.server.origin import Caller, Origin
from gate_action.server.store import results, runs, uploads
from gate_action.server.store.database import Database
from gate_action.server.store.runs import RunRow
from gate_action.server.summary import MAX_LINES, RunSummary

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Intake:
    """One caller's upload of one run. Any step may be repeated, by any process."""

    database: Database
    caller: Caller
    run_id: str

    def open(self, record: bytes, envelope: bytes) -> Progress:
        run = _sealed_run(record, envelope, self.run_id)
        origin = Origin.of(run.ci, self.caller)
        columns = RunSummary.of(run, origin).model_dump() | {
            "scope": origin.scope,
            **listed(run),
            "record_digest": bytes_digest(record),
            "green": run.decision.status == "PASS" and obstacle(run) is None,
            # A date in the future would keep the run its branch's "last" for ever.
            "finished_at": min(max(_seconds(run), 0), time.time()),
        }
        claims = json.encode(self.caller.claims) if self.caller.claims else None
        files = {"record": record, "envelope": envelope, "claims": claims}
        with self.database.writing() as connection:
            row = uploads.start(connection, self.caller, columns, files)
        if row is None or row.record_digest != columns["record_digest"]:
            raise Refusal(
                HTTPStatus.CONFLICT,
                "run_id_taken",
                f"another run has the id `{self.run_id}` in this workspace.",
                "Give each run its own `--run-id` or GATE_RUN_ID, or leave both unset.",
            )
        return Progress(row.results, row.reruns)

    def add(self, part: Part, offset: int, lines: list[bytes]) -> None:
        """Lines that are held already are passed over."""
        decoded = [
            decode(line, Result, f"line {number} of {part}.jsonl")
            for number, line in enumerate(lines, offset + 1)
        ]
        stop = offset + len(lines)
        with self.database.writing() as connection:
            while (start := _next_line(run := self._find(connection), part, offset, stop)) < stop:
                if uploads.advance(connection, run, part, start, stop):
                    results.add_lines(connection, run, part, start, lines[start - offset :])
                    if part == "results":
                        results.add_cases(connection, run, start, decoded[start - offset :])

    def complete(self, key: SigningKey) -> bytes:
        """Returns the countersignature, which is made once."""
        while True:
            with self.database.reading() as connection:
                run = self._find(connection)
                files = runs.files(connection, run)
                if run.complete:
                    return bytes(files.countersignature)
                fault = _fault(connection, run, json.decode(files.record, type=Run))
            if fault:
                raise self._discard(run, fault)
            envelope = seal(files.record, key, files.claims and json.decode(files.claims))
            with self.database.writing() as connection:
                uploads.finish(connection, run, json.encode(envelope))
            if not run.project:  # Local copies would scroll the sign-in link away.
                source = run.repository or run.agent_id
                _log.info("stored run %r of %r in %r", run.run_id, source, run.workspace)

    def take_folder(self, run: RunFolder, key: SigningKey) -> None:
        """All three steps, for a run on the server's own disk."""
        self.open(run.record_bytes, (run.path / ENVELOPE).read_bytes())
        for part in get_args(Part):
            offset = 0
            for batch in batches(run.lines(f"{part}.jsonl")):
                self.add(part, offset, batch)
                offset += len(batch)
        self.complete(key)

    def _find(self, connection: Connection) -> RunRow:
        run = uploads.find(connection, self.caller, self.run_id)
        if run is None:
            raise not_found(
                "upload",
                f"no upload of run `{self.run_id}` is open.",
                f"Start it again with `gate resume {self.run_id}`.",
            )
        return run

    def _discard(self, run: RunRow, fault: str) -> Refusal:
        """Wrong lines cannot be put right in place, so the next try starts afresh."""
        with self.database.writing() as connection:
            uploads.discard(connection, run)
        return Refusal(
            HTTPStatus.UNPROCESSABLE_ENTITY,
            "run_altered",
            f"{fault}, so the upload was discarded.",
            "`gate verify` on the run's folder says what was changed.",
        )


def _sealed_run(record: bytes, envelope: bytes, run_id: str) -> Run:
    run = decode(record, Run, RECORD)
    if run.format > RUN_FORMAT:
        raise invalid(f"the run has format {run.format}; the server reads up to {RUN_FORMAT}.")
    if run.run_id != run_id:
        raise invalid(f"{RECORD} is not that of run `{run_id}`.")
    wrapped = decode(envelope, Envelope, ENVELOPE)
    decode(wrapped.payload, object, f"the payload of {ENVELOPE}")
    if sealed_predicate(wrapped, record) is None:
        raise invalid(f"{RECORD} was edited: it is not the one that {ENVELOPE} seals.")
    return run


def _seconds(run: Run) -> float:
    if run.finished_at.tzinfo is None:
        raise invalid("the run's finished_at has no time zone.")
    return run.finished_at.timestamp()


def _next_line(run: RunRow, part: Part, offset: int, stop: int) -> int:
    """The first line that the server lacks, if lines `offset` to `stop` fit the upload."""
    held: int = getattr(run, part)
    if offset > held:
        detail = f"the server holds {held} lines of {part}.jsonl, so it cannot go on from {offset}."
        raise Refusal(HTTPStatus.CONFLICT, "lines_missing", detail)
    room = held if run.complete else run.total if part == "results" else MAX_LINES
    if stop > room:
        raise invalid(f"{part}.jsonl of this run cannot have more than {room} lines.")
    return held


def _fault(connection: Connection, run: RunRow, record: Run) -> str | None:
    if run.results < run.total:
        detail = f"the server holds {run.results} of the run's {run.total} results."
        raise Refusal(HTTPStatus.CONFLICT, "lines_missing", detail)
    if _root(connection, run, "results") != record.digests.results:
        return "the results are not those that were sealed"
    if (_root(connection, run, "reruns") if run.reruns else None) != record.digests.reruns:
        return "the re-runs are not those that were sealed"
    found = results.count_verdicts(connection, run)
    claimed = [run.failed, run.incomplete, run.skipped, run.ungraded, run.passed]
    if [found.get(verdict, 0) for verdict in results.VERDICTS] != claimed:
        return f"the counts in {RECORD} are not those of the results"
    return None


def _root(connection: Connection, run: RunRow, part: Part) -> str:
    lines = results.stream(connection, run, part)
    return merkle.root(b"".join(map(merkle.leaf_hashes, batches(lines))))
