"""What a server refuses to run."""

from collections import Counter

from gate_action.cases.scenarios import MAX_TRIALS, MAX_TURNS
from gate_action.evaluators.catalog import BUILT_IN
from gate_action.model.case import Case, EvaluatorSpec
from gate_action.model.errors import InputError
from gate_action.remote.protocol_jobs import SUITE_FORMAT, Suite

MAX_CASES = 10_000


def vet(suite: Suite) -> None:
    """Raises `InputError` unless the suite runs no code and names no file."""
    if suite.format != SUITE_FORMAT:
        cause = f"the suite has format {suite.format}, and the server reads {SUITE_FORMAT}."
        raise InputError(cause, fix="Use the same version of gate-action on both sides.")
    if len(suite.cases) > MAX_CASES:
        cause = f"a server runs at most {MAX_CASES:,} cases of an agent."
        raise InputError(cause, fix="Run a suite of this size in CI.")
    for case_id, count in Counter(case.id for case in suite.cases).items():
        if count > 1:
            raise InputError(f"two cases have the id `{case_id}`.", fix="Give each its own.")
    for case in suite.cases:
        _vet_case(case)
    for spec in (*suite.evaluators, *(s for case in suite.cases for s in case.evaluators or ())):
        _vet_evaluator(spec)


def _vet_case(case: Case) -> None:
    talk = case.scenario
    if (case.regression and case.regression.recording is not None) or (
        talk
        and not (
            1 <= talk.min_pass <= talk.trials <= MAX_TRIALS and 1 <= talk.max_turns <= MAX_TURNS
        )
    ):
        raise InputError(
            f"case `{case.id}` names a recording, or has trials or turns out of range.",
            fix="Register it with `gate agents register`.",
        )


def _vet_evaluator(spec: EvaluatorSpec) -> None:
    if spec.name not in BUILT_IN:
        cause = f"`{spec.name}` is not a built-in evaluator, and a server runs no other code."
        fix = "Use a built-in evaluator, or run this suite in CI."
    elif spec.name == "JSONSchemaEvaluator" and not isinstance(spec.args.get("schema"), dict):
        cause = "this `schema` names a file, and a server reads none."
        fix = "Write the schema itself under `schema`."
    else:
        return
    raise InputError(cause, fix=fix, file=spec.file, line=spec.line)
