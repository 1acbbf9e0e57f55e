"""What every dataset format yields, and the limits that they share."""

from collections.abc import Iterator
from functools import partial
from typing import Any, TextIO

from msgspec import Raw, json

MAX_ROWS = 2_000_000
MAX_ROW_CHARACTERS = 16 * 2**20
MAX_ROW_KEYS = 20_000
MAX_ROW_DEPTH = 64

# A row's line, its keys as the file has them, and a value for each; None where there is none.
Record = tuple[int, tuple[str, ...], list[Any]]

# A number with a fraction stays `Raw`, which encodes as it was typed: `1.10`, not `1.1`.
decode_as_typed = json.Decoder(float_hook=Raw).decode


class BadRow(Exception):
    """Becomes an InputError where the file's name is known."""

    def __init__(self, cause: str, fix: str, line: int = 0) -> None:
        super().__init__(cause)
        self.cause, self.fix, self.line = cause, fix, line


def bounded_lines(text: TextIO) -> Iterator[str]:
    """Cuts a line just past the limit, so that a huge one is refused before it is read whole."""
    return iter(partial(text.readline, MAX_ROW_CHARACTERS + 1), "")


def too_long(line: int) -> BadRow:
    cause = f"this row is over the limit of {MAX_ROW_CHARACTERS:,} characters."
    return BadRow(cause, "Put one row on each line, and shorten this one.", line)


def too_wide(line: int = 0) -> BadRow:
    return BadRow(f"this row has over {MAX_ROW_KEYS:,} keys.", "Remove unused ones.", line)


def too_deep(line: int = 0) -> BadRow:
    return BadRow(f"this row is nested over {MAX_ROW_DEPTH} deep.", "Flatten it.", line)
