"""Finding and reading a repository's files."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from gate_action.model.errors import InputError

YAML_SUFFIXES = (".yaml", ".yml")

_NOT_OURS = {".git", ".gate", "node_modules", "__pycache__"}
_LFS_POINTER = b"version https://git-lfs.github.com/spec/"


def find_root(folder: Path) -> Path:
    """The repository's root; without git, the working directory if it holds `folder`."""
    for above in (folder, *folder.parents):
        if (above / ".git").exists():
            return above
    return Path.cwd() if folder.is_relative_to(Path.cwd()) else folder


def shown_path(path: Path) -> str:
    """For messages: from the working directory, where the file lies under it."""
    here = Path.cwd()
    return (path.relative_to(here) if path.is_relative_to(here) else path).as_posix()


def open_file(path: Path) -> BinaryIO | None:
    """None when there is no such file."""
    try:
        file = path.open("rb")
    except FileNotFoundError, NotADirectoryError:
        return None
    except OSError as error:
        raise InputError(
            f"this cannot be read: {error.strerror}.",
            fix="Name a file that the gate may read.",
            file=shown_path(path),
        ) from None
    if file.peek().startswith(_LFS_POINTER):
        file.close()
        raise InputError(
            "this is a Git LFS pointer, not the file itself.",
            fix="Run `git lfs pull`; in a workflow, give `actions/checkout` `lfs: true`.",
            file=shown_path(path),
        )
    return file


def read_bytes(path: Path, limit: int) -> bytes | None:
    """At most one byte past `limit`: enough for the caller to refuse the file."""
    if (file := open_file(path)) is None:
        return None
    with file:
        return file.read(limit + 1)


def walk_files(root: Path) -> Iterator[Path]:
    """The files under `root`, without git's own, installed packages and virtual environments."""
    for folder, folders, files in os.walk(root):
        ours = "pyvenv.cfg" not in files
        folders[:] = [name for name in folders if ours and name not in _NOT_OURS]
        yield from (Path(folder, name) for name in files)


def write_atomically(path: Path, data: bytes) -> None:
    """A reader sees the old file or the whole new one, whenever the writer dies."""
    draft = path.with_name(f".{path.name}.{os.urandom(6).hex()}.tmp")
    try:
        draft.write_bytes(data)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
