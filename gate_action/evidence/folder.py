"""Reads run folders."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from msgspec import DecodeError, json

from gate_action.evidence.envelope import Envelope
from gate_action.evidence.files import (
    HOME,
    damaged,
    decode_stored,
    readable_json,
)
from gate_action.manifest.paths import write_atomically
from gate_action.model.errors import InputError
from gate_action.model.result import Result
from gate_action.model.run import RUN_FORMAT, Run

RUNS = HOME / "runs"

RECORD = "run.json"
RESULTS = "results.jsonl"
RERUNS = "reruns.jsonl"
JOURNAL = "journal.jsonl"
LEAVES = "results.leaves"
ENVELOPE = "envelope.json"
COUNTERSIGNATURE = "countersignature.json"

_PASSED = b'"verdict":"PASS"'
_decode_result = json.Decoder(Result).decode


class RunFolder:
    """A `FinishedRun` on disk. A run that was stopped has its `record` only in memory."""

    def __init__(self, path: Path | str, record: Run | None = None) -> None:
        self.path = Path(path)
        self._record = record

    @property
    def finished(self) -> bool:
        return (self.path / RECORD).is_file()

    @property
    def location(self) -> str:
        return self.path.as_posix()

    @cached_property
    def record_bytes(self) -> bytes:
        if not self.finished:
            raise InputError(
                f"this run has no {RECORD}, so it did not finish.",
                fix=f"Finish it with `gate resume {self.path.name}`.",
                file=self.location,
                code="run_unfinished",
            )
        return (self.path / RECORD).read_bytes()

    @cached_property
    def record(self) -> Run:
        return self._record or decode_stored(self.record_bytes, Run, self.path / RECORD, RUN_FORMAT)

    def envelopes(self) -> dict[str, Envelope]:
        """The run's own seal and a server's, by file name, as far as it has them."""
        paths = [self.path / name for name in (ENVELOPE, COUNTERSIGNATURE)]
        return {p.name: decode_stored(p.read_bytes(), Envelope, p) for p in paths if p.is_file()}

    @property
    def signed(self) -> bool:
        """Carries a signature; only `verify` can say whose."""
        return any(envelope.signatures for envelope in self.envelopes().values())

    def add_countersignature(self, envelope: object) -> None:
        write_atomically(self.path / COUNTERSIGNATURE, readable_json(envelope))

    def lines(self, name: str = RESULTS) -> Iterator[bytes]:
        """The lines of `results.jsonl` or `reruns.jsonl` as they were hashed: without their LF."""
        if name == RERUNS and not (self.path / name).exists():
            return
        try:
            file = (self.path / name).open("rb")
        except FileNotFoundError as error:
            raise damaged(self.path / name, error) from None
        with file:
            for line in file:
                yield line.removesuffix(b"\n")

    def results(self) -> Iterator[Result]:
        return self._decode(RESULTS)

    def unpassed(self) -> Iterator[Result]:
        return self._decode(RESULTS, skip_passed=True)

    def reruns(self) -> Iterator[Result]:
        return self._decode(RERUNS)

    def _decode(self, name: str, skip_passed: bool = False) -> Iterator[Result]:
        for number, line in enumerate(self.lines(name), 1):
            # The first "verdict" is the result's own; a later one may be a key of a tool's result.
            if skip_passed and line.startswith(_PASSED, line.find(b'"verdict":')):
                continue
            try:
                yield _decode_result(line)
            except (DecodeError, UnicodeDecodeError, RecursionError) as error:
                raise damaged(self.path / name, error, number) from None


def list_runs(runs: Path = RUNS) -> list[RunFolder]:
    """Newest first, unfinished ones included."""
    folders = [path for path in runs.glob("*") if path.is_dir()]
    return [RunFolder(path) for path in sorted(folders, key=_written_at, reverse=True)]


def find_run(id_or_path: str | Path) -> RunFolder:
    for path in (RUNS / id_or_path, Path(id_or_path)):
        if path.name == RECORD and path.is_file():
            return RunFolder(path.parent)
        if any((path / name).exists() for name in (RECORD, RESULTS, JOURNAL)):
            return RunFolder(path)
    raise InputError(
        f"there is no run `{id_or_path}` in {RUNS.as_posix()}, and no run folder at that path.",
        fix="`gate runs` lists the runs made in this folder.",
        code="run_not_found",
    )


def _written_at(path: Path) -> int:
    return (path / RECORD if (path / RECORD).exists() else path).stat().st_mtime_ns
