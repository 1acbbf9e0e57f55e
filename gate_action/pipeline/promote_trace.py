"""Turns a failure into a regression case, provided that the case would have caught it."""

import os
import re
from contextlib import closing
from dataclasses import dataclass, replace

from msgspec import convert, structs, to_builtins

from gate_action.agents.replay.recording import recording_beside, write_recording
from gate_action.cases.identity import input_digest
from gate_action.cases.regressions import read_cases
from gate_action.cases.writing import new_case_path, write_case
from gate_action.manifest.project import Project
from gate_action.model.attempt import Attempt
from gate_action.model.case import Case, CaseStatus, Expect, ExpectedTool, Regression, Replay
from gate_action.model.digest import value_digest
from gate_action.model.errors import InputError
from gate_action.model.result import Check
from gate_action.pipeline.failures import Failure
from gate_action.pipeline.grade import grade
from gate_action.pipeline.plan import make_plan
from gate_action.pipeline.promote_mask import with_stand_ins
from gate_action.pipeline.request import Request
from gate_action.privacy import Masker, StandIns, environment_secrets
from gate_action.traces.conventions import PSEUDO_TOOLS

_ID_WORDS = 6


@dataclass(frozen=True)
class Wishes:
    """What the user adds to what the failure itself shows."""

    expect: Expect
    status: CaseStatus
    id: str | None
    input: str | None


def promote_failure(project: Project, failure: Failure, wishes: Wishes) -> tuple[Case, list[Check]]:
    """The case as it was written, and the checks that the failure fails."""
    secrets = environment_secrets(os.environ)
    case = _drafted(failure, wishes, Masker(secrets))
    path = new_case_path(project, case.id)
    _require_new(project, case)
    stand_ins = StandIns(secrets)
    case = with_stand_ins(case, stand_ins, failure.recording)
    # A replay has only the stand-ins, so the source must fail with them.
    attempt = convert(stand_ins.replace_value(to_builtins(failure.attempt)), Attempt)
    failed = _failed_checks(project, case, replace(failure, attempt=attempt))
    if failure.recording and case.regression:
        write_recording(recording_beside(path), failure.recording, stand_ins)
        case.regression = structs.replace(case.regression, recording=str(recording_beside(path)))
    case.file = project.relative(path)
    write_case(path, case)
    return case, failed


def _drafted(failure: Failure, wishes: Wishes, masker: Masker) -> Case:
    prompt = wishes.input or failure.input
    if not prompt:
        raise InputError(
            "this trace does not show what the agent was asked.",
            fix="Give it with `--input TEXT`, or turn on content capture in the instrumentation.",
        )
    ran = {call.name for call in failure.attempt.tools or ()}
    asked = [name for name in failure.attempt.tools_requested if not name.startswith(PSEUDO_TOOLS)]
    names = [name for name in asked if name not in ran] + [t.name for t in wishes.expect.tools]
    tools = tuple(ExpectedTool(n) for n in dict.fromkeys(names) if n not in wishes.expect.tools_not)
    expect = structs.replace(wishes.expect, no_error=True, tools=tools)
    # A recorded result would hide the fix in a tool that failed, and one that never ran has none.
    broken = [call.name for call in failure.attempt.tools or () if call.error]
    live = dict.fromkeys(broken + [tool.name for tool in tools if tool.name not in ran], "live")
    replay = convert({"tools": {"default": "recorded", **live}}, Replay)
    row = failure.row or Case("", input_digest(prompt, ()), prompt, "", 0)
    return structs.replace(
        row,
        id=wishes.id or _readable_id(masker.mask(prompt), failure),
        prompt=prompt,
        response=None,
        kind="regression",
        regression=Regression(wishes.status, expect, failure.source, replay=replay),
    )


def _readable_id(masked_prompt: str, failure: Failure) -> str:
    words = re.findall("[a-z]{1,20}", masked_prompt[:500].lower())[:_ID_WORDS]
    return "-".join([*(words or ["case"]), value_digest(failure.source)[:4]])


def _require_new(project: Project, case: Case) -> None:
    if twin := next((old for old in read_cases(project) if old.id == case.id), None):
        raise InputError(
            f"there is a case `{case.id}` already.",
            fix="Edit or delete that file, or give the new case another `--id`.",
            file=twin.file,
            line=twin.line,
        )


def _failed_checks(project: Project, case: Case, failure: Failure) -> list[Check]:
    plan = make_plan(project, Request())
    with closing(plan.checker):
        result = grade(case, failure.attempt, plan.checker, plan.masker)
    required = [check for check in result.checks if check.required]
    # A run keeps only masked text, so its own verdict stands for the checks that it made.
    failed = [c for c in required if c.status == "FAIL"]
    failed = failed or [c for c in required if c.name in failure.failed_checks]
    if failed:
        return failed
    if unsure := next((check for check in required if check.status == "UNAVAILABLE"), None):
        raise InputError(
            f"`{unsure.name}` could not tell whether the source fails this case: {unsure.reason}",
            fix="Mend that and promote again, or assert something else as well.",
            code="source_unchecked",
        )
    ran = ", ".join(dict.fromkeys(call.name for call in failure.attempt.tools or ())) or "no tool"
    raise InputError(
        f"the source passes its own case, so the case could never catch it. It ran {ran} and "
        "reported no error.",
        fix="Assert what went wrong: `--expect-tool NAME` for a tool that should have run, "
        "`--forbid-tool NAME`, `--judge ID` for a control or evaluator, or `--contains TEXT`.",
        code="source_passes",
    )
