"""Options and output that commands share. Everything printed goes through `say` or `say_json`."""

from collections.abc import Sequence

import click
lazy from tabulate import tabulate

from gate_action.manifest.values import parse_duration
from gate_action.model.errors import Problem
from gate_action.model.run import Outcome
from gate_action.pipeline.request import DEFAULT_MANIFEST
from gate_action.privacy import environment_masker
from gate_action.reports.escape import json_text, log_text
lazy from gate_action.pipeline.conceal import conceal_problem
lazy from gate_action.reports.result import result_object

PATH = click.Path(readable=False)  # Checks nothing, and has a shell complete file names.

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
manifest_option = click.option(
    "--manifest",
    "--config",
    default=DEFAULT_MANIFEST,
    show_default=True,
    type=PATH,
    metavar="FILE",
    help="The manifest.",
)
workspace_option = click.option(
    "--workspace", metavar="NAME", help="The server's workspace.  [default: GATE_WORKSPACE]"
)


class Duration(click.ParamType[float]):
    """Seconds, from text such as `90s` or `30m`."""

    name = "duration"

    def __init__(self, allow_zero: bool = True) -> None:
        self.allow_zero = allow_zero

    def convert(
        self, value: object, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        try:
            seconds = parse_duration(str(value))
        except ValueError as error:
            self.fail(str(error), param, ctx)
        if not seconds and not self.allow_zero:
            self.fail("it must be more than zero.", param, ctx)
        return seconds


def storable_name(text: str) -> str:
    """The type of a name for a server's database. A shell can pass bytes that are no text."""
    try:
        text.encode()
    except UnicodeEncodeError:
        raise click.BadParameter("it is not UTF-8 text.") from None
    return text


def say(text: str = "", *, err: bool = False) -> None:
    """Prints text that may quote users or agents: no terminal or CI runner acts on it."""
    click.echo(log_text(text), err=err)


def say_json(value: object) -> None:
    click.echo(json_text(value))


def answer(as_json: bool, value: object, text: str) -> None:
    say_json(value) if as_json else say(text)


def table(headers: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """Empty without rows."""
    return tabulate(rows, headers, disable_numparse=True) if rows else ""


def show_problem(problem: Problem, *, as_json: bool) -> None:
    """An error goes to standard error and, under `--json`, into the one object on stdout."""
    problem = conceal_problem(problem, environment_masker())
    say(str(problem), err=True)
    if as_json:
        say_json(result_object(Outcome("", problems=[problem])))
