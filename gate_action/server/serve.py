"""Runs the server in this process."""

import logging
import socket
from collections.abc import Callable
from contextlib import suppress

import uvicorn

from gate_action.model.errors import ServiceError
from gate_action.server.app import create_app
from gate_action.server.pages.local import local_runs
from gate_action.server.pages.responses import address
from gate_action.server.pages.site import add_pages
from gate_action.server.services import Services

_SHUTDOWN_SECONDS = 10
_LOOPBACK = {"0.0.0.0": "127.0.0.1", "::": "::1"}  # A browser cannot open "every address".


def serve(host: str, port: int, ready: Callable[[str, str | None], None]) -> None:
    """Once it takes connections, `ready` gets its address and, in a project, a sign-in link."""
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("gate_action").setLevel(logging.INFO)
    services = Services.from_environment()
    app = create_app(services)
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,  # A URL may hold what no log should.
        server_header=False,
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
    )
    with _listen(host, port, config.backlog) as listener, local_runs(services) as local:
        add_pages(app, local)
        port = listener.getsockname()[1]
        own = _url(_LOOPBACK.get(host, host), port)
        link = address(f"{own}/sign-in", code=local.sign_in_code) if local else None
        ready(_url(host, port), link)
        with suppress(KeyboardInterrupt):  # Ctrl-C is how a server is meant to end.
            uvicorn.Server(config).run([listener])


def _url(host: str, port: int) -> str:
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _listen(host: str, port: int, backlog: int) -> socket.socket:
    """uvicorn would exit 1 on a port in use, which here means a failed gate."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=backlog)
    except OSError as error:
        raise ServiceError(
            f"cannot listen on {host}, port {port}: {error.strerror}.",
            fix="Choose another `--host` or `--port`.",
            code="cannot_listen",
        ) from None
    # Connections inherit this; asyncio sets it only on sockets that it made itself.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
