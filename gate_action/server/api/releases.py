"""Promoting a run, and reading its agent's release record."""

import logging
from http import HTTPStatus
from typing import Any

from fastapi import APIRouter
from msgspec import to_builtins

from gate_action.server.api.dependencies import Authenticated, Server, VisibleRun
from gate_action.server.errors import Refusal
from gate_action.server.store import releases, runs

router = APIRouter(prefix="/v1/runs/{run_id}", tags=["releases"])

_log = logging.getLogger(__name__)


@router.put("/release")
def promote(server: Server, caller: Authenticated, run: VisibleRun) -> dict[str, Any]:
    """Appends the run to its agent's record, once, and returns its entry."""
    why = runs.obstacle(run)
    if not why and not caller.mainline:
        why = "a pull request's or merge queue's job may not promote"
    if why:
        raise Refusal(
            HTTPStatus.FORBIDDEN,
            "not_releasable",
            f"run `{run.run_id}` cannot be a release: {why}.",
            "Promote a whole, passing run, from a push to a branch or tag.",
        )
    with server.database.writing() as connection:
        release = releases.append(connection, run, server.key)
    _log.info("run %r is release %d of %r", run.run_id, release.sequence, run.agent_id)
    return dict(to_builtins(release))


@router.get("/releases")
def release_record(server: Server, run: VisibleRun) -> dict[str, list[dict[str, Any]]]:
    """Every release of the run's agent, oldest first."""
    with server.database.reading() as connection:
        return {"releases": to_builtins(releases.chain(connection, run))}
