"""An agent's release record: signed entries, each holding the digest of the one before."""

import fcntl
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote

from msgspec import Struct, json, structs

from gate_action.evidence.envelope import Envelope, Signature, configured_key
from gate_action.evidence.files import (
    HOME,
    decode_stored,
    make_home,
    readable_json,
)
from gate_action.evidence.folder import RunFolder
from gate_action.evidence.verify import verify
from gate_action.manifest.paths import write_atomically
from gate_action.model.digest import bytes_digest
from gate_action.model.errors import Exit, ServiceError
from gate_action.model.run import Run
lazy from gate_action.evidence.keys import PublicKey, SigningKey

RECEIPT = "release.json"
_PAYLOAD_TYPE = "application/vnd.gate-action.release+json"


class Release(Struct, frozen=True, kw_only=True):
    format: int = 1
    agent_id: str
    agent_version: str
    sequence: int  # From 1.
    run_id: str
    run_digest: str  # Of `run.json`.
    commit: str
    promoted_at: str
    previous: str | None
    digest: str = ""  # This and `signatures` cover all the fields above.
    signatures: tuple[Signature, ...] = ()

    @property
    def body(self) -> bytes:
        fields = structs.asdict(self)
        del fields["digest"], fields["signatures"]
        return json.encode(fields, order="sorted")

    @property
    def edited(self) -> bool:
        return self.digest != bytes_digest(self.body)

    def signed_by(self, key: PublicKey) -> bool:
        return Envelope(self.body, _PAYLOAD_TYPE, self.signatures).signed_by(key)


def obstacle(run: Run) -> str | None:
    """Why a run cannot be a release, whoever signed it."""
    if run.problem or run.decision.exit_code != Exit.PASSED:
        return "the run did not pass"
    if run.partial:
        return f"the run is partial ({run.partial})"
    if run.missed_baseline:
        return "the run was never compared with its baseline, which could not be fetched"
    return None


def next_release(last: Release | None, record: bytes, key: SigningKey) -> Release:
    """The entry after `last` for a `run.json`. The caller makes sure that `last` stays last."""
    run = json.decode(record, type=Run)
    release = Release(
        agent_id=run.agent_id,
        agent_version=run.agent_version,
        sequence=last.sequence + 1 if last else 1,
        run_id=run.run_id,
        run_digest=bytes_digest(record),
        commit=run.ci.commit,
        promoted_at=datetime.now(UTC).isoformat(timespec="seconds"),
        previous=last.digest if last else None,
    )
    signatures = Envelope.wrap(release.body, _PAYLOAD_TYPE, key).signatures
    return structs.replace(release, digest=bytes_digest(release.body), signatures=signatures)


def chain_faults(chain: Sequence[Release]) -> list[str]:
    faults = []
    for last, release in zip([None, *chain], chain, strict=False):
        if release.edited:
            faults.append(f"release {release.sequence} was edited")
        expected = (last.sequence + 1, last.digest) if last else (1, None)
        if (release.sequence, release.previous) != expected:
            faults.append(f"release {release.sequence} does not follow the entry before it")
    return faults


def receipt_faults(
    run: RunFolder, receipt: Release, chain: Sequence[Release] | None, key: PublicKey | None
) -> list[str]:
    """`key` is given when it must have signed this run's entry, which pins all earlier ones."""
    name, faults = f"release {receipt.sequence}", []
    if receipt.edited:
        faults.append(f"{name} was edited in {RECEIPT}")
    if receipt.run_digest != bytes_digest(run.record_bytes):
        faults.append(f"{name} is of another run")
    if chain is not None and receipt not in chain:
        faults.append(f"{name}, this run's, is missing from the record")
    if key and not receipt.signed_by(key):
        faults.append(f"{name} was not signed with this key")
    return faults


def local_chain_path(agent_id: str, home: Path = HOME) -> Path:
    return home / "releases" / f"{quote(agent_id, safe='')}.jsonl"


def read_chain(path: Path) -> list[Release]:
    lines = path.read_bytes().splitlines() if path.exists() else []
    return [decode_stored(line, Release, path) for line in lines]


def keep_receipt(run: RunFolder, release: object) -> None:
    """A copy of the entry stays with the run, so that cutting off the chain's end shows too."""
    write_atomically(run.path / RECEIPT, readable_json(release))


def promote_locally(run: RunFolder) -> Release:
    """Appends a run that has no `obstacle`, once, however many processes promote at a time."""
    key = configured_key()
    if key is None or not run.signed:
        raise ServiceError(
            "only a signed run can be promoted, and this one is unsigned.",
            fix="A run is signed as it is made: set GATE_SIGNING_KEY to a key from `gate keygen`, "
            "and run the gate again with `--promote`. Or set GATE_API_URL, for a server to sign.",
            code="unsigned",
        )
    if faults := verify(run, key.public).faults:
        raise ServiceError(
            f"only a run as this key signed it can be promoted: {faults[0]}.",
            fix="Run the gate again, with `--promote`.",
            code="run_altered",
        )
    path = local_chain_path(run.record.agent_id, make_home())
    path.parent.mkdir(exist_ok=True)
    with path.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        chain = read_chain(path)
        if faults := chain_faults(chain):
            raise ServiceError(
                f"the release record is broken: {faults[0]}.",
                fix="Restore the file from a backup before promoting again.",
                file=path,
                code="release_record_broken",
            )
        digest = bytes_digest(run.record_bytes)
        release = next((entry for entry in chain if entry.run_digest == digest), None)
        if release is None:
            release = next_release(chain[-1] if chain else None, run.record_bytes, key)
            write_atomically(path, json.Encoder().encode_lines([*chain, release]))
    keep_receipt(run, release)
    return release
