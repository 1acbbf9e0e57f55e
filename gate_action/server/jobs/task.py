"""The folder through which the server hands a job to its child process, and gets the run back."""

from typing import Any

from msgspec import Raw, Struct

from gate_action.remote.protocol_jobs import Order

TIMEOUT_SECONDS = 1800

TASK = "task.json"
TRACES = "traces.jsonl"
BASELINE = "baseline"  # A run folder.
LOG = "cases.log"
PROBLEM = "problem.json"


class Task(Struct, frozen=True):
    id: str
    order: Order
    suite: Raw
    endpoint: dict[str, Any] | None  # Keys of a manifest's `agent`.
    judge: dict[str, Any] | None  # Likewise of its `judge`.
