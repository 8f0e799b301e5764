"""Transactions on a ledger, in SQLite or PostgreSQL."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.service import BAD_SETTING, LEDGER_FAILED, LEDGER_FULL, LEDGER_LOST
from fedwarren.jobs.storage import WAIT_SECONDS
from fedwarren.jobs.storage.databases import database_url, open_engine, scrub
from fedwarren.workers.ledger import schema

_CREATION_LOCK = 0x66656478
_NO_ROOM = ("SQLITE_FULL", "SQLITE_IOERR", "53100")
# A replica that freezes in a transaction must not hold the others up for long. This is set in each
# transaction, as PgBouncer refuses it at the start of a connection.
_BEGIN_POSTGRES = (
    f"SELECT set_config('idle_in_transaction_session_timeout', '{WAIT_SECONDS}s', true), "
    f"to_regclass('{schema.owner.name}')::oid"
)


class Database:
    """`place` is a file's path or a PostgreSQL URL. Any thread may use it."""

    def __init__(self, place: str, party: str) -> None:
        self._files: list[Path] = []
        self._held: sa.Connection | None = None
        self._identity: object = None
        try:
            if "://" in place:
                self._open_postgres(place, party)
            else:
                self._open_sqlite(Path(place), party)
        except OSError as error:
            detail = f"The ledger cannot be opened: {error}. Check `ledger` in the config."
            raise FedwarrenError(BAD_SETTING, detail) from None

    def close(self) -> None:
        if self._held:
            self._held.close()
        self._engine.dispose()

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        with _translated():
            # Before connecting, which would make an empty file in place of a deleted one.
            if self._files:
                self._check_is_same(self._inodes())
            with self._engine.begin() as connection:
                if self._engine.name == "postgresql":
                    self._check_is_same(connection.exec_driver_sql(_BEGIN_POSTGRES).one()[1])
                yield connection

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        """A transaction that runs alone among all of the party's writers."""
        with self.read() as connection:
            if self._engine.name == "sqlite":
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                connection.execute(sa.select(schema.owner).with_for_update())
            yield connection

    def scrub(self) -> None:
        """Leave no trace in the ledger's files of what has been deleted."""
        work = [schema.states, schema.checkpoints, schema.alignments]
        with _translated():
            scrub(self._engine, [schema.jobs, schema.attempts, *work])

    def _check_is_same(self, identity: object) -> None:
        """Processes that opened the ledger at different times must not each have another."""
        if self._identity is None:
            self._identity = identity
        elif identity != self._identity:
            raise FedwarrenError(LEDGER_LOST)

    def _inodes(self) -> list[int]:
        try:
            return [path.stat().st_ino for path in self._files]
        except OSError:
            raise FedwarrenError(LEDGER_LOST) from None

    def _open_sqlite(self, path: Path, party: str) -> None:
        self._engine = open_engine(database_url(path), is_pooled=True)
        sa.event.listen(self._engine, "connect", _tune_sqlite)
        path.parent.mkdir(parents=True, exist_ok=True)
        # Replicas may start at once, and SQLite does not wait its turn to change journals.
        with path.with_name(f"{path.name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            path.touch(0o600)
            with self.read() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")
                _make_current(connection, party)
                # While a connection that has read is open, SQLite keeps all three files.
                self._held = self._engine.connect()
            self._held.execute(sa.select(schema.owner)).all()
            self._held.rollback()
        self._files = [Path(f"{path.resolve()}{suffix}") for suffix in ("", "-wal", "-shm")]
        self._identity = self._inodes()

    def _open_postgres(self, place: str, party: str) -> None:
        try:
            url = database_url(place)
            if url.get_backend_name() not in ("postgres", "postgresql"):
                raise ValueError
            url = url.set(drivername="postgresql+psycopg")
            self._engine = open_engine(url, is_pooled=True, connect_timeout=10)
        except (ValueError, sa.exc.ArgumentError):
            detail = "`ledger` must be a file's path or a postgresql:// URL."
            raise FedwarrenError(BAD_SETTING, detail) from None
        except ImportError:
            detail = "A PostgreSQL ledger needs its driver. Install `fedwarren[postgres]`."
            raise FedwarrenError(BAD_SETTING, detail) from None
        with self.read() as connection:
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_CREATION_LOCK)))
            _make_current(connection, party)


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except sa.exc.DBAPIError as error:
        detail = f"The ledger cannot be used ({error.orig}). Check its disk or database."
        code = getattr(error.orig, "sqlite_errorname", getattr(error.orig, "sqlstate", None))
        reason = LEDGER_FULL if str(code).startswith(_NO_ROOM) else LEDGER_FAILED
        raise FedwarrenError(reason, " ".join(detail.split())) from None


def _tune_sqlite(connection: Any, _: object) -> None:
    connection.execute("PRAGMA synchronous = FULL")
    connection.execute("PRAGMA secure_delete = ON")
    connection.execute(f"PRAGMA journal_size_limit = {1 << 22}")


def _make_current(connection: sa.Connection, party: str) -> None:
    """Create or migrate the ledger, whole or not at all. The caller keeps other openers out."""
    is_there = sa.inspect(connection).has_table(schema.owner.name)
    found = connection.execute(sa.select(schema.owner)).first() if is_there else None
    if found and found.version > schema.VERSION:
        raise FedwarrenError(BAD_SETTING, "A newer fedwarren wrote this ledger. Upgrade this one.")
    if found and found.party != party:
        detail = f"This ledger belongs to {found.party}. Give {party} a `ledger` of its own."
        raise FedwarrenError(BAD_SETTING, detail)
    if found and found.version == schema.VERSION:
        return
    if connection.dialect.name == "sqlite":
        # Its driver begins no transaction for a change of tables.
        connection.exec_driver_sql("BEGIN IMMEDIATE")
    if found:
        from fedwarren.jobs.storage.migrations import migrate

        connection.execute(sa.update(schema.owner).values(version=schema.VERSION))
        migrate(connection, Path(__file__).with_name("migrations"), found.version)
    else:
        schema.metadata.create_all(connection)
        connection.execute(sa.insert(schema.owner).values(version=schema.VERSION, party=party))
