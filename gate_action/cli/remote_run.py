"""`gate run --remote`: the server runs a registered agent, and this waits and reports."""

from dataclasses import replace

from msgspec import structs

from gate_action.cli.agents import server_client
from gate_action.cli.common import say
from gate_action.cli.publishing import Delivery, deliver
from gate_action.cli.running import watching
from gate_action.evidence.writer import new_run_id
from gate_action.manifest.project import load_project
from gate_action.model.errors import InputError, as_problem
from gate_action.model.run import Outcome
from gate_action.pipeline.conceal import conceal_ci
from gate_action.pipeline.request import Request
from gate_action.pipeline.stop import Stopped, stoppable
from gate_action.privacy import environment_masker
from gate_action.remote import jobs
from gate_action.remote.client import Client
from gate_action.remote.protocol import Identity
from gate_action.remote.protocol_jobs import Job, Order
from gate_action.remote.runs import stored_run

_LOCAL_OPTIONS = ("dataset_path", "where", "failed", "shard", "base", "concurrency")


def gate_remotely(
    agent: str, request: Request, delivery: Delivery, follow: bool, poll_interval: float
) -> int:
    """With no `agent`, it is the manifest's."""
    outcome, job = Outcome(request.manifest, request.ci, agent, partial=request.partial), None
    try:
        with stoppable(request.timeout):
            _refuse_local_options(request, delivery)
            outcome.agent_id = agent or load_project(request.manifest).manifest.agent.agent_id
            client = server_client(request.workspace)
            job = jobs.start(client, new_run_id(), _order(outcome.agent_id, request))
            say(f"The server is running {outcome.agent_id} as {job.id}.", err=True)
            outcome = _ending(client, _wait(client, job, follow, poll_interval), outcome)
    except Stopped as stop:
        going_on = job and f"The server goes on; the run will be at {client.run_url(job.id)}."
        outcome.problems.append(structs.replace(stop.problem, fix=going_on or "Try again."))
    except Exception as error:
        outcome.problems.append(as_problem(error))
    return deliver(outcome, delivery)


def _refuse_local_options(request: Request, delivery: Delivery) -> None:
    given = [name for name in _LOCAL_OPTIONS if getattr(request, name)]
    for name in given + ["promote"] * delivery.targets.promote:
        cause = f"`--{name.replace('_', '-')}` has no effect on a run that the server makes."
        raise InputError(cause, fix="Leave it out, or leave out `--remote`.", code="usage")


def _order(agent_id: str, request: Request) -> Order:
    return Order(
        agent_id=agent_id,
        cases=request.cases,
        environment=request.environment or "ci",
        trace_run_id=request.run_id,
        repeat=request.repeat,
        min_pass=request.min_pass,
        max_score_drop=request.max_score_drop,
        ci=conceal_ci(request.ci, environment_masker()),
    )


def _wait(client: Client, job: Job, follow: bool, poll_interval: float) -> Job:
    with watching(follow, poll_interval) as hooks:
        for now in jobs.watch(client, job.id, poll_interval):
            if hooks.progress:
                hooks.progress(now.done, None)
            for line in now.lines if follow else ():
                say(line, err=True)
    return now


def _ending(client: Client, job: Job, asked: Outcome) -> Outcome:
    if job.problem:
        return replace(asked, problems=[job.problem])
    run = stored_run(client, job.id)
    workspace = client.fetch(Identity, "GET", "/v1/identity").workspace
    reports = {"report_url": run.location}
    return replace(
        Outcome.of(run),
        ci=asked.ci,
        report_url=run.location,
        reports=reports,
        workspace_id=workspace,
        remote=True,
        trace_run_id=job.trace_run_id,
    )
