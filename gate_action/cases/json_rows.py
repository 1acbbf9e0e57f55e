"""Datasets in JSON Lines and JSON."""

import re
from collections.abc import Iterator
from os import SEEK_END
from typing import Any, TextIO

from msgspec import DecodeError, Raw, json

from gate_action.cases.records import (
    MAX_ROW_CHARACTERS,
    BadRow,
    Record,
    bounded_lines,
    decode_as_typed,
    too_deep,
    too_long,
)

MAX_JSON_BYTES = 256 * 2**20

_STRICTLY = "with straight double quotes, and without comments, code fences or trailing commas"
_TOKEN = r'"(?:[^"\\]++|\\.)*+"?|NaN|-?Infinity'
_ESCAPE = r"(?i)\\ud[89ab]\w\w\\ud[c-f]\w\w|(\\ud[89a-f]\w\w)|\\."


def read_json(text: TextIO, *, lines: bool) -> Iterator[Record]:
    """Tools save either layout under either suffix, so `lines` is only what to expect."""
    start = text.read(1024).lstrip()
    text.seek(0)
    if start.startswith("[") or (start and not lines):
        return _document(text)
    return _lines(text)


def _lines(text: TextIO) -> Iterator[Record]:
    for number, line in enumerate(bounded_lines(text), 1):
        if len(line) > MAX_ROW_CHARACTERS:
            raise too_long(number)
        try:
            row = decode_as_typed(line)
        except DecodeError, RecursionError:
            line = line.lstrip("\ufeff")  # Left where two files were joined.
            if not line.strip():
                continue
            row = _decode_leniently(line, number)
        yield _record(row, number)


def _record(row: Any, line: int) -> Record:
    if type(row) is not dict:
        fix = 'Write each row as in `{"prompt": "...", "expected": "..."}`.'
        raise BadRow("this row is not a JSON object.", fix, line)
    return line, tuple(row), [*row.values()]


def _decode_leniently(row: str, line: int) -> Any:
    try:
        return decode_as_typed(_standard(row))
    except RecursionError:
        raise too_deep(line) from None
    except DecodeError as error:
        fix = f"Put one whole JSON object on each line, {_STRICTLY}."
        raise BadRow(f"this line is not valid JSON ({error}).", fix, line) from None


def _standard(text: str) -> str:
    """Python's `json` writes NaN for a missing value, and half of a character that was cut."""

    def mend(found: re.Match[str]) -> str:
        token = found[0]
        if token[0] != '"':
            return "null" if token == "NaN" else f'"{token}"'
        if "\\u" not in token:
            return token
        return re.sub(_ESCAPE, lambda escape: "\\ufffd" if escape[1] else escape[0], token)

    return re.sub(_TOKEN, mend, text)


def _document(text: TextIO) -> Iterator[Record]:
    if text.seek(0, SEEK_END) > MAX_JSON_BYTES:
        cause = f"this JSON file is over the limit of {MAX_JSON_BYTES >> 20} MiB."
        raise BadRow(cause, "Save it as JSON Lines (`.jsonl`), which is read as a stream.")
    text.seek(0)
    data = text.read()
    if any(mark in data for mark in ("NaN", "Infinity", "\\ud", "\\uD")):
        data = _standard(data)
    encoded = data.encode()
    del data
    try:
        yield from _located(_rows(encoded), encoded)
    except RecursionError:
        raise too_deep() from None
    except DecodeError as error:
        if "trailing characters" not in str(error) or encoded.lstrip().startswith(b"["):
            raise _malformed(error, encoded) from None
        text.seek(0)
        yield from _lines(text)


def _rows(data: bytes) -> list[Raw]:
    """A list of rows, or an object that holds exactly one."""
    top: list[Raw] | dict[str, Raw] = json.decode(data, type=list[Raw] | dict[str, Raw])
    if isinstance(top, list):
        return top
    lists = [value for value in top.values() if re.match(rb"\[\s*\{", memoryview(value))]
    if len(lists) > 1:
        raise BadRow("this file holds several lists of rows.", "Keep one list in the file.", 1)
    if lists and not {"prompt", "input"} & top.keys():
        return json.decode(lists[0], type=list[Raw])
    if top and all(re.match(rb"[\[{]", memoryview(value)) for value in top.values()):
        fix = 'Save a list with one object for each row; in pandas, `to_json(orient="records")`.'
        raise BadRow("this file seems to hold columns, not a list of rows.", fix, 1)
    return [Raw(data.strip())]


def _located(rows: list[Raw], data: bytes) -> Iterator[Record]:
    line, start, end = 1, 0, 0
    for raw in rows:
        found = data.find(raw, end)
        line += data.count(b"\n", start, found)
        start, end = found, found + len(raw)
        if end - start > MAX_ROW_CHARACTERS:
            raise too_long(line)
        yield _record(decode_as_typed(raw), line)


def _malformed(error: DecodeError, data: bytes) -> BadRow:
    place = re.search(r"\(byte (\d+)\)", str(error))
    line = data.count(b"\n", 0, int(place[1]) if place else len(data.rstrip())) + 1
    fix = f"Write a list of objects, {_STRICTLY}."
    return BadRow(f"this is not a JSON list of rows ({error}).", fix, line)
