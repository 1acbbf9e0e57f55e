"""`gate verify`."""

from pathlib import Path

import click
from msgspec import convert, structs

from gate_action.cli.common import PATH, json_option, say, say_json, workspace_option
from gate_action.evidence.files import HOME, decode_stored
from gate_action.evidence.folder import COUNTERSIGNATURE, ENVELOPE, RunFolder, find_run
from gate_action.evidence.keys import PublicKey
from gate_action.evidence.releases import (
    RECEIPT,
    Release,
    chain_faults,
    local_chain_path,
    read_chain,
    receipt_faults,
)
from gate_action.evidence.verify import Verification
from gate_action.evidence.verify import verify as verify_run
from gate_action.model.errors import Exit, InputError
from gate_action.remote.settings import configured
lazy from gate_action.remote.client import connect
lazy from gate_action.remote.releases import release_chain


@click.command(short_help="Check that a run is as it was sealed.")
@click.argument("run_dir", type=PATH)
@click.option(
    "--public-key",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="The key that must have signed the run: yours, or the server's.",
)
@click.option("--case", "case_id", metavar="ID", help="Prove this row alone.")
@workspace_option
@json_option
def verify(
    run_dir: str, public_key: Path | None, case_id: str | None, workspace: str | None, as_json: bool
) -> int:
    """Check that a run, and its agent's release record, are as they were sealed."""
    key = PublicKey.from_pem(public_key.read_bytes(), public_key) if public_key else None
    run = find_run(run_dir)
    found = verify_run(run, key, case_id)
    releases = "" if found.faults or case_id else _check_releases(run, key, workspace, found)
    found.authentic &= not found.faults
    if as_json:
        extra = {"run_dir": run.location, "valid": not found.faults, "releases": releases}
        say_json(extra | structs.asdict(found))
    else:
        say("\n".join(filter(None, [*_account(run, found), releases])))
    return Exit.FAILED if found.faults else Exit.PASSED


def _check_releases(
    run: RunFolder, key: PublicKey | None, workspace: str | None, found: Verification
) -> str:
    """Adds to the faults found, and says what was checked."""
    path = run.path / RECEIPT
    try:
        receipt = decode_stored(path.read_bytes(), Release, path) if path.exists() else None
        chain, signer = _chain(run, receipt, workspace)
    except InputError as error:
        if error.problem.code != "damaged":
            raise
        found.faults.append(error.problem.summary)
        return ""
    found.faults += chain_faults(chain or [])
    if receipt:
        sealer = key if key and run.envelopes()[signer].signed_by(key) else None
        found.faults += receipt_faults(run, receipt, chain, sealer)
    return "" if found.faults else _standing(receipt, chain, key)


def _standing(receipt: Release | None, chain: list[Release] | None, key: PublicKey | None) -> str:
    holds = f"the record's chain of {len(chain or [])} holds."
    if receipt is None:
        return f"This run is not a release; {holds}" if chain else ""
    claim = f"It claims to be release {receipt.sequence}"
    if key and not receipt.signed_by(key):
        return f"{claim}; this key did not sign that entry."
    if chain is None:
        return f"{claim}; the record is not here to check that."
    return f"This is release {receipt.sequence}; {holds}"


def _chain(
    run: RunFolder, receipt: Release | None, workspace: str | None
) -> tuple[list[Release] | None, str]:
    """The agent's releases where they can be reached, and the envelope with the same signer."""
    countersignature = run.envelopes().get(COUNTERSIGNATURE)
    server_keys = {s.keyid for s in countersignature.signatures} if countersignature else set()
    if not (receipt and server_keys & {s.keyid for s in receipt.signatures}):
        homes = (run.path.resolve().parent.parent, HOME)
        paths = [local_chain_path(run.record.agent_id, home) for home in homes]
        return next((read_chain(path) for path in paths if path.exists()), None), ENVELOPE
    if not (server := configured(workspace)):
        return None, COUNTERSIGNATURE
    entries = release_chain(connect(server), run.record.run_id)
    return convert(entries, list[Release]), COUNTERSIGNATURE


def _vouched(found: Verification, commit: str) -> str:
    """A server signs a pull request's run too, so its signature says little without these."""
    claims = (found.statement or {}).get("claims") or {}
    names = [name for name in ("repository", "ref", "event", "commit") if claims.get(name)]
    facts = ", ".join(f"{name} {claims[name]!r}" for name in names)
    if not facts or claims.get("commit", "").startswith(commit):
        return facts and f"\nThe server verified its {facts}."
    return (
        f"\nIt says that it graded commit {commit!r}, which the server did not verify."
        f"\nThe job that uploaded it had {facts}."
    )


def _account(run: RunFolder, found: Verification) -> list[str]:
    if found.faults:
        return [f"MISMATCH in {run.location}:", *(f"  {fault}" for fault in found.faults)]
    record, proof = run.record, found.proof
    checked = (
        f"case `{proof.case}` is row {proof.index + 1} of {proof.size}, as sealed"
        if proof
        else f"all {record.decision.counts.total} rows are as sealed"
    )
    if found.authentic:
        trust = f"The run is authentic: this key signed it.{_vouched(found, record.ci.commit)}"
    elif found.signed:
        trust = "The run is signed; pass `--public-key FILE` to check by whom."
    else:
        trust = "The run is unsigned: its digests agree, but anyone could have made them."
    return [f"OK: run {record.run_id} ({record.decision.status}); {checked}.", trust]
