"""Datasets in CSV and TSV, as spreadsheets save them. An empty cell is no value."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import NamedTuple, TextIO

from gate_action.cases.records import (
    MAX_ROW_CHARACTERS,
    MAX_ROW_KEYS,
    BadRow,
    Record,
    bounded_lines,
    too_long,
    too_wide,
)

MAX_LINES_ABOVE_HEADER = 20

_SEARCHED_CHARACTERS = 2**20  # Of each line that may be the header.
_QUOTED = r'"(?:[^"]|"")*+"'
_QUOTE_THEN_MORE = re.compile(rf'(?:(?:{_QUOTED}|(?!")[^\t]*+)\t)*+{_QUOTED}[^\t\n]')
_QUOTE_IT = 'Put a cell that holds a quote in quotes, and write each quote inside it as "".'


class _Header(NamedTuple):
    known: int  # How many of its cells name a row's key.
    delimiter: str
    width: int  # How many are filled.
    line: int
    padded: bool  # A space follows each delimiter.


def read_csv(text: TextIO, delimiter: str, is_known: Callable[[str], bool]) -> Iterator[Record]:
    csv.field_size_limit(MAX_ROW_CHARACTERS)
    lines = _whole_lines(text)
    top = list(islice(lines, MAX_LINES_ABOVE_HEADER + 1))
    header = _find_header(top, delimiter, is_known)
    if header is None:
        return
    rows = _rows(chain(top[header.line - 1 :], lines), header)
    _, names = next(rows)
    if len(names) > MAX_ROW_KEYS:
        raise too_wide(header.line)
    keys = tuple(name.strip().strip('"') for name in names)
    for line, cells in rows:
        values = [cell if cell.strip() else None for cell in cells]
        if any(values) and cells != names:
            if len(cells) != len(keys):
                raise _ragged(len(cells), len(keys), header.delimiter, line)
            yield line, keys, values


def _whole_lines(text: TextIO) -> Iterator[str]:
    for number, line in enumerate(bounded_lines(text), 1):
        if len(line) > MAX_ROW_CHARACTERS:
            raise too_long(number)
        yield line


def _rows(lines: Iterable[str], header: _Header) -> Iterator[tuple[int, list[str]]]:
    """From the header on, each row with its first line: a cell may hold line breaks."""
    start, size, tabs = header.line, 0, header.delimiter == "\t"

    def measured() -> Iterator[str]:
        nonlocal size
        for line in lines:
            is_first = not size
            if (size := size + len(line)) > MAX_ROW_CHARACTERS:
                raise too_long(start)
            yield _quoted_if_plain(line) if tabs and is_first and '"' in line else line

    reader = csv.reader(
        measured(), delimiter=header.delimiter, skipinitialspace=header.padded, strict=True
    )
    try:
        for cells in reader:
            following = header.line + reader.line_num
            if tabs and following > start + 1 and _holds_whole_rows(cells):
                cause = f"a quote opens here and takes in the rows down to line {following - 1}."
                raise BadRow(cause, _QUOTE_IT, start)
            yield start, cells
            start, size = following, 0
    except csv.Error as error:
        raise BadRow(f"this row's quotes do not pair up ({error}).", _QUOTE_IT, start) from None


def _quoted_if_plain(line: str) -> str:
    """Much TSV is written with no quoting, which a cell such as `"Hi" she said` gives away."""
    if not _QUOTE_THEN_MORE.match(line):
        return line
    return '"' + line.rstrip("\n").replace('"', '""').replace("\t", '"\t"') + '"\n'


def _holds_whole_rows(cells: list[str]) -> bool:
    """Each of its lines would be a row of its own if quotes meant nothing."""
    tabs = [line.count("\t") for line in "\t".join(cells).split("\n") if line]
    return len(tabs) > 1 and len(cells) > 1 and set(tabs) == {len(cells) - 1}


def _find_header(top: list[str], usual: str, is_known: Callable[[str], bool]) -> _Header | None:
    """The first line and delimiter that give the most known names; titles may stand above it."""
    stated = top[0].strip('"\n') if top else ""
    delimiters = stated[4] if len(stated) == 5 and stated[:4].lower() == "sep=" else usual + ",;\t|"
    candidates = [
        _Header(sum(map(is_known, cells)), delimiter, width, number, _is_padded(cells))
        for number, line in enumerate(top, 1)
        for delimiter in dict.fromkeys(delimiters)
        if (width := _filled(cells := _cells(line, delimiter)))
    ]
    if not candidates:
        return None
    header = max(candidates, key=lambda found: (found.known, not found.known and found.width))
    for above in candidates:
        is_above = above.delimiter == header.delimiter and above.line < header.line
        if is_above and above.width >= max(header.width, 2):
            cause = f"this looks like a row, but the header is below it, on line {header.line}."
            raise BadRow(cause, "Move the header to the top.", above.line)
    return header


def _cells(line: str, delimiter: str) -> list[str]:
    with suppress(csv.Error):
        return next(csv.reader([line[:_SEARCHED_CHARACTERS]], delimiter=delimiter))[:MAX_ROW_KEYS]
    return []


def _filled(cells: list[str]) -> int:
    return sum(1 for cell in cells if cell.strip(" \n,;\t|"))


def _is_padded(cells: list[str]) -> bool:
    return all(cell.startswith(" ") for cell in cells[1:])


def _ragged(count: int, columns: int, delimiter: str, line: int) -> BadRow:
    separator = "a tab" if delimiter == "\t" else f"`{delimiter}`"
    return BadRow(
        f"this row has {count} cells, but the header has {columns}.",
        f"Give it one cell for each column, and put quotes around a cell that holds {separator}.",
        line,
    )
