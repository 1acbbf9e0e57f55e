"""A run as lists show it. Checking an upload against this keeps its values within their columns."""

from datetime import datetime
from typing import Annotated, Self

from msgspec import structs
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from gate_action.model.decision import GateVerdict, Status
from gate_action.model.run import Run
from gate_action.server.errors import invalid
from gate_action.server.origin import Origin

MAX_LINES = 10_000_000  # Of a run's results, and of its re-runs.
MAX_NAME = 256  # Characters of an agent's id, and of a repository's name.
MAX_LABEL = 1_000  # Characters of the other text that a list shows.

Name = Annotated[str, Field(max_length=MAX_NAME)]
Label = Annotated[str, Field(max_length=MAX_LABEL)]
Count = Annotated[int, Field(ge=0, le=MAX_LINES)]
Number = Annotated[int, Field(ge=-(2**62), le=2**62)]


class RunSummary(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    run_id: str = Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,119}$")
    finished_at: datetime
    agent_id: Name
    agent_version: Label
    suite: Label
    environment: Label
    partial: Label | None
    dataset: Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")] | None
    status: Status
    gate_verdict: GateVerdict
    total: Count
    passed: Count
    failed: Count
    incomplete: Count
    skipped: Count
    ungraded: Count
    warnings: Count
    median_latency_ms: float | None
    total_tokens: Number | None
    verified: bool = Field(description="The fields below come from an OIDC token's claims.")
    repository: Name
    ref: Label
    branch: Label
    event: Label
    commit: Label
    pull_request: Number | None
    mainline: bool = Field(description="Not a pull request's or merge queue's run.")

    @classmethod
    def of(cls, run: Run, origin: Origin) -> Self:
        decision = run.decision
        fields = {
            **structs.asdict(run),
            **structs.asdict(origin),
            **structs.asdict(decision.counts),
            "dataset": run.digests.dataset,
            "status": decision.status,
            "gate_verdict": decision.gate_verdict,
            "warnings": len(decision.warnings),
            "median_latency_ms": decision.median_latency_ms,
            "total_tokens": decision.usage.total_tokens,
        }
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            fault = error.errors()[0]
            raise invalid(f"the run's {fault['loc'][0]} is refused: {fault['msg']}.") from None
