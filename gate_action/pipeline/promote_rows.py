"""Writes a run's failed rows as regression case files."""

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import PurePosixPath
from typing import Any

from msgspec import structs

from gate_action.cases.dataset import read_rows
from gate_action.cases.regressions import read_cases
from gate_action.cases.writing import new_case_path, write_case
from gate_action.manifest.project import Project
from gate_action.model.case import Case, CaseStatus, Expect, Regression
from gate_action.model.digest import value_digest
from gate_action.model.errors import GateError, as_problem
from gate_action.model.result import Result
from gate_action.model.run import FinishedRun
from gate_action.pipeline.promote_mask import CannotFail, with_stand_ins
from gate_action.privacy import StandIns, environment_secrets

MAX_PROMOTED = 200

Entry = tuple[str, Any]  # A list of the summary, and an item for it.


class Promoter:
    def __init__(self, project: Project, run: FinishedRun, status: CaseStatus) -> None:
        self._project, self._run, self.status = project, run, status
        decision, comparison = run.record.decision, run.record.decision.comparison
        self._excused = dict.fromkeys(
            comparison.still_failing_ids if comparison else (), "failed_in_baseline"
        )
        self._excused |= dict.fromkeys(comparison.flaky_ids if comparison else (), "flaky")
        self._excused |= {waiver.case: "waived" for waiver in decision.waivers}
        self._known: dict[str, Case] = {}  # By identity and by cluster.
        for case in read_cases(project):
            self._remember(case)

    def promote(self) -> Iterator[Entry]:
        """Past the limit, failures are left for a later run; those that cannot count come last."""
        failures = self._failures(excused=False, limit=MAX_PROMOTED)
        failures += self._failures(excused=True, limit=MAX_PROMOTED - len(failures))
        # Results hold masked text, which would not ask the agent the same thing.
        rows: dict[tuple[int, str], Case | None] = {
            (r.line, r.input_digest): None for r in failures
        }
        for row in read_rows(self._project):
            if (row.line, row.input_digest) in rows:
                rows[row.line, row.input_digest] = row
        for result in failures:
            try:
                yield self._promote(result, rows[result.line, result.input_digest])
            except (GateError, OSError) as error:
                yield "errors", f"{result.id}: {as_problem(error).summary}"

    def _failures(self, *, excused: bool, limit: int) -> list[Result]:
        failed = (result for result in self._run.unpassed() if result.verdict == "FAIL")
        return list(islice((r for r in failed if (r.id in self._excused) == excused), limit))

    def _promote(self, result: Result, row: Case | None) -> Entry:
        failed = [c.name for c in result.checks if c.required and c.status == "FAIL"]
        cluster = value_digest((result.input_digest, result.expect_digest, sorted(failed)))
        item = {
            "challenge_identity_id": result.id,
            "challenge_key": result.id,
            "failure_cluster_key": cluster,
        }
        if known := self._known.get(result.id) or self._known.get(cluster):
            return "existing", item | _describe(known, created=False)
        if result.id in self._excused or result.kind != "row" or row is None:
            return "skipped", item | {"reason": self._excused.get(result.id, "not_promotable")}
        source = {"run": self._run.record.run_id, "case": result.id, "cluster": cluster}
        path = new_case_path(self._project, f"failed-{result.id}")
        try:
            masked = with_stand_ins(row, StandIns(environment_secrets(os.environ)))
        except CannotFail:
            return "skipped", item | {"reason": "not_promotable"}
        case = structs.replace(
            masked,
            id=path.stem,
            file=self._project.relative(path),
            kind="regression",
            regression=Regression(self.status, self._expect(row, failed), source),
        )
        write_case(path, case)
        self._remember(case)
        return "created", item | _describe(case, created=True)

    def _expect(self, row: Case, failed: list[str]) -> Expect | None:
        """Names the suite's checks that failed, so that they apply whatever their `where` says."""
        own = {spec.check_name for spec in row.evaluators or ()}
        suite = {spec.check_name for spec in self._project.evaluators} - own
        quality = tuple(name for name in failed if name in suite)
        return Expect(quality=quality) if quality else None

    def _remember(self, case: Case) -> None:
        if case.regression and case.regression.runs:
            source = case.regression.source
            self._known |= dict.fromkeys(filter(None, map(source.get, ("case", "cluster"))), case)


def _describe(case: Case, *, created: bool) -> dict[str, Any]:
    return {
        "suite_id": str(PurePosixPath(case.file).parent),
        "case_id": case.id,
        "file": case.file,
        "status": case.regression and case.regression.status,
        "created": created,
    }
