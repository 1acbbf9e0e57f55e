"""`gate serve`, and what the commands that manage a server share."""

from importlib.util import find_spec

import click

from gate_action.cli.common import json_option, say, say_json
from gate_action.model.errors import InputError
lazy from gate_action.server.serve import serve as run_server

_EXTRA = ("alembic", "fastapi", "jwt", "sqlalchemy", "uvicorn")


def need_server_extra() -> None:
    if not all(map(find_spec, _EXTRA)):
        raise InputError(
            "this command needs the `server` extra, which is not installed.",
            fix="Run `pip install '.[server]'` in a clone, or `pip install 'gate-action[server] "
            "@ git+https://github.com/gate-action/gate-action'`.",
            code="server_extra_missing",
        )


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8080,
    show_default=True,
    help="0 takes a free one.",
)
@json_option
def serve(host: str, port: int, as_json: bool) -> None:
    """Start the server that keeps runs, and its web pages.

    It uses the database at GATE_DATABASE_URL, or else .gate/server.db. In a project it also shows
    the runs in .gate/runs, and prints a link that signs you in.
    """
    need_server_extra()

    def ready(url: str, link: str | None) -> None:
        if as_json:
            say_json({"url": url, "sign_in_url": link})
        elif link:
            say(f"Serving on {url}\nSign in, and see this project's runs: {link}")
        else:
            say(f"Serving on {url}\nMake a token with `gate tokens create`.")

    run_server(host, port, ready)
