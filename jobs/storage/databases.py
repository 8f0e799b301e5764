"""Opening a database with SQLAlchemy, which is slow to import. Callers word their own errors."""

from pathlib import Path
from typing import Any

import sqlalchemy as sa

from fedwarren.jobs.storage import WAIT_SECONDS

_WAIT_OPTIONS = {"pysqlite": "timeout", "psycopg": "connect_timeout"}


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
