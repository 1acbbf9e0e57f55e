"""Turns a project into the suite that a server runs."""

from contextlib import closing

from msgspec import structs

from gate_action.manifest.project import Project
from gate_action.model.case import Case
from gate_action.model.ci import CiContext
from gate_action.pipeline.plan import make_plan
from gate_action.pipeline.request import Request
from gate_action.remote.protocol_jobs import Suite

WITHOUT_ROWS = "(without its dataset)"


def suite_of(project: Project, ci: CiContext) -> Suite:
    """Rows come along only where the CLI too grades them from traces.

    A suite that lacks them has another name, so that its runs never pass for the whole gate's.
    """
    manifest = project.manifest
    plan = make_plan(project, Request())
    with closing(plan.checker):
        found = list(plan.cases())
    cases = [case for case in found if case.kind != "row" or manifest.agent.kind == "traces"]
    if found and not cases:
        cause = "a server runs regression cases and scenarios, and this manifest has neither."
        raise project.error(("suite",), cause, "Promote a failure with `gate cases promote`.")
    name = manifest.suite.name
    return Suite(
        agent_id=manifest.agent.agent_id,
        agent_version=project.agent_version,
        name=name if len(cases) == len(found) else f"{name} {WITHOUT_ROWS}".strip(),
        repository=ci.repository,
        manifest_digest=project.digest,
        cases=tuple(map(_without_recording, cases)),
        evaluators=project.evaluators,
        policy=project.policy,
    )


def _without_recording(case: Case) -> Case:
    regression = case.regression and structs.replace(case.regression, recording=None)
    return structs.replace(case, regression=regression)
