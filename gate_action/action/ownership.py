"""A container action runs as root, and a job's later steps cannot change root's files."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path


def hand_over(paths: Iterable[Path], workspace: Path) -> None:
    """Gives the workspace's owner what root holds at, under and above these paths inside it."""
    owner = workspace.stat()
    if os.geteuid() != 0 or owner.st_uid == 0:
        return
    for path in paths:
        path = Path(os.path.realpath(path))
        if not path.is_relative_to(workspace):
            continue
        above = [folder for folder in path.parents if folder.is_relative_to(workspace)]
        for entry in (*above, path, *_under(path)):
            with suppress(OSError):
                if entry.lstat().st_uid == 0:
                    os.lchown(entry, owner.st_uid, owner.st_gid)


def _under(folder: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(folder):
        yield from (Path(parent, name) for name in folders + files)
