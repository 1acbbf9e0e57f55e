"""Checks all that a run would check before its first call, and counts the calls it would make."""

import glob
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from msgspec import Struct

from gate_action.cases.dataset import misspelt_keys
from gate_action.cases.load import has_case_source, unmatched_sources
from gate_action.manifest.paths import walk_files
from gate_action.manifest.project import Project
from gate_action.model.case import Case
from gate_action.model.decision import Note
from gate_action.pipeline.attempts import SERVER, is_replayed
from gate_action.pipeline.baseline import find_baseline
from gate_action.pipeline.plan import Plan
from gate_action.pipeline.trigger import trigger_globs
lazy from gate_action.agents.spec import read_spec
lazy from gate_action.agents.template import Template
lazy from gate_action.llm.client import ModelClient, ModelError


class Calls(Struct):
    """At most, and before any retry or re-run. A replayed case calls no model."""

    agent: int = 0
    judge: int = 0
    simulated_user: int = 0


@dataclass
class Validation:
    cases: Counter[str] = field(default_factory=Counter)  # By kind.
    calls: Calls = field(default_factory=Calls)
    warnings: list[Note] = field(default_factory=list)
    first_live_case: Case | None = None


def validate(plan: Plan) -> Validation:
    """Raises the InputError that a run would."""
    project, found = plan.project, Validation()
    _check_agent(project)
    baseline = project.manifest.baseline
    if not (baseline.run_id or baseline.branch) and project.resolve(project.baseline_file).exists():
        find_baseline(project, plan.request)
    if project.evaluators and not has_case_source(project):
        told = "The manifest names no cases, so each run needs `--dataset-path`."
        found.warnings.append(Note("no_dataset", told))
    else:
        _count_cases(plan, found)
    found.warnings += [
        *unmatched_sources(project),
        *misspelt_keys(project),
        *_unmatched_globs(project),
    ]
    if found.calls.judge or found.calls.simulated_user:
        found.warnings += _judge_warnings(project)
    return found


def _check_agent(project: Project) -> None:
    agent = project.manifest.agent
    if agent.url:
        Template(project)
    if agent.spec_file:
        read_spec(project)
    keys = ("agent", "requirements")
    if agent.requirements and not project.resolve(agent.requirements, keys).is_file():
        raise project.missing(keys, agent.requirements)


def _count_cases(plan: Plan, found: Validation) -> None:
    live, recorded = plan.live, plan.agent_kind == "recorded"
    unanswered, first = 0, None
    for case in plan.cases():
        found.cases[case.kind] += 1
        if recorded and case.response is None:
            unanswered, first = unanswered + 1, first or case
            continue
        trials = case.scenario.trials if case.scenario else 1
        found.calls.judge += trials * plan.checker.judge_calls(case)
        if live:
            scripted, played = _turns(case)
            found.calls.agent += trials * (scripted + played)
            found.calls.simulated_user += trials * played
            if not (found.first_live_case or is_replayed(case)):
                found.first_live_case = case
    if not found.cases:
        found.warnings.append(Note("no_cases", "There are no cases, so a run cannot pass."))
    if first:
        told = (
            f"No agent is set and nothing answers {unanswered:,} of the cases, so a run cannot "
            f"pass. The first is at {first.file}:{first.line}."
        )
        found.warnings.append(Note("unanswered_cases", told))


def _turns(case: Case) -> tuple[int, int]:
    """How many are scripted, and the most that a model may add as the user."""
    if not (scenario := case.scenario):
        return 1, 0
    scripted = len(scenario.turns)
    return scripted, max(scenario.max_turns - scripted, 0) if scenario.persona else 0


def _unmatched_globs(project: Project) -> Iterator[Note]:
    for written in project.manifest.agent.traces:
        found = glob.glob(written, root_dir=project.folder, recursive=True)  # noqa: PTH207
        if not found and written != SERVER:
            yield Note("unmatched_glob", f"`{written}` in `agent.traces` matches no file yet.")
    if not (paths := project.manifest.trigger.paths):
        return
    files = [path.relative_to(project.root).as_posix() for path in walk_files(project.root)]
    trigger_globs(project, paths)
    for written in paths:
        if not any(map(trigger_globs(project, [written.removeprefix("!")]).match, files)):
            told = f"`{written}` in `trigger.paths` matches no file from the repository's root."
            yield Note("unmatched_glob", told)


def _judge_warnings(project: Project) -> Iterator[Note]:
    if not (settings := project.manifest.judge):
        yield Note("no_judge", "Some cases need a model, and the manifest has no `judge`.")
        return
    with ModelClient(settings) as client:
        try:
            client.require_key()
        except ModelError as error:
            yield Note("no_judge", f"Some cases need the judge, and {error}.")
