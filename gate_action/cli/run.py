"""`gate run`, and its narrower forms `gate replay` and `gate simulate`."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource
from msgspec import structs

from gate_action.cli.publishing import Delivery, deliver, delivery_options
from gate_action.cli.running import (
    SELECTION_OPTIONS,
    follow_option,
    poll_option,
    request_options,
    watching,
)
from gate_action.manifest.paths import find_root, shown_path
from gate_action.manifest.project import Project, find_manifests, load_project
from gate_action.model.errors import InputError
from gate_action.model.run import Outcome
from gate_action.pipeline import run as pipeline
from gate_action.pipeline.request import Request
from gate_action.publish import announce
lazy from gate_action.cli.narrowing import narrowed
lazy from gate_action.cli.remote_run import gate_remotely
lazy from gate_action.cli.several import deliver_each


def _run_options(command: Callable[..., int]) -> Callable[..., int]:
    command = request_options(follow_option(poll_option(delivery_options(command))))
    for option in reversed(SELECTION_OPTIONS):
        option(command)
    return command


@click.command()
@click.option("--all", "every", is_flag=True, help="Run every manifest in the repository.")
@click.option(
    "--remote",
    is_flag=False,
    flag_value="",
    metavar="[AGENT]",
    help="Have the server run a registered agent, and wait.  [default: the manifest's]",
)
@_run_options
def run(every: bool, remote: str | None, request: Request, **options: Any) -> int:
    """Run the whole gate."""
    if remote is not None:
        if every:
            raise click.UsageError("`--remote` runs one agent, so it cannot go with `--all`.")
        return gate_remotely(remote, request, **options)
    if every:
        return _gate_each(request, _manifests(request, lambda project: True), **options)
    return gate_one(request, **options)


@click.command()
@click.argument("agent", required=False)
@click.option("--entrypoint", metavar="MODULE:FUNCTION", help="Run this, not the manifest's agent.")
@_run_options
def replay(agent: str | None, request: Request, **options: Any) -> int:
    """Run only the regression cases, from their recordings.

    AGENT picks the manifest with that `agent_id`.
    """
    return gate_one(structs.replace(_of_agent(request, agent), only="regression"), **options)


@click.command()
@click.argument("agent", required=False)
@click.option("--all", "every", is_flag=True, help="Every manifest that has scenarios.")
@_run_options
def simulate(agent: str | None, every: bool, request: Request, **options: Any) -> int:
    """Run only the enabled scenarios.

    AGENT picks the manifest with that `agent_id`.
    """
    request = structs.replace(_of_agent(request, agent), only="scenario")
    if every and not agent:
        found = _manifests(request, lambda project: bool(project.manifest.suite.scenarios))
        return _gate_each(request, found or _manifests(request, lambda _: True)[:1], **options)
    return gate_one(request, **options)


def gate_one(request: Request, delivery: Delivery, follow: bool, poll_interval: float) -> int:
    return deliver(_outcome(request, delivery, follow, poll_interval), delivery)


def _gate_each(
    request: Request, manifests: list[str], delivery: Delivery, follow: bool, poll_interval: float
) -> int:
    manifests = manifests or [request.manifest]  # Its run says that there is nothing to check.
    requests = narrowed([structs.replace(request, manifest=manifest) for manifest in manifests])
    outcomes = (_outcome(each, delivery, follow, poll_interval) for each in requests)
    return deliver_each(outcomes, len(manifests), delivery)


def _outcome(request: Request, delivery: Delivery, follow: bool, poll_interval: float) -> Outcome:
    with watching(follow, poll_interval) as hooks:
        started = partial(announce, targets=delivery.targets)
        return pipeline.run(request, replace(hooks, started=started))


def _of_agent(request: Request, agent: str | None) -> Request:
    if agent is None:
        return request
    found = _manifests(request, lambda project: project.manifest.agent.agent_id == agent)
    if len(found) != 1:
        cause = f"{len(found) or 'no'} manifests here have the `agent_id` `{agent}`."
        raise InputError(cause, fix="Check the name, or choose a manifest with `--manifest`.")
    return structs.replace(request, manifest=found[0])


def _manifests(request: Request, wanted: Callable[[Project], bool]) -> list[str]:
    """One that cannot be read is kept, so that its error is reported and not passed over."""

    def is_wanted(manifest: str) -> bool:
        try:
            return wanted(load_project(manifest))
        except InputError:
            return True

    if click.get_current_context().get_parameter_source("manifest") != ParameterSource.DEFAULT:
        return list(filter(is_wanted, [request.manifest]))
    return list(filter(is_wanted, map(shown_path, find_manifests(find_root(Path.cwd())))))
