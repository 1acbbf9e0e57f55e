"""The whole gate, from a request to a sealed run."""

from contextlib import closing

from msgspec import structs

from gate_action.cases.load import unmatched_sources
from gate_action.decision.tally import Tally
from gate_action.decision.verdict import decide
from gate_action.decision.words import listed
from gate_action.evidence.envelope import configured_key
from gate_action.evidence.folder import RunFolder
from gate_action.manifest.project import load_project
from gate_action.model.decision import Note
from gate_action.model.errors import as_problem
from gate_action.model.run import Outcome
from gate_action.pipeline.bar import set_bar
from gate_action.pipeline.conceal import conceal_ci
from gate_action.pipeline.draft import open_draft
from gate_action.pipeline.execute import execute
from gate_action.pipeline.plan import Plan, make_plan
from gate_action.pipeline.promote import promote_failures
from gate_action.pipeline.record import describe
from gate_action.pipeline.refresh import refresh_baseline
from gate_action.pipeline.request import Hooks, Request
from gate_action.pipeline.stop import Stopped, stoppable
from gate_action.privacy import environment_masker
lazy from gate_action.pipeline.shards import Shards


def run(request: Request, hooks: Hooks, shards: Shards | None = None) -> Outcome:
    """Never raises: whatever goes wrong is among the outcome's problems."""
    request = structs.replace(request, ci=conceal_ci(request.ci, environment_masker()))
    outcome = Outcome(
        request.manifest, request.ci, dataset_path=request.dataset_path, partial=request.partial
    )
    try:
        with stoppable(request.timeout):
            project = hooks.project or load_project(
                request.manifest, dataset_path=request.dataset_path
            )
            outcome.agent_id = project.manifest.agent.agent_id
            outcome.suite = project.manifest.suite.name or ""
            if hooks.started:
                hooks.started(outcome)
            plan = make_plan(project, request)
            with closing(plan.checker):
                _gate(plan, hooks, shards, outcome)
    except Stopped as stop:
        outcome.problems.append(stop.problem)
    except Exception as error:
        outcome.problems.append(as_problem(error))
    return outcome


def _gate(plan: Plan, hooks: Hooks, shards: Shards | None, outcome: Outcome) -> None:
    key = configured_key()
    bar = hooks.bar or set_bar(plan.project, plan.request, hooks.base)
    outcome.problems += bar.problems
    warnings = [*bar.warnings, *unmatched_sources(plan.project)]
    with open_draft(plan) as draft:
        execution = execute(plan, bar, draft, hooks, shards)
        warnings += _unused_evaluators(plan, execution.tally)
        decision = decide(execution.tally, bar.resolution, warnings, shards.gaps if shards else ())
        record = describe(plan, bar, draft, execution, decision)
        outcome.run = RunFolder(draft.path, record)
        if record.problem:
            outcome.problems.append(record.problem)
        if execution.stopped:
            return
        if not plan.request.trials:
            promotions = promote_failures(plan.project, outcome.run)
            record = structs.replace(record, regression_promotions=promotions)
        outcome.run = execution.writer.seal(record, key)
    outcome.notices += refresh_baseline(plan.project, plan.request, outcome.run)


def _unused_evaluators(plan: Plan, tally: Tally) -> list[Note]:
    """A misspelt `where` would otherwise switch a check off without a word."""
    unused = [] if tally.partial else plan.checker.unused(check.name for check in tally.checks)
    said = listed(unused, "evaluator", "had a `where` that matched no case")
    return [Note("evaluator_unused", said)] if unused else []
