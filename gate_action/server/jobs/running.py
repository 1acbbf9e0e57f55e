"""Takes a claimed job to its end: a stored run, or the problem that prevented one."""

import logging
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event
from time import monotonic
from typing import get_args

from msgspec import Raw, Struct, json
from sqlalchemy import Connection

from gate_action.evidence.folder import RECORD, RUNS, RunFolder
from gate_action.model.errors import InputError, Problem, RunStopped, ServiceError
from gate_action.process import agent_environment
from gate_action.remote.protocol import Part
from gate_action.remote.protocol_jobs import Order
from gate_action.server.errors import Refusal
from gate_action.server.intake import Intake
from gate_action.server.jobs.task import BASELINE, LOG, PROBLEM, TASK, TIMEOUT_SECONDS, TRACES, Task
from gate_action.server.services import Services
from gate_action.server.store import agents, alerts, jobs, results, runs, traces, uploads
from gate_action.server.store.leases import Lease
from gate_action.server.store.runs import RunRow

MAX_TRIES = 3
_LOOK_SECONDS = 0.5
_GRACE_SECONDS = 60  # For a child to act on its own timeout.

_log = logging.getLogger(__name__)


class _Named(Struct):
    name: str


class _LeaseLost(Exception):
    pass


def run_job(server: Services, lease: Lease) -> None:
    """Whatever this raises leaves the job to be claimed again, when its lease runs out."""
    with suppress(_LeaseLost):
        with lease.renewed() as lost:
            problem = _Job(server, lease, lost).run()
        with server.database.writing() as connection:
            ended = lease.update(connection, due_at=None, problem=problem and json.encode(problem))
            if ended and problem:
                alerts.queue(connection, job=lease.row.id)
                _log.warning("job %r made no run: %r", lease.row.job_id, problem.summary)


class _Job:
    def __init__(self, server: Services, lease: Lease, lost: Event) -> None:
        self._server, self._lease, self._lost = server, lease, lost
        self._id: str = lease.row.job_id
        self._caller = jobs.starter(lease.row)
        self._order = json.decode(lease.row.ordered, type=Order)
        self._logged = -1

    def run(self) -> Problem | None:
        if self._is_stored():  # An earlier try got that far.
            return None
        if self._lease.row.tries > MAX_TRIES:
            cause = f"the job was cut off {MAX_TRIES} times, so it is not tried again."
            return ServiceError(cause, fix="See the server's log.", code="job_abandoned").problem
        with TemporaryDirectory(prefix="gate-job-") as name:
            folder = Path(name)
            try:
                self._lay_out(folder)
                self._watch_child(folder)
                return self._collect(folder)
            except RunStopped as error:
                return error.problem
            except Refusal as refusal:
                error_of = InputError(refusal.detail, fix=refusal.fix, code=refusal.code)
                return None if self._is_stored() else error_of.problem

    def _is_stored(self) -> bool:
        with self._server.database.reading() as connection:
            run = uploads.find(connection, self._caller, self._id)
        return bool(run and run.complete)

    def _lay_out(self, folder: Path) -> None:
        order = self._order
        with self._server.database.reading() as connection:
            agent = agents.find(connection, self._caller, order.agent_id)
            reach = (value and json.decode(value) for value in (agent.endpoint, agent.judge))
            task = Task(self._id, order, Raw(agent.suite), *reach)
            (folder / TASK).write_bytes(json.encode(task))
            found = traces.newest(connection, self._caller, order.agent_id, order.environment)
            with closing(found), (folder / TRACES).open("wb") as file:
                file.writelines(row.part + b"\n" for row in found)
            suite = json.decode(agent.suite, type=_Named).name
            if green := jobs.last_green(connection, self._caller, agent.scope, suite, order):
                _copy_run(connection, green, folder / BASELINE)

    def _watch_child(self, folder: Path) -> None:
        command = [sys.executable, "-P", "-m", f"{__package__}.child"]
        env = {k: v for k, v in agent_environment().items() if not k.startswith("OTEL_")}
        deadline = monotonic() + TIMEOUT_SECONDS + _GRACE_SECONDS
        with subprocess.Popen(
            command, cwd=folder, env=env, stdin=subprocess.PIPE, start_new_session=True
        ) as child:
            try:
                while child.returncode is None:
                    with suppress(subprocess.TimeoutExpired):
                        child.wait(_LOOK_SECONDS)
                    self._report_progress(folder)
                    if monotonic() > deadline:
                        raise RunStopped(f"the run timed out after {TIMEOUT_SECONDS} s.")
            finally:
                child.kill()
        if child.returncode:
            raise subprocess.CalledProcessError(child.returncode, command)

    def _report_progress(self, folder: Path) -> None:
        log = (folder / LOG).read_bytes() if (folder / LOG).exists() else b""
        log = log[: log.rfind(b"\n") + 1]
        changed, self._logged = len(log) != self._logged, len(log)
        if self._lost.is_set() or (
            changed and not self._lease.write(log=log, done=log.count(b"\n"))
        ):
            raise _LeaseLost

    def _collect(self, folder: Path) -> Problem | None:
        run = RunFolder(folder / RUNS / self._id)
        if not run.finished:
            return json.decode((folder / PROBLEM).read_bytes(), type=Problem)
        with self._server.database.writing() as connection:
            if not self._lease.update(connection, done=run.record.decision.counts.total):
                raise _LeaseLost
            if unfinished := uploads.find(connection, self._caller, self._id):
                uploads.discard(connection, unfinished)
        Intake(self._server.database, self._caller, self._id).take_folder(run, self._server.key)
        return None


def _copy_run(connection: Connection, run: RunRow, folder: Path) -> None:
    folder.mkdir()
    (folder / RECORD).write_bytes(runs.files(connection, run).record)
    for part in get_args(Part):
        with (folder / f"{part}.jsonl").open("wb") as file:
            file.writelines(line + b"\n" for line in results.stream(connection, run, part))
