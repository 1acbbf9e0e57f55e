"""What a token's holder can ask about the server, and about the token."""

from typing import Any

from fastapi import APIRouter, Request
from fastapi.responses import PlainTextResponse

from gate_action.remote.protocol import Identity
from gate_action.server.api.dependencies import Authenticated, Server

router = APIRouter(tags=["about"])


@router.get("/v1/identity")
def identity(caller: Authenticated) -> Identity:
    return Identity(caller.workspace, caller.claims.repository if caller.claims else None)


@router.get("/v1/public-key", response_class=PlainTextResponse)
def public_key(server: Server) -> bytes:
    """The Ed25519 key that checks countersignatures and releases, in PEM form."""
    return server.key.public.pem


@router.get("/openapi.json", include_in_schema=False)
def openapi(request: Request) -> dict[str, Any]:
    document: dict[str, Any] = request.app.openapi()
    return document
