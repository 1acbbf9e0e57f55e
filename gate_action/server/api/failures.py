"""One shape for every answer that is not a success."""

import logging
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from msgspec import json
from sqlalchemy.exc import OperationalError, TimeoutError
from starlette.requests import ClientDisconnect

from gate_action.remote.protocol import Failure
from gate_action.server.errors import Refusal, invalid

_log = logging.getLogger(__name__)


def answer_failures(app: FastAPI) -> None:
    @app.exception_handler(Refusal)
    async def refused(_request: Request, refusal: Refusal) -> Response:
        return _answer(refusal)

    @app.exception_handler(RequestValidationError)
    async def malformed(_request: Request, error: RequestValidationError) -> Response:
        """FastAPI's own answer repeats the input, which may be a token."""
        fault = error.errors()[0]
        return _answer(invalid(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}."))

    @app.exception_handler(ClientDisconnect)
    async def abandoned(_request: Request, _error: ClientDisconnect) -> Response:
        return _answer(invalid("the body was cut short."))

    @app.exception_handler(OperationalError)
    @app.exception_handler(TimeoutError)
    async def database_down(_request: Request, error: Exception) -> Response:
        _log.error("the database failed: %s", getattr(error, "orig", error))
        detail = "the server's database is not available."
        return _answer(Refusal(HTTPStatus.SERVICE_UNAVAILABLE, "database_unavailable", detail))


def _answer(refusal: Refusal) -> Response:
    failure = Failure(detail=refusal.detail, code=refusal.code, fix=refusal.fix)
    challenge = {"WWW-Authenticate": "Bearer"} if refusal.status == HTTPStatus.UNAUTHORIZED else {}
    return Response(json.encode(failure), refusal.status, challenge, "application/json")
