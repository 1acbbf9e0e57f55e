"""Ed25519 keys, read and written as PEM. Import it only to sign or verify: it loads slowly."""

from dataclasses import dataclass
from typing import Self

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.serialization import Encoding, PrivateFormat, PublicFormat

from gate_action.model.digest import bytes_digest
from gate_action.model.errors import InputError, ServiceError

_UNREADABLE = (ValueError, TypeError, UnsupportedAlgorithm)


@dataclass(frozen=True)
class PublicKey:
    key: Ed25519PublicKey

    @classmethod
    def from_pem(cls, pem: bytes, source: object = "") -> Self:
        try:
            key = serialization.load_pem_public_key(pem)
        except _UNREADABLE:
            key = None
        if not isinstance(key, Ed25519PublicKey):
            raise InputError(
                "this is not an Ed25519 public key in PEM form.",
                fix="Pass the gate.pub that `gate keygen` wrote, or the server's public key.",
                file=source,
            )
        return cls(key)

    @property
    def pem(self) -> bytes:
        return self.key.public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)

    @property
    def id(self) -> str:
        return bytes_digest(self.key.public_bytes_raw())

    def signed(self, data: bytes, signature: bytes) -> bool:
        try:
            self.key.verify(signature, data)
        except InvalidSignature:
            return False
        return True


@dataclass(frozen=True)
class SigningKey:
    key: Ed25519PrivateKey

    @classmethod
    def generate(cls) -> Self:
        return cls(Ed25519PrivateKey.generate())

    @classmethod
    def from_pem(cls, pem: bytes) -> Self:
        try:
            key = serialization.load_pem_private_key(pem, password=None)
        except _UNREADABLE:
            key = None
        if not isinstance(key, Ed25519PrivateKey):
            raise ServiceError(
                "the signing key is not an unencrypted Ed25519 private key in PEM form.",
                fix="Set GATE_SIGNING_KEY to the contents of the private key file that "
                "`gate keygen` writes, not to its path.",
                code="bad_signing_key",
            )
        return cls(key)

    @property
    def pem(self) -> bytes:
        plain = serialization.NoEncryption()
        return self.key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, plain)

    @property
    def public(self) -> PublicKey:
        return PublicKey(self.key.public_key())

    def sign(self, data: bytes) -> bytes:
        return self.key.sign(data)
