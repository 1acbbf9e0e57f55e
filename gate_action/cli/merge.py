"""`gate merge`."""

import click

from gate_action.cli.common import PATH
from gate_action.cli.publishing import Delivery, deliver, delivery_options
from gate_action.cli.running import follow_option, poll_option, request_options, watching
from gate_action.pipeline import merge as pipeline
from gate_action.pipeline.request import Request


@click.command()
@click.argument("folders", nargs=-1, required=True, type=PATH, metavar="DIR...")
@request_options
@follow_option
@poll_option
@delivery_options
def merge(
    folders: tuple[str, ...],
    request: Request,
    delivery: Delivery,
    follow: bool,
    poll_interval: float,
) -> int:
    """Join the shards of a run, and decide.

    Each DIR is a shard's run folder, or a folder that holds some.
    """
    with watching(follow, poll_interval) as hooks:
        outcome = pipeline.merge(request, hooks, folders)
    return deliver(outcome, delivery)
