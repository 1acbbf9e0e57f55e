"""The stylesheet, the script and the icon. They hold nothing private, so they need no token."""

from functools import cache

from fastapi import APIRouter, Response

from gate_action.model.digest import bytes_digest
from gate_action.reports.html.engine import asset
from gate_action.server.errors import not_found

_TYPES = {"style.css": "text/css", "pages.js": "text/javascript", "icon.svg": "image/svg+xml"}
_HEADERS = {"Cache-Control": "max-age=31536000, immutable", "X-Content-Type-Options": "nosniff"}

router = APIRouter()


@cache
def asset_url(name: str) -> str:
    """It changes with the content, so browsers may keep each for ever."""
    return f"/static/{name}?v={bytes_digest(asset(name).encode())[:12]}"


@router.get("/static/{name}")
async def static(name: str) -> Response:
    if name not in _TYPES:
        raise not_found("file", "there is no such file.")
    return Response(asset(name), headers=_HEADERS, media_type=_TYPES[name])
