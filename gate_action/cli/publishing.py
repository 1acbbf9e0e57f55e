"""The options of every command that ends in a verdict, and the delivery of that verdict."""

import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import wraps
from typing import Any

import click

from gate_action.cli.common import PATH, json_option, say, say_json, workspace_option
from gate_action.model.errors import InputError
from gate_action.model.run import Outcome
from gate_action.publish import Targets, publish
lazy from gate_action.reports import azure, junit, markdown, terminal
lazy from gate_action.reports.result import result_object


@dataclass(frozen=True)
class Delivery:
    as_json: bool
    output: str | None
    fail_on_gate_failure: bool
    targets: Targets


_OPTIONS = (
    json_option,
    click.option(
        "--output",
        type=click.Choice(["junit", "github-summary", "azure-pipelines"]),
        multiple=True,
        help="Print this format; the usual report then goes to standard error.",
    ),
    click.option(
        "--summary-file", type=PATH, metavar="FILE", help="Write the Markdown summary here."
    ),
    click.option("--result-file", type=PATH, metavar="FILE", help="Write the JSON result here."),
    click.option(
        "--artifact-dir", type=PATH, metavar="DIR", help="Write every report into this folder."
    ),
    click.option(
        "--github-step-summary/--no-github-step-summary",
        "step_summary",
        default=True,
        help="Append to GITHUB_STEP_SUMMARY where it is set.  [default: on]",
    ),
    click.option(
        "--fail-on-gate-failure/--no-fail-on-gate-failure",
        default=True,
        help="Off, a verdict that blocks exits 0; errors never do.  [default: on]",
    ),
    click.option("--key", metavar="NAME", help="Names the comment and the commit status."),
    click.option("--promote", is_flag=True, help="Add a passing, signed run to the releases."),
    workspace_option,
)
_TARGETS = (
    *("summary_file", "result_file", "artifact_dir", "step_summary"),
    *("key", "promote", "workspace"),
)


def delivery_options(command: Callable[..., int]) -> Callable[..., int]:
    """Adds the options, and hands them to the command as one `delivery`."""

    @wraps(command)
    def gathered(
        as_json: bool, output: tuple[str, ...], fail_on_gate_failure: bool, **options: Any
    ) -> int:
        asked = ["`--json`"] * as_json + [f"`--output {name}`" for name in dict.fromkeys(output)]
        if len(asked) > 1:
            fix = "Keep one; `--result-file` and `--summary-file` write JSON and Markdown to files."
            raise InputError(f"{asked[0]} and {asked[1]} both want standard output.", fix=fix)
        targets = Targets(**{name: options.pop(name) for name in _TARGETS})
        delivery = Delivery(as_json, next(iter(output), None), fail_on_gate_failure, targets)
        return command(delivery=delivery, **options)

    for option in reversed(_OPTIONS):
        option(gathered)
    return gathered


def deliver(outcome: Outcome, delivery: Delivery) -> int:
    """Publishes and prints an outcome, and gives the exit code."""
    publish(outcome, delivery.targets)
    if delivery.as_json:
        say_json(result_object(outcome))
    show(outcome, delivery)
    print_output([outcome], delivery)
    return outcome.process_exit(delivery.fail_on_gate_failure)


def show(outcome: Outcome, delivery: Delivery) -> None:
    """The report for people. It leaves standard output to a format that was asked for."""
    if delivery.as_json:
        for problem in outcome.problems:
            say(str(problem), err=True)
        return
    aside = bool(delivery.output) or outcome.run is None
    colour = (sys.stderr if aside else sys.stdout).isatty() and not os.environ.get("NO_COLOR")
    click.echo(terminal.render(outcome, colour), err=aside, color=colour)


def print_output(outcomes: Sequence[Outcome], delivery: Delivery) -> None:
    """JUnit and Azure's commands are escaped for logs by their renderers."""
    if delivery.output == "junit":
        sys.stdout.buffer.writelines(piece.encode() for piece in junit.render(*outcomes))
    elif delivery.output == "azure-pipelines":
        for outcome in outcomes:
            click.echo(azure.render(outcome, delivery.fail_on_gate_failure))
    elif delivery.output == "github-summary":
        say("\n".join(map(markdown.render, outcomes)))
