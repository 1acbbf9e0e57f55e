"""How pages answer: with the headers that confine them, and with a page when they refuse."""

from collections.abc import Callable, Coroutine
from http import HTTPStatus
from typing import Any
from urllib.parse import quote, urlencode

from fastapi import APIRouter, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, RedirectResponse
from fastapi.routing import APIRoute

from gate_action.reports.html.engine import render
from gate_action.server.errors import Refusal, invalid
from gate_action.server.pages.assets import asset_url

_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; script-src 'self'; "
    "img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # With `no-referrer`, forms would send `Origin: null`.
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


def page(request: Request, template: str, status: int = HTTPStatus.OK, **values: Any) -> Response:
    visitor = getattr(request.state, "visitor", None)
    shared = {"asset_url": asset_url, "address": address, "run_url": run_url, "case_url": case_url}
    challenge = {"WWW-Authenticate": "Bearer"} if status == HTTPStatus.UNAUTHORIZED else {}
    text = render(template, visitor=visitor, **shared, **values)
    return HTMLResponse(text, status, _HEADERS | challenge)


def redirect(url: str) -> Response:
    return RedirectResponse(url, HTTPStatus.SEE_OTHER, _HEADERS)


def address(path: str, **query: object) -> str:
    """Empty values are left out."""
    text = urlencode({name: value for name, value in query.items() if value})
    return f"{path}?{text}" if text else path


def run_url(run_id: str, **query: object) -> str:
    return address(f"/runs/{quote(run_id, safe='')}", **query)


def case_url(run_id: str, case_id: str, **query: object) -> str:
    """The id is in the query, as a path cannot hold one such as `..` or `a/b`."""
    return address(f"{run_url(run_id)}/case", id=case_id, **query)


def page_router() -> APIRouter:
    return APIRouter(route_class=_PageRoute)


class _PageRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def answer(request: Request) -> Response:
            try:
                return await handle(request)
            except Refusal as refusal:
                return _refused(request, refusal)
            except RequestValidationError as error:
                fault = error.errors()[0]
                return _refused(request, invalid(f"`{fault['loc'][-1]}`: {fault['msg']}."))

        return answer


def _refused(request: Request, refusal: Refusal) -> Response:
    if refusal.status != HTTPStatus.UNAUTHORIZED:
        return page(request, "refusal.html", refusal.status, refusal=refusal)
    path = f"{quote(request.scope['path'])}?{request.url.query}".removesuffix("?")
    wanted = path if request.method == "GET" and path != "/" else ""
    # A browser is led to the form; a script is told, by the status, that it got no page.
    if "text/html" in request.headers.get("accept", "") and "authorization" not in request.headers:
        return redirect(address("/sign-in", next=wanted))
    return page(request, "sign_in.html", refusal.status, next=wanted, refusal=None)
