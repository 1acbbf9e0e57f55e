"""The in-toto statement that seals a run: by its maker, and again by a server that keeps it."""

from typing import Any

from msgspec import DecodeError, json, to_builtins

from gate_action.evidence.envelope import Envelope
from gate_action.model.digest import bytes_digest
from gate_action.model.run import Run
lazy from gate_action.evidence.keys import SigningKey

PAYLOAD_TYPE = "application/vnd.in-toto+json"
PREDICATE_TYPE = "https://github.com/gate-action/gate-action/run/v1"


def seal(record: bytes, key: SigningKey | None, claims: dict[str, Any] | None = None) -> Envelope:
    """Seals the exact bytes of `run.json`. `claims` are what a server verified of the uploader."""
    run = json.decode(record, type=Run)
    predicate = {
        "run_id": run.run_id,
        "verdict": run.decision.gate_verdict,
        "status": run.decision.status,
        "commit": run.ci.commit,
        "agent": {"id": run.agent_id, "version": run.agent_version},
        "partial": run.partial,
        "rows": run.decision.counts.total,
        "digests": to_builtins(run.digests),
    }
    statement = {
        "_type": "https://in-toto.io/Statement/v1",
        "subject": _subject(record),
        "predicateType": PREDICATE_TYPE,
        "predicate": predicate if claims is None else {**predicate, "claims": claims},
    }
    return Envelope.wrap(json.encode(statement), PAYLOAD_TYPE, key)


def sealed_predicate(envelope: Envelope, record: bytes) -> dict[str, Any] | None:
    """What the envelope says of this `run.json`; None if it seals anything else."""
    try:
        statement = json.decode(envelope.payload)
    except DecodeError:
        return None
    match envelope.payload_type, statement:
        case kind, {"subject": subject, "predicateType": about, "predicate": dict() as predicate}:
            if (kind, about, subject) == (PAYLOAD_TYPE, PREDICATE_TYPE, _subject(record)):
                return predicate
    return None


def _subject(record: bytes) -> list[dict[str, Any]]:
    return [{"name": "run.json", "digest": {"sha256": bytes_digest(record)}}]
