"""Signing in with a token or with the link that `gate serve` prints, and signing out."""

import hmac
import re
from http import HTTPStatus
from typing import Annotated

from fastapi import Depends, Form, Request, Response

from gate_action.remote.protocol import is_secure
from gate_action.server.api.dependencies import Server
from gate_action.server.pages.local import LocalRuns
from gate_action.server.pages.responses import page, page_router, redirect
from gate_action.server.pages.visitors import COOKIE, Sender, same_origin
from gate_action.server.services import Services
from gate_action.server.store import sessions, tokens

# Browsers read `//host` and `/\host` as another site, and skip tabs and line breaks.
_OWN_PATH = re.compile(r"/(?![/\\])[!-~]*")

_BAD_TOKEN = "That token is unknown, revoked or expired."
_BAD_LINK = "That link is from an earlier start of the server. Use the one that it printed last."
_PLAIN_HTTP = (
    "The session's cookie is sent only over HTTPS, or over HTTP to `localhost`. "
    "Put the server behind HTTPS, or forward its port to this machine."
)

router = page_router()


@router.get("/sign-in")
def form(request: Request, server: Server, next: str = "", code: str = "") -> Response:
    if not code:
        return page(request, "sign_in.html", next=next, refusal=None)
    local: LocalRuns | None = request.app.state.local
    if local and hmac.compare_digest(code.encode(), local.sign_in_code.encode()):
        return _begin(request, server, None, next)
    return page(request, "sign_in.html", HTTPStatus.UNAUTHORIZED, next=next, refusal=_BAD_LINK)


@router.post("/sign-in", dependencies=[Depends(same_origin)])
def sign_in(
    request: Request,
    server: Server,
    token: Annotated[str, Form()] = "",
    next: Annotated[str, Form()] = "",
) -> Response:
    origin, token = request.headers.get("origin"), token.strip()
    if origin and not is_secure(origin):
        return page(request, "sign_in.html", HTTPStatus.FORBIDDEN, next=next, refusal=_PLAIN_HTTP)
    with server.database.reading() as connection:
        known = tokens.holder(connection, token)
    if not known:
        return page(request, "sign_in.html", HTTPStatus.UNAUTHORIZED, next=next, refusal=_BAD_TOKEN)
    return _begin(request, server, token, next)


@router.post("/sign-out")
def sign_out(request: Request, server: Server, visitor: Sender) -> Response:
    with server.database.writing() as connection:
        sessions.end(connection, visitor.session)
    response = redirect("/sign-in")
    response.delete_cookie(COOKIE, httponly=True, secure=_needs_tls(request))
    return response


def _begin(request: Request, server: Services, token: str | None, wanted: str) -> Response:
    with server.database.writing() as connection:
        secret = sessions.begin(connection, token)
    response = redirect(wanted if _OWN_PATH.fullmatch(wanted) else "/")
    # `strict` would keep the cookie from a reviewer who follows the link in a pull request.
    response.set_cookie(
        COOKIE, secret, sessions.SECONDS, httponly=True, samesite="lax", secure=_needs_tls(request)
    )
    return response


def _needs_tls(request: Request) -> bool:
    """Safari and most scripts never send a `Secure` cookie over HTTP, even to this machine.

    Behind a proxy, only `Origin` shows the address that the browser used.
    """
    addresses = str(request.base_url), request.headers.get("origin")
    return not all(url.startswith("http://") and is_secure(url) for url in addresses if url)
