"""A run of which only some results are at hand."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gate_action.model.result import Result
from gate_action.model.run import Outcome, Run
from gate_action.reports.escape import one_line
from gate_action.reports.standing import standing

MAX_WARNING = 90


@dataclass(frozen=True, eq=False)
class _Excerpt:
    record: Run
    held: Sequence[Result]
    location: str

    def results(self) -> Iterator[Result]:
        return iter(self.held)

    def unpassed(self) -> Iterator[Result]:
        return (result for result in self.held if result.verdict != "PASS")


def excerpt(record: Run, results: Sequence[Result] = (), location: str = "") -> Outcome:
    """Lets the server use the other reports' wording without reading all of a run's results."""
    return Outcome.of(_Excerpt(record, results, location))


def listed(record: Run) -> dict[str, str]:
    """The words of a run's row in a list, which is drawn without reading any record."""
    warning = "".join(note.message for note in record.decision.warnings[:1])
    return {
        "label": standing(excerpt(record)).label,
        "first_warning": one_line(warning, MAX_WARNING),
    }
