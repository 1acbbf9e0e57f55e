"""`gate resume`."""

import os

import click
from msgspec import structs

from gate_action.cli.publishing import Delivery, deliver, delivery_options
from gate_action.cli.run import gate_one
from gate_action.cli.running import concurrency_option, follow_option, poll_option, timeout_option
from gate_action.evidence.folder import find_run
from gate_action.model.run import Outcome
from gate_action.pipeline.ci import ci_context
from gate_action.pipeline.draft import request_to_resume
from gate_action.publish.reopening import require_intact


@click.command()
@click.argument("run_id", metavar="ID")
@timeout_option
@concurrency_option
@follow_option
@poll_option
@delivery_options
def resume(
    run_id: str,
    timeout: float,
    concurrency: int | None,
    follow: bool,
    poll_interval: float,
    delivery: Delivery,
) -> int:
    """Finish a run or its upload. No finished case runs again."""
    run = find_run(run_id)
    if run.finished:
        require_intact(run)
        return deliver(Outcome.of(run), delivery)
    request = request_to_resume(run.path, ci_context(os.environ))
    request = structs.replace(
        request, timeout=timeout, concurrency=concurrency or request.concurrency
    )
    return gate_one(request, delivery, follow, poll_interval)
