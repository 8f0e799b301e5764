"""What a submitter has sent and heard, shared by its commands through one SQLite file.

It uses sqlite3 itself, because importing SQLAlchemy would take longer than a small job.
"""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.service import BAD_SETTING, JOB_ID_TAKEN, UNKNOWN_JOB
from fedwarren.jobs.messaging.messages import JobState, Report
from fedwarren.jobs.messaging.order import Order
from fedwarren.jobs.packing import pack, unpack
from fedwarren.jobs.storage import WAIT_SECONDS
from fedwarren.jobs.submitter.status import OWN_WORD, Status

VERSION = 2  # A change here needs a revision in migrations/.

_ORDER = "submitter, parties, deadline, text, signed, federation, digest"
_SCHEMA = [
    """CREATE TABLE jobs (
        job_id TEXT PRIMARY KEY, submitter TEXT, parties TEXT, deadline REAL, text TEXT,
        signed BLOB, federation TEXT, digest BLOB)""",
    "CREATE TABLE reports (job_id TEXT, party TEXT, body BLOB, PRIMARY KEY (job_id, party))",
    "CREATE TABLE inbox AS SELECT 0.0 AS marker",
    "CREATE INDEX unbound_jobs ON jobs (submitter) WHERE federation IS NULL",
    f"PRAGMA user_version = {VERSION}",
]


class Journal:
    """Any thread may use it."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.RLock()
        # A job that is waited for is asked for again and again, and may be megabytes to parse.
        self.order = lru_cache(maxsize=1)(self._read_order)
        try:
            path.touch(0o600)
            self._db = sqlite3.connect(
                path, timeout=WAIT_SECONDS, isolation_level=None, check_same_thread=False
            )
        except (OSError, sqlite3.Error) as error:
            raise self._unusable(error) from None
        with self._transaction("IMMEDIATE"):
            [version] = self._db.execute("PRAGMA user_version").fetchone()
            for statement in [] if version else _SCHEMA:
                self._db.execute(statement)
        if version > VERSION:
            raise self._unusable("a newer fedwarren wrote it")
        if 0 < version < VERSION:
            self._migrate()

    def close(self) -> None:
        with self._lock:
            self._db.close()

    def add(self, order: Order) -> Order:
        """Record a job, and return it as it was first signed."""
        parties = " ".join(order.parties)
        message = order.deadline, order.text, order.signed, order.federation
        with self._transaction("IMMEDIATE"):
            self._db.execute(
                f"INSERT OR IGNORE INTO jobs (job_id, {_ORDER}) VALUES (?, ?, ?, ?, ?, ?, ?, NULL)",
                [order.job_id, order.submitter, parties, *message],
            )
            first = self._read_order(order.job_id)
        if first.digest != order.digest and (first.is_forgotten or first.job != order.job):
            detail = f"The id {order.job_id} belongs to another job. Choose a new id."
            raise FedwarrenError(JOB_ID_TAKEN, detail)
        return first

    def job_ids(self) -> list[str]:
        with self._transaction():
            return [row[0] for row in self._db.execute("SELECT job_id FROM jobs ORDER BY rowid")]

    def unbound(self, submitter: str) -> list[str]:
        """The ids of its jobs whose signatures are too old to name a federation."""
        query = (
            "SELECT job_id FROM jobs WHERE federation IS NULL AND submitter = ? "
            "AND digest IS NULL ORDER BY rowid"
        )
        with self._transaction():
            return [row[0] for row in self._db.execute(query, [submitter])]

    def replace_signature(self, order: Order) -> None:
        change = "UPDATE jobs SET signed = ?, federation = ? WHERE job_id = ?"
        with self._transaction("IMMEDIATE"):
            self._db.execute(change, [order.signed, order.federation, order.job_id])
            self.order.cache_clear()

    def forget(self, job_id: str) -> None:
        """Take a job's ids out of the file, free pages included."""
        with self._lock:
            with self._transaction("IMMEDIATE"):
                kept = self._read_order(job_id).without_ids()
                change = "UPDATE jobs SET text = ?, signed = ?, digest = ? WHERE job_id = ?"
                self._db.execute(change, [kept.text, kept.signed, kept.digest, job_id])
            self.order.cache_clear()
            try:
                self._db.execute("VACUUM")
            except sqlite3.Error as error:
                raise self._unusable(error) from None

    def note_withdrawn(self, job_id: str, why: str) -> None:
        """Record that the parties have been told to end a job. Only they can say that it has."""
        self.note_report(job_id, OWN_WORD, Report(JobState.QUEUED, progress=why))

    def note_answer(self, job_id: str, party: str, report: Report) -> None:
        """As `note_report`, but an answer tells no progress, and so replaces only other news."""
        with self._transaction("IMMEDIATE"):
            known = self.reports(job_id).get(party)
            if not known or (known.state, known.waiting_for) != (report.state, report.waiting_for):
                self.note_report(job_id, party, report)

    def note_marker(self, marker: float) -> None:
        with self._transaction("IMMEDIATE"):
            self._db.execute("UPDATE inbox SET marker = ?", [marker])

    def marker(self) -> float:
        """When the last marker to come out of the inbox was put in."""
        with self._transaction():
            return float(self._db.execute("SELECT marker FROM inbox").fetchone()[0])

    def note_report(self, job_id: str, party: str, report: Report) -> None:
        with self._transaction("IMMEDIATE"):
            earlier = self.reports(job_id).get(party)
            if earlier is None or report.replaces(earlier):
                row = [job_id, party, pack(report.body(party))]
                self._db.execute("INSERT OR REPLACE INTO reports VALUES (?, ?, ?)", row)

    def reports(self, job_id: str) -> dict[str, Report]:
        """Each party's latest word, in order of arrival."""
        query = "SELECT party, body FROM reports WHERE job_id = ? ORDER BY rowid"
        with self._transaction():
            rows = self._db.execute(query, [job_id])
            return {party: Report.from_body(unpack(body)) for party, body in rows}

    def status(self, job_id: str) -> Status:
        return Status.of(self.order(job_id), self.reports(job_id), time.time())

    def _migrate(self) -> None:
        import sqlalchemy as sa

        from fedwarren.jobs.storage.databases import database_url, open_engine
        from fedwarren.jobs.storage.migrations import migrate

        try:
            with open_engine(database_url(self._path)).begin() as connection:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
                # Another command may have been quicker.
                version = connection.exec_driver_sql("PRAGMA user_version").scalar_one()
                if version < VERSION:
                    migrate(connection, Path(__file__).with_name("migrations"), version)
                    connection.exec_driver_sql(f"PRAGMA user_version = {VERSION}")
        except sa.exc.DBAPIError as error:
            raise self._unusable(error.orig) from None

    def _read_order(self, job_id: str) -> Order:
        query = f"SELECT {_ORDER} FROM jobs WHERE job_id = ?"
        with self._transaction():
            row = self._db.execute(query, [job_id]).fetchone()
        if row is None:
            detail = f"This submitter has no job {job_id!r}. `fedwarren status` lists its jobs."
            raise FedwarrenError(UNKNOWN_JOB, detail)
        submitter, parties, *rest = row
        return Order(job_id, submitter, tuple(parties.split()), *rest)

    @contextmanager
    def _transaction(self, mode: str = "") -> Iterator[None]:
        with self._lock:
            if self._db.in_transaction:
                yield
                return
            try:
                with self._db:
                    self._db.execute(f"BEGIN {mode}")
                    yield
            except sqlite3.Error as error:
                raise self._unusable(error) from None

    def _unusable(self, cause: object) -> FedwarrenError:
        detail = f"The journal {self._path} cannot be used ({cause}). Check `journal` and its disk."
        return FedwarrenError(BAD_SETTING, detail)
