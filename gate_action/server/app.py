"""Puts the routers together."""

from fastapi import APIRouter, Depends, FastAPI

from gate_action import __version__
from gate_action.remote.protocol import MAX_UPLOAD_BYTES, Failure
from gate_action.server.api import about, access, jobs, releases, runs, traces, uploads
from gate_action.server.api.dependencies import bearer_caller
from gate_action.server.api.failures import answer_failures
from gate_action.server.jobs.workers import working
from gate_action.server.services import Services

MAX_BODY_BYTES = 64 * 1024  # Wherever a router sets no other limit.


def create_app(services: Services) -> FastAPI:
    app = FastAPI(
        title="Gate Action",
        version=__version__,
        lifespan=working,
        openapi_url=None,  # It is served behind the token, and with no page from another host.
        max_body_size=MAX_BODY_BYTES,
        responses={"4XX": {"model": Failure}},
    )
    app.state.services = services
    answer_failures(app)
    app.include_router(access.router)
    app.include_router(_guarded_api())
    return app


def _guarded_api() -> APIRouter:
    """Whatever is added here needs a token, whether or not its routes ask who is calling."""
    api = APIRouter(dependencies=[Depends(bearer_caller)])
    api.include_router(about.router)
    api.include_router(runs.router)
    api.include_router(releases.router)
    api.include_router(uploads.router, max_body_size=MAX_UPLOAD_BYTES)
    api.include_router(
        traces.router,
        max_body_size=MAX_UPLOAD_BYTES,
        responses={code: {"description": "OTLP's `Status`."} for code in (400, 413)},
    )
    api.include_router(jobs.router, max_body_size=MAX_UPLOAD_BYTES)
    return api
