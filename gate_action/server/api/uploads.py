"""Uploading a run: open it, send its lines in batches, complete it."""

from dataclasses import dataclass
from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Depends
from msgspec import json
from pydantic import TypeAdapter

from gate_action.remote.protocol import (
    LINES_TYPE,
    MAX_BATCH_LINES,
    MAX_UPLOAD_BYTES,
    Part,
    Progress,
    Receipt,
    split_lines,
)
from gate_action.server.api.dependencies import Authenticated, Offset, RawBody, Server, takes
from gate_action.server.decoding import decode
from gate_action.server.errors import Refusal
from gate_action.server.intake import Intake

router = APIRouter(prefix="/v1/uploads/{run_id}", tags=["uploads"])


@dataclass(frozen=True)
class Opening:
    """The exact text of `run.json` and `envelope.json`."""

    record: str
    envelope: str


async def _intake(server: Server, caller: Authenticated, run_id: str) -> Intake:
    return Intake(server.database, caller, run_id)


Upload = Annotated[Intake, Depends(_intake)]


@router.put("", openapi_extra=takes("application/json", TypeAdapter(Opening).json_schema()))
def open_upload(upload: Upload, body: RawBody) -> Progress:
    """Opens the upload, or says how far it has come."""
    opening = decode(body, Opening, "the body")
    return upload.open(opening.record.encode(), opening.envelope.encode())


@router.put(
    "/{part}",
    status_code=HTTPStatus.NO_CONTENT,
    openapi_extra=takes(LINES_TYPE, {"type": "string", "format": "binary"}),
)
def add_lines(upload: Upload, body: RawBody, part: Part, offset: Offset) -> None:
    """Adds lines of `results.jsonl` or `reruns.jsonl`; `offset` counts those before them."""
    lines = split_lines(body, MAX_BATCH_LINES)
    if len(lines) > MAX_BATCH_LINES:
        detail = f"a batch holds at most {MAX_BATCH_LINES} lines and {MAX_UPLOAD_BYTES} bytes."
        raise Refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "too_large", detail)
    upload.add(part, offset, lines)


@router.post("/complete")
def complete_upload(server: Server, upload: Upload) -> Receipt:
    """Checks the lines against the seal, countersigns the run, and makes it visible."""
    return Receipt(upload.caller.workspace, json.decode(upload.complete(server.key)))
