"""Secrets that the first process to need them makes, and the others read."""

from sqlalchemy import Connection, select

from gate_action.server.store.database import insert_new
from gate_action.server.store.tables import secrets


def shared(connection: Connection, name: str, candidate: bytes) -> bytes:
    insert_new(connection, secrets, name=name, value=candidate)
    query = select(secrets.c.value).where(secrets.c.name == name)
    return bytes(connection.execute(query).scalar_one())
