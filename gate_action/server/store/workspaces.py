"""Workspaces: each has its own tokens, runs, datasets and releases."""

import re
import time

from sqlalchemy import Connection, select

from gate_action.model.errors import InputError
from gate_action.server.store.database import insert_new
from gate_action.server.store.tables import workspaces

DEFAULT = "default"


def create(connection: Connection, name: str) -> bool:
    """False if it was there already."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}", name):
        raise InputError(
            f"`{name}` cannot name a workspace.",
            fix="Use up to 64 letters, digits, dots, dashes and underscores.",
        )
    return insert_new(connection, workspaces, name=name, created_at=time.time())


def names(connection: Connection) -> list[str]:
    return sorted(connection.scalars(select(workspaces.c.name)))
