"""Finding regression case files and scenario files, and the keys that the two share."""

import glob
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from pydantic import BeforeValidator, Field

from gate_action.manifest.checks import Evaluators, require_distinct
from gate_action.manifest.paths import YAML_SUFFIXES, shown_path, walk_files
from gate_action.manifest.project import Project, read_yaml_bytes
from gate_action.manifest.section import (
    FORMAT,
    Json,
    Section,
    Text,
    Texts,
    Version,
    listed,
    named,
)
from gate_action.manifest.yaml_file import YamlFile
from gate_action.model.case import Expect, ExpectedTool

Source = Literal["regression_suites", "scenarios"]
SOURCES: tuple[Source, ...] = get_args(Source)


Documents = Annotated[
    tuple[str, ...], BeforeValidator(listed, json_schema_input_type=list[str] | str)
]
Files = Iterable[tuple[Path, YamlFile]]


class ToolEntry(Section):
    name: Text = Field(description="The tool's name.")
    args: dict[str, Json] | None = Field(None, description="Arguments that the call must have.")


Tools = Annotated[
    tuple[Annotated[ToolEntry, BeforeValidator(named)], ...],
    BeforeValidator(listed, json_schema_input_type=list[ToolEntry | str] | ToolEntry | str),
]


class ExpectEntry(Section):
    no_error: bool = Field(False, description="The agent and its tools report no error.")
    tools: Tools = Field((), description="Tools that must run: names, or `name` with `args`.")
    tools_not: Texts = Field((), description="Tools that must not run.")
    quality: Texts = Field((), description="Ids of controls or evaluators that must pass.")
    contains: Texts = Field((), description="Text that the reply must hold.")
    contains_not: Texts = Field((), description="Text that the reply must not hold.")

    def expect(self) -> Expect:
        tools = tuple(ExpectedTool(tool.name, tool.args) for tool in self.tools)
        return Expect(**{**dict(self), "tools": tools})


class CaseKeys(Section):
    version: Version = FORMAT
    id: str = Field("", description="The case's identity; by default, the digest of its input.")
    expected: str | None = Field(None, description="The right answer, as in a dataset's row.")
    context_docs: Documents = Field((), description="Grounding text for judges.")
    policies: Texts = Field((), description="Ids of the controls that apply.")
    metadata: dict[str, Json] | None = Field(None, description="Your own values, for `where`.")
    evaluators: Evaluators | None = Field(None, description="Its own checks, as in a row.")

    def case_fields(self, project: Project, path: Path, file: YamlFile) -> dict[str, Any]:
        specs = tuple(
            entry.spec(file.name, file.line(("evaluators", index)))
            for index, entry in enumerate(self.evaluators or ())
        )
        require_distinct(specs)
        return {
            "id": self.id,
            "file": project.relative(path),
            "line": file.line(("id",)),
            "expected": self.expected,
            "context_docs": self.context_docs,
            "policies": self.policies,
            "metadata": self.metadata,
            "evaluators": None if self.evaluators is None else specs,
        }


def matching_files(project: Project, source: Source, index: int) -> list[Path]:
    """The YAML files that one entry of `suite.<source>` names: a file, a folder or a glob."""
    keys, written = ("suite", source, index), getattr(project.manifest.suite, source)[index]
    path, is_glob = project.resolve(written, keys), glob.escape(written) != written
    if path.is_file():
        return [path]
    if not is_glob and not path.exists() and path.suffix.lower() in YAML_SUFFIXES:
        raise project.missing(keys, written)
    found = [path]
    if is_glob and not path.exists():
        pattern = written.replace("\\", "/")  # Path.glob refuses `a**` and takes hidden files.
        names = glob.glob(pattern, root_dir=project.folder, recursive=True)  # noqa: PTH207
        found = [project.resolve(name, keys) for name in names]
    files = (file for top in found for file in (walk_files(top) if top.is_dir() else [top]))
    return sorted(
        project.resolve(file, keys)
        for file in files
        if file.suffix.lower() in YAML_SUFFIXES and not file.name.startswith(".")
    )


def read_files(project: Project, source: Source) -> Files:
    entries = range(len(getattr(project.manifest.suite, source)))
    paths = (path for index in entries for path in matching_files(project, source, index))
    for path in dict.fromkeys(paths):
        if (data := read_yaml_bytes(path)) is None:
            raise project.missing(("suite", source), shown_path(path))
        yield path, YamlFile(data, shown_path(path))
