"""Ledgers and journals of version 1 are migrated when first opened, whole or not at all."""

import json
import signal
import subprocess
import sys
from contextlib import closing, contextmanager
from typing import NamedTuple

import pytest
import sqlalchemy as sa

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.submitter.journal import Journal
from fedwarren.workers.ledger.audit import read_trail
from fedwarren.workers.ledger.store import Ledger
from tests.formats.samples import HERE, run_sql, thaw

OPENERS = {
    "ledger": "from fedwarren.workers.ledger.store import Ledger\n"
    "opened = lambda at: Ledger(at, 'bank')",
    "journal": "from fedwarren.jobs.submitter.journal import Journal, Path\n"
    "opened = lambda at: Journal(Path(at))",
}
DIE_ONCE_MIGRATED = """
import os, fedwarren.jobs.storage.migrations as migrations
def die(*arguments, migrate=migrations.migrate):
    migrate(*arguments)
    os.kill(os.getpid(), 9)
migrations.migrate = die
"""


class Store(NamedTuple):
    kind: str
    place: str

    def open(self):
        if self.kind == "ledger":
            return Ledger(self.place, "bank").close()
        return Journal(HERE / self.place).close()

    def process(self, before="", after=""):
        code = "\n".join([OPENERS[self.kind], before, f"opened({self.place!r})", after])
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        return subprocess.Popen([sys.executable, "-c", code], text=True, **pipes)


@contextmanager
def connected(place):
    url = place if "://" in place else f"sqlite:///{place}"
    with sa.create_engine(url, poolclass=sa.NullPool).begin() as connection:
        yield connection


def tables_of(connection):
    tables = sa.MetaData()
    tables.reflect(connection)
    return tables


def schema_of(place):
    with connected(place) as connection:
        found = sa.inspect(connection)
        parts = found.get_columns, found.get_pk_constraint, found.get_indexes
        text = {"default": lambda each: str(getattr(each, "text", None) or repr(each))}
        return {
            name: json.dumps([part(name) for part in parts], **text)
            for name in found.get_table_names()
        }


def rows_of(place):
    with connected(place) as connection:
        tables = tables_of(connection).tables
        return {name: connection.execute(table.select()).all() for name, table in tables.items()}


def copy_ledger(source, place):
    with connected(source) as old, connected(place) as new:
        tables = tables_of(old)
        rows = {t: old.execute(t.select()).mappings().all() for t in tables.sorted_tables}
        for table in rows:
            for column in table.columns:
                column.type = column.type.as_generic()
        tables.create_all(new)
        for table in filter(rows.get, rows):
            new.execute(table.insert(), rows[table])


@pytest.fixture(params=["sqlite", "postgresql", "journal"])
def old(request, tmp_path):
    trial = thaw("v1", tmp_path)
    if request.param == "journal":
        return Store("journal", str(trial / "submitter/journal.db"))
    place = str(trial / "bank/ledger.db")
    if request.param == "postgresql":
        copy_ledger(place, place := request.getfixturevalue("postgres_url"))
    return Store("ledger", place)


def assert_whole(store):
    if store.kind == "ledger":
        shown = json.loads((HERE / "version_1_history.json").read_text(encoding="utf-8"))
        assert read_trail(store.place, "bank") == shown
    else:
        with closing(Journal(HERE / store.place)) as journal:
            states = [journal.status(job_id).state for job_id in journal.job_ids()]
        assert states == ["done", "done", "failed"]


def test_a_migrated_store_is_whole_and_has_the_schema_of_a_fresh_one(old, tmp_path):
    before = schema_of(old.place)
    assert_whole(old)
    migrated = schema_of(old.place)
    with connected(old.place) as connection:
        tables_of(connection).drop_all(connection)
    fresh = old if "://" in old.place else Store(old.kind, str(tmp_path / "fresh.db"))
    fresh.open()
    assert before != migrated == schema_of(fresh.place)


def test_a_migration_that_is_killed_leaves_the_store_as_it_was(old):
    before = schema_of(old.place), rows_of(old.place)
    with old.process(before=DIE_ONCE_MIGRATED) as process:
        assert process.wait() == -signal.SIGKILL
    assert (schema_of(old.place), rows_of(old.place)) == before
    assert_whole(old)


def test_replicas_that_start_at_once_migrate_once(old):
    replicas = [old.process(before="print(flush=True); input()") for _ in range(3)]
    for replica in replicas:
        replica.stdout.readline()
    for replica in replicas:
        print(file=replica.stdin, flush=True)
    for replica in replicas:
        replica.communicate()
    assert [replica.returncode for replica in replicas] == [0, 0, 0]
    assert_whole(old)


@pytest.mark.parametrize(("kind", "slow"), [("ledger", "alembic"), ("journal", "sqlalchemy")])
def test_a_fresh_or_current_store_loads_nothing_for_migrations(tmp_path, kind, slow):
    store = Store(kind, str(tmp_path / "fresh.db"))
    again = f"opened({store.place!r}); import sys; print({slow!r} in sys.modules)"
    assert store.process(after=again).communicate()[0] == "False\n"


def test_a_ledger_of_another_party_or_a_later_version_is_left_alone(tmp_path):
    place = str(thaw("v1", tmp_path) / "bank/ledger.db")
    before = schema_of(place)
    with pytest.raises(FedwarrenError, match="belongs to bank"):
        Ledger(place, "telco")
    run_sql(place, "UPDATE fedwarren_ledger SET version = 99")
    with pytest.raises(FedwarrenError, match="newer fedwarren"):
        Ledger(place, "bank")
    assert schema_of(place) == before


@pytest.mark.parametrize(
    ("fields", "datasets", "disclosures"),
    [
        ({"dataset": 7, "compare": "d", "protocol": "clear"}, ["7", "d"], ["reference-values"]),
        ({"kind": "knn", "train": "d", "query": "d", "neighbours": "no", "k": 1}, ["d"], []),
        (
            {"kind": "knn", "train": "t", "query": "q"}
            | {"weights": "distance", "protocol": "bin_mean"},
            ["t", "q"],
            ["neighbours", "transformed-distances"],
        ),
    ],
)
def test_history_gives_an_old_job_the_needs_that_it_had(tmp_path, fields, datasets, disclosures):
    place = str(thaw("v1", tmp_path) / "bank/ledger.db")
    run_sql(place, f"UPDATE fedwarren_jobs SET text = '{json.dumps({'kind': 'binning'} | fields)}'")
    [entry] = read_trail(place, "bank", "bins")
    assert (entry["datasets"], entry["disclosures"]) == (datasets, disclosures)
