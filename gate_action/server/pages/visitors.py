"""Who asks for a page, by session cookie or bearer token, and whether a form is really theirs."""

import hmac
from dataclasses import dataclass
from http import HTTPStatus
from typing import Annotated

from fastapi import Cookie, Depends, Form, Request
from msgspec import structs

from gate_action.server.api.dependencies import Bearer, Server, authenticate
from gate_action.server.errors import Refusal
from gate_action.server.origin import Caller
from gate_action.server.pages.local import LocalRuns
from gate_action.server.store import sessions

COOKIE = "gate_session"


@dataclass(frozen=True)
class Visitor:
    caller: Caller
    session: str  # Empty for a bearer token, which no browser sends unasked.
    local: LocalRuns | None  # The project's own runs, if this visitor may read them.

    @property
    def csrf(self) -> str:
        """Only a page that was served to this session can know it."""
        return hmac.new(self.session.encode(), b"csrf", "sha256").hexdigest()


def _visitor(
    request: Request,
    server: Server,
    bearer: Bearer,
    session: Annotated[str, Cookie(alias=COOKIE)] = "",
) -> Visitor:
    caller, session = None, "" if bearer else session
    if session:
        with server.database.reading() as connection:
            caller = sessions.holder(connection, session)
    caller = caller or authenticate(server, bearer.credentials if bearer else None)
    local: LocalRuns | None = request.app.state.local
    if local and caller == structs.replace(local.reader, project=None):
        local.catch_up()
        visitor = Visitor(local.reader, session, local)
    else:
        visitor = Visitor(caller, session, None)
    request.state.visitor = visitor
    return visitor


SignedIn = Annotated[Visitor, Depends(_visitor)]


async def same_origin(request: Request) -> None:
    """Browsers say which site a form came from; other clients are not open to forgery."""
    site, origin = request.headers.get("sec-fetch-site"), request.headers.get("origin")
    own_origin = origin is None or origin.partition("://")[2] == request.headers.get("host")
    if not (site in ("same-origin", "none") if site else own_origin):
        raise _forged("another site sent this form.")


async def _sender(
    _checked: Annotated[None, Depends(same_origin)],
    visitor: SignedIn,
    csrf: Annotated[str, Form()] = "",
) -> Visitor:
    if visitor.session and not hmac.compare_digest(csrf.encode(), visitor.csrf.encode()):
        raise _forged("this form is not from your present session.")
    return visitor


Sender = Annotated[Visitor, Depends(_sender)]


def _forged(detail: str) -> Refusal:
    fix = "Go back, reload the page, and try again."
    return Refusal(HTTPStatus.FORBIDDEN, "forged_request", detail, fix)
