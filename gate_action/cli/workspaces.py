"""`gate workspaces`: works on the server's database, so it runs where the server does."""

import click

from gate_action.cli.common import answer, json_option
from gate_action.cli.serve import need_server_extra
lazy from gate_action.server import admin


@click.group()
def workspaces() -> None:
    """Manage the server's workspaces. Run it beside the server, or set GATE_DATABASE_URL."""
    need_server_extra()


@workspaces.command()
@click.argument("name")
@json_option
def create(name: str, as_json: bool) -> None:
    """Add a workspace, unless it exists."""
    created = admin.create_workspace(name)
    text = f"Created workspace {name}." if created else f"Workspace {name} exists already."
    answer(as_json, {"name": name, "created": created}, text)


@workspaces.command("list")
@json_option
def list_workspaces(as_json: bool) -> None:
    """List the workspaces."""
    names = admin.list_workspaces()
    answer(as_json, {"workspaces": names}, "\n".join(names))
