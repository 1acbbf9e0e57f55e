"""Every case of a project, in the order in which it runs."""

from collections.abc import Iterator
from itertools import chain

from gate_action.cases.dataset import read_rows
from gate_action.cases.identity import Identities
from gate_action.manifest.project import Project
from gate_action.model.case import Case
from gate_action.model.decision import Note
lazy from gate_action.cases.files import SOURCES, matching_files
lazy from gate_action.cases.regressions import read_cases
lazy from gate_action.cases.scenarios import read_scenarios


def load_cases(project: Project) -> Iterator[Case]:
    """Streams rows, then active and proposed regression cases, then enabled scenarios."""
    if project.cases is not None:
        return iter(project.cases)
    if not has_case_source(project):
        raise project.error(
            ("suite",),
            "this manifest has no cases to check.",
            "Set `suite.dataset` (or pass `--dataset-path`), `suite.regression_suites` or "
            "`suite.scenarios`.",
        )
    identities = Identities(project.relative(project.dataset or project.path))
    return map(identities.assign, chain(read_rows(project), _from_files(project)))


def has_case_source(project: Project) -> bool:
    suite = project.manifest.suite
    has_rows = project.dataset or suite.sample_input is not None
    return bool(has_rows or suite.regression_suites or suite.scenarios)


def _from_files(project: Project) -> Iterator[Case]:
    if project.manifest.suite.regression_suites:
        for case in read_cases(project):
            if case.regression and case.regression.runs:
                yield case
    if project.manifest.suite.scenarios:
        yield from read_scenarios(project)


def unmatched_sources(project: Project) -> list[Note]:
    """A warning for each source that adds no case, where the others could hide that.

    An empty folder of regression cases is how every team starts, so that is none.
    """
    suite, notes = project.manifest.suite, []
    if not (suite.regression_suites or suite.scenarios):
        return []
    if project.dataset and not next(read_rows(project), None):
        notes.append(Note("empty_dataset", "The dataset has no rows."))
    for source in SOURCES:
        for index, written in enumerate(getattr(suite, source)):
            is_new = source == "regression_suites" and project.resolve(written).is_dir()
            if not is_new and not matching_files(project, source, index):
                message = f"`{written}` in `suite.{source}` matches no file, so it adds no case."
                notes.append(Note("unmatched_glob", message))
    return notes
