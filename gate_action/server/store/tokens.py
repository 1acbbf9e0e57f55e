"""Bearer tokens. Only their SHA-256 is stored; they are too random to need a slow hash."""

import secrets
import time
from datetime import UTC, datetime

from msgspec import Struct, json
from sqlalchemy import Connection, func, or_, select

from gate_action.model.digest import bytes_digest
from gate_action.server.origin import Caller, Claims
from gate_action.server.store.tables import tokens

_ID_LENGTH = 12


class ApiToken(Struct, frozen=True):
    id: str
    name: str
    workspace: str
    created_at: datetime


def issue(connection: Connection, caller: Caller, name: str, seconds: float | None = None) -> str:
    """A new token that stands for `caller`, for `seconds` or until it is revoked."""
    token, now = f"gate_{secrets.token_urlsafe(32)}", time.time()
    connection.execute(tokens.delete().where(tokens.c.expires_at < now))
    connection.execute(
        tokens.insert().values(
            digest=digest(token),
            workspace=caller.workspace,
            name=name,
            created_at=now,
            expires_at=None if seconds is None else now + seconds,
            claims=caller.claims and json.encode(caller.claims),
        )
    )
    return token


def holder(connection: Connection, token: str) -> Caller | None:
    return holder_of_digest(connection, digest(token))


def holder_of_digest(connection: Connection, stored: str) -> Caller | None:
    alive = or_(tokens.c.expires_at.is_(None), tokens.c.expires_at > time.time())
    row = connection.execute(select(tokens).where(tokens.c.digest == stored, alive)).first()
    if row is None:
        return None
    return Caller(row.workspace, row.claims and json.decode(row.claims, type=Claims))


def token_id(token: str) -> str:
    """Names a token without giving it away."""
    return digest(token)[:_ID_LENGTH]


def api_tokens(connection: Connection) -> list[ApiToken]:
    rows = connection.execute(
        select(tokens).where(tokens.c.claims.is_(None)).order_by(tokens.c.created_at)
    )
    return [
        ApiToken(
            row.digest[:_ID_LENGTH],
            row.name,
            row.workspace,
            datetime.fromtimestamp(int(row.created_at), UTC),
        )
        for row in rows
    ]


def revoke(connection: Connection, id: str) -> None:
    connection.execute(tokens.delete().where(func.substr(tokens.c.digest, 1, _ID_LENGTH) == id))


def digest(token: str) -> str:
    return bytes_digest(token.encode(errors="replace"))
