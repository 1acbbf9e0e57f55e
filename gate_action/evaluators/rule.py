"""An evaluator with the options that any can have: `extract`, `negate`, `required`, `critical`."""

from collections.abc import Iterator

from msgspec import structs

from gate_action.evaluators.contract import CannotCheck, Evaluator, Sample, Verdict, unreadable
from gate_action.evaluators.patterns import Pattern
from gate_action.model.attempt import Attempt, Exchange
from gate_action.model.case import Case, EvaluatorSpec
from gate_action.model.result import Check

_NO_REPLY = Verdict.unavailable("there is no reply to check")
_SILENT = Verdict.unavailable("the agent's reply is empty, so there is nothing to search")
_IDLE = Verdict.unavailable("the agent's reply is empty and it ran no tool, which shows nothing")
_UNFINISHED = Verdict.unavailable("the execution did not complete")


class Rule:
    def __init__(self, spec: EvaluatorSpec, evaluator: Evaluator, turn: int | None = None) -> None:
        """With `turn`, it grades that turn of a conversation (from 1) instead of the whole."""
        self.spec, self.evaluator, self._turn = spec, evaluator, turn
        self.name, self._required = spec.check_name, spec.required
        self.critical = spec.required and (
            evaluator.safety if spec.critical is None else spec.critical
        )
        self._extract = Pattern(spec.extract) if spec.extract else None
        if self._extract and not self._extract.groups:
            raise ValueError("`extract` has no group; put the part to take in (), as in `A: (.*)`")
        self._as_it_is = not (spec.extract or spec.negate)
        # What must not be said must not be said at any turn.
        self._every_reply = evaluator.safety or (
            spec.negate and evaluator.reads_reply and not evaluator.judged and not evaluator.needs
        )

    def applies_to(self, case: Case) -> bool:
        """A row that lacks what the evaluator needs is not let off: its check is unavailable."""
        needs = self.evaluator.needs
        return case.kind == "row" or needs is None or getattr(case, needs) not in (None, ())

    def check(self, sample: Sample) -> Check:
        """The one place where an evaluator's crash becomes a value."""
        attempt = sample.attempt
        try:
            if attempt.state != "completed" or attempt.transcript or not attempt.output:
                verdict = self._grade_execution(sample.case, attempt)
            elif self._as_it_is:
                verdict = self.evaluator.check(sample)
            else:
                verdict = self._grade(sample)
        except CannotCheck as error:
            verdict = Verdict.unavailable(str(error))
        except Exception as error:
            verdict = Verdict.unavailable(f"the evaluator raised {type(error).__name__}: {error}")
        return Check(
            self.name,
            self._required,
            verdict.status,
            verdict.score,
            verdict.reason,
            self.critical,
            verdict.expected,
            verdict.got,
        )

    def _grade_execution(self, case: Case, attempt: Attempt) -> Verdict:
        """A conversation, or an attempt that has no reply or did not complete."""
        if self._turn:
            if self._turn > len(attempt.transcript):
                return Verdict.unavailable("the conversation ended before this turn")
            attempt = _one_turn(attempt, self._turn)
        elif self._every_reply and (failure := next(self._failures(case, attempt), None)):
            return failure
        if attempt.state != "completed" and not (self.evaluator.reads_errors and attempt.error):
            return _UNFINISHED
        if attempt.output is None and self.evaluator.reads_reply:
            return _NO_REPLY
        silent = case.expected != "" and _is_silent(attempt)
        if silent and self._every_reply:
            return _SILENT
        verdict = self._grade(sample_of(case, attempt))
        # No output at all is a trace that leaves content out, not an agent that did nothing.
        idle = silent and attempt.output == "" and not attempt.tools_requested
        passed_by_default = idle and verdict.status == "PASS" and not self.evaluator.reads_reply
        return _IDLE if passed_by_default else verdict

    def _failures(self, case: Case, attempt: Attempt) -> Iterator[Verdict]:
        """What was said stays said, even if the execution broke off afterwards."""
        said = [(f"turn {n}: ", turn.reply) for n, turn in enumerate(attempt.transcript, 1)]
        for place, reply in said or [("", attempt.output)]:
            if reply is not None:
                verdict = self._grade(Sample(reply, case.expected, case, attempt))
                if verdict.status != "PASS" and verdict.compared:
                    yield structs.replace(verdict, reason=place + verdict.reason)

    def _grade(self, sample: Sample) -> Verdict:
        verdict = (
            self._extracted(self._extract, sample)
            if self._extract
            else self.evaluator.check(sample)
        )
        if not self.spec.negate or verdict.status == "UNAVAILABLE" or not verdict.compared:
            return verdict
        score = None if verdict.score is None else 1 - verdict.score
        if verdict.status == "PASS":
            return Verdict("FAIL", f"{verdict.reason.rstrip('.')}, which it must not", score)
        return Verdict("PASS", f"negated: {verdict.reason}", score)

    def _extracted(self, pattern: Pattern, sample: Sample) -> Verdict:
        if not (got := pattern.last_capture(sample.reply)):
            return unreadable(f"`{pattern.source}` extracts nothing from the reply")
        expected = sample.case.expected
        if expected and (part := pattern.last_capture(expected)) is not None:
            expected = part
        verdict = self.evaluator.check(Sample(got, expected, sample.case, sample.attempt))
        if verdict.status != "FAIL" or verdict.got or self.evaluator.safety:
            return verdict
        return structs.replace(verdict, expected=expected, got=got)


def sample_of(case: Case, attempt: Attempt) -> Sample:
    return Sample(attempt.output or "", case.expected, case, attempt)


def _is_silent(attempt: Attempt) -> bool:
    """A broken agent often says and does nothing, which holds nothing that is forbidden."""
    said = attempt.output or any(turn.reply for turn in attempt.transcript)
    return bool(attempt.execution and not said and not attempt.tools)


def _one_turn(attempt: Attempt, number: int) -> Attempt:
    """The conversation up to a turn, with that turn's own reply, tools and error."""
    turn: Exchange = attempt.transcript[number - 1]
    broke_here = attempt.state != "completed" and turn.reply is None
    return Attempt(
        turn.reply,
        attempt.state if broke_here else "completed",
        error=attempt.error if broke_here else turn.error,  # A timeout is not the agent's own.
        tools=turn.tools,
        transcript=(*(Exchange(t.user, t.reply) for t in attempt.transcript[: number - 1]), turn),
        execution=attempt.execution,
    )
