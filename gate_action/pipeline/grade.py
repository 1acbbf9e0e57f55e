"""Grades an attempt. The Action, the CLI and the server all call `grade`."""

from collections.abc import Sequence
from functools import reduce
from operator import add

from msgspec import structs

from gate_action.evaluators.checker import Checker
from gate_action.model.attempt import Attempt
from gate_action.model.case import Case
from gate_action.model.digest import value_digest
from gate_action.model.result import CaseVerdict, Check, Result
from gate_action.pipeline.conceal import conceal
from gate_action.privacy import Masker


def grade(case: Case, attempt: Attempt, checker: Checker, masker: Masker) -> Result:
    """Checks and digests see the raw text; the result holds only masked text."""
    checks = checker.checks(case, attempt)
    result = Result(
        case.id,
        case_verdict(checks, attempt),
        checks,
        case.input_digest,
        expect_digest(case),
        case.file,
        case.line,
        case.prompt,
        attempt.output,
        case.expected,
        case.kind,
        case.critical,
        reason=attempt.reason,
    )
    if case.regression:
        result.advisory = case.advisory
    if attempt.execution:
        result.error, result.execution = attempt.error, attempt.execution
        result.latency_ms, result.usage = attempt.latency_ms, attempt.usage
        result.retries, result.tools = attempt.retries, attempt.tools
        result.transcript, result.spans = attempt.transcript, attempt.spans
    return conceal(result, masker)


def case_verdict(checks: list[Check], attempt: Attempt) -> CaseVerdict:
    verdict: CaseVerdict = "UNGRADED"
    for check in checks:
        if not check.required:
            continue
        if check.status == "FAIL":
            return "FAIL"
        if check.status == "UNAVAILABLE":
            verdict = "INCOMPLETE"
        elif verdict == "UNGRADED":
            verdict = "PASS"
    if attempt.state == "completed":
        return verdict
    return "SKIP" if attempt.state == "skipped" else "INCOMPLETE"


def expect_digest(case: Case) -> str:
    """Covers what the case asserts and not where it stands, so moving it changes nothing."""
    if case.kind == "row" and not (case.critical or case.policies or case.evaluators is not None):
        return value_digest(case.expected)
    evaluators = case.evaluators and [spec.definition for spec in case.evaluators]
    regression = case.regression and (case.regression.expect, case.regression.status)
    return value_digest(
        (case.expected, case.critical, case.policies, evaluators, case.scenario, regression)
    )


def settle_trials(trials: Sequence[Result], min_pass: int) -> Result:
    """A scenario's result is the trial that explains its verdict, with the cost of them all."""
    passed = [trial for trial in trials if trial.verdict == "PASS"]
    failed = [trial for trial in trials if trial.verdict == "FAIL"]
    unchecked = [trial for trial in trials if trial.verdict not in ("PASS", "FAIL")]
    if critical := [trial for trial in failed if any(map(_failed_critically, trial.checks))]:
        shown = critical[0]
    elif len(passed) >= min_pass:
        shown = passed[0]
    else:
        shown = failed[0] if len(trials) - len(failed) < min_pass else unchecked[0]
    usages = [trial.usage for trial in trials if trial.usage]
    summary = f"{len(passed)} of {len(trials)} trials passed; {min_pass} must."
    return structs.replace(
        shown,
        reason=f"{summary} {shown.reason}".strip(),
        usage=reduce(add, usages) if usages else None,
        retries=sum(trial.retries for trial in trials),
    )


def _failed_critically(check: Check) -> bool:
    return check.critical and check.required and check.status == "FAIL"
