"""Tries each thing outside that a run depends on: server, baseline, agent and judge."""

from collections.abc import Callable, Iterator
from functools import partial

from msgspec import structs

from gate_action.agents.conversation import attempt
from gate_action.agents.live import opener
from gate_action.llm.client import ModelClient, ModelError
from gate_action.manifest.models import JudgeSettings
from gate_action.model.case import Case
from gate_action.model.errors import AgentError, Exit, GateError, InputError, ServiceError
from gate_action.pipeline.bar import set_bar
from gate_action.pipeline.plan import Plan
from gate_action.remote.checks import RemoteCheck, check_server
from gate_action.remote.client import connect
from gate_action.remote.settings import configured

Tried = tuple[RemoteCheck, Exit]


def check_remotely(plan: Plan, case: Case | None) -> Iterator[Tried]:
    """Each check with the exit code that it calls for. The agent is asked `case`, once."""
    manifest = plan.project.manifest
    if server := configured(plan.request.workspace):
        for check in check_server(connect(server)):
            yield check, Exit.PASSED if check.valid else Exit.SERVICE
    sources = manifest.baseline.model_dump(include={"file", "run_id", "branch"}, exclude_none=True)
    key, name = next(((f"baseline.{key}", name) for key, name in sources.items()), ("baseline", ""))
    yield _tried(key, "baseline", name, partial(_baseline, plan))
    if plan.live:
        key = f"agent.{plan.agent_kind}"
        yield _tried(key, "agent", manifest.agent.agent_id, partial(_agent, plan, case))
    if judge := manifest.judge:
        yield _tried("judge.model", "judge", judge.model, partial(_judge, judge))


def _tried(field: str, resource: str, name: str, check: Callable[[], str]) -> Tried:
    try:
        return RemoteCheck(field, resource, name, True, "ok", check()), Exit.PASSED
    except GateError as error:
        failed = RemoteCheck(field, resource, name, False, error.problem.code, str(error))
        return failed, error.problem.exit_code


def _baseline(plan: Plan) -> str:
    bar = set_bar(plan.project, plan.request, None)
    found = bar.resolution
    for problem in bar.problems:
        raise ServiceError(problem.cause, fix=problem.fix, code=problem.code)
    if found.stale:
        cause = f"the baseline is {found.age_days} days old, past `baseline.max_age_days`."
        raise InputError(cause, fix=found.next_action, code="baseline_stale")
    if not found.found:
        return f"there is no baseline yet. {found.next_action}"
    return f"the baseline has {found.cases:,} cases and is {found.age_days} days old"


def _agent(plan: Plan, case: Case | None) -> str:
    with opener(plan.project)({}, 1) as agent:
        if case is None:
            return "the agent was opened; there is no live case to ask it"
        reply = attempt(structs.replace(case, scenario=None), agent)
    if reply.state != "completed":
        raise AgentError(f"the agent did not answer case `{case.id}`: {reply.reason}")
    return f"the agent answered case `{case.id}`"


def _judge(settings: JudgeSettings) -> str:
    with ModelClient(settings, retries=1) as client:
        try:
            client.complete("Answer in one word.", [{"role": "user", "content": "Ready?"}])
        except ModelError as error:
            raise ServiceError(str(error), code="judge_unavailable") from None
    return "the judge answered"
