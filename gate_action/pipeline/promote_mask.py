"""Gives a case that is being promoted stand-ins for its personal data."""

from typing import Any

from msgspec import convert, structs, to_builtins

from gate_action.model.case import Case, EvaluatorSpec, Expect, Regression
from gate_action.model.errors import InputError
from gate_action.privacy import StandIns, find_personal_data
from gate_action.traces.values import as_text


class CannotFail(InputError):
    pass


def with_stand_ins(case: Case, stand_ins: StandIns, recording: Any = None) -> Case:
    """One value gets one stand-in throughout, so the expectation still fits the input.

    The recording may hold the words that show a number in the input to be personal.
    """
    regression, specs = case.regression or Regression(), case.evaluators or ()
    given = (case.prompt, case.context_docs, recording)
    asserted = (case.expected, regression.expect, [spec.args for spec in specs])
    told, (expected, expect, arguments), metadata = stand_ins.replace_value(
        to_builtins((given, asserted, case.metadata), enc_hook=str)
    )
    for spec, args in zip(specs, arguments, strict=True):
        if spec.negate and args != to_builtins(spec.args, enc_hook=str):
            _require_reachable(spec, as_text(args), as_text(told))
    evaluators = (structs.replace(s, args=args) for s, args in zip(specs, arguments, strict=True))
    return structs.replace(
        case,
        prompt=told[0],
        context_docs=tuple(told[1]),
        expected=expected,
        metadata=metadata,
        evaluators=case.evaluators and tuple(evaluators),
        regression=structs.replace(regression, expect=convert(expect, Expect | None)),
    )


def _require_reachable(spec: EvaluatorSpec, forbidden: str, told: str) -> None:
    """An agent never says a stand-in that it was not given, so forbidding one checks nothing."""
    found = find_personal_data(forbidden)
    if not found or any(finding.value not in told for finding in found):
        raise CannotFail(
            f"`{spec.check_name}` forbids personal data or a secret that a case may not hold, "
            "and with a stand-in it could never fail.",
            fix="Keep this as a dataset row, and set `critical: true` on it.",
            file=spec.file,
            line=spec.line,
        )
