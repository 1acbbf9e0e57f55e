"""The shards of one run, read as that run's results."""

import glob
from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from pathlib import Path

from gate_action.decision.words import listed
from gate_action.evidence.folder import RECORD, RESULTS, RunFolder
from gate_action.evidence.verify import verify
from gate_action.model.attempt import Attempt
from gate_action.model.errors import InputError
from gate_action.model.result import Result
from gate_action.model.run import Shard
from gate_action.pipeline.grade import expect_digest, grade
from gate_action.pipeline.plan import Plan

_ABSENT = Attempt(state="incomplete", reason="no shard has a result for this case")


class Shards:
    """`gaps` says why they are not one whole run, and is complete once `results` has ended."""

    def __init__(self, places: Sequence[str]) -> None:
        """Each place is a run folder, a folder with run folders somewhere in it, or a glob."""
        self.gaps: list[str] = []
        found = [(run, shard) for run in _run_folders(places) if (shard := self._shard_of(run))]
        if not found:
            raise InputError(
                f"there is no shard to merge in {', '.join(places)}. {' '.join(self.gaps)}".strip(),
                fix="Name the folders that `gate run --shard I/N` wrote.",
                code="no_shards",
            )
        self._check_numbers([shard for _, shard in found])
        self._runs = list({shard: run for run, shard in found}.values())
        self.first = self._runs[0].record

    def results(self, plan: Plan) -> Generator[Result]:
        """In the suite's order. Each shard is in that order too, so only its next line is held."""
        self._check_origin(plan)
        waiting: dict[str, tuple[Result, Iterator[Result]]] = {}

        def advance(results: Iterator[Result]) -> None:
            if result := next(results, None):
                waiting[result.id] = result, results

        for run in self._runs:
            advance(run.results())
        absent = []
        for case in plan.cases():
            result = None
            if case.id in waiting:
                result, rest = waiting.pop(case.id)
                advance(rest)
            digests = case.input_digest, expect_digest(case)
            if not result or (result.input_digest, result.expect_digest) != digests:
                absent.append(case.id)
                result = grade(case, _ABSENT, plan.checker, plan.masker)
            yield result
        if absent:
            self.gaps.append(listed(absent, "case", "appeared in no shard"))
        if waiting:
            self.gaps.append(listed([*waiting], "case", "appeared twice or outside the suite"))

    def _shard_of(self, run: RunFolder) -> Shard | None:
        if not run.finished:
            self.gaps.append(f"`{run.location}` did not finish.")
        elif faults := verify(run).faults:
            self.gaps.append(f"`{run.location}` is not as it was sealed: {faults[0].rstrip('.')}.")
        elif run.record.shard is None:
            self.gaps.append(f"`{run.location}` is not a shard.")
        else:
            return run.record.shard
        return None

    def _check_numbers(self, shards: list[Shard]) -> None:
        count = shards[0].count
        if any(shard.count != count for shard in shards):
            self.gaps.append("The shards split the suite in different ways.")
            return
        times = Counter(shard.index for shard in shards)
        missing = [f"{index}/{count}" for index in range(1, count + 1) if not times[index]]
        doubled = [f"{index}/{count}" for index, seen in times.items() if seen > 1]
        for names, happened in ((missing, "missing"), (doubled, "given more than once")):
            if names:
                self.gaps.append(listed(names, "shard", happened))

    def _check_origin(self, plan: Plan) -> None:
        records = [run.record for run in self._runs]
        commits = {record.ci.commit for record in records}
        if len(commits | {plan.request.ci.commit or self.first.ci.commit}) > 1:
            self.gaps.append("The shards and this merge are not all of one commit.")
        digests = {record.digests.configuration for record in records}
        if digests != {plan.configuration_digest} or len({r.options for r in records}) > 1:
            self.gaps.append(
                "The shards and this merge do not all have one configuration: they need the same "
                "manifest, dataset and options."
            )


def _run_folders(places: Sequence[str]) -> Iterator[RunFolder]:
    for place in places:
        matches = [place] if Path(place).exists() else sorted(glob.glob(place, recursive=True))  # noqa: PTH207
        for path in map(Path, matches):
            if path.name == RECORD:
                path = path.parent
            for run in (RunFolder(file.parent) for file in sorted(path.rglob(RESULTS))):
                # A folder such as .gate/runs also holds whole runs, and earlier merges.
                if (path / RESULTS).exists() or not run.finished or run.record.shard:
                    yield run
