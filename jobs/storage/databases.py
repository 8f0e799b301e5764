"""Opening a database with SQLAlchemy, which is slow to import. Callers word their own errors."""

import sqlite3
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from fedwarren.jobs.storage import WAIT_SECONDS

_WAIT_OPTIONS = {"pysqlite": "timeout", "psycopg": "connect_timeout"}
# Everyone else queues behind a wait for a whole table.
_LOCK_SECONDS = 3


def database_url(place: str | Path) -> sa.URL:
    """The URL of a SQLite file, or a URL's text with our driver. Bad text raises `ValueError`."""
    if isinstance(place, Path):
        return sa.URL.create("sqlite", database=str(place))
    try:
        url = sa.make_url(place)
    except sa.exc.ArgumentError:
        raise ValueError("not a database URL") from None
    is_postgres = url.drivername in ("postgres", "postgresql")
    return url.set(drivername="postgresql+psycopg") if is_postgres else url


def open_engine(url: sa.URL, *, is_pooled: bool = False, **defaults: Any) -> sa.Engine:
    """An engine that waits for a lock or a server only so long. The URL overrides `defaults`."""
    if option := _WAIT_OPTIONS.get(url.get_driver_name()):
        defaults.setdefault(option, WAIT_SECONDS)
    if url.get_driver_name() == "psycopg":
        # Behind a pooler such as PgBouncer, the next transaction may be on another connection.
        defaults.setdefault("prepare_threshold", None)
    arguments = {name: value for name, value in defaults.items() if name not in url.query}
    if not is_pooled:
        return sa.create_engine(url, connect_args=arguments, poolclass=sa.NullPool)
    is_remote = url.get_backend_name() != "sqlite"
    return sa.create_engine(url, connect_args=arguments, pool_pre_ping=is_remote)


def scrub(engine: sa.Engine, tables: Iterable[sa.Table]) -> None:
    """Rewrite storage, so that what was deleted from these tables lingers in no page of it.

    SQLite's whole file is rewritten, and its log emptied. PostgreSQL's log is beyond our reach.
    """
    if engine.name == "sqlite":
        with engine.connect() as connection:
            connection.exec_driver_sql("VACUUM")
            if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").one()[0]:
                cause = sqlite3.OperationalError("another program is reading it, so try again")
                raise sa.exc.OperationalError(None, None, cause)
        return
    for table in tables:
        with engine.begin() as connection:
            # Unlike VACUUM FULL, this runs in a transaction, and so can be given a time limit.
            connection.exec_driver_sql(f"SET LOCAL lock_timeout = '{_LOCK_SECONDS}s'")
            connection.exec_driver_sql(f"CLUSTER {table.name} USING {table.name}_pkey")
            connection.exec_driver_sql(f"ANALYZE {table.name}")  # Statistics quote cells.
