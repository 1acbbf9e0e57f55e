"""Records regression cases again, with the live model."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Literal

from msgspec import Struct, structs

from gate_action.agents.live import opener
from gate_action.agents.replay import Player, playing
from gate_action.agents.replay.recording import (
    RECORDING_FORMAT,
    UNUSABLE,
    Recording,
    read_recording,
    recording_beside,
    write_recording,
)
from gate_action.cases.regressions import read_cases
from gate_action.cases.writing import set_recording
from gate_action.model.case import Case, Regression, Replay
from gate_action.model.errors import AgentError, InputError
from gate_action.model.result import CaseVerdict
from gate_action.pipeline.grade import grade
from gate_action.pipeline.plan import Plan
from gate_action.pipeline.pool import map_in_order
from gate_action.privacy import StandIns, environment_secrets


class Recorded(Struct, omit_defaults=True):
    id: str
    outcome: Literal["recorded", "current", "failed"]
    recording: str | None = None
    verdict: CaseVerdict | None = None  # Of the run that was recorded.
    reason: str = ""


def record_cases(plan: Plan, cases: Sequence[Case], *, only_stale: bool) -> Iterator[Recorded]:
    """A case that cannot be recorded keeps the recording that it has."""
    if not plan.live:
        raise plan.project.error(
            ("agent",),
            "recording needs an agent that the gate can run.",
            "Give `agent` an `entrypoint`, a `command` or a `url` with `start`.",
        )
    for case in cases:
        plan.checker.prepare(case)
    users = Counter(c.regression.recording for c in read_cases(plan.project) if c.regression)
    shared = {path for path, count in users.items() if path and count > 1}
    start = opener(plan.project, entrypoint=plan.request.entrypoint)
    with closing(plan.checker), playing(plan.project, start, plan.concurrency) as player:

        def work(case: Case) -> Recorded:
            return _record(plan, player, case, only_stale, shared)

        yield from map_in_order(work, cases, plan.concurrency, lambda recorded: None)


def _record(plan: Plan, player: Player, case: Case, only_stale: bool, shared: set[str]) -> Recorded:
    regression = case.regression or Regression()
    own = recording_beside(plan.project.root / case.file)
    path = Path(regression.recording or own)
    old = _usable_recording(path, case) if regression.recording else None
    replayable = old or not regression.recording
    if only_stale and replayable and not _diverges(player, case, regression):
        return Recorded(case.id, "current", plan.project.relative(path) if old else None)
    try:
        attempt, recording = player.record(case, old or Recording(RECORDING_FORMAT, "live"))
    except AgentError as error:
        return Recorded(case.id, "failed", reason=plan.masker.mask(error.problem.cause))
    # A copied case still names its original's recording, and a slip may name any other file.
    if regression.recording in shared or (old is None and path.exists()):
        path = own
    write_recording(path, recording, StandIns(environment_secrets(os.environ), keep=case.prompt))
    if str(path) != regression.recording:
        set_recording(plan.project, case, path.name)
    result = grade(case, attempt, plan.checker, plan.masker)
    reason = next((check.reason for check in result.checks if check.status != "PASS"), "")
    return Recorded(case.id, "recorded", plan.project.relative(path), result.verdict, reason)


def _usable_recording(path: Path, case: Case) -> Recording | None:
    try:
        return read_recording(path, case.id)
    except InputError as error:
        if error.problem.code != UNUSABLE:
            raise
        return None


def _diverges(player: Player, case: Case, regression: Regression) -> bool:
    """Found without calling out, whatever the case's `on_miss`."""
    if regression.replay.model == "live" and not regression.recording:
        return False
    sealed = structs.replace(regression, replay=Replay(tools=regression.replay.tools))
    execution = player.attempt(structs.replace(case, regression=sealed)).execution
    return bool(execution and execution.divergence)
