"""Merkle trees as RFC 6962 defines them. A level of a tree is its hashes, end to end."""

from collections.abc import Iterable
from hashlib import sha256

SIZE = 32


def leaf_hashes(lines: Iterable[bytes]) -> bytes:
    """The lowest level, for lines without their line ends."""
    return b"".join([sha256(b"\0" + line).digest() for line in lines])


def split(level: bytes) -> list[bytes]:
    return [level[start : start + SIZE] for start in range(0, len(level), SIZE)]


def root(leaves: bytes) -> str:
    while len(leaves) > SIZE:
        leaves = _parents(leaves)
    return (leaves or sha256().digest()).hex()


def audit_path(leaves: bytes, index: int) -> list[str]:
    """The siblings that lead from one leaf to the root, lowest first."""
    path = []
    while len(leaves) > SIZE:
        start = (index ^ 1) * SIZE
        if sibling := leaves[start : start + SIZE]:
            path.append(sibling.hex())
        leaves, index = _parents(leaves), index // 2
    return path


def _parents(level: bytes) -> bytes:
    """A last node without a sibling moves up unchanged, which gives the RFC's uneven split."""
    pair = 2 * SIZE
    paired = len(level) - len(level) % pair
    parents = [sha256(b"\1" + level[at : at + pair]).digest() for at in range(0, paired, pair)]
    return b"".join(parents) + level[paired:]
