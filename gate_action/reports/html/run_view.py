"""What is said of a run as a whole, in the words of the other reports."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from gate_action.decision.words import WEAKENED, counted
from gate_action.model.decision import Note
from gate_action.model.result import CaseVerdict
from gate_action.model.run import Outcome, Run
from gate_action.reports import figures, standing
from gate_action.reports.advice import if_intended, reproduce_command
from gate_action.reports.html.engine import moment
from gate_action.reports.html.statuses import MEANINGS

MAX_ROWS = 100  # Of any table or list but that of the cases.

_MODES = {
    "recorded": "Recorded responses; no agent ran",
    "url": "Live, over HTTP",
    "command": "A command, run for each case",
    "entrypoint": "A Python entrypoint",
    "spec_file": "A prompt and a model, called directly",
    "traces": "Traces that the agent exported",
}


class Signatures(NamedTuple):
    """The ids of the keys. Whose they are, only `gate verify` can say."""

    own: tuple[str, ...] = ()
    server: tuple[str, ...] = ()
    identity: str = ""  # The repository that the uploader proved with an OIDC token.


class Share(NamedTuple):
    verdict: CaseVerdict
    word: str
    cases: int
    left: float  # This and `width` are per cent of all cases.
    width: float


@dataclass(frozen=True)
class RunView:
    outcome: Outcome
    signatures: Signatures

    max_rows = MAX_ROWS

    @property
    def record(self) -> Run | None:
        return self.outcome.run.record if self.outcome.run else None

    @property
    def standing(self) -> standing.Standing:
        return standing.standing(self.outcome)

    @property
    def subject(self) -> str:
        return standing.subject(self.outcome)

    @property
    def meaning(self) -> str:
        if self.outcome.partial and not self.outcome.problem:
            return standing.partial_note(self.outcome)
        return MEANINGS[self.standing.label]

    @property
    def warnings(self) -> list[Note]:
        return sorted(standing.warnings(self.outcome), key=lambda note: note.code != WEAKENED)

    @property
    def notices(self) -> list[Note]:
        return standing.remarks(self.outcome)

    @property
    def effort(self) -> list[str]:
        return figures.run_facts(self.outcome, self.record.decision) if self.record else []

    @property
    def advice(self) -> str:
        return if_intended(self.record) if self.record else ""

    @property
    def command(self) -> str:
        return reproduce_command(self.outcome, self.record) if self.record else ""

    @property
    def job_url(self) -> str:
        url = self.outcome.ci.workflow_run_url
        return url if url.startswith(("https://", "http://")) else ""

    @property
    def tables(self) -> Tables | None:
        return Tables(self.record) if self.record else None


@dataclass(frozen=True)
class Tables:
    """The figures of a run that has a record."""

    record: Run

    check_headers = figures.CHECK_HEADERS
    control_headers = figures.CONTROL_HEADERS

    def shares(self) -> Iterator[Share]:
        counts, left = self.record.decision.counts, 0.0
        kinds: list[tuple[CaseVerdict, str, int]] = [
            ("FAIL", "failed", counts.failed),
            ("INCOMPLETE", "incomplete", counts.incomplete),
            ("SKIP", "skipped", counts.skipped),
            ("UNGRADED", "ungraded", counts.ungraded),
            ("PASS", "passed", counts.passed),
        ]
        for verdict, word, number in kinds:
            if number:
                width = max(round(number / counts.total * 100, 2), 0.5)
                yield Share(verdict, word, number, round(left, 2), width)
                left += width

    @property
    def comparison(self) -> list[tuple[str, list[str]]]:
        comparison = self.record.decision.comparison
        return figures.comparison_rows(comparison) if comparison else []

    @property
    def explanation(self) -> str:
        comparison = self.record.decision.comparison
        return figures.explanation(comparison) if comparison else ""

    @property
    def checks(self) -> list[list[str]]:
        return [figures.check_row(check) for check in figures.own_checks(self.record.decision)]

    @property
    def controls(self) -> list[list[str]]:
        controls = sorted(self.record.decision.controls, key=lambda control: control.met)
        return [figures.control_row(control) for control in controls]

    @property
    def manifest(self) -> list[tuple[str, str]]:
        record, ci, baseline = self.record, self.record.ci, self.record.baseline
        took = (record.finished_at.timestamp() - record.started_at.timestamp()) * 1000
        basis = baseline.found and [
            baseline.source,
            baseline.run_id and f"run `{baseline.run_id}`",
            counted(baseline.trials, "trial"),
            baseline.stale and "stale",
        ]
        facts = {
            "Run id": f"`{record.run_id}`",
            "Execution": _MODES[record.agent_kind],
            "Scope": f"Partial: {record.partial}" if record.partial else "The whole suite",
            "Started": f"{moment(record.started_at)}; took {figures.amount('latency', took)}",
            "Manifest": record.manifest_path,
            "Dataset": record.dataset_path,
            "Baseline": ", ".join(part for part in basis if part) if basis else "None",
            "Ref": ci.ref,
            "Commit": ci.commit and f"`{ci.commit}`",
            "Workflow": ", ".join(filter(None, (ci.workflow, ci.event))),
            "Gate version": record.gate_version,
        }
        return [(name, text) for name, text in facts.items() if text]

    @property
    def digests(self) -> list[tuple[str, str]]:
        digests = self.record.digests
        named = ((name, getattr(digests, name)) for name in digests.__struct_fields__)
        return [(name.capitalize(), digest) for name, digest in named if digest]
