"""The options of every command that runs cases, and how such a command shows its progress."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import wraps
from typing import Any

import click
from msgspec import structs

from gate_action.cli.common import PATH, Duration, manifest_option, say
from gate_action.manifest.values import MAX_CONCURRENCY
from gate_action.model.run import Shard
from gate_action.pipeline.ci import ci_context
from gate_action.pipeline.request import Hooks, Request
from gate_action.reports.progress import Progress, follow_line

_CI_FIELDS = (
    *("provider", "repository", "pull_request", "branch", "ref", "commit", "workflow"),
    *("workflow_run_id", "workflow_run_attempt", "workflow_run_url", "event", "default_branch"),
)
_Decorator = Callable[[Callable[..., int]], Callable[..., int]]

timeout_option = click.option(
    "--timeout", type=Duration(), default="30m", show_default=True, help="0 is none."
)
concurrency_option = click.option(
    "--concurrency",
    type=click.IntRange(1, MAX_CONCURRENCY),
    metavar="N",
    help="Cases at a time.  [default: the manifest's]",
)
follow_option = click.option("--follow", is_flag=True, help="Print each case as it finishes.")
poll_option = click.option(
    "--poll-interval",
    type=Duration(allow_zero=False),
    default="5s",
    show_default=True,
    help="Time between progress lines in a log, and between asking the server.",
)
SELECTION_OPTIONS: tuple[_Decorator, ...] = (
    click.option(
        "--case", "cases", multiple=True, metavar="ID", help="Only this case; repeatable."
    ),
    click.option("--where", multiple=True, metavar="KEY=VALUE", help="Only cases that match."),
    click.option("--failed", is_flag=True, help="Only cases that the last run did not pass."),
    click.option("--shard", type=Shard.parse, metavar="I/N", help="One part, for `gate merge`."),
)
_OPTIONS: tuple[_Decorator, ...] = (
    manifest_option,
    click.option(
        "--dataset-path", type=PATH, metavar="FILE", help="Use this dataset, not the manifest's."
    ),
    click.option("--base", metavar="REV", help="The commit whose baseline and settings apply."),
    click.option("--labels", multiple=True, metavar="A,B", help="The pull request's labels."),
    click.option("--repeat", type=int, default=1, metavar="N", help="Ask each judge N times."),
    click.option("--min-pass", type=int, metavar="M", help="How many must pass.  [default: most]"),
    click.option(
        "--max-score-drop",
        type=click.FloatRange(0, 1),
        metavar="X",
        help="Fail when a mean score drops by this much.",
    ),
    click.option("--env", "environment", metavar="NAME", help="The environment.  [default: ci]"),
    click.option("--run-id", envvar="GATE_RUN_ID", metavar="ID", help="[default: GATE_RUN_ID]"),
    concurrency_option,
    timeout_option,
    *(
        click.option(
            f"--ci-{name.replace('_', '-')}",
            type=click.IntRange(1) if name == "pull_request" else str,
            metavar="N" if name == "pull_request" else "TEXT",
            help="Overrides what the CI system says.",
        )
        for name in _CI_FIELDS
    ),
)


def request_options(command: Callable[..., int]) -> Callable[..., int]:
    """Adds the options, and hands them to the command as one `request`."""

    @wraps(command)
    def gathered(**options: Any) -> int:
        given = {name: options.pop(f"ci_{name}") for name in _CI_FIELDS}
        overrides = {name: value for name, value in given.items() if value is not None}
        if labels := options.pop("labels"):
            overrides["labels"] = tuple(name.strip() for name in ",".join(labels).split(","))
        ci = structs.replace(ci_context(os.environ), **overrides)
        workspace = click.get_current_context().params.get("workspace")
        own = (set(Request.__struct_fields__) & set(options)) - {"workspace"}
        request = Request(ci=ci, workspace=workspace, **{name: options.pop(name) for name in own})
        return command(request=request, **options)

    for option in reversed(_OPTIONS):
        option(gathered)
    return gathered


@contextmanager
def watching(follow: bool, poll_interval: float) -> Iterator[Hooks]:
    """Progress goes to standard error, and only once a run has taken a moment."""
    if follow:
        yield Hooks(follow=lambda result: say(follow_line(result), err=True))
        return
    with closing(Progress(sys.stderr, poll_interval)) as progress:
        yield Hooks(progress=progress.update)
