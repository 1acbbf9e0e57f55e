"""`gate schema`."""

import click

from gate_action.cases.schemas import MODELS, json_schema
from gate_action.cli.common import json_option, say_json


@click.command()
@click.argument("kind", type=click.Choice(list(MODELS)), default="manifest")
@json_option
def schema(kind: str, as_json: bool) -> None:
    """Print a file's JSON Schema, for editors."""
    say_json(json_schema(kind))
