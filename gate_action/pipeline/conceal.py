"""The one place where text is masked and shortened, after grading and before it is kept."""

from typing import Any

from msgspec import json, structs

from gate_action.model.attempt import Attempt, Exchange, ToolCall
from gate_action.model.ci import CiContext
from gate_action.model.errors import Problem
from gate_action.model.result import Check, Result
from gate_action.privacy import Masker

MAX_TEXT_BYTES = 64 * 1024
_ALWAYS_FITS = MAX_TEXT_BYTES // 4  # Characters.
_MARGIN = MAX_TEXT_BYTES // 2  # Characters; more than a value and the words that tell of it.
_CUT = "… [shortened]"


def shorten(text: str) -> str:
    if len(text) <= _ALWAYS_FITS or len(data := text.encode()) <= MAX_TEXT_BYTES:
        return text
    return data[: MAX_TEXT_BYTES - len(_CUT.encode())].decode(errors="ignore") + _CUT


def _kept(raw: str, masker: Masker) -> str:
    """Reads only as far as is needed to fill what is kept, so a cut value is never in it."""
    size = 2 * MAX_TEXT_BYTES
    while len(head := masker.mask(raw[:size])) < MAX_TEXT_BYTES + _MARGIN and size < len(raw):
        size *= 2
    return shorten(head)


def conceal_ci(ci: CiContext, masker: Masker) -> CiContext:
    """What a change's author words freely. Commits and the base branch are for git to find."""
    name = masker.mask_name
    labels = tuple(map(name, ci.labels))
    return structs.replace(ci, branch=name(ci.branch), ref=name(ci.ref), labels=labels)


def conceal_problem(problem: Problem, masker: Masker) -> Problem:
    cause, fix = (_kept(text, masker) for text in (problem.cause, problem.fix))
    return structs.replace(problem, cause=cause, fix=fix)


def has_nothing_to_conceal(attempt: Attempt, prompt: str, masker: Masker) -> bool:
    masker = _told(masker, prompt)
    value = json.decode(encoded := json.encode(attempt))
    return len(encoded) <= MAX_TEXT_BYTES and masker.mask_value(value) == value


def conceal(result: Result, masker: Masker) -> Result:
    """Masks a result in place. Most need nothing, which one look at all their text shows."""
    remarks = result.reason
    for check in result.checks:
        remarks = f"{remarks}\n{check.reason}"
        if check.got or check.expected:
            remarks = f"{remarks}\n{check.got}\n{check.expected}"
    expected = "" if result.expected == result.output else result.expected
    texts = f"{result.prompt}\n{result.output}\n{expected}\n{remarks}"
    if result.transcript:
        masker = _told(masker, *(turn.user for turn in result.transcript))
    if len(texts) > _ALWAYS_FITS or masker.may_change(texts):
        masker = _told(masker, result.prompt, result.output, expected)
        _conceal_texts(result, remarks, masker)
    if result.execution:
        _conceal_execution(result, masker)
    return result


def _told(masker: Masker, *texts: str | None) -> Masker:
    """A number that the user calls a phone is one in the reply and in a tool's arguments too."""
    return masker.told_by(*(text[:_ALWAYS_FITS] for text in texts if text))


def _conceal_texts(result: Result, remarks: str, masker: Masker) -> None:
    output, expected = result.output, result.expected
    result.prompt = _kept(result.prompt, masker)
    result.output = output and _kept(output, masker)
    result.expected = result.output if expected == output else expected and _kept(expected, masker)
    changed = result.output != output or result.expected != expected
    if changed or len(remarks) > _ALWAYS_FITS or masker.may_change(remarks):
        result.checks = [_check(check, output, expected, masker) for check in result.checks]
        result.reason = _kept(result.reason, masker)


def _check(check: Check, output: str | None, expected: str | None, masker: Masker) -> Check:
    reason, parts = check.reason, {}
    for name, whole in (("got", output), ("expected", expected)):
        part = getattr(check, name)
        # Cut out of its text, a part may no longer be recognised as what was masked there.
        if part and whole and part in whole and part not in masker.mask(_around(part, whole)):
            hidden = masked if (masked := masker.mask(part)) != part else "[masked]"
            reason, part = reason.replace(part, hidden), hidden
        parts[name] = part and _kept(part, masker)
    return structs.replace(check, reason=_kept(reason, masker), **parts)


def _around(part: str, whole: str) -> str:
    start = whole.index(part)
    return whole[max(0, start - _MARGIN) : start + len(part) + _MARGIN]


def _conceal_execution(result: Result, masker: Masker) -> None:
    def text(raw: str | None) -> str | None:
        return raw and _kept(raw, masker)

    def value(raw: Any) -> Any:
        masked = masker.mask_value(raw)
        encoded = json.encode(masked)
        return masked if len(encoded) <= MAX_TEXT_BYTES else shorten(encoded.decode())

    def tools(calls: tuple[ToolCall, ...] | None) -> tuple[ToolCall, ...] | None:
        return calls and tuple(
            ToolCall(text(call.name) or "", value(call.args), value(call.result), text(call.error))
            for call in calls
        )

    result.error = text(result.error)
    result.tools = tools(result.tools)
    result.transcript = tuple(
        Exchange(text(turn.user) or "", text(turn.reply), tools(turn.tools), text(turn.error))
        for turn in result.transcript
    )
    result.spans = tuple(
        structs.replace(span, name=text(span.name), error=text(span.error)) for span in result.spans
    )
    if result.execution and result.execution.divergence:
        divergence = text(result.execution.divergence)
        result.execution = structs.replace(result.execution, divergence=divergence)
