"""What only an administrator says of an agent, straight on the database: whom the server calls."""

from collections.abc import Callable

from msgspec import json
from sqlalchemy import Connection

from gate_action.manifest.project import Project
from gate_action.server.origin import Caller
from gate_action.server.store import agents
from gate_action.server.store.database import not_in_database, open_database

_ENDPOINT_KEYS = {
    *("url", "headers", "body", "reply_path", "stream", "session_path"),
    *("timeout", "concurrency", "requests_per_minute", "retries"),
}


def connect(workspace: str, agent_id: str, settings: Project) -> None:
    """Takes `url`, with the keys about calling it, and `judge`. What is absent is unset."""
    agent, judge = settings.manifest.agent, settings.manifest.judge
    endpoint = agent.model_dump(include=_ENDPOINT_KEYS, exclude_unset=True) if agent.url else None
    values = {"endpoint": endpoint, "judge": judge and judge.model_dump(exclude_unset=True)}
    encoded = {name: value and json.encode(value, enc_hook=str) for name, value in values.items()}
    _write(workspace, agent_id, lambda *which: agents.change(*which, **encoded))


def remove(workspace: str, agent_id: str) -> None:
    _write(workspace, agent_id, agents.remove)


def _write(workspace: str, agent_id: str, write: Callable[[Connection, Caller, str], bool]) -> None:
    with open_database().writing() as connection:
        if not write(connection, Caller(workspace), agent_id):
            refusal = agents.unknown(Caller(workspace), agent_id)
            raise not_in_database(refusal.detail, refusal.fix, refusal.code)
