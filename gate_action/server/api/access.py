"""The two routes that need no token."""

from dataclasses import dataclass

from fastapi import APIRouter, Response
from pydantic import TypeAdapter
from sqlalchemy import select

from gate_action import __version__
from gate_action.remote.protocol import Grant
from gate_action.server.api.dependencies import NamedWorkspace, RawBody, Server, takes
from gate_action.server.decoding import decode
from gate_action.server.oidc.exchange import exchange
from gate_action.server.store.workspaces import DEFAULT

router = APIRouter(tags=["access"])


@dataclass(frozen=True)
class Offer:
    token: str


@router.get("/healthz")
def health(server: Server) -> dict[str, str]:
    """Answers 503 when the database cannot be reached."""
    with server.database.reading() as connection:
        connection.execute(select(1))
    return {"status": "ok", "version": __version__}


@router.post(
    "/v1/auth/oidc/exchange",
    openapi_extra=takes("application/json", TypeAdapter(Offer).json_schema()),
)
def exchange_token(
    server: Server, response: Response, body: RawBody, workspace: NamedWorkspace = ""
) -> Grant:
    """Trades a CI job's OIDC token, once, for an access token to its repository's runs."""
    token = decode(body, Offer, "the body").token  # Whatever type `curl -d` has called it.
    response.headers["Cache-Control"] = "no-store"
    return exchange(server.database, server.verifier, token, workspace or DEFAULT)
