"""A run's folder while the run is under way, and what `gate resume` needs of it."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from msgspec import Struct, structs

from gate_action.evidence.files import decode_stored, readable_json
from gate_action.evidence.folder import JOURNAL, RECORD
from gate_action.evidence.journal import Journal, open_journal
from gate_action.evidence.writer import new_run_folder
from gate_action.manifest.paths import write_atomically
from gate_action.model.ci import CiContext
from gate_action.model.errors import InputError
from gate_action.pipeline.plan import Plan
from gate_action.pipeline.request import Request

_START = "request.json"
_START_AFRESH = "Start a new run with `gate run`."


class _Start(Struct, kw_only=True):
    format: int = 1
    request: Request
    configuration: str
    at: datetime


@dataclass(frozen=True)
class Draft:
    path: Path
    started_at: datetime
    journal: Journal


@contextmanager
def open_draft(plan: Plan) -> Iterator[Draft]:
    """Leaves a finished run, or one that can be resumed, or, after bad input, nothing."""
    request = plan.request
    if request.resumed:
        path = Path(request.resumed)
        start = _read_start(path)
        if start.configuration != plan.configuration_digest:
            cause = f"the manifest or dataset changed since run `{path.name}` began."
            raise InputError(cause, fix=_START_AFRESH)
    else:
        start = _Start(
            request=request, configuration=plan.configuration_digest, at=datetime.now(UTC)
        )
        path = new_run_folder(request.run_id)
        write_atomically(path / _START, readable_json(start))
    try:
        with open_journal(path) as journal:
            yield Draft(path, start.at, journal)
    except InputError:
        if not request.resumed and not (path / JOURNAL).stat().st_size:
            shutil.rmtree(path)
        raise
    if (path / RECORD).exists():
        (path / JOURNAL).unlink()
        (path / _START).unlink()


def request_to_resume(path: Path, ci: CiContext) -> Request:
    """Results of two commits must never add up to one verdict."""
    request = _read_start(path).request
    if request.ci.commit and ci.commit and request.ci.commit != ci.commit:
        raise InputError(
            f"run `{path.name}` began on commit {request.ci.commit[:12]}, and this is another.",
            fix=f"Check that commit out to resume it. Otherwise: {_START_AFRESH}",
        )
    return structs.replace(request, resumed=path.as_posix())


def _read_start(path: Path) -> _Start:
    if not (path / _START).is_file():
        cause = f"run `{path.name}` ended before it saved anything to resume."
        raise InputError(cause, fix=_START_AFRESH)
    return decode_stored((path / _START).read_bytes(), _Start, path / _START)
