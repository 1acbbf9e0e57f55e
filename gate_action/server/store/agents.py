"""Registered agents: the suite that a token's holder sent, and what an administrator added."""

import shlex
from collections import Counter
from http import HTTPStatus
from typing import Any

from msgspec import json
from sqlalchemy import ColumnElement, Connection, Row, and_, select

from gate_action.remote.protocol_jobs import AgentSummary, Suite
from gate_action.server.errors import Refusal, not_found
from gate_action.server.origin import Caller
from gate_action.server.store.database import insert_new
from gate_action.server.store.runs import within_reach
from gate_action.server.store.tables import agents

_SUMMARY = (
    *agents.c["agent_id", "repository", "cases", "scenarios", "rows"],
    agents.c.endpoint.is_not(None).label("endpoint"),
)


def ranked(connection: Connection, caller: Caller) -> list[AgentSummary]:
    """Those with the most promoted cases first."""
    query = select(*_SUMMARY).where(within_reach(agents, caller))
    query = query.order_by(agents.c.cases.desc(), agents.c.scenarios.desc(), agents.c.agent_id)
    return [AgentSummary(**row._asdict()) for row in connection.execute(query)]


def summary(connection: Connection, caller: Caller, agent_id: str) -> AgentSummary:
    return AgentSummary(**_one(connection, caller, agent_id, *_SUMMARY)._asdict())


def find(connection: Connection, caller: Caller, agent_id: str) -> Row[Any]:
    return _one(connection, caller, agent_id, agents)


def case_ids(connection: Connection, caller: Caller, agent_id: str) -> set[str]:
    found = connection.scalar(select(agents.c.case_ids).where(_this(caller, agent_id)))
    return json.decode(found or b"[]", type=set[str])


def register(connection: Connection, caller: Caller, suite: Suite) -> None:
    """Refuses a name that is not the caller's. The endpoint and the judge stay as they are."""
    kinds = Counter(case.kind for case in suite.cases)
    values = {
        "cases": kinds["regression"],
        "scenarios": kinds["scenario"],
        "rows": kinds["row"],
        "case_ids": json.encode([case.id for case in suite.cases]),
        "suite": suite.encode(),
    }
    repository = caller.claims.repository if caller.claims else suite.repository
    scope = caller.scope(repository)
    owner = {"scope": scope, "repository": repository}
    key = {"workspace": caller.workspace, "agent_id": suite.agent_id}
    if insert_new(connection, agents, **key, **owner, **values):
        return
    # Registering from outside CI names no repository, and takes the agent from none.
    if not change(connection, caller, suite.agent_id, **values, **(owner if scope else {})):
        raise _out_of_reach(connection, caller, suite.agent_id)


def change(connection: Connection, caller: Caller, agent_id: str, /, **values: object) -> bool:
    update = agents.update().where(_this(caller, agent_id)).values(values)
    return connection.execute(update).rowcount > 0


def remove(connection: Connection, caller: Caller, agent_id: str) -> bool:
    return connection.execute(agents.delete().where(_this(caller, agent_id))).rowcount > 0


def unknown(caller: Caller, agent_id: str) -> Refusal:
    return not_found(
        "agent",
        f"no agent `{agent_id}` is registered in workspace `{caller.workspace}`.",
        "Run `gate agents register` beside its manifest.",
    )


def _out_of_reach(connection: Connection, caller: Caller, agent_id: str) -> Refusal:
    """An agent may be registered, and yet not be the repository's whose job asks for it."""
    anyones = _this(Caller(caller.workspace), agent_id)
    scope = connection.scalar(select(agents.c.scope).where(anyones))
    if scope is None or caller.claims is None:
        return unknown(caller, agent_id)
    owner = "another repository" if scope else "no repository: it was registered with an API token"
    return Refusal(
        HTTPStatus.CONFLICT,
        "agent_taken",
        f"agent `{agent_id}` belongs to {owner}.",
        "To give it to this job's repository, run `gate agents register --repository "
        f"{shlex.quote(caller.claims.scope)}` with an API token. Or use another `agent_id`.",
    )


def _this(caller: Caller, agent_id: str) -> ColumnElement[bool]:
    return and_(within_reach(agents, caller), agents.c.agent_id == agent_id)


def _one(connection: Connection, caller: Caller, agent_id: str, *columns: Any) -> Row[Any]:
    row = connection.execute(select(*columns).where(_this(caller, agent_id))).first()
    if row is None:
        raise _out_of_reach(connection, caller, agent_id)
    return row
