"""Opens whichever live agent the manifest names. Each kind is imported only when it is used."""

from collections.abc import Mapping
from contextlib import AbstractContextManager

from gate_action.agents.contract import Agent, Opener
from gate_action.manifest.project import Project
lazy from gate_action.agents.command import open_command
lazy from gate_action.agents.endpoint import open_endpoint
lazy from gate_action.agents.entrypoint import open_entrypoint
lazy from gate_action.agents.spec import open_spec


def opener(project: Project, *, entrypoint: str | None = None) -> Opener:
    """`entrypoint` takes the place of the manifest's agent."""
    settings = project.manifest.agent

    def open_agent(extra: Mapping[str, str], concurrency: int) -> AbstractContextManager[Agent]:
        if target := entrypoint or settings.entrypoint:
            return open_entrypoint(project, target, extra, concurrency)
        if settings.command:
            return open_command(project, extra)
        if settings.spec_file:
            return open_spec(project, extra)
        return open_endpoint(project, extra)

    return open_agent
