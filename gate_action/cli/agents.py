"""`gate agents`: the agents that a server can run by itself."""

import os
from pathlib import Path

import click
from msgspec import json, structs

from gate_action.cli.common import (
    PATH,
    answer,
    json_option,
    manifest_option,
    say,
    say_json,
    storable_name,
    table,
    workspace_option,
)
from gate_action.cli.serve import need_server_extra
from gate_action.manifest.project import Project, load_project
from gate_action.model.errors import InputError
from gate_action.remote import jobs
from gate_action.remote.client import Client, connect
from gate_action.remote.settings import configured
lazy from gate_action.cases.load import unmatched_sources
lazy from gate_action.pipeline.ci import ci_context
lazy from gate_action.pipeline.registration import WITHOUT_ROWS, suite_of
lazy from gate_action.server.jobs import admin
lazy from gate_action.server.jobs.vetting import vet

_own_workspace = click.option(
    "--workspace", default="default", show_default=True, metavar="NAME", type=storable_name
)


def server_client(workspace: str | None) -> Client:
    if (settings := configured(workspace)) is None:
        fix = "Set GATE_API_URL, and GATE_API_TOKEN outside CI."
        raise InputError("this needs a server, and none is set.", fix=fix, code="no_server")
    return connect(settings)


@click.group()
def agents() -> None:
    """Register agents, for the server to run them."""


@agents.command()
@manifest_option
@click.option(
    "--repository",
    metavar="OWNER/NAME",
    type=storable_name,
    help="With an API token: whose CI jobs may run and update the agent.",
)
@workspace_option
@json_option
def register(manifest: str, repository: str | None, workspace: str | None, as_json: bool) -> None:
    """Send the server a manifest's regression cases, scenarios and checks."""
    project = load_project(manifest)
    suite = suite_of(project, ci_context(os.environ))
    suite = structs.replace(suite, repository=repository or suite.repository)
    vet(suite)
    for note in unmatched_sources(project):
        say(f"Warning: {note.message}", err=True)
    agent = jobs.register(server_client(workspace), suite)
    if as_json:
        say_json(agent)
        return
    say(f"Registered {agent.agent_id}: {agent.line}")
    if suite.name.endswith(WITHOUT_ROWS):
        say(f"The dataset's rows stay here, so the server's runs are named `{suite.name}`.")
    if agent.scenarios and not agent.endpoint:
        say("Its scenarios run once an administrator has used `gate agents endpoint`.")


@agents.command("list")
@workspace_option
@json_option
def list_agents(workspace: str | None, as_json: bool) -> None:
    """List the registered agents, those with the most promoted cases first."""
    found = jobs.registered(server_client(workspace))
    rows = [(a.agent_id, a.line, "yes" if a.endpoint else "no", a.repository) for a in found]
    text = table(("Agent", "Runs", "Endpoint", "Repository"), rows)
    answer(as_json, {"agents": found}, text or "No agents. Add one with `gate agents register`.")


@agents.command()
@click.argument("agent", type=storable_name)
@click.argument("url", required=False)
@click.option(
    "--manifest",
    "--config",
    type=PATH,
    metavar="FILE",
    help="Take `agent.url` and `judge` from it.",
)
@_own_workspace
@json_option
def endpoint(
    agent: str, url: str | None, manifest: str | None, workspace: str, as_json: bool
) -> None:
    """Say where an agent's scenarios run, and which judge grades it. Run it beside the server.

    Give a URL, or a manifest for headers, a body or a judge. This replaces what was set before.
    """
    need_server_extra()
    if bool(url) == bool(manifest):
        raise click.UsageError("Give either a URL or `--manifest`.")
    settings = load_project(manifest) if manifest else _reached_at(str(url))
    admin.connect(workspace, agent, settings)
    called, judge = bool(settings.manifest.agent.url), settings.manifest.judge
    judged = f"the judge {judge.model}" if judge else "no judge"
    text = f"{agent} now has {'an' if called else 'no'} endpoint and {judged}."
    answer(as_json, {"agent_id": agent, "endpoint": called, "judge": judge and judge.model}, text)


@agents.command()
@click.argument("agent", type=storable_name)
@_own_workspace
@json_option
def remove(agent: str, workspace: str, as_json: bool) -> None:
    """Forget an agent and its endpoint; its runs stay. Run it beside the server."""
    need_server_extra()
    admin.remove(workspace, agent)
    answer(as_json, {"removed": agent}, f"Removed {agent}.")


def _reached_at(url: str) -> Project:
    manifest = json.encode({"agent": {"agent_id": "any", "url": url}})
    return Project(Path.cwd() / "URL", Path.cwd(), manifest, lambda _path: None)
