"""Spends a verified OIDC token on an access token, and logs every attempt."""

import json
import logging
import time
from contextlib import suppress
from http import HTTPStatus

from sqlalchemy import Connection

from gate_action.remote.protocol import Grant
from gate_action.server.errors import Refusal, not_found
from gate_action.server.oidc.verify import (
    LEEWAY_SECONDS,
    Verified,
    Verifier,
    read_fields,
    refusal,
    unverified,
)
from gate_action.server.origin import Caller
from gate_action.server.store import admission, tokens, workspaces
from gate_action.server.store.database import Database

# An access token lasts as long as the OIDC token would have, within these bounds: a job that is
# handed one token for its whole length cannot exchange a second time.
MIN_ACCESS_SECONDS = 15 * 60
MAX_ACCESS_SECONDS = 60 * 60
_CLOCK_MARGIN = 60 * 60  # Between processes, so that none forgets a token that another would take.
_LOGGED_CHARACTERS = 300

_log = logging.getLogger(__name__)


def exchange(database: Database, verifier: Verifier, token: str, workspace: str) -> Grant:
    outcome = "error"
    try:
        grant = _exchange(database, verifier, token, workspace)
        outcome = "accepted"
        return grant
    except Refusal as error:
        outcome = f"refused ({error.code})"
        raise
    finally:
        _log.info("OIDC exchange %s: %s", outcome, _claimed(token))


def _exchange(database: Database, verifier: Verifier, token: str, workspace: str) -> Grant:
    if not verifier.trust.audience:
        raise Refusal(
            HTTPStatus.SERVICE_UNAVAILABLE,
            "oidc_not_configured",
            "this server does not take OIDC tokens.",
            "Set GATE_GITHUB_OIDC_AUDIENCE on the server.",
        )
    verified = verifier.verify(token)
    left = int(verified.expires_at - time.time())
    seconds = min(max(left, MIN_ACCESS_SECONDS), MAX_ACCESS_SECONDS)
    with database.writing() as connection:
        _spend(connection, verified)
        if workspace not in workspaces.names(connection):
            fix = "Correct GATE_WORKSPACE, or run `gate workspaces create` on the server."
            raise not_found("workspace", f"there is no workspace `{workspace}`.", fix)
        caller = Caller(workspace, verified.claims)
        return Grant(tokens.issue(connection, caller, verified.claims.scope, seconds), seconds)


def _spend(connection: Connection, verified: Verified) -> None:
    keep_until = verified.expires_at + LEEWAY_SECONDS + _CLOCK_MARGIN
    if not admission.spend(connection, verified.digest, keep_until):
        raise refusal(
            "token_spent",
            "it was exchanged before.",
            "Give each `gate` command its own GATE_CI_OIDC_TOKEN, or set GATE_CI_OIDC_TOKEN_URL.",
        )
    owner = verified.claims.owner
    if owner and not admission.pin(connection, owner, verified.claims.owner_id):
        raise refusal(
            "owner_changed",
            f"the name `{owner}` has passed to another account since it was first seen here.",
            f"If that account is yours, run `gate tokens unpin {owner}` on the server. If not, "
            "take the name out of GATE_CI_OIDC_ALLOWED_REPOSITORIES.",
        )


def _claimed(token: str) -> str:
    """As JSON, so that a forged claim cannot forge a line of the log."""
    fields = dict.fromkeys(("repository", "commit", "ref", "workflow_run_id"), "")
    with suppress(Refusal):
        payload = unverified(token)[1]
        fields = {"issuer": str(payload.get("iss", "")), **read_fields(payload)}
    return json.dumps({name: value[:_LOGGED_CHARACTERS] for name, value in fields.items()})
