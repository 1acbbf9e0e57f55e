"""Opens whichever live agent the manifest names. Each kind is imported only when it is used."""

from collections.abc import Mapping
from contextlib import AbstractContextManager

from gate_action.agents.contract import Agent, Opener
from gate_action.manifest.project import Project


def opener(project: Project, *, entrypoint: str | None = None) -> Opener:
    """`entrypoint` takes the place of the manifest's agent."""
    settings = project.manifest.agent

    def open_agent(extra: Mapping[str, str], concurrency: int) -> AbstractContextManager[Agent]:
        if target := entrypoint or settings.entrypoint:
            from gate_action.agents.entrypoint import open_entrypoint

            return open_entrypoint(project, target, extra, concurrency)
        if settings.command:
            from gate_action.agents.command import open_command

            return open_command(project, extra)
        if settings.spec_file:
            from gate_action.agents.spec import open_spec

            return open_spec(project, extra)
        from gate_action.agents.endpoint import open_endpoint

        return open_endpoint(project, extra)

    return open_agent
