"""A project's dataset, or its one inline row, as a stream of cases."""

import re
from collections import deque
from collections.abc import Iterator
from io import TextIOWrapper
from pathlib import Path
from typing import Any, BinaryIO, TextIO

from gate_action.cases.columns import ROW_KEYS, Columns
from gate_action.cases.json_rows import read_json
from gate_action.cases.records import BadRow, Record, bounded_lines
from gate_action.cases.rows import RowReader
from gate_action.manifest.paths import open_file, shown_path
from gate_action.manifest.project import Project
from gate_action.manifest.values import natural
from gate_action.model.case import Case
from gate_action.model.decision import Note
from gate_action.model.errors import InputError
lazy from gate_action.cases.csv_rows import read_csv
lazy from gate_action.manifest.explain import nearest

_DELIMITERS = {".csv": ",", ".tsv": "\t"}
_IN_LINES = {".jsonl": True, ".ndjson": True, ".json": False}


def read_rows(project: Project, data: BinaryIO | None = None) -> Iterator[Case]:
    """`data` stands in for the dataset's file, such as another commit's copy of it."""
    return _read(project, Columns(project.manifest.suite.columns), data)


def misspelt_keys(project: Project) -> Iterator[Note]:
    """Rows may have keys of their own, so one that is nearly ours is a warning, not an error."""
    columns = Columns(project.manifest.suite.columns)
    deque(_read(project, columns), maxlen=0)
    for key in sorted(columns.keys):
        if not columns.is_known(key) and (close := nearest(key, ROW_KEYS, likeness=0.85)):
            yield Note("ignored_key", f"The rows' key `{key}` is ignored. Did you mean `{close}`?")


def _read(project: Project, columns: Columns, data: BinaryIO | None = None) -> Iterator[Case]:
    suite, path = project.manifest.suite, project.dataset
    if not path and suite.sample_input is None:
        return
    reader = RowReader(project.manifest.agent, columns, project.relative(path or project.path))
    try:
        if path is None:
            yield from reader.cases([_sample(project, suite.sample_input or {})])
        else:
            with TextIOWrapper(data or _open(project, path), encoding="utf-8-sig") as text:
                try:
                    yield from reader.cases(_records(text, path.suffix.lower(), columns))
                except UnicodeDecodeError:
                    raise _not_utf8(text) from None
    except BadRow as error:
        file = shown_path(path or project.path)
        raise InputError(error.cause, fix=error.fix, file=file, line=error.line) from None
    if data is None:
        project.agent_version = reader.agent_version
    if project.manifest.agent.kind != "recorded":
        columns.unseen.pop("response", None)
    for key, name in columns.unseen.items() if reader.count else ():
        cause = f"no row of the dataset has `{name}`."
        fix = f"Name the dataset's own key for `{key}`, with dots between nested keys."
        raise project.error(("suite", "columns", key), cause, fix)


def _open(project: Project, path: Path) -> BinaryIO:
    if file := open_file(path):
        return file
    written = project.manifest.suite.dataset
    if written and project.resolve(written) == path:
        raise project.missing(("suite", "dataset"), written)
    fix = "Give its path from the working directory."
    raise InputError("there is no such dataset.", fix=fix, file=shown_path(path))


def _records(text: TextIO, suffix: str, columns: Columns) -> Iterator[Record]:
    if suffix in _IN_LINES:
        return read_json(text, lines=_IN_LINES[suffix])
    if suffix in _DELIMITERS:
        return read_csv(text, _DELIMITERS[suffix], columns.is_known)
    fix = "Save it as `.jsonl`, `.json`, `.csv` or `.tsv`."
    raise BadRow("this file's name does not end as a dataset's does.", fix)


def _sample(project: Project, row: dict[str, Any]) -> Record:
    """Single values stay as typed, as a spreadsheet's cells do."""
    values = [str(value) if isinstance(value, str) else natural(value) for value in row.values()]
    return project.source.line(("suite", "sample_input")), tuple(row), values


def _not_utf8(text: TextIOWrapper) -> BadRow:
    text.seek(0)
    text.reconfigure(errors="surrogateescape")
    lines = enumerate(bounded_lines(text), 1)
    line = next((n for n, read in lines if re.search("[\udc80-\udcff]", read)), 0)
    fix = "Save the file as UTF-8; in Excel, choose `CSV UTF-8`."
    return BadRow("this is not UTF-8 text.", fix, line)
