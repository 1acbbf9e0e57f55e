"""`gate tokens`: works on the server's database, so it runs where the server does."""

import click

from gate_action.cli.common import answer, json_option, say, say_json, storable_name, table
from gate_action.cli.serve import need_server_extra
lazy from gate_action.server import admin
lazy from gate_action.server.store.database import database_name


@click.group()
def tokens() -> None:
    """Manage the server's API tokens. Run it beside the server, or set GATE_DATABASE_URL."""
    need_server_extra()


@tokens.command()
@click.argument("name", default="", type=storable_name)
@click.option("--workspace", default="default", show_default=True, metavar="NAME")
@json_option
def create(name: str, workspace: str, as_json: bool) -> None:
    """Make a token that reads and writes one workspace. It is shown this once."""
    token, token_id = admin.create_token(name, workspace)
    if as_json:
        say_json({"id": token_id, "name": name, "workspace": workspace, "token": token})
    else:
        place = f"workspace {workspace} in {database_name()}"
        say(f"Token {token_id}, for {place}. It is not shown again:", err=True)
        say(token)


@tokens.command("list")
@json_option
def list_tokens(as_json: bool) -> None:
    """List the tokens that are in force."""
    found = admin.list_tokens()
    rows = [(t.id, t.name, t.workspace, t.created_at.date()) for t in found]
    text = table(("Id", "Name", "Workspace", "Created"), rows)
    answer(as_json, {"tokens": found}, text or "No tokens. Make one with `gate tokens create`.")


@tokens.command()
@click.argument("which")
@json_option
def revoke(which: str, as_json: bool) -> None:
    """End a token at once. WHICH is its id, its name, or the token itself."""
    token_id = admin.revoke_token(which)
    answer(as_json, {"revoked": token_id}, f"Revoked {token_id}.")


@tokens.command()
@click.argument("owner", type=storable_name)
@json_option
def unpin(owner: str, as_json: bool) -> None:
    """Forget an owner's id, so that the next account of that name gets its runs."""
    admin.unpin_owner(owner)
    answer(as_json, {"unpinned": owner}, f"Forgot the id of {owner}.")
