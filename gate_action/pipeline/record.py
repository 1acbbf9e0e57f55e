"""Puts a run's record together."""

from datetime import UTC, datetime

from gate_action import __version__
from gate_action.model.decision import Decision, Note
from gate_action.model.run import Digests, Options, Run
from gate_action.pipeline.bar import Bar
from gate_action.pipeline.conceal import conceal_problem
from gate_action.pipeline.draft import Draft
from gate_action.pipeline.execute import Execution
from gate_action.pipeline.plan import Plan

_RECORDED = Note(
    "recorded_responses", "The responses recorded in the dataset were graded; no agent ran."
)
_SOURCES = {"regression": "regression_suites", "scenario": "scenarios"}


def describe(plan: Plan, bar: Bar, draft: Draft, execution: Execution, decision: Decision) -> Run:
    project, request, problem = plan.project, plan.request, execution.problem
    return Run(
        gate_version=__version__,
        run_id=draft.path.name,
        started_at=draft.started_at,
        finished_at=datetime.now(UTC),
        agent_id=project.manifest.agent.agent_id,
        agent_version=project.agent_version,
        agent_kind=plan.agent_kind,
        suite=project.manifest.suite.name or "",
        manifest_path=project.relative(project.path),
        dataset_path=request.dataset_path and project.relative(request.dataset_path),
        environment=request.environment or "ci",
        partial=request.partial,
        shard=request.shard,
        options=Options(request.repeat, request.min_pass, request.max_score_drop, request.base),
        ci=request.ci,
        digests=Digests(
            project.digest, plan.configuration_digest, plan.dataset_digest, bar.baseline_digest
        ),
        baseline=bar.resolution,
        decision=decision,
        problem=problem and conceal_problem(problem, plan.masker),
        notices=(*_what_ran(plan, decision), *bar.notices, *execution.notices),
    )


def _what_ran(plan: Plan, decision: Decision) -> list[Note]:
    if not (only := plan.request.only):
        return [_RECORDED] if plan.agent_kind == "recorded" else []
    told = f"This command runs only the cases in `suite.{_SOURCES[only]}`, and found none."
    return [] if decision.counts.total else [Note("no_such_cases", told)]
