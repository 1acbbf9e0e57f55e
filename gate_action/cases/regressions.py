"""Reads regression case files."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from gate_action.cases.files import CaseKeys, ExpectEntry, Files, read_files
from gate_action.cases.identity import input_digest
from gate_action.manifest.project import Project
from gate_action.manifest.section import Section, Text
from gate_action.manifest.yaml_file import YamlFile
from gate_action.model.case import Case, CaseStatus, Regression, Replay

Mode = Literal["recorded", "live"]


def _by_tool(value: Any) -> Any:
    return {"default": value} if isinstance(value, str) else value


class ReplayEntry(Section):
    model: Mode = Field("recorded", description="Where the model's answers come from.")
    tools: Annotated[
        dict[str, Mode], BeforeValidator(_by_tool, json_schema_input_type=dict[str, Mode] | Mode)
    ] = Field({}, description="Likewise for each tool by name, with `default` for the others.")
    on_miss: Literal["incomplete", "live"] = Field(
        "incomplete", description="What follows a request that the recording lacks."
    )


class CaseFile(CaseKeys):
    """A failure that must stay fixed."""

    status: CaseStatus = Field(
        "active", description="Only `active` cases decide; `proposed` ones run as advisory."
    )
    source: dict[str, str] = Field({}, description="Where it came from, such as a trace's id.")
    input: str = Field(description="What the agent is asked.")
    recording: Text | None = Field(None, description="Its recording, from this file's folder.")
    replay: ReplayEntry | None = Field(None, description="What a replay takes from the recording.")
    expect: ExpectEntry | None = Field(None, description="What the agent must do.")


def read_cases(project: Project, files: Files | None = None) -> Iterator[Case]:
    """The cases of every regression suite, or of `files`, whatever their status."""
    files = read_files(project, "regression_suites") if files is None else files
    return (_case(project, path, file) for path, file in files)


def _case(project: Project, path: Path, file: YamlFile) -> Case:
    entry = file.read_as(CaseFile)
    recording = entry.recording and os.path.relpath(path.parent / entry.recording, project.folder)
    regression = Regression(
        entry.status,
        entry.expect.expect() if entry.expect else None,
        entry.source,
        recording and str(project.resolve(recording, ("recording",), file)),
        Replay(**dict(entry.replay or {})),
    )
    digest = input_digest(entry.input, entry.context_docs)
    fields = entry.case_fields(project, path, file)
    fields["id"] = entry.id or digest
    return Case(
        kind="regression", prompt=entry.input, input_digest=digest, regression=regression, **fields
    )
