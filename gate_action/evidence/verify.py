"""Checks a run folder against its seal, and says what differs."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from msgspec import DecodeError, Struct, json

from gate_action.evidence import merkle
from gate_action.evidence.folder import ENVELOPE, LEAVES, RECORD, RERUNS, RESULTS, RunFolder
from gate_action.evidence.statement import sealed_predicate
from gate_action.model.errors import InputError
lazy from gate_action.evidence.keys import PublicKey

MAX_FAULTS_LISTED = 20


class Proof(Struct):
    """An RFC 6962 audit path from one line of `results.jsonl` to the sealed root."""

    case: str
    line: str
    index: int
    size: int
    path: list[str]
    root: str


class Verification(Struct):
    faults: list[str]
    signed: bool = False
    authentic: bool = False  # Only ever against a key that the caller supplied.
    statement: dict[str, Any] | None = None
    proof: Proof | None = None


class _Named(Struct):
    id: str


def verify(
    run: RunFolder, key: PublicKey | None = None, case_id: str | None = None
) -> Verification:
    """With a `case_id`, only that row is checked, and the others need not be there."""
    try:
        found = _verify_seal(run, key)
        if not found.faults and case_id is not None:
            found.proof = _prove(run, case_id, found.faults)
        elif not found.faults:
            found.faults += islice(_result_faults(run), MAX_FAULTS_LISTED)
    except InputError as error:
        if error.problem.code not in ("damaged", "run_unfinished"):
            raise
        found = Verification([error.problem.summary])
    found.authentic &= not found.faults
    return found


def _verify_seal(run: RunFolder, key: PublicKey | None) -> Verification:
    record, envelopes = run.record_bytes, run.envelopes()
    found = Verification([] if ENVELOPE in envelopes else [f"{ENVELOPE} is missing"], run.signed)
    for name, envelope in envelopes.items():
        predicate = sealed_predicate(envelope, record)
        if predicate is None:
            found.faults.append(f"{RECORD} was edited: it is not the one that {name} seals")
        elif key and envelope.signed_by(key):
            found.authentic, found.statement = True, predicate
        elif not found.authentic:
            found.statement = predicate
    if key and not found.authentic and not found.faults:
        mismatch = "no signature on the run is valid for this key"
        found.faults.append(mismatch if found.signed else "the run is unsigned")
    return found


def _sealed_leaves(run: RunFolder) -> bytes | None:
    """The rows' hashes as they were sealed. They need no trust: they must give the root."""
    path = run.path / LEAVES
    leaves = path.read_bytes() if path.exists() else merkle.leaf_hashes(run.lines())
    whole = len(leaves) == run.record.decision.counts.total * merkle.SIZE
    return leaves if whole and merkle.root(leaves) == run.record.digests.results else None


def _result_faults(run: RunFolder) -> Iterator[str]:
    digests = run.record.digests
    reruns = merkle.leaf_hashes(run.lines(RERUNS))
    if (merkle.root(reruns) if reruns else None) != digests.reruns:
        yield f"{RERUNS} was edited"
    leaves = merkle.leaf_hashes(run.lines())
    if merkle.root(leaves) == digests.results:
        return
    if (sealed := _sealed_leaves(run)) is None:
        yield f"{RESULTS} was changed, and so was {LEAVES}, which would tell where"
    else:
        yield from _row_faults(run, merkle.split(leaves), merkle.split(sealed))


def _row_faults(run: RunFolder, leaves: list[bytes], sealed: list[bytes]) -> Iterator[str]:
    places = {leaf: place for place, leaf in enumerate(sealed)}
    missing = set(places.values()) - {places.get(leaf) for leaf in leaves}
    seen: set[bytes] = set()
    last = -1
    for number, (leaf, line) in enumerate(zip(leaves, run.lines(), strict=True), 1):
        place, change = places.get(leaf), None
        if place is None and last + 1 in missing:
            change, last = "edited", last + 1
            missing.remove(last)
        elif place is None:
            change = "added"
        elif leaf in seen:
            change = "repeated"
        else:
            change = f"reordered: it was sealed as line {place + 1}" if place < last else None
            last = place
        seen.add(leaf)
        if change:
            case = f" (case `{name}`)" if (name := _case_id(line)) else ""
            yield f"line {number} of {RESULTS}{case} was {change}"
    for place in sorted(missing):
        yield f"the row sealed as line {place + 1} of {RESULTS} was dropped"


def _prove(run: RunFolder, case_id: str, faults: list[str]) -> Proof | None:
    lines = [line for line in run.lines() if _case_id(line) == case_id]
    sealed = _sealed_leaves(run)
    if len(lines) != 1:
        faults.append(f"case `{case_id}` is {'repeated in' if lines else 'not in'} {RESULTS}")
    elif sealed is None:
        faults.append(f"the rows' hashes ({LEAVES}) do not give the sealed root")
    elif (leaf := merkle.leaf_hashes(lines)) not in (leaves := merkle.split(sealed)):
        faults.append(f"case `{case_id}` was edited or added")
    else:
        index = leaves.index(leaf)
        path = merkle.audit_path(sealed, index)
        return Proof(case_id, lines[0].decode(), index, len(leaves), path, merkle.root(sealed))
    return None


def _case_id(line: bytes) -> str | None:
    try:
        return json.decode(line, type=_Named).id
    except DecodeError, UnicodeDecodeError, RecursionError:
        return None
