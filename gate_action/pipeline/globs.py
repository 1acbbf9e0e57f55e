"""Path globs as a workflow's `paths:` reads them: from the root, with `**` and `!`."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from pathspec import PathSpec

MAX_ALTERNATIVES = 1000  # That one glob's braces may stand for.

_BRACES = re.compile(r"(?<!\\)\{([^{}]*,[^{}]*)\}")
_STARS_IN_A_NAME = re.compile(r"(?<=[^/*])\*{2,}|\*{2,}(?=[^/*])")
_WINDOWS_SEPARATOR = re.compile(r"\\(?![\[\]{}])")


class Globs:
    """The last glob that matches a path decides. A ValueError says what is wrong with a glob."""

    def __init__(self, globs: Sequence[str]) -> None:
        if globs and all(glob.startswith("!") for glob in globs):
            globs = ["**", *globs]  # Exclusions alone mean "everything but these".
        lines = [(glob, line) for glob in globs for line in _gitignore_lines(glob)]
        self._origins = [glob for glob, _ in lines]
        self._spec = PathSpec.from_lines("gitignore", [line for _, line in lines])

    def match(self, path: str) -> str | None:
        """The glob that takes this path in, if one does."""
        found = self._spec.check_file(path)
        return self._origins[found.index] if found.include and found.index is not None else None


def _gitignore_lines(glob: str) -> list[str]:
    """Gitignore patterns know neither braces nor `**.md`, and match at any depth unless rooted."""
    sign = "!" if glob.startswith("!") else ""
    body = _WINDOWS_SEPARATOR.sub("/", glob.removeprefix("!").strip())
    if not body:
        raise ValueError(f"`{glob}` names no path")
    expanded = _alternatives(_STARS_IN_A_NAME.sub("{*,*/**/*}", body))
    bodies = list(islice(expanded, MAX_ALTERNATIVES + 1))
    if len(bodies) > MAX_ALTERNATIVES:
        raise ValueError(f"`{glob}` stands for more than {MAX_ALTERNATIVES:,} globs")
    return [f"{sign}/{re.sub(r'^(?:[.]?/|[.]$)+', '', each) or '**'}" for each in bodies]


def _alternatives(glob: str) -> Iterator[str]:
    waiting = [glob]
    while waiting:
        glob = waiting.pop()
        if braces := _BRACES.search(glob):
            before, after = glob[: braces.start()], glob[braces.end() :]
            waiting += [before + choice + after for choice in braces[1].split(",")]
        else:
            yield glob
