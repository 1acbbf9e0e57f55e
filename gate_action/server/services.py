"""What one server process holds. All that processes share is in the database."""

from dataclasses import dataclass
from typing import Self

from gate_action.evidence.envelope import configured_key
from gate_action.evidence.keys import SigningKey
from gate_action.server.oidc.trust import Trust
from gate_action.server.oidc.verify import Verifier
from gate_action.server.store import secrets
from gate_action.server.store.database import Database, open_database


@dataclass(frozen=True)
class Services:
    database: Database
    key: SigningKey
    verifier: Verifier

    @classmethod
    def from_environment(cls) -> Self:
        verifier = Verifier(Trust.from_environment())
        database = open_database()
        return cls(database, configured_key() or _stored_key(database), verifier)


def _stored_key(database: Database) -> SigningKey:
    with database.writing() as connection:
        pem = secrets.shared(connection, "signing_key", SigningKey.generate().pem)
    return SigningKey.from_pem(pem)
