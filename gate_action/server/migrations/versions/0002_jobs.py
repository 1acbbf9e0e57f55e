"""Traces, registered agents, jobs and alerts."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "trace_parts",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), primary_key=True),
        _workspace(),
        *_required(sa.Text(), "scope", "environment", "trace_key", "agent_id", "service"),
        *_required(sa.Double(), "received_at"),
        *_required(sa.LargeBinary(), "part"),
        sa.Index("trace_parts_by_environment", "workspace", "environment", "trace_key"),
        sa.Index("trace_parts_by_trace", "workspace", "trace_key"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "agents",
        _workspace(),
        *_required(sa.Text(), "agent_id", "scope", "repository"),
        *_required(sa.Integer(), "cases", "scenarios", "rows"),
        sa.Column("endpoint", sa.LargeBinary()),
        sa.Column("judge", sa.LargeBinary()),
        *_required(sa.LargeBinary(), "case_ids", "suite"),
        sa.PrimaryKeyConstraint("workspace", "agent_id"),
    )
    op.create_table(
        "jobs",
        *_leased(),
        _workspace(),
        *_required(sa.Text(), "job_id", "scope"),
        *_required(sa.Double(), "created_at"),
        *_required(sa.Integer(), "done"),
        *_required(sa.LargeBinary(), "ordered"),
        sa.Column("claims", sa.LargeBinary()),
        sa.Column("problem", sa.LargeBinary()),
        *_required(sa.LargeBinary(), "log"),
        sa.UniqueConstraint("workspace", "job_id", name="jobs_by_job_id"),
        sa.Index("jobs_by_due", "due_at"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "alerts",
        *_leased(),
        *_required(sa.Text(), "hook"),
        sa.Column("run", sa.Integer(), sa.ForeignKey("runs.id", ondelete="CASCADE")),
        sa.Column("job", sa.Integer(), sa.ForeignKey("jobs.id", ondelete="CASCADE")),
        sa.Index("alerts_by_due", "due_at"),
        sqlite_autoincrement=True,
    )


def _required(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def _workspace() -> sa.Column[Any]:
    return sa.Column("workspace", sa.Text(), sa.ForeignKey("workspaces.name"), nullable=False)


def _leased() -> list[sa.Column[Any]]:
    return [
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("due_at", sa.Double()),
        *_required(sa.Integer(), "tries"),
    ]
