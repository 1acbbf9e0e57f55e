"""Finds the cases that a change removed or edited, whether or not there is a baseline."""

from collections.abc import Iterable, Iterator
from io import BytesIO
from itertools import chain
from pathlib import Path

from gate_action.cases.dataset import read_rows
from gate_action.cases.identity import Identities
from gate_action.cases.load import load_cases
from gate_action.decision.words import weakened
from gate_action.evaluators.where import matches
from gate_action.manifest.paths import YAML_SUFFIXES, walk_files
from gate_action.manifest.project import Project
from gate_action.manifest.yaml_file import YamlFile
from gate_action.model.baseline import Baseline
from gate_action.model.case import Case
from gate_action.model.decision import Note
from gate_action.model.digest import bytes_digest, value_digest
from gate_action.pipeline.base_files import is_copy
from gate_action.pipeline.grade import expect_digest
from gate_action.pipeline.request import BaseCommit
from gate_action.privacy import environment_masker
lazy from gate_action.cases.regressions import read_cases
lazy from gate_action.cases.scenarios import read_scenarios
lazy from gate_action.pipeline.globs import Globs


def weakened_cases(
    project: Project, earlier: Project, base: BaseCommit, compared: Baseline | None
) -> list[Note]:
    """Leaves out the rows that the comparison with `compared` will report, to save reading."""
    changed = set(base.changed())
    wheres = [spec.where for spec in earlier.evaluators if spec.required and spec.where]
    if earlier.policy.waivers or wheres:  # The comparison sees neither waived rows nor metadata.
        compared = None
    cases = chain(
        _earlier_rows(project, earlier, base, changed, compared),
        _earlier_files(project, earlier, base, changed),
    )

    def meaning(case: Case) -> int:
        """With the checks that choose it, or new metadata would take a case from under one."""
        chosen = [matches(where, case) for where in wheres]
        return hash((case.input_digest, expect_digest(case), _replayed(case), *chosen))

    before, recordings = {}, {}
    for case in cases:
        before[case.id] = meaning(case)
        if case.regression and case.regression.recording:
            recordings[case.id] = earlier.relative(case.regression.recording)
    edited = []
    for case in load_cases(project) if before else ():
        if case.id in before and before.pop(case.id) != meaning(case):
            edited.append(case.id)
    return [
        *_told(before, "removed"),
        *_told(edited, "edited"),
        *_told(_rerecorded(project, base, changed, recordings), "got another recording"),
    ]


def _replayed(case: Case) -> str | None:
    """How it is replayed, wherever its folder is."""
    if not (regression := case.regression):
        return None
    return value_digest((Path(regression.recording or "").name, regression.replay))


def _rerecorded(
    project: Project, base: BaseCommit, changed: set[str], recordings: dict[str, str]
) -> Iterator[str]:
    """A recording holds the model's answers. `recordings` are the base's, of changed case files."""
    if not project.manifest.suite.regression_suites:
        return
    for case in read_cases(project):
        if case.regression and case.regression.status == "active" and case.regression.recording:
            now = project.relative(case.regression.recording)
            then = recordings.get(case.id) if case.file in changed else now
            if then and now in changed and not is_copy(project, now, base, then):
                yield case.id


def _holds(baseline: Baseline, case: Case) -> bool:
    held = baseline.cases.get(case.id)
    return bool(held and held.input == case.input_digest and held.expect == expect_digest(case))


def _told(ids: Iterable[str], happened: str) -> list[Note]:
    return weakened([*map(environment_masker().mask_name, ids)], "case", happened)


def _earlier_rows(
    project: Project, earlier: Project, base: BaseCommit, changed: set[str], known: Baseline | None
) -> Iterator[Case]:
    """Only if the change can have touched them: each file read may cost a request."""
    now, then = project.manifest.suite, earlier.manifest.suite
    dataset = earlier.relative(earlier.dataset) if earlier.dataset else None
    moved = (project.dataset, now.columns) != (earlier.dataset, then.columns)
    if dataset is None:
        rows = read_rows(earlier)
    else:
        data = base.read(dataset) if moved or dataset in changed else None
        if data is None or (known and known.header.dataset == bytes_digest(data)):
            return
        rows = read_rows(earlier, BytesIO(data))
    for row in map(Identities(dataset or "").assign, rows):
        if not (known and _holds(known, row)):
            yield row


def _earlier_files(
    project: Project, earlier: Project, base: BaseCommit, changed: set[str]
) -> Iterator[Case]:
    then = earlier.manifest.suite
    if then.regression_suites:
        cases = read_cases(earlier, _files(project, earlier, base, changed, "regression_suites"))
        yield from (c for c in cases if c.regression and c.regression.status == "active")
    if then.scenarios:
        scenarios = read_scenarios(earlier, _files(project, earlier, base, changed, "scenarios"))
        yield from map(Identities("").assign, scenarios)


def _files(
    project: Project, earlier: Project, base: BaseCommit, changed: set[str], source: str
) -> Iterator[tuple[Path, YamlFile]]:
    """The base's copies of a source's changed files, or of them all if the source changed."""
    written = getattr(earlier.manifest.suite, source)
    if written != getattr(project.manifest.suite, source):
        changed = changed | set(map(project.relative, walk_files(project.root)))
    globs = Globs([earlier.relative(earlier.resolve(entry)) for entry in written])
    for name in sorted(changed):
        path = earlier.root / name
        is_case = path.suffix.lower() in YAML_SUFFIXES and not path.name.startswith(".")
        if is_case and globs.match(name) and (data := base.read(name)) is not None:
            yield path, YamlFile(data, name)
