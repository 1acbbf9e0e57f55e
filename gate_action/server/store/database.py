"""Opens SQLite or PostgreSQL, and hides how they differ."""

import os
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Table, create_engine, event, func, inspect, make_url, select
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, DBAPIError, OperationalError
lazy import psycopg
lazy from alembic import command
lazy from alembic.config import Config
lazy from alembic.util import CommandError

from gate_action.evidence.files import make_home
from gate_action.model.errors import InputError, ServiceError

POOL_SIZE = 10
WAIT_SECONDS = 60  # For a connection, or for another process's write to SQLite.
_MIGRATIONS = Path(__file__).parent.parent / "migrations" / "versions"
_MIGRATION_LOCK = 0x67617465
_DRIVERS = {
    "sqlite": "sqlite",
    "postgres": "postgresql+psycopg",
    "postgresql": "postgresql+psycopg",
}


class Database:
    def __init__(self, url: URL) -> None:
        self._sqlite = url.get_backend_name() == "sqlite"
        self._engine = create_engine(
            url,
            pool_size=POOL_SIZE,
            max_overflow=0,
            pool_timeout=WAIT_SECONDS,
            pool_pre_ping=not self._sqlite,
            hide_parameters=True,
            connect_args={"timeout": WAIT_SECONDS} if self._sqlite else {"connect_timeout": 10},
        )
        # SQLite has one writer, and makes the others poll. A lock lets them queue instead.
        self._turn = threading.Lock() if self._sqlite else nullcontext()
        if self._sqlite:
            event.listen(self._engine, "connect", _prepare_sqlite)

    def reading(self) -> AbstractContextManager[Connection]:
        return self._engine.connect()

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """One transaction. Open no other connection inside it."""
        with self._turn, self._engine.begin() as connection:
            if self._sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def is_current(self) -> bool:
        """Asked without Alembic, which is slow to import. A migration's file starts with its id."""
        newest = max(file.name.partition("_")[0] for file in _MIGRATIONS.glob("[0-9]*.py"))
        with self.reading() as connection:
            if not inspect(connection).has_table("alembic_version"):
                return False
            held = connection.exec_driver_sql("SELECT version_num FROM alembic_version")
            return held.scalar() == newest

    def migrate(self) -> None:
        """Processes that start together take turns, and all but the first find nothing to do."""
        config = Config()
        config.set_main_option("script_location", "gate_action.server:migrations")
        with self.writing() as connection:
            if not self._sqlite:
                connection.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
            config.attributes["connection"] = connection
            try:
                command.upgrade(config, "head")
            except CommandError as error:
                raise ServiceError(
                    f"a newer version has changed this database ({error}).",
                    fix="Upgrade gate-action.",
                    code="format_too_new",
                ) from None


def open_database() -> Database:
    """The one at `GATE_DATABASE_URL`, else `.gate/server.db`, brought up to date."""
    url = _configured_url()
    if url.drivername == "sqlite":
        # The file holds the signing key. SQLite gives its journal the same permissions.
        Path(str(url.database)).touch(mode=0o600)
    try:
        database = Database(url)
        if not database.is_current():
            database.migrate()
    except (DBAPIError, ArgumentError, ValueError) as error:  # The last two: a bad URL option.
        raise ServiceError(
            f"the database cannot be opened: {str(getattr(error, 'orig', error)).strip()}",
            fix="Check GATE_DATABASE_URL, and that the database exists and is running.",
            code="database_unavailable",
        ) from None
    return database


def database_name() -> str:
    """For messages: no user, password or options."""
    url = _configured_url()
    if url.drivername == "sqlite":
        return str(Path(str(url.database)).resolve())
    return f"PostgreSQL's `{url.database or url.username}`"


def not_in_database(cause: str, fix: str, code: str = "") -> InputError:
    """For an administrator's command, which is often run in the wrong folder."""
    elsewhere = "run this in the server's folder or with its GATE_DATABASE_URL"
    fix = f"{fix} If {database_name()} is not the server's database, {elsewhere}."
    return InputError(cause, fix=fix, code=code)


def insert_new(connection: Connection, table: Table, **values: Any) -> bool:
    """Adds the row unless its key is taken, and says whether it did: one racer alone wins."""
    dialect = sqlite if connection.dialect.name == "sqlite" else postgresql
    insert = dialect.insert(table).values(values).on_conflict_do_nothing()
    return connection.execute(insert.returning(*table.primary_key)).first() is not None


def insert_many(connection: Connection, table: Table, rows: Sequence[tuple[Any, ...]]) -> None:
    """Whole rows, in the order of the table's columns, their text already `storable`."""
    names = ", ".join(table.c.keys())
    if connection.dialect.name == "sqlite":
        marks = ", ".join("?" * len(table.c))
        connection.exec_driver_sql(f"INSERT INTO {table.name} ({names}) VALUES ({marks})", rows)
        return
    cursor, statement = connection.connection.cursor(), f"COPY {table.name} ({names}) FROM STDIN"
    try:
        with closing(cursor), cursor.copy(statement) as copy:
            for row in rows:
                copy.write_row(row)
    except psycopg.OperationalError as error:  # SQLAlchemy has no COPY, so it cannot wrap this.
        connection.invalidate()
        raise OperationalError(statement, None, error) from None


def _configured_url() -> URL:
    text = os.environ.get("GATE_DATABASE_URL", "").strip()
    if not text:
        return URL.create("sqlite", database=str(make_home() / "server.db"))
    try:
        url = make_url(text)
        driver = _DRIVERS[url.get_backend_name()]
        if driver != "sqlite" or url.database not in (None, "", ":memory:"):
            return url.set(drivername=driver)
    except ArgumentError, KeyError, ValueError:
        pass
    raise InputError(
        "GATE_DATABASE_URL is not the address of a PostgreSQL database or an SQLite file.",
        fix="Write it as postgresql://USER:PASSWORD@HOST/NAME or sqlite:///FILE.",
    )


def _prepare_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = None  # `writing` begins transactions, schema changes included.
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA foreign_keys = ON")
