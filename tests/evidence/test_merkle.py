from hashlib import sha256

from hypothesis import given
from hypothesis import strategies as st

from gate_action.evidence import merkle


def tree_hash(lines):
    """RFC 6962, section 2.1, as it is written there."""
    if len(lines) < 2:
        return sha256(b"".join(b"\0" + line for line in lines)).digest()
    split = 1 << (len(lines) - 1).bit_length() - 1
    return sha256(b"\1" + tree_hash(lines[:split]) + tree_hash(lines[split:])).digest()


def path_of(index, lines):
    """RFC 6962, section 2.1.1."""
    if len(lines) == 1:
        return []
    split = 1 << (len(lines) - 1).bit_length() - 1
    if index < split:
        return [*path_of(index, lines[:split]), tree_hash(lines[split:]).hex()]
    return [*path_of(index - split, lines[split:]), tree_hash(lines[:split]).hex()]


@given(st.lists(st.binary(max_size=8), max_size=70))
def test_roots_and_audit_paths_follow_the_rfc(lines):
    leaves = merkle.leaf_hashes(lines)
    assert merkle.root(leaves) == tree_hash(lines).hex()
    for index in range(len(lines)):
        assert merkle.audit_path(leaves, index) == path_of(index, lines)
