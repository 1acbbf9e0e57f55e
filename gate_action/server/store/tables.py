"""The schema. A change here needs a migration in `server/migrations/versions`.

Times are seconds since 1970, which both databases keep and compare alike.
"""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Dialect,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    UniqueConstraint,
)


def storable(text: str) -> str:
    """PostgreSQL's text cannot hold NUL. Exact bytes are kept in binary columns."""
    return text.replace("\0", "\ufffd")


class _Text(TypeDecorator[str]):
    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and storable(value)


def _column(name: str, kind: Any = _Text) -> Column[Any]:
    return Column(name, kind, nullable=False)


def _workspace(primary_key: bool = False) -> Column[Any]:
    parent = ForeignKey("workspaces.name")
    return Column("workspace", _Text, parent, nullable=False, primary_key=primary_key)


def _run() -> Column[Any]:
    return Column("run", Integer, ForeignKey("runs.id", ondelete="CASCADE"), primary_key=True)


metadata = MetaData()

workspaces = Table(
    "workspaces",
    metadata,
    Column("name", _Text, primary_key=True),
    _column("created_at", Double),
)

# API tokens and, with `claims`, access tokens.
tokens = Table(
    "tokens",
    metadata,
    Column("digest", _Text, primary_key=True),
    _workspace(),
    _column("name"),
    _column("created_at", Double),
    Column("expires_at", Double),
    Column("claims", LargeBinary),
    Index("tokens_by_expiry", "expires_at"),
)

sessions = Table(
    "sessions",
    metadata,
    Column("digest", _Text, primary_key=True),
    Column("token", _Text),  # The digest of the one signed in with; null for the printed link.
    _column("expires_at", Double),
)

spent_tokens = Table(
    "spent_tokens",
    metadata,
    Column("digest", _Text, primary_key=True),
    _column("keep_until", Double),
    Index("spent_tokens_by_expiry", "keep_until"),
)

owners = Table(
    "owners",
    metadata,
    Column("name", _Text, primary_key=True),
    _column("owner_id"),
)

# Made once, and shared by all of the server's processes.
secrets = Table(
    "secrets",
    metadata,
    Column("name", _Text, primary_key=True),
    _column("value", LargeBinary),
)

datasets = Table(
    "datasets",
    metadata,
    _workspace(primary_key=True),
    Column("sha256", _Text, primary_key=True),
    _column("registered_at", Double),
)

# What lists filter and show, kept narrow so that scanning it is quick.
runs = Table(
    "runs",
    metadata,
    Column("id", Integer, primary_key=True),
    _workspace(),
    _column("run_id"),
    _column("record_digest"),
    _column("complete", Boolean),  # Until then it is an upload, which nothing else may see.
    _column("received_at", Double),  # When the last request of its upload came.
    _column("results", Integer),  # Lines held.
    _column("reruns", Integer),
    _column("verified", Boolean),
    _column("scope"),
    _column("repository"),
    _column("ref"),
    _column("branch"),
    _column("event"),
    _column("commit"),
    Column("pull_request", BigInteger),
    _column("mainline", Boolean),
    _column("green", Boolean),  # Whole, and passed.
    _column("finished_at", Double),
    _column("agent_id"),
    _column("agent_version"),
    _column("suite"),
    _column("environment"),
    Column("partial", _Text),
    Column("dataset", _Text),
    _column("status"),
    _column("gate_verdict"),
    _column("total", Integer),
    _column("passed", Integer),
    _column("failed", Integer),
    _column("incomplete", Integer),
    _column("skipped", Integer),
    _column("ungraded", Integer),
    _column("warnings", Integer),
    Column("median_latency_ms", Double),
    Column("total_tokens", BigInteger),
    _column("label"),  # The status as reports word it.
    _column("first_warning"),
    Column("project", _Text),  # Set on the copy of a local run, which only pages show.
    UniqueConstraint("workspace", "run_id", name="runs_by_run_id"),
    Index("runs_by_time", "workspace", "finished_at", "id"),
    Index("runs_by_agent", "workspace", "agent_id", "finished_at", "id"),
    Index("runs_by_state", "complete", "received_at"),
    sqlite_autoincrement=True,  # A request in flight may still hold a discarded upload's id.
)

run_files = Table(
    "run_files",
    metadata,
    _run(),
    _column("record", LargeBinary),
    _column("envelope", LargeBinary),
    Column("claims", LargeBinary),
    Column("countersignature", LargeBinary),
)

# The exact lines of `results.jsonl` and `reruns.jsonl`.
lines = Table(
    "lines",
    metadata,
    _run(),
    Column("part", _Text, primary_key=True),
    Column("position", Integer, primary_key=True),
    _column("line", LargeBinary),
)

# What is filtered and sorted of each line of `results.jsonl`, apart from its bulk.
cases = Table(
    "cases",
    metadata,
    _run(),
    Column("rank", Integer, primary_key=True),  # Of its verdict, failures first.
    Column("position", Integer, primary_key=True),
    _column("case_key"),  # The same for a case in every run of one agent in one repository.
    _column("kind"),
    _column("unpassed_checks"),
    _column("search"),
    Index("cases_by_key", "case_key", "run"),
    sqlite_with_rowid=False,
)

# The key allows one entry at each place of a chain, so no chain can fork.
releases = Table(
    "releases",
    metadata,
    _workspace(primary_key=True),
    Column("scope", _Text, primary_key=True),
    Column("agent_id", _Text, primary_key=True),
    Column("sequence", Integer, primary_key=True),
    Column("run", Integer, ForeignKey("runs.id"), nullable=False),
    _column("entry", LargeBinary),
    UniqueConstraint("run", name="releases_by_run"),
)


def _leased() -> list[Column[Any]]:
    return [
        Column("id", Integer, primary_key=True),
        Column("due_at", Double),  # From when a process may claim it; null once it has ended.
        _column("tries", Integer),  # Claims so far. It also tells one holder from the next.
    ]


# What one export held of one trace, masked.
trace_parts = Table(
    "trace_parts",
    metadata,
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    _workspace(),
    _column("scope"),
    _column("environment"),
    _column("trace_key"),
    _column("agent_id"),  # Empty unless the spans name one.
    _column("service"),
    _column("received_at", Double),
    _column("part", LargeBinary),
    Index("trace_parts_by_environment", "workspace", "environment", "trace_key"),
    Index("trace_parts_by_trace", "workspace", "trace_key"),
    sqlite_autoincrement=True,  # Readers page by id.
)

agents = Table(
    "agents",
    metadata,
    _workspace(primary_key=True),
    Column("agent_id", _Text, primary_key=True),
    _column("scope"),
    _column("repository"),
    _column("cases", Integer),
    _column("scenarios", Integer),
    _column("rows", Integer),
    Column("endpoint", LargeBinary),  # This and `judge` are written by administrators alone.
    Column("judge", LargeBinary),
    _column("case_ids", LargeBinary),
    _column("suite", LargeBinary),
)

jobs = Table(
    "jobs",
    metadata,
    *_leased(),
    _workspace(),
    _column("job_id"),
    _column("scope"),
    _column("created_at", Double),
    _column("done", Integer),
    _column("ordered", LargeBinary),
    Column("claims", LargeBinary),
    Column("problem", LargeBinary),
    _column("log", LargeBinary),
    UniqueConstraint("workspace", "job_id", name="jobs_by_job_id"),
    Index("jobs_by_due", "due_at"),
    sqlite_autoincrement=True,
)

# One that is yet to be delivered, about a run or about a job that made none.
alerts = Table(
    "alerts",
    metadata,
    *_leased(),
    _column("hook"),
    Column("run", Integer, ForeignKey("runs.id", ondelete="CASCADE")),
    Column("job", Integer, ForeignKey("jobs.id", ondelete="CASCADE")),
    Index("alerts_by_due", "due_at"),
    sqlite_autoincrement=True,
)
