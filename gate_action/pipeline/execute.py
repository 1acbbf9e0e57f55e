"""Runs a plan's cases and re-runs, streaming each result to disk and into the tally."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from datetime import UTC, datetime

from gate_action.decision.reruns import reruns_needed
from gate_action.decision.tally import Tally
from gate_action.evidence.folder import RERUNS
from gate_action.evidence.writer import RunWriter
from gate_action.model.attempt import Attempt
from gate_action.model.decision import Note
from gate_action.model.errors import Problem
from gate_action.model.result import Result
from gate_action.pipeline.bar import Bar
from gate_action.pipeline.budget import Budget
from gate_action.pipeline.draft import Draft
from gate_action.pipeline.grade import grade
from gate_action.pipeline.plan import Plan
from gate_action.pipeline.refresh import trials_wanted
from gate_action.pipeline.request import Hooks
from gate_action.pipeline.runner import Runner
from gate_action.pipeline.stop import Stopped
lazy from gate_action.pipeline.shards import Shards


@dataclass
class Execution:
    tally: Tally
    writer: RunWriter
    problem: Problem | None = None
    stopped: bool = False
    notices: list[Note] = field(default_factory=list)

    def add_first_trials(self, results: Iterable[Result]) -> None:
        self.writer.write(_tapped(results, self.tally.add))

    def add_later_trials(self, results: Iterable[Result]) -> None:
        self.writer.write(_tapped(results, self.tally.add_rerun), RERUNS)


def execute(plan: Plan, bar: Bar, draft: Draft, hooks: Hooks, shards: Shards | None) -> Execution:
    execution, budget = _begin(plan, bar, draft), Budget(bar.policy, plan.checker)
    try:
        with ExitStack() as stack:
            runner = Runner(plan, draft, budget, hooks, stack)
            first = runner.adopt(shards.results(plan)) if shards else runner.first_trials()
            with closing(first):
                execution.add_first_trials(first)
            if not (runner.agent_down() or (shards and shards.gaps)):
                _rerun(plan, runner, execution)
    except Stopped as stop:
        if not (plan.live or plan.checker.slow):
            raise
        return _salvage(plan, bar, draft, stop.problem)
    execution.problem = runner.agent_down()
    if plan.live and not shards:
        execution.notices += budget.blind_spots()
    return execution


def _begin(plan: Plan, bar: Bar, draft: Draft) -> Execution:
    tally = Tally(
        bar.policy,
        bar.baseline,
        live=plan.live,
        today=datetime.now(UTC).date(),
        partial=plan.request.partial is not None,
        shard=plan.request.shard is not None,
    )
    return Execution(tally, RunWriter(draft.path))


def _rerun(plan: Plan, runner: Runner, execution: Execution) -> None:
    made: Counter[str] = Counter()

    def run_again(owed: dict[str, int]) -> None:
        jobs = (
            (case, 2 + made[case.id] + extra)
            for case in plan.cases()
            for extra in range(owed.get(case.id, 0))
        )
        with closing(runner.later_trials(jobs, sum(owed.values()))) as results:
            execution.add_later_trials(results)
        made.update(owed)

    if plan.request.trials is None:
        while owed := reruns_needed(execution.tally):
            run_again(owed)
    if (trials := trials_wanted(plan.project, plan.request, execution.tally)) > 1:
        run_again({case.id: max(trials - 1 - made[case.id], 0) for case in plan.cases()})


def _salvage(plan: Plan, bar: Bar, draft: Draft, problem: Problem) -> Execution:
    """A stop can come between any two steps, so the results are put together afresh."""
    execution = _begin(plan, bar, draft)
    execution.problem, execution.stopped = problem, True
    known = {(result.id, result.trial): result for result in draft.journal.entries(Result)}
    unrun = Attempt(state="incomplete", reason=f"not finished: {problem.cause}")
    execution.add_first_trials(
        known.get((case.id, 1)) or grade(case, unrun, plan.checker, plan.masker)
        for case in plan.cases()
    )
    execution.add_later_trials(result for result in known.values() if result.trial > 1)
    return execution


def _tapped(results: Iterable[Result], see: Callable[[Result], None]) -> Iterator[Result]:
    for result in results:
        see(result)
        yield result
