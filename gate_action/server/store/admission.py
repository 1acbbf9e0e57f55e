"""What the exchange remembers: the OIDC tokens that were spent, and whose each name is."""

import time

from sqlalchemy import Connection, select

from gate_action.server.store.database import insert_new
from gate_action.server.store.tables import owners, spent_tokens


def spend(connection: Connection, digest: str, keep_until: float) -> bool:
    """False if it was spent before."""
    connection.execute(spent_tokens.delete().where(spent_tokens.c.keep_until < time.time()))
    return insert_new(connection, spent_tokens, digest=digest, keep_until=keep_until)


def pin(connection: Connection, owner: str, owner_id: str) -> bool:
    """False if the name first came with another id. No id pins nothing, and matches no pin."""
    if owner_id:
        insert_new(connection, owners, name=owner, owner_id=owner_id)
    another = select(owners).where(owners.c.name == owner, owners.c.owner_id != owner_id)
    return connection.execute(another).first() is None


def unpin(connection: Connection, owner: str) -> bool:
    return connection.execute(owners.delete().where(owners.c.name == owner)).rowcount > 0
