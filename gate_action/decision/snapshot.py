"""Reduces a finished run to a baseline: ids, digests and numbers, and no text."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from math import fsum

from gate_action.decision.statistics import median
from gate_action.decision.words import why_unchecked
from gate_action.model.baseline import (
    BASELINE_FORMAT,
    Baseline,
    BaselineCase,
    BaselineCheck,
    BaselineHeader,
)
from gate_action.model.result import Result
from gate_action.model.run import Run

GRADED = ("PASS", "FAIL")


class NotABaseline(Exception):
    """Why a run may not be one."""


def snapshot(run: Run, results: Iterable[Result], reruns: Iterable[Result]) -> Baseline:
    """Keeps the trials that every case had, so re-runs of some cases weigh nothing."""
    if run.partial:
        raise NotABaseline(f"it is a partial run ({run.partial})")
    if run.problem:
        raise NotABaseline(f"it did not finish ({run.problem.cause.rstrip('.')})")
    if run.decision.reason_code == "shards_incomplete":
        raise NotABaseline("its shards are not one whole run")
    later: defaultdict[str, list[Result]] = defaultdict(list)
    for result in reruns:
        later[result.id].append(result)
    trials = 1
    if later:
        results = [result for result in results if not result.advisory]
        trials += min((len(later[result.id]) for result in results), default=0)
    waived = {waiver.case for waiver in run.decision.waivers}
    cases, passes = {}, 0
    shared: dict[tuple[BaselineCheck, ...], tuple[BaselineCheck, ...]] = {}
    for first in results:
        attempts = [first, *later[first.id][: trials - 1]] if trials > 1 else [first]
        if not first.advisory and _all_graded(attempts, excused=first.id in waived):
            cases[first.id] = case = _case(attempts)
            case.checks = shared.setdefault(case.checks, case.checks)
            passes += sum(attempt.verdict == "PASS" for attempt in attempts)
    if not cases:
        raise NotABaseline("it checked no case")
    rate = round(passes / (len(cases) * trials), 9)
    header = BaselineHeader(
        format=BASELINE_FORMAT,
        run_id=run.run_id,
        recorded_at=run.finished_at.replace(microsecond=0),
        commit=run.ci.commit,
        dataset=None if waived else run.digests.dataset,
        trials=trials,
        cases=len(cases),
        pass_rate=rate,
        manual_pass_rate=rate,
    )
    return Baseline(header, cases)


def _all_graded(attempts: Sequence[Result], *, excused: bool) -> bool:
    for attempt in attempts:
        if attempt.verdict not in GRADED:
            if excused:
                return False
            where = f"case `{attempt.id}` was not checked in trial {attempt.trial}"
            raise NotABaseline(f"{where} ({why_unchecked(attempt)})")
    return True


def _case(attempts: list[Result]) -> BaselineCase:
    first = attempts[0]
    # Failures first, so that the same outcomes in another order give the same line.
    attempts = sorted(attempts, key=lambda attempt: attempt.verdict)
    names = sorted({c.name for attempt in attempts for c in attempt.checks if c.required})
    checks = tuple(_check(name, attempts) for name in names)
    case = BaselineCase(first.id, first.input_digest, first.expect_digest, checks, first.kind)
    if first.execution:
        usages = [attempt.usage for attempt in attempts if attempt.usage]
        case.errors = sum(bool(attempt.error) for attempt in attempts)
        # Like with like: it meets a candidate's first attempt, and later ones find the agent warm.
        case.latency_ms = _typical([first.latency_ms], digits=1)
        case.tokens = _typical([usage.total_tokens for usage in usages], digits=1)
        case.cost = _typical([usage.cost for usage in usages], digits=9)
    return case


def _check(name: str, attempts: list[Result]) -> BaselineCheck:
    """In a trial that failed anyway, a check that could not be made counts as failed."""
    failed, scores = [], []
    for trial, attempt in enumerate(attempts, 1):
        for check in attempt.checks:
            if check.name == name and check.required:
                if check.status != "PASS":
                    failed.append(trial)
                if check.score is not None:
                    scores.append(check.score)
    mean = round(fsum(scores) / len(scores), 6) if scores else None
    return BaselineCheck(name, tuple(failed), mean)


def _typical(values: list[float | None], digits: int) -> float | None:
    middle = median(value for value in values if value is not None)
    return None if middle is None else round(middle, digits)
