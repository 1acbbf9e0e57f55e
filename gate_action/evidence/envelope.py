"""DSSE envelopes (github.com/secure-systems-lab/dsse). msgspec writes `bytes` as base64."""

import os
from typing import Self

from msgspec import Struct

lazy from gate_action.evidence.keys import PublicKey, SigningKey


class Signature(Struct, frozen=True):
    sig: bytes
    keyid: str = ""


class Envelope(Struct, frozen=True, rename="camel"):
    payload: bytes
    payload_type: str
    signatures: tuple[Signature, ...] = ()

    @classmethod
    def wrap(cls, payload: bytes, payload_type: str, key: SigningKey | None) -> Self:
        if key is None:
            return cls(payload, payload_type)
        signature = Signature(key.sign(_to_sign(payload, payload_type)), key.public.id)
        return cls(payload, payload_type, (signature,))

    @property
    def key_ids(self) -> tuple[str, ...]:
        return tuple(signature.keyid for signature in self.signatures)

    def signed_by(self, key: PublicKey) -> bool:
        """A `keyid` is only a hint that anyone can write, so every signature is tried."""
        data = _to_sign(self.payload, self.payload_type)
        return any(key.signed(data, signature.sig) for signature in self.signatures)


def configured_key() -> SigningKey | None:
    """The key in `GATE_SIGNING_KEY`. A fork's job sees secrets as empty, which is no key."""
    pem = os.environ.get("GATE_SIGNING_KEY", "").strip()
    if not pem:
        return None
    return SigningKey.from_pem(os.fsencode(pem))


def _to_sign(payload: bytes, payload_type: str) -> bytes:
    kind = payload_type.encode()
    return b"DSSEv1 %d %b %d %b" % (len(kind), kind, len(payload), payload)
