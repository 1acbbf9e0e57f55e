"""Joins shards into one run, and decides on it as if it had never been split."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import structs

from gate_action.manifest.paths import find_root, shown_path
from gate_action.model.errors import as_problem
from gate_action.model.run import Outcome, Run
from gate_action.pipeline.request import DEFAULT_MANIFEST, Hooks, Request
from gate_action.pipeline.run import run
from gate_action.pipeline.shards import Shards


def merge(request: Request, hooks: Hooks, places: Sequence[str]) -> Outcome:
    """Never raises. Only the whole run can say which re-runs an agent owes, so they run here."""
    try:
        shards = Shards(places)
    except Exception as error:
        return Outcome(request.manifest, request.ci, problems=[as_problem(error)])
    return run(_like(shards.first, request), hooks, shards)


def _like(shard: Run, request: Request) -> Request:
    """What the request leaves open is taken from a shard."""
    root = find_root(Path.cwd())
    own_manifest = shown_path(root / shard.manifest_path)
    own_dataset = shard.dataset_path and shown_path(root / shard.dataset_path)
    options = shard.options
    drop = options.max_score_drop if request.max_score_drop is None else request.max_score_drop
    return structs.replace(
        request,
        repeat=options.repeat if request.repeat == 1 else request.repeat,
        min_pass=request.min_pass or options.min_pass,
        max_score_drop=drop,
        base=request.base or options.base,
        manifest=own_manifest if request.manifest == DEFAULT_MANIFEST else request.manifest,
        dataset_path=request.dataset_path or own_dataset,
        environment=request.environment or shard.environment,
    )
