"""Writes a new regression case, or changes one key of an old one."""

import os
import re
from pathlib import Path
from typing import Any

import yaml
from msgspec import json, to_builtins

from gate_action.cases.regressions import CaseFile
from gate_action.manifest.checks import EvaluatorEntry
from gate_action.manifest.paths import YAML_SUFFIXES, shown_path, write_atomically
from gate_action.manifest.project import Project
from gate_action.manifest.section import FORMAT
from gate_action.manifest.values import Plain, natural
from gate_action.manifest.yaml_file import YamlFile, is_in_curly_quotes
from gate_action.model.case import Case, CaseStatus, EvaluatorSpec, Expect, Regression
from gate_action.model.digest import value_digest
from gate_action.model.errors import InputError


def new_case_path(project: Project, case_id: str) -> Path:
    """Where a new case goes: a name that is free, in the first suite that is a folder."""
    suites = (project.resolve(name) for name in project.manifest.suite.regression_suites)
    folders = [path for path in suites if path.suffix not in YAML_SUFFIXES and "*" not in path.name]
    if not folders:
        raise project.error(
            ("suite", "regression_suites"),
            "there is no folder to write regression cases into.",
            "Add `regression_suites: [regressions]` under `suite`.",
        )
    stem = re.sub(r"[^\w.-]+", "-", case_id, flags=re.ASCII).strip(".-")[:80] or "case"
    path, attempt = folders[0] / f"{stem}.yaml", 0
    while os.path.lexists(path):
        path = folders[0] / f"{stem}-{value_digest((case_id, attempt := attempt + 1))[:6]}.yaml"
    return path


def write_case(path: Path, case: Case) -> None:
    """Writes what `read_cases` reads back as `case`, leaving out what is default."""
    regression = case.regression or Regression()
    content = {
        "version": FORMAT,
        "id": case.id,
        "status": regression.status,
        "source": regression.source or None,
        "input": case.prompt,
        "expected": case.expected,
        "context_docs": case.context_docs or None,
        "policies": case.policies or None,
        "metadata": case.metadata,
        "evaluators": case.evaluators and [_evaluator(spec) for spec in case.evaluators],
        "recording": regression.recording and os.path.relpath(regression.recording, path.parent),
        "replay": regression.replay if regression.recording else None,
        "expect": regression.expect and _expectations(regression.expect),
    }
    given = {key: value for key, value in content.items() if value is not None}
    plain = to_builtins(given, enc_hook=str)
    data = yaml.dump(plain, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=100).encode()
    YamlFile(data, shown_path(path)).read_as(CaseFile)  # A file that cannot be read stops all runs.
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, data)


def _expectations(expect: Expect) -> dict[str, Any]:
    written: dict[str, Any] = to_builtins(expect, enc_hook=str)
    if expect.tools:
        written["tools"] = [tool.name if tool.args is None else tool for tool in expect.tools]
    return written


def _evaluator(spec: EvaluatorSpec) -> dict[str, Any]:
    fields = EvaluatorEntry.model_fields.items()
    own = {key: getattr(spec, key) for key, field in fields if getattr(spec, key) != field.default}
    return {"name": spec.name} | own


class _Dumper(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        """Text of several lines stays readable, and none reads back as a number or boolean."""
        is_plain = natural(Plain(data)) == data and not is_in_curly_quotes(data)
        style = "|" if "\n" in data else None if is_plain else "'"
        if re.search("[\x85\u2028\u2029]", data):  # Line breaks to YAML, unless escaped.
            style = '"'
        return self.represent_scalar("tag:yaml.org,2002:str", data, style)


_Dumper.add_representer(str, _Dumper.represent_str)


def set_status(project: Project, case: Case, status: CaseStatus) -> None:
    _set_key(project, case, "status", status)


def set_recording(project: Project, case: Case, name: str) -> None:
    _set_key(project, case, "recording", json.encode(name).decode())


def _set_key(project: Project, case: Case, name: str, written: str) -> None:
    """Changes that one value, so the file keeps its comments and layout."""
    path = project.root / case.file
    try:
        text = path.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError:  # YAML may also be UTF-16.
        raise InputError("this is not UTF-8.", fix="Save it as UTF-8.", file=case.file) from None
    top: Any = yaml.compose(text, yaml.SafeLoader)
    if old := next((value for key, value in top.value if key.value == name), None):
        start, end = old.start_mark.index, old.end_mark.index
        new = written if start < end else f" {written}"
    else:
        first = top.value[0][0].start_mark
        start = end = first.index
        line_end = "\r\n" if "\r\n" in text else "\n"
        new = f"{name}: {written}" + (", " if top.flow_style else line_end + " " * first.column)
    write_atomically(path, (text[:start] + new + text[end:]).encode())
