"""Narrows a suite to the cases that a partial run or a shard is about."""

from collections.abc import Iterable, Iterator

from msgspec import structs

from gate_action.evaluators.where import matches
from gate_action.evidence.folder import list_runs
from gate_action.manifest.project import Project
from gate_action.model.case import Case
from gate_action.model.digest import value_digest
from gate_action.model.errors import InputError
from gate_action.pipeline.request import Request


def with_failed_cases(request: Request, project: Project) -> Request:
    """Spells `--failed` out as ids, so that it still means the same when the run is resumed."""
    manifest = project.relative(project.path)
    finished = (run for run in list_runs() if run.finished)
    last = next((run for run in finished if run.record.manifest_path == manifest), None)
    if last is None:
        cause = "`--failed` repeats what an earlier run did not pass, and there is no earlier run."
        raise InputError(cause, fix="Run `gate run` first.")
    ids = [r.id for r in last.unpassed() if not request.cases or r.id in request.cases]
    if not ids:
        cause = f"no case is left to repeat: they passed in the last run, {last.record.run_id}."
        raise InputError(cause, fix="Run `gate run` for a verdict on the whole suite.")
    return structs.replace(request, cases=tuple(ids))


def select(cases: Iterable[Case], request: Request) -> Iterator[Case]:
    """Shards split by identity, so a case stays in its shard when others come and go."""
    wanted, where, shard = set(request.cases), _conditions(request.where), request.shard
    unseen = set(wanted)
    for case in cases:
        unseen.discard(case.id)
        if (
            (not wanted or case.id in wanted)
            and (not request.only or case.kind == request.only)
            and (not shard or int(value_digest(case.id), 16) % shard.count == shard.index - 1)
            and matches(where, case)
        ):
            yield case
    if unseen and not request.failed:
        raise InputError(
            f"no case has the id `{min(unseen)}`.",
            fix="Take the id from a report, or from `gate runs RUN_ID`.",
        )


def _conditions(options: Iterable[str]) -> dict[str, list[str]]:
    """A key given twice may have either value."""
    conditions: dict[str, list[str]] = {}
    for option in options:
        key, equals, value = option.partition("=")
        if not (key and equals):
            cause = f"`--where {option}` is not a key and a value."
            raise InputError(cause, fix="Write it like `--where metadata.topic=fees`.")
        conditions.setdefault(key.strip(), []).append(value.strip())
    return conditions
