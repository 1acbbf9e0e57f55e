"""Finds a manifest in the base commit, also when the change has moved it."""

from contextlib import suppress
from pathlib import PurePosixPath

from gate_action.manifest.paths import YAML_SUFFIXES
from gate_action.manifest.project import Project
from gate_action.model.errors import InputError, ServiceError
from gate_action.pipeline.request import BaseCommit

MAX_PLACES = 20  # Each may cost a request.


def earlier_project(project: Project, base: BaseCommit) -> Project | None:
    """Where the base lacks it, a manifest of the same agent that the change deletes stands in."""
    if earlier := project.at(base.read):
        return earlier
    own, found = project.manifest, []
    for name in _deleted(project, base):
        with suppress(InputError):  # Most YAML files are no manifests.
            other = project.at(base.read, name)
            if other and other.manifest.agent.agent_id == own.agent.agent_id:
                found.append(other)
    return max(found, key=lambda other: other.manifest.suite.name == own.suite.name, default=None)


def _deleted(project: Project, base: BaseCommit) -> list[str]:
    """The likeliest first. Not knowing them is no fault: most such bases never had a gate."""
    try:
        paths = [
            path for path in map(PurePosixPath, base.changed()) if path.suffix in YAML_SUFFIXES
        ]
    except ServiceError:
        return []
    gone = [path for path in paths if not (project.root / path).exists()]
    gone.sort(key=lambda path: (path.stem != project.path.stem, "gate" not in path.stem))
    return [str(path) for path in gone[:MAX_PLACES]]
