"""The change that the event is about, read through GitHub's API, since a checkout is shallow."""

import os
import re
from collections.abc import Callable
from contextlib import suppress

from gate_action.github import changes
from gate_action.github.client import GitHub, GitHubError
from gate_action.manifest.project import Project
from gate_action.model.errors import ServiceError
from gate_action.pipeline.base_commit import GitCommit
from gate_action.pipeline.ci import checked_out
from gate_action.pipeline.trigger import files_from_git


class Change:
    """Also a `BaseCommit`. `base` and `head` are the step's inputs, and usually empty."""

    def __init__(self, github: GitHub, project: Project, base: str, head: str) -> None:
        ci = github.ci
        self._github, self._project = github, project
        self._base, self._head = base or ci.base_commit, head or ci.commit
        self._is_pull = ci.pull_request is not None and not (base or head)
        self._pushed = ci.event == "push" and not base
        self._files: list[str] | ServiceError | None = None
        self.label = base.removeprefix("origin/") or ci.base_branch or self._base[:7]

    def changed(self) -> list[str]:
        """Asks once. Raises `ServiceError` when neither GitHub nor the clone can tell."""
        if self._files is None:
            try:
                self._files = _either(self._files_on_github, self._files_in_clone)
            except ServiceError as error:
                self._files = error
        if isinstance(self._files, ServiceError):
            raise self._files
        return self._files

    def read(self, path: str) -> bytes | None:
        root = self._project.root
        if self._same_as_checked_out(path):
            return (root / path).read_bytes()
        return _either(
            lambda: changes.read_file(self._github, _on_github(self._base), path),
            lambda: GitCommit(root, self._base, self.label).read(path),
        )

    def _files_on_github(self) -> list[str]:
        if self._is_pull:
            return changes.pull_request_files(self._github)
        if not self._base:
            raise GitHubError("This event has no earlier commit to compare with.")
        base, head = _on_github(self._base), _on_github(self._head)
        return changes.compared_files(self._github, base, head, pushed=self._pushed)

    def _files_in_clone(self) -> list[str]:
        if not self._base:
            raise ServiceError("There is no base.")
        return files_from_git(self._project.root, self._base, self._head, pushed=self._pushed)

    def _same_as_checked_out(self, path: str) -> bool:
        """A test merge holds the base's copy of each file that the pull request leaves alone.

        The manifest and the baseline set the bar, and an earlier step may have rewritten them,
        so those two are always fetched.
        """
        project = self._project
        own = (project.path, project.folder / project.baseline_file)
        if not self._is_pull or path in map(project.relative, own):
            return False
        if checked_out(project.root)[1] not in ("", os.environ.get("GITHUB_SHA")):
            return False
        with suppress(ServiceError):
            return path not in self.changed() and (project.root / path).is_file()
        return False


def _either[T](on_github: Callable[[], T], in_clone: Callable[[], T]) -> T:
    """When both fail, GitHub's reason is the useful one: most clones have no history."""
    try:
        return on_github()
    except GitHubError:
        with suppress(ServiceError):
            return in_clone()
        raise


def _on_github(revision: str) -> str:
    """GitHub knows no `origin/`, and takes `HEAD` for the default branch."""
    commit = os.environ.get("GITHUB_SHA", "")
    return re.sub(r"^HEAD(?=$|[~^])", commit, revision.removeprefix("origin/"))
