"""Shares `--case` and `--failed` out among the manifests of `--all`."""

from contextlib import closing

from msgspec import structs

from gate_action.manifest.project import load_project
from gate_action.model.errors import InputError
from gate_action.pipeline.plan import make_plan
from gate_action.pipeline.request import Request
from gate_action.pipeline.select import with_failed_cases


def narrowed(requests: list[Request]) -> list[Request]:
    """Leaves out a manifest that has none of the cases asked for.

    What no manifest has stays in every request, so that its runs report it.
    """
    wanted = requests[0].cases
    if wanted:
        held = [_held(request) for request in requests]
        unknown = set(wanted).difference(*held)
        requests = [
            structs.replace(request, cases=tuple(sorted(ids | unknown)))
            for request, ids in zip(requests, held, strict=True)
            if ids or unknown
        ]
    return [request for request in requests if not _nothing_failed(request)] or requests


def _held(request: Request) -> set[str]:
    """A manifest that cannot be read may hold any of them, and its run says what is wrong."""
    try:
        project = load_project(request.manifest, dataset_path=request.dataset_path)
        plan = make_plan(project, Request())
        with closing(plan.checker):
            return set(request.cases).intersection(case.id for case in plan.cases())
    except InputError:
        return set(request.cases)


def _nothing_failed(request: Request) -> bool:
    if not request.failed:
        return False
    try:
        with_failed_cases(request, load_project(request.manifest))
    except InputError as error:
        return not error.problem.file  # A fault in a file is for its run to report.
    return False
