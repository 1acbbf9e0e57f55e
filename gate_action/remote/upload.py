"""Sends a finished run to the server. Calling it again goes on where the last call ended."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, Protocol

from gate_action.model.errors import UploadError
from gate_action.model.run import Run
from gate_action.remote.client import Client, Unreachable
from gate_action.remote.protocol import Part, Progress, Receipt, batches, join_lines


class SealedRun(Protocol):
    """A finished run's folder."""

    @property
    def path(self) -> Path: ...

    @property
    def record(self) -> Run: ...

    @property
    def record_bytes(self) -> bytes: ...

    def lines(self, name: str) -> Iterator[bytes]: ...


@dataclass(frozen=True)
class Uploaded:
    report_url: str
    workspace: str
    countersignature: dict[str, Any]


def upload_run(client: Client, run: SealedRun) -> Uploaded:
    """Raises `UploadError` when resuming can finish the job, and `ServiceError` on a refusal."""
    run_id = run.record.run_id
    address = f"/v1/uploads/{run_id}"
    opening = {
        "record": run.record_bytes.decode(),
        "envelope": (run.path / "envelope.json").read_text(encoding="utf-8"),
    }
    try:
        held = client.fetch(Progress, "PUT", address, json=opening)
        _send(client, address, run, "results", held.results)
        _send(client, address, run, "reruns", held.reruns)
        receipt = client.fetch(Receipt, "POST", f"{address}/complete")
    except Unreachable as error:
        raise UploadError(
            f"the run was not uploaded: {error.problem.cause}",
            fix=f"The run is safe in {run.path.as_posix()}.",
        ) from None

    return Uploaded(client.run_url(run_id), receipt.workspace, receipt.countersignature)


def _send(client: Client, address: str, run: SealedRun, part: Part, offset: int) -> None:
    for batch in batches(islice(run.lines(f"{part}.jsonl"), offset, None)):
        client.call("PUT", f"{address}/{part}", query={"offset": offset}, lines=join_lines(batch))
        offset += len(batch)
