"""What a run will do, worked out from the user's files before anything is called."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from msgspec import json

from gate_action.cases.load import load_cases
from gate_action.evaluators.checker import Checker
from gate_action.evidence.files import HOME
from gate_action.manifest.project import Project
from gate_action.model.case import Case
from gate_action.model.digest import bytes_digest
from gate_action.model.run import AgentKind
from gate_action.pipeline.request import Request
from gate_action.pipeline.select import select, with_failed_cases
from gate_action.privacy import Masker, environment_masker


@dataclass
class Plan:
    project: Project
    request: Request
    checker: Checker
    masker: Masker

    @property
    def agent_kind(self) -> AgentKind:
        return "entrypoint" if self.request.entrypoint else self.project.manifest.agent.kind

    @property
    def live(self) -> bool:
        return bool(self.request.entrypoint) or self.project.manifest.agent.live

    @property
    def concurrency(self) -> int:
        return self.request.concurrency or self.project.manifest.agent.concurrency

    @cached_property
    def dataset_digest(self) -> str | None:
        """None also for a file that cannot be read: reading its cases says why."""
        if not (self.project.dataset and self.project.dataset.is_file()):
            return None
        with self.project.dataset.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    @property
    def configuration_digest(self) -> str:
        request = self.request
        options = (request.repeat, request.min_pass, request.entrypoint)
        shape = (self.project.configuration_digest, self.dataset_digest, options)
        return bytes_digest(json.encode(shape))

    def cases(self) -> Iterator[Case]:
        """Streams the selected cases from their files, each time it is called."""
        cases = self._all_cases()
        return select(cases, self.request) if self.request.partial else cases

    def _all_cases(self) -> Iterator[Case]:
        for case in load_cases(self.project):
            if case.id is not case.input_digest:
                case.id = self.masker.mask_name(case.id)
            if case.kind != "row" or case.policies or case.evaluators is not None:
                self.checker.prepare(case)
            yield case


def make_plan(project: Project, request: Request) -> Plan:
    if request.failed and not request.resumed:
        request = with_failed_cases(request, project)
    checker = Checker(
        project.evaluators,
        folder=project.folder,
        judge=project.manifest.judge,
        repeat=request.repeat,
        min_pass=request.min_pass,
        cache_dir=HOME / "cache",
    )
    return Plan(project, request, checker, environment_masker())
