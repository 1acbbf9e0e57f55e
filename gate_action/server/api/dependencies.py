"""What routes are handed: the services, the caller, a run that the caller may see, a page."""

from collections.abc import Sequence
from dataclasses import dataclass
from http import HTTPStatus
from typing import Annotated, Any

from fastapi import Depends, Header, Query, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from gate_action.remote.protocol import WORKSPACE_HEADER
from gate_action.server.errors import Refusal
from gate_action.server.origin import Caller
from gate_action.server.services import Services
from gate_action.server.store import runs, tokens
from gate_action.server.store.runs import RunRow
from gate_action.server.summary import MAX_LINES

DEFAULT_PAGE, MAX_PAGE = 200, 1_000


Offset = Annotated[int, Query(ge=0, le=MAX_LINES)]
NamedWorkspace = Annotated[str, Header(alias=WORKSPACE_HEADER)]
Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


async def _services(request: Request) -> Services:
    services: Services = request.app.state.services
    return services


Server = Annotated[Services, Depends(_services)]


def authenticate(server: Services, token: str | None) -> Caller:
    with server.database.reading() as connection:
        caller = tokens.holder(connection, token) if token else None
    if caller is None:
        raise Refusal(
            HTTPStatus.UNAUTHORIZED,
            "unauthorized",
            "the token is missing, unknown, revoked or expired.",
            "Make one with `gate tokens create`, in the server's folder or with its "
            "GATE_DATABASE_URL, and put it in GATE_API_TOKEN.",
        )
    return caller


def bearer_caller(server: Server, bearer: Bearer, workspace: NamedWorkspace = "") -> Caller:
    """A token belongs to one workspace, so naming one only guards against a mix-up."""
    caller = authenticate(server, bearer.credentials if bearer else None)
    if workspace and workspace != caller.workspace:
        raise Refusal(
            HTTPStatus.FORBIDDEN,
            "wrong_workspace",
            f"the token is for workspace `{caller.workspace}`, not `{workspace}`.",
            "Correct GATE_WORKSPACE, or use a token of that workspace.",
        )
    return caller


Authenticated = Annotated[Caller, Depends(bearer_caller)]


async def _body(request: Request) -> bytes:
    """FastAPI would read a declared body before the token, and so take megabytes from anyone."""
    return await request.body()


RawBody = Annotated[bytes, Depends(_body)]


def takes(media_type: str, schema: dict[str, Any]) -> dict[str, Any]:
    """Describes, for OpenAPI, a body that a route reads itself."""
    return {"requestBody": {"required": True, "content": {media_type: {"schema": schema}}}}


def _visible_run(server: Server, caller: Authenticated, run_id: str) -> RunRow:
    with server.database.reading() as connection:
        return runs.find(connection, caller, run_id)


VisibleRun = Annotated[RunRow, Depends(_visible_run)]


@dataclass(frozen=True)
class Paging:
    offset: Offset = 0
    limit: Annotated[int, Query(ge=1, le=MAX_PAGE)] = DEFAULT_PAGE

    @property
    def window(self) -> tuple[int, int]:
        """Offset and limit to query with: one row more shows whether a next page exists."""
        return self.offset, self.limit + 1

    def cut[T](self, rows: Sequence[T]) -> tuple[Sequence[T], int | None]:
        """The page's rows, and the next page's offset."""
        return rows[: self.limit], self.offset + self.limit if len(rows) > self.limit else None


Page = Annotated[Paging, Depends()]
