"""Connections to a party's own databases, and their errors as ours."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa

from fedwarren.jobs.errors import FedwarrenError, Reason
from fedwarren.jobs.errors.data import BAD_CONFIG, DATABASE_UNREACHABLE, DISK_FULL
from fedwarren.jobs.storage.databases import database_url, open_engine

_POSTGRES_DISK_FULL = "53100"
# Lost connections, deadlocks, lack of resources and shutdowns.
_POSTGRES_TRANSIENT = ("08", "40", "53", "55P03", "57P")


def parse_url(url: str) -> sa.URL:
    try:
        return database_url(url)
    except ValueError:
        detail = "A database `url` must look like postgresql://user:password@host/database."
        raise FedwarrenError(BAD_CONFIG, detail) from None


def describe(url: sa.URL) -> str:
    """The database's address without its password, which may also be among the options."""
    return url.set(query={}).render_as_string(hide_password=True)


@contextmanager
def transaction(url: sa.URL, reason: Reason, writes: bool) -> Iterator[sa.Connection]:
    """One transaction, on a connection of its own. A lasting failure is raised as `reason`."""
    backend = url.get_backend_name()
    if backend == "sqlite" and not writes and not Path(url.database or "").is_file():
        raise FedwarrenError(reason, f"There is no SQLite database at {url.database}.")
    with connected(url, reason) as engine, engine.connect() as connection:
        # Python's SQLite driver would begin only at the first INSERT, after any CREATE.
        if backend == "sqlite":
            connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "PRAGMA query_only=1")
        elif backend == "postgresql" and not writes:
            connection.exec_driver_sql("SET TRANSACTION READ ONLY")
        yield connection
        if writes:
            connection.commit()


@contextmanager
def connected(url: sa.URL, reason: Reason) -> Iterator[sa.Engine]:
    """An engine, whose lasting failures are raised as `reason`."""
    engine = _engine(url)
    try:
        yield engine
    except (sa.exc.SQLAlchemyError, engine.dialect.loaded_dbapi.Error) as error:
        raise _translate(url, getattr(error, "orig", None) or error, reason) from None


def _engine(url: sa.URL) -> sa.Engine:
    try:
        return open_engine(url)
    except (ImportError, sa.exc.ArgumentError) as error:
        raise FedwarrenError(
            BAD_CONFIG,
            f"No driver is installed for {describe(url)} ({error}). "
            "For PostgreSQL, install fedwarren[postgres].",
        ) from None


def _translate(url: sa.URL, error: BaseException, reason: Reason) -> FedwarrenError:
    state = getattr(error, "sqlstate", None) or ""
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    is_lost = type(error).__name__ in ("OperationalError", "ConnectionTimeout") and not (
        state or code
    )
    if state == _POSTGRES_DISK_FULL or code == sqlite3.SQLITE_FULL:
        reason = DISK_FULL
    elif is_lost or state.startswith(_POSTGRES_TRANSIENT) or code == sqlite3.SQLITE_BUSY:
        reason = DATABASE_UNREACHABLE
    said = str(error).strip().partition("\n")[0].rstrip(".")
    return FedwarrenError(reason, f"The database {describe(url)} failed: {said}.")
