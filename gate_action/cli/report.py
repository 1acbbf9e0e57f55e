"""`gate report`."""

import os
from dataclasses import replace

import click

from gate_action.cli.common import PATH
from gate_action.cli.publishing import Delivery, deliver, delivery_options
from gate_action.evidence.folder import find_run
from gate_action.model.errors import InputError
from gate_action.pipeline.ci import ci_context
from gate_action.publish.reopening import reopen


@click.command()
@click.argument("run_dir", type=PATH)
@delivery_options
def report(run_dir: str, delivery: Delivery) -> int:
    """Render and post a finished run again, given its folder or id.

    The folder may come from a fork, so it is never uploaded or promoted.
    """
    if delivery.targets.promote:
        fix = "Use `gate run --promote`, or `gate resume ID --promote` for a run made here."
        raise InputError("`gate report` does not promote runs.", fix=fix)
    here = ci_context(os.environ)
    outcome = reopen(find_run(run_dir), here, delivery.targets.token_for(here))
    return deliver(outcome, replace(delivery, targets=replace(delivery.targets, upload=False)))
