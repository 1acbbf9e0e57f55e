"""The base commit, read through git."""

from dataclasses import dataclass
from pathlib import Path

from gate_action.model.errors import InputError, ServiceError
from gate_action.pipeline.request import BaseCommit, Request
from gate_action.process import git

_FETCH = "Fetch it first; with actions/checkout, set `fetch-depth: 0`."


@dataclass(frozen=True)
class GitCommit:
    """A `BaseCommit`. Raises `ServiceError` when git cannot tell what the commit holds."""

    root: Path
    revision: str
    label: str

    def read(self, path: str) -> bytes | None:
        data = git("cat-file", "blob", "--end-of-options", self._name(path), cwd=self.root)
        # git fails alike for a missing file, a missing commit and a blob that it cannot fetch.
        if data is None and self._git("ls-tree", "--end-of-options", self.revision, path):
            raise ServiceError(f"git could not read `{path}` at `{self.revision}`.", fix=_FETCH)
        return data

    def changed(self) -> list[str]:
        """Against the files as they are now, so that edits not yet committed count."""
        options = ("-z", "--no-renames", "--name-only", "--end-of-options")
        names = self._git("diff", *options, self.revision, "--")
        return names.decode(errors="replace").split("\0")[:-1]

    def exists(self) -> bool:
        name = f"{self.revision}^{{commit}}"
        return git("rev-parse", "--verify", "--end-of-options", name, cwd=self.root) is not None

    def _name(self, path: str) -> str:
        return f"{self.revision}:{path}"

    def _git(self, *args: str) -> bytes:
        output = git(*args, cwd=self.root)
        if output is None:
            raise ServiceError(f"git does not have commit `{self.revision}` here.", fix=_FETCH)
        return output


def git_base(root: Path, request: Request) -> BaseCommit | None:
    """`--base`, else a pull request's own base."""
    ci = request.ci
    if request.base:
        commit = GitCommit(root, request.base, request.base.removeprefix("origin/"))
        if not commit.exists():
            raise InputError(f"git does not know the base `{request.base}` here.", fix=_FETCH)
        return commit
    revision = ci.base_commit or (ci.base_branch and f"origin/{ci.base_branch}")
    if ci.is_proposal and revision and (root / ".git").exists():
        return GitCommit(root, revision, ci.base_branch or revision[:7])
    return None
