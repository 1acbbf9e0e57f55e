"""Browsers' sessions. Only a secret's SHA-256 is stored, and a session ends with its token."""

import secrets
import time

from sqlalchemy import Connection, select

from gate_action.server.origin import Caller
from gate_action.server.store import tokens
from gate_action.server.store.tables import sessions
from gate_action.server.store.workspaces import DEFAULT

SECONDS = 12 * 3600


def begin(connection: Connection, token: str | None) -> str:
    """Returns its secret. Without a token it stands for the default workspace."""
    secret, now = secrets.token_urlsafe(32), time.time()
    connection.execute(sessions.delete().where(sessions.c.expires_at < now))
    row = {"digest": tokens.digest(secret), "token": token and tokens.digest(token)}
    connection.execute(sessions.insert().values(**row, expires_at=now + SECONDS))
    return secret


def holder(connection: Connection, secret: str) -> Caller | None:
    this = (sessions.c.digest == tokens.digest(secret), sessions.c.expires_at > time.time())
    row = connection.execute(select(sessions.c.token).where(*this)).first()
    if row is None:
        return None
    return tokens.holder_of_digest(connection, row.token) if row.token else Caller(DEFAULT)


def end(connection: Connection, secret: str) -> None:
    connection.execute(sessions.delete().where(sessions.c.digest == tokens.digest(secret)))
