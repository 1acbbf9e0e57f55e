"""Digests that stored runs and baselines depend on: changing one needs a new format version."""

from hashlib import sha256

from msgspec.json import Encoder

_canonical = Encoder(order="sorted", enc_hook=str).encode


def value_digest(value: object) -> str:
    """64 bits of SHA-256 over a value's canonical JSON: names a case, proves nothing."""
    return sha256(_canonical(value)).hexdigest()[:16]


def bytes_digest(data: bytes) -> str:
    return sha256(data).hexdigest()
