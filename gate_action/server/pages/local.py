"""The runs of the project that the server was started in.

They are copied into the database, so that pages read them as they read any run. A copy is
marked with its project, which hides it from the API: it is never a baseline or a release.
"""

import logging
import os
import secrets
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, closing, nullcontext, suppress
from pathlib import Path
from threading import Lock

from gate_action.evidence.folder import RECORD, RUNS, RunFolder
from gate_action.model.digest import bytes_digest
from gate_action.model.errors import GateError, as_problem
from gate_action.pipeline.request import DEFAULT_MANIFEST
from gate_action.server.errors import Refusal
from gate_action.server.intake import Intake
from gate_action.server.origin import Caller
from gate_action.server.services import Services
from gate_action.server.store import overview
from gate_action.server.store.runs import RunRow
from gate_action.server.store.workspaces import DEFAULT

WAIT_SECONDS = 10  # For new runs to be read; then a page shows those that it has.

_log = logging.getLogger(__name__)


class LocalRuns:
    def __init__(self, services: Services) -> None:
        self.reader = Caller(DEFAULT, project=ascii(str(Path.cwd())))
        self.sign_in_code = secrets.token_urlsafe(32)
        self.faults: dict[str, str] = {}  # Why a run is not shown, by its id.
        self._services = services
        self._read: dict[str, int] | None = None  # The stamps that the copies were made at.
        self._closed = False
        self._turn, self._worker = Lock(), ThreadPoolExecutor(1)
        self._copying: Future[None] = self._worker.submit(self._copy_changes)

    @property
    def behind(self) -> bool:
        return self._copying.running()

    def catch_up(self) -> None:
        with self._turn:
            # One that has started may have listed the folder before the newest run ended.
            if self._copying.running() or self._copying.done():
                self._copying = self._worker.submit(self._copy_changes)
            copying = self._copying
        if wait([copying], WAIT_SECONDS).done:
            copying.result()

    def close(self) -> None:
        self._closed = True
        self._worker.shutdown()

    def _copy_changes(self) -> None:
        stamps, before = _stamps(), self._read
        if stamps == before:
            return
        with self._services.database.reading() as connection:
            held = overview.held(connection, self.reader)
        for run_id in held.keys() - stamps.keys():
            self._drop(held[run_id])
        changed = dict(stamps.items() - (before or {}).items())
        kept = (self.faults.keys() & stamps.keys()) - changed.keys()
        faults = {name: self.faults[name] for name in kept}
        for run_id in sorted(changed, key=changed.__getitem__, reverse=True):
            if not self._closed and (fault := self._take(run_id, held.get(run_id))):
                _log.warning("local run %r is not shown: %r", run_id, fault)
                faults[run_id] = fault
        self._read, self.faults = stamps, faults

    def _take(self, run_id: str, held: RunRow | None) -> str:
        """Says why the run cannot be shown, if it cannot."""
        run = RunFolder(RUNS / run_id)
        try:
            if held and held.record_digest != bytes_digest(run.record_bytes):
                self._drop(held)
            elif held and (held.complete or not held.project):
                return ""
            intake = Intake(self._services.database, self.reader, run_id)
            intake.take_folder(run, self._services.key)
        except Refusal as refusal:
            altered = refusal.code in ("run_altered", "lines_missing")
            return "its results are not those that were sealed." if altered else refusal.detail
        except (OSError, GateError) as error:
            return as_problem(error).summary
        return ""

    def _drop(self, run: RunRow) -> None:
        if run.project:
            with self._services.database.writing() as connection:
                overview.drop_copy(connection, run)


def local_runs(services: Services) -> AbstractContextManager[LocalRuns | None]:
    """None outside a project."""
    in_project = Path(DEFAULT_MANIFEST).is_file() or RUNS.is_dir()
    return closing(LocalRuns(services)) if in_project else nullcontext()


def _stamps() -> dict[str, int]:
    """When each finished run's record was written."""
    stamps = {}
    with suppress(FileNotFoundError), os.scandir(RUNS) as folders:
        for folder in folders:
            with suppress(OSError):
                stamps[folder.name] = Path(folder, RECORD).stat().st_mtime_ns
    return stamps
