"""Gets each case its result: from the journal if it is there, else by attempting and grading it."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, closing
from functools import cached_property, partial
from itertools import chain
from typing import NamedTuple

from msgspec import structs

from gate_action.evidence.journal import Ungraded
from gate_action.model.attempt import Attempt
from gate_action.model.case import Case
from gate_action.model.errors import AgentError, Problem
from gate_action.model.result import Result
from gate_action.pipeline import attempts
from gate_action.pipeline.attempts import Attempter
from gate_action.pipeline.budget import Budget
from gate_action.pipeline.conceal import has_nothing_to_conceal
from gate_action.pipeline.draft import Draft
from gate_action.pipeline.grade import expect_digest, grade, settle_trials
from gate_action.pipeline.plan import Plan
from gate_action.pipeline.request import Hooks
lazy from gate_action.pipeline.pool import map_in_order

Results = Generator[Result]

_ROWS_PER_PROGRESS_CALL = 1000


class _Answer(NamedTuple):
    result: Result
    fresh: bool


class Runner:
    """Starts the agent when the first case needs it. Closing `stack` stops it."""

    def __init__(
        self, plan: Plan, draft: Draft, budget: Budget, hooks: Hooks, stack: ExitStack
    ) -> None:
        self._plan, self._draft, self._budget = plan, draft, budget
        self._hooks, self._stack = hooks, stack
        self._known: dict[tuple[str, int], Result] = {}
        self._replayed: dict[str, Result] = {}
        self._done = self._total = 0
        self._answered, self._first_failure = False, ""
        self._ungraded = {entry.key: entry.attempt for entry in draft.journal.entries(Ungraded)}
        for result in draft.journal.entries(Result):
            budget.spend(result)
            if result.verdict != "INCOMPLETE":
                self._known[result.id, result.trial] = result

    def first_trials(self) -> Results:
        cases: Iterator[Case] | None
        if self._plan.live or self._plan.checker.slow:
            # Reading every case first finds bad input before any call is paid for.
            self._total = sum(1 for _ in self._plan.cases())
        if self._plan.live:
            self._replay_first()
            cases = self._plan.cases()
        else:
            cases = yield from self._grade_inline(self._plan.cases())
        if cases:
            yield from self._in_order(self._task(case, 1) for case in cases)

    def adopt(self, results: Iterable[Result]) -> Results:
        """Takes first trials that were made elsewhere, in place of `first_trials`."""
        for result in results:
            self._answered |= result.output is not None
            if result.execution and result.execution.mode == "replay":
                self._replayed[result.id] = result
            if self._plan.live:
                self._draft.journal.add(result)
            yield result

    def later_trials(self, jobs: Iterable[tuple[Case, int]], count: int) -> Results:
        """Each job is a case and the number of its trial."""
        self._total += count
        return self._in_order(self._task(case, trial) for case, trial in jobs)

    def agent_down(self) -> Problem | None:
        if self._answered or not self._first_failure:
            return None
        fix = "Try the agent by hand with one prompt, and mend what it reports."
        return AgentError(f"the agent answered no case: {self._first_failure}", fix=fix).problem

    @cached_property
    def _attempt(self) -> Attempter:
        run_id = self._plan.request.run_id or self._draft.path.name
        source = self._hooks.attempts or attempts.open_attempts
        return self._stack.enter_context(source(self._plan, run_id, self._heard))

    def _heard(self, reply: Attempt) -> None:
        if reply.state == "completed":
            self._answered = True
        else:
            self._first_failure = self._first_failure or reply.reason

    def _grade_inline(
        self, cases: Iterator[Case]
    ) -> Generator[Result, None, Iterator[Case] | None]:
        """Without threads or journal, until a case needs a judge; returns the cases left."""
        attempt, checker, masker = self._attempt, self._plan.checker, self._plan.masker
        progress, follow = self._hooks.progress, self._hooks.follow
        for count, case in enumerate(cases, 1):
            if checker.slow:
                self._done = count - 1
                return chain([case], cases)
            result = grade(case, attempt(case), checker, masker)
            if follow:
                follow(result)
            if not count % _ROWS_PER_PROGRESS_CALL and progress:
                progress(count, None)
            yield result
        return None

    def _replay_first(self) -> None:
        """For replays the agent starts with other settings, and perhaps on the same port."""
        cases = attempts.replayed_cases(self._plan)
        if missing := [case for case in cases if not self._recall(case, 1)]:
            with attempts.replayed_attempts(self._plan) as attempt:
                tasks = (partial(self._try, attempt, case, 1) for case in missing)
                self._known |= {(result.id, 1): result for result in self._in_order(tasks)}
            self._done -= len(missing)  # They are counted when their turn comes.
        self._replayed = {case.id: self._known[case.id, 1] for case in cases}
        for result in self._replayed.values():
            diverged = result.execution and result.execution.divergence
            if result.output is not None or diverged or result.verdict == "FAIL":
                self._answered = True
            else:
                self._first_failure = self._first_failure or result.reason

    def _recall(self, case: Case, trial: int) -> Result | None:
        result = self._known.get((case.id, trial))
        if result and (result.input_digest, result.expect_digest) == (
            case.input_digest,
            expect_digest(case),
        ):
            return result
        return None

    def _task(self, case: Case, trial: int) -> Callable[[], _Answer]:
        """Decides in the main thread, which is where the agent may have to start."""
        known = self._recall(case, trial)
        if not known and case.id in self._replayed:
            # A recording gives the same answers every time.
            known = structs.replace(self._replayed[case.id], trial=trial, usage=None)
        if known:
            self._answered |= case.id not in self._replayed
            return partial(_Answer, known, False)
        return partial(self._try, self._attempt, case, trial)

    def _try(self, attempt: Attempter, case: Case, trial: int) -> _Answer:
        def once(number: int = 0) -> Result:
            made = self._make(attempt, case, f"{case.id} {case.input_digest} {trial} {number}")
            self._budget.spend(made)
            return grade(case, made, self._plan.checker, self._plan.masker)

        scenario = case.scenario
        if scenario and scenario.trials > 1 and self._plan.live:
            result = settle_trials([*map(once, range(scenario.trials))], scenario.min_pass)
        else:
            result = once()
        result.trial = trial
        return _Answer(result, True)

    def _make(self, attempt: Attempter, case: Case, key: str) -> Attempt:
        """A stop may come while a judge thinks, so an answer is saved first, if it may be raw."""
        if saved := self._ungraded.pop(key, None):
            self._heard(saved)
            return saved
        if spent := self._budget.exhausted():
            return Attempt(state="incomplete", reason=spent)
        made, plan = attempt(case), self._plan
        at_stake = plan.live and plan.checker.slow and made.state == "completed"
        if at_stake and has_nothing_to_conceal(made, case.prompt, plan.masker):
            self._draft.journal.add(Ungraded(key, made))
        return made

    def _in_order(self, tasks: Iterable[Callable[[], _Answer]]) -> Results:
        answers = map_in_order(lambda task: task(), tasks, self._plan.concurrency, self._arrived)
        # Closed before the agent is, so that no call starts on an agent that is being stopped.
        with closing(answers):
            for answer in answers:
                yield answer.result

    def _arrived(self, answer: _Answer) -> None:
        self._done += 1
        if answer.fresh:
            self._draft.journal.add(answer.result)
            if self._hooks.follow:
                self._hooks.follow(answer.result)
        if self._hooks.progress:
            self._hooks.progress(self._done, self._total or None)
