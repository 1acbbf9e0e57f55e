"""Runs the job in the working directory through the pipeline that `gate run` uses.

It is a process of its own, so that it can be timed out, takes no time from the server's pages,
and holds none of the server's credentials.
"""

import os
import shutil
import sys
import threading
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from msgspec import json, structs

from gate_action.agents.exported import exported_attempts
from gate_action.evidence.folder import RunFolder
from gate_action.manifest.project import Project
from gate_action.manifest.values import TypedNumber
from gate_action.model.case import EvaluatorSpec
from gate_action.model.digest import value_digest
from gate_action.model.errors import Problem, as_problem
from gate_action.model.result import Result
from gate_action.pipeline import run as pipeline
from gate_action.pipeline.attempts import SERVER, Attempter, Listener
from gate_action.pipeline.bar import given_bar
from gate_action.pipeline.conceal import conceal_problem
from gate_action.pipeline.plan import Plan
from gate_action.pipeline.request import DEFAULT_MANIFEST, Hooks, Request
from gate_action.pipeline.server_traces import gradable
from gate_action.privacy import environment_masker
from gate_action.remote.protocol_jobs import TYPED_NUMBER, Suite, from_json
from gate_action.remote.traces import TracePart
from gate_action.reports.progress import follow_line
from gate_action.server.jobs.attempts import Newest, job_attempts
from gate_action.server.jobs.task import BASELINE, LOG, PROBLEM, TASK, TIMEOUT_SECONDS, TRACES, Task


def main() -> None:
    threading.Thread(target=_end_with_the_server, daemon=True).start()
    try:
        problem = _run(json.decode(Path(TASK).read_bytes(), type=Task))
    except Exception as error:
        problem = as_problem(error)
    if problem:
        Path(PROBLEM).write_bytes(json.encode(conceal_problem(problem, environment_masker())))


def _end_with_the_server() -> None:
    """Its pipe closes however it dies. Another process then runs the job, so this must not."""
    os.read(sys.stdin.fileno(), 1)
    shutil.rmtree(Path.cwd(), ignore_errors=True)
    os._exit(1)


def _run(task: Task) -> Problem | None:
    order, project = task.order, _project(task)
    request = Request(
        ci=order.ci,
        run_id=task.id,
        environment=order.environment,
        timeout=TIMEOUT_SECONDS,
        repeat=order.repeat,
        min_pass=order.min_pass,
        max_score_drop=order.max_score_drop,
        cases=order.cases,
    )

    def attempts(plan: Plan, _run_id: str, heard: Listener) -> AbstractContextManager[Attempter]:
        with Path(TRACES).open("rb") as lines:
            traces = gradable(map(json.Decoder(TracePart).decode, lines), plan)
        stamp = order.trace_run_id
        traced = exported_attempts(traces, stamp) if stamp else Newest(traces).attempt
        return job_attempts(plan, traced, heard)

    bar = given_bar(project, request, RunFolder(BASELINE) if Path(BASELINE).exists() else None)
    hooks = Hooks(project=project, bar=bar, attempts=attempts, follow=_log)
    return next(iter(pipeline.run(request, hooks).problems), None)


def _project(task: Task) -> Project:
    """The manifest is written here. Of all that was uploaded, only names go into it."""
    suite = json.decode(task.suite, type=Suite, dec_hook=from_json)
    wanted = set(task.order.cases)
    talks = any(case.scenario and (not wanted or case.id in wanted) for case in suite.cases)
    reach = task.endpoint if talks and task.endpoint else {"traces": SERVER}
    manifest = {
        "agent": {**reach, "agent_id": suite.agent_id, "agent_version": suite.agent_version},
        "suite": {"name": suite.name},
        "judge": task.judge,
    }
    here = Path.cwd()
    project = Project(here / DEFAULT_MANIFEST, here, json.encode(manifest), lambda _path: None)
    for case in suite.cases:
        case.evaluators = case.evaluators and tuple(map(_as_written, case.evaluators))
    project.cases, project.policy = suite.cases, suite.policy
    project.evaluators = tuple(map(_as_written, suite.evaluators))
    project.digest = suite.manifest_digest
    project.configuration_digest = value_digest((project.configuration_digest, task.suite))
    return project


def _as_written(spec: EvaluatorSpec) -> EvaluatorSpec:
    def restored(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(restored, value))
        typed = isinstance(value, dict) and value.keys() == {TYPED_NUMBER}
        return TypedNumber(value[TYPED_NUMBER]) if typed else value

    args, where = ({k: restored(v) for k, v in part.items()} for part in (spec.args, spec.where))
    return structs.replace(spec, args=args, where=where)


def _log(result: Result) -> None:
    with Path(LOG).open("ab") as log:
        log.write(f"{follow_line(result)}\n".encode())


if __name__ == "__main__":
    main()
