"""Finds the files that lower the bar while the settings and the cases stay as they were."""

from collections.abc import Iterator
from os.path import relpath
from pathlib import PurePosixPath

from gate_action.decision.words import weakened
from gate_action.evidence.files import HOME
from gate_action.manifest.named import named_paths
from gate_action.manifest.paths import walk_files
from gate_action.manifest.project import Project
from gate_action.model.decision import Note
from gate_action.pipeline.request import BaseCommit
from gate_action.pipeline.trigger import triggering


def weakened_files(project: Project, earlier: Project, base: BaseCommit) -> list[Note]:
    changed = set(base.changed())
    used = _of_checks(earlier)
    if project.folder != earlier.folder:
        used |= {*_edited_on_the_way(project, earlier, base)}
    stores = tuple(f"{earlier.relative(HOME / name)}/" for name in ("runs", "cache"))
    stored = [name for name in changed if name.startswith(stores)]
    return [
        *weakened([*used & changed], "file", "that a check uses changed"),
        *weakened([*_links(earlier) & changed], "link", "redirected what the manifest names"),
        *weakened(stored, "file", "of stored runs or judges' answers changed"),
        *weakened(_untriggered(project, earlier), "file", "taken out of `trigger`"),
    ]


def is_copy(project: Project, name: str, base: BaseCommit, old_name: str) -> bool:
    """The file is new at `name`, and holds what the base has at `old_name`."""
    path = project.root / name
    return name != old_name and path.is_file() and path.read_bytes() == base.read(old_name)


def _edited_on_the_way(project: Project, earlier: Project, base: BaseCommit) -> Iterator[str]:
    """Of the checks' files, when they have moved with the manifest."""
    for name in _of_checks(project):
        old_name = earlier.relative(earlier.folder / relpath(project.root / name, project.folder))
        if not is_copy(project, name, base, old_name):
            yield name


def _of_checks(project: Project) -> set[str]:
    """Users' own evaluators, and the files that arguments name, unless the agent is in them."""
    required = [spec for spec in project.evaluators if spec.required]
    every, others = (
        set(map(project.relative, named_paths(project.manifest, specs, project.folder)))
        for specs in (required, [])
    )
    return every - others


def _untriggered(project: Project, earlier: Project) -> list[str]:
    """Globs cannot be compared with each other, so the files that they match are."""
    if project.manifest.trigger == earlier.manifest.trigger:
        return []
    files = [*map(project.relative, walk_files(project.root))]
    return [*triggering(earlier, files) - triggering(project, files)]


def _links(project: Project) -> set[str]:
    """Paths are resolved in the checkout, so a new link would choose what is read of the base."""
    named = map(PurePosixPath, project.named_files())
    steps = {str(step) for path in named for step in (path, *path.parents)}
    return {step for step in steps if (project.root / step).is_symlink()}
