"""Results as SQL tables, listed in `fedwarren_results`, which appear in one transaction."""

import hashlib
import json
import re
import time
from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING

import sqlalchemy as sa

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.data import BAD_CONFIG, UNREADABLE_RESULTS, UNWRITABLE_RESULTS
from fedwarren.jobs.storage.databases import scrub
from fedwarren.workers.tables.results.store import (
    DescribeRun,
    Results,
    Run,
    already_stored,
    check_version,
    nothing_staged,
    safe_name,
    with_manifest,
)
from fedwarren.workers.tables.sql import connected, parse_url, transaction
from fedwarren.workers.tables.sql import describe as describe_url

if TYPE_CHECKING:
    import pyarrow as pa

_MAX_NAME = 63
# Any number will do, as long as all replicas take the same PostgreSQL advisory lock.
_CATALOGUE_LOCK = 0x66656477

_SCHEMA = sa.MetaData()
# `tables` maps the name of each of a job's tables to its name in the database. Both it and `run`
# are JSON.
_COMMITTED, _STAGED = (
    sa.Table(
        name,
        _SCHEMA,
        sa.Column("party", sa.String(64), primary_key=True),
        sa.Column("job_id", sa.String(64), primary_key=True),
        sa.Column("attempt", sa.String(64), primary_key=name == "fedwarren_staged"),
        sa.Column("tables", sa.Text, nullable=False),
        sa.Column("run", sa.Text, nullable=False),
    )
    for name in ("fedwarren_results", "fedwarren_staged")
)


class DatabaseResults:
    """Implements `ResultStore`. Staged tables have names of their own until they are renamed."""

    def __init__(self, url: str, party: str) -> None:
        self._url = parse_url(url)
        self._party = safe_name(party)
        backend = self._url.get_backend_name()
        is_file = backend == "sqlite" and self._url.database not in (None, "", ":memory:")
        # A commit renames several tables in one transaction, which not every database can.
        if backend != "postgresql" and not is_file:
            detail = (
                f"Results cannot be stored in {describe_url(self._url)}. Set `results` to a "
                "folder's `path`, or to the `url` of PostgreSQL or of a SQLite file."
            )
            raise FedwarrenError(BAD_CONFIG, detail)

    def stage(
        self, job_id: str, attempt: str, tables: "Mapping[str, pa.Table]", describe: DescribeRun
    ) -> None:
        from fedwarren.workers.tables.results.rows import store_table

        start = time.perf_counter()
        self.discard(job_id, attempt)
        names = {name: f"fedwarren_staged_{self._digest(job_id, attempt, name)}" for name in tables}
        with self._writing() as connection:
            if connection.execute(_COMMITTED.select().filter_by(**self._key(job_id))).first():
                raise already_stored(self._location(job_id))
            for name, table in tables.items():
                store_table(connection, names[name], table)
            run = with_manifest(describe(time.perf_counter() - start), "sql", tables)
            row = {"attempt": attempt, "tables": json.dumps(names), "run": json.dumps(run)}
            connection.execute(_STAGED.insert(), self._key(job_id) | row)

    def commit(self, job_id: str, attempt: str) -> None:
        with self._writing() as connection:
            staged = self._take_staged(connection, job_id, attempt)
            if staged is None:
                if connection.execute(_COMMITTED.select().filter_by(**self._key(job_id))).first():
                    return
                raise nothing_staged(self._location(job_id))
            names = {name: self._table_name(job_id, name) for name in json.loads(staged["tables"])}
            quote = connection.dialect.identifier_preparer.quote
            for name, hidden in json.loads(staged["tables"]).items():
                rename = f"ALTER TABLE {quote(hidden)} RENAME TO {quote(names[name])}"
                connection.exec_driver_sql(rename)
            connection.execute(_COMMITTED.insert(), {**staged, "tables": json.dumps(names)})

    def discard(self, job_id: str, attempt: str) -> None:
        with self._writing() as connection:
            staged = self._take_staged(connection, job_id, attempt)
            for hidden in json.loads(staged["tables"]).values() if staged else []:
                sa.Table(hidden, sa.MetaData()).drop(connection)

    def read(self, job_id: str) -> Results:
        from fedwarren.workers.tables.results.rows import load_table

        with transaction(self._url, UNREADABLE_RESULTS, writes=False) as connection:
            found = connection.execute(_COMMITTED.select().filter_by(**self._key(job_id))).first()
            if found is None:
                detail = f"{describe_url(self._url)} has no results of job {job_id}."
                raise FedwarrenError(UNREADABLE_RESULTS, detail)
            run, names = json.loads(found.run), json.loads(found.tables)
            check_version(run, self._location(job_id))
            tables = {
                name: load_table(connection, names[name], types)
                for name, types in run["results"]["tables"].items()
            }
        return Results(tables, run)

    def find(self, job_id: str, attempt: str | None = None) -> Run | None:
        key = self._key(job_id)
        if self._url.get_backend_name() == "sqlite" and not Path(self._url.database or "").exists():
            return None
        with transaction(self._url, UNREADABLE_RESULTS, writes=False) as connection:
            if not sa.inspect(connection).has_table(_STAGED.name):
                return None
            staged = sa.select(_STAGED.c.run).filter_by(**key, attempt=attempt or "")
            committed = sa.select(_COMMITTED.c.run).filter_by(**key)
            run = connection.scalar(staged) or connection.scalar(committed)
        return json.loads(run) if run else None

    def remove(self, job_id: str, *, committed: bool) -> None:
        with self._writing() as connection:
            _create_catalogue(connection)
            for catalogue in [_STAGED, _COMMITTED] if committed else [_STAGED]:
                taken = catalogue.delete().filter_by(**self._key(job_id))
                for names in connection.scalars(taken.returning(catalogue.c.tables)).all():
                    for name in json.loads(names).values():
                        sa.Table(name, sa.MetaData()).drop(connection, checkfirst=True)

    def scrub(self) -> None:
        with connected(self._url, UNWRITABLE_RESULTS) as engine:
            scrub(engine, _SCHEMA.sorted_tables)

    def check(self) -> None:
        with self._writing() as connection:
            _create_catalogue(connection)

    def _location(self, job_id: str) -> str:
        return f"{self._table_name(job_id, '')}* in {describe_url(self._url)}"

    def _writing(self) -> AbstractContextManager[sa.Connection]:
        return transaction(self._url, UNWRITABLE_RESULTS, writes=True)

    def _key(self, job_id: str) -> dict[str, str]:
        return {"party": self._party, "job_id": safe_name(job_id)}

    def _take_staged(
        self, connection: sa.Connection, job_id: str, attempt: str
    ) -> sa.RowMapping | None:
        """Remove an attempt's row and return it. Of two who try at once, only one gets it."""
        _create_catalogue(connection)
        key = self._key(job_id) | {"attempt": attempt}
        found = connection.execute(_STAGED.select().filter_by(**key).with_for_update())
        staged = found.mappings().first()
        connection.execute(_STAGED.delete().filter_by(**key))
        return staged

    def _table_name(self, job_id: str, table: str) -> str:
        """`<party>_<job>_<table>`, with a digest where that alone could be another job's name."""
        stem = f"{self._party}_{job_id}"
        room = _MAX_NAME - len("_predictions")
        if not re.fullmatch(r"[a-z][a-z0-9_]*", stem) or "_" in job_id or len(stem) > room:
            readable = re.sub(r"^(?=\d)|-", "_", stem.lower())[: room - 10]
            stem = f"{readable}__{self._digest(job_id)[:8]}"
        return f"{stem}_{table and safe_name(table)}"

    def _digest(self, *parts: str) -> str:
        return hashlib.sha256(json.dumps([self._party, *parts]).encode()).hexdigest()[:24]


def _create_catalogue(connection: sa.Connection) -> None:
    if not sa.inspect(connection).has_table(_STAGED.name):
        if connection.dialect.name == "postgresql":
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_CATALOGUE_LOCK)))
        for table in _SCHEMA.sorted_tables:
            connection.execute(sa.schema.CreateTable(table, if_not_exists=True))
