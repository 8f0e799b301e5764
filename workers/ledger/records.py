"""The jobs that a party has heard of, and how each ended."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import sqlalchemy as sa

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.encoding import pack_error, unpack_error
from fedwarren.jobs.errors.service import JOB_ID_TAKEN
from fedwarren.jobs.messaging.messages import JobState
from fedwarren.jobs.messaging.order import Order
from fedwarren.jobs.terminal import printable
from fedwarren.workers.ledger.database import Database
from fedwarren.workers.ledger.schema import alignments, attempts, checkpoints, jobs, states, steps

# A job that nothing has happened to is looked at again after this long, then ever more rarely.
NUDGE_SECONDS = 20.0
# Whoever ends a job has this long to commit and tell the others, before a replica takes over.
SETTLE_SECONDS = 5.0

is_open = jobs.c.ended.is_(None)


@dataclass(frozen=True)
class Record:
    order: Order
    kind: str
    state: JobState
    datasets: list[str]
    disclosures: list[str]
    received: float
    ended: float | None = None
    waiting_for: str | None = None
    error: FedwarrenError | None = None
    winner: str | None = None
    is_settled: bool = False
    forgotten: float | None = None

    @classmethod
    def of(cls, row: sa.Row[Any]) -> Self:
        parties = tuple(row.parties)
        message = row.deadline, row.text, row.signed, row.federation
        kept_digest = None if row.signed else row.digest
        order = Order(row.job_id, row.submitter, parties, *message, kept_digest)
        error = unpack_error(row.error or [], row.detail)
        facts = (
            row.received,
            row.ended,
            row.waiting_for,
            error,
            row.winner,
            row.due is None,
            row.forgotten,
        )
        return cls(order, row.kind, JobState(row.state), row.datasets, row.disclosures, *facts)


class Records:
    def __init__(self, database: Database, party: str) -> None:
        self._database = database
        self._party = party

    def get(self, job_id: str) -> Record | None:
        with self._database.read() as connection:
            return _get(connection, job_id)

    def add(self, order: Order) -> Record:
        """Record a job unless it is known, and return its record."""
        now = time.time()
        with self._database.write() as connection:
            known = _get(connection, order.job_id)
            if known is None:
                fields = ["job_id", "digest", "submitter", "parties", "text", "signed", "deadline"]
                row = {name: getattr(order, name) for name in fields}
                datasets, disclosures = order.job.datasets, sorted(map(str, order.job.disclosures))
                row |= {"kind": order.job.kind, "datasets": datasets, "disclosures": disclosures}
                row |= {"federation": order.federation, "state": JobState.QUEUED, "received": now}
                row |= {"due": min(now + NUDGE_SECONDS, self.expiry(order))}
                connection.execute(sa.insert(jobs), row)
                return Record(order, order.job.kind, JobState.QUEUED, datasets, disclosures, now)
        if known.order.digest != order.digest:
            raise FedwarrenError(JOB_ID_TAKEN)
        return known

    def expiry(self, order: Order) -> float:
        """When to end an overdue job. Its attempt, then its leader, know better whom to name."""
        return order.deadline + (0.5 if order.leader == self._party else 2.0)

    def note_waiting(self, job_id: str, party: str) -> None:
        with self._database.write() as connection:
            change = sa.update(jobs).where(jobs.c.job_id == job_id, is_open)
            connection.execute(change.values(waiting_for=party))

    def give_up(self, order: Order, error: FedwarrenError) -> bool:
        """End a job without a result, if this party is still free to. Return whether it did.

        A party that has told the leader that its tables are staged must await the verdict.
        """
        has_promised = sa.exists().where(attempts.c.job_id == order.job_id, attempts.c.staged)
        with self._database.write() as connection:
            if order.leader != self._party and connection.scalar(sa.select(has_promised)):
                return False
            return end(connection, order.job_id, self._party, error)

    def accept_verdict(self, job_id: str, verdict: FedwarrenError | str) -> bool:
        """End a job as its leader decided: with an error, or with an attempt that is staged."""
        with self._database.write() as connection:
            if isinstance(verdict, str):
                staged = sa.select(attempts.c.staged).filter_by(job_id=job_id, attempt=verdict)
                if not connection.scalar(staged):
                    return False
            return end(connection, job_id, self._party, verdict)

    def restore_end(self, job_id: str, winner: str, step: str, disclosed: list[str]) -> None:
        """End a job as done by an attempt whose end this ledger, being older, does not hold."""
        key, now = {"job_id": job_id, "attempt": winner}, time.time()
        facts = {"staged": True, "disclosed": disclosed, "ended": now, "error": [], "detail": None}
        with self._database.write() as connection:
            if end(connection, job_id, self._party, winner):
                started = sa.func.coalesce(attempts.c.started, now)
                change = sa.update(attempts).filter_by(**key).values(started=started, **facts)
                if not connection.execute(change).rowcount:
                    row = key | facts | {"step": step, "replica": "", "started": now}
                    connection.execute(sa.insert(attempts), row)

    def running(self) -> list[str]:
        """The ids of the jobs that have not ended, and that some attempt has been made at."""
        is_tried = sa.exists().where(attempts.c.job_id == jobs.c.job_id)
        with self._database.read() as connection:
            return list(connection.scalars(sa.select(jobs.c.job_id).where(is_open, is_tried)))

    def ended_before(self, moment: float, limit: int) -> list[str]:
        """The ids of jobs that ended so long ago, and are not wholly forgotten."""
        query = sa.select(jobs.c.job_id).where(jobs.c.ended < moment, jobs.c.forgotten.is_(None))
        with self._database.read() as connection:
            return list(connection.scalars(query.limit(limit)))

    def drop_ids(self, job_id: str) -> Record:
        """Delete all that may name a person from an ended job's rows. Errors may quote cells."""
        with self._database.write() as connection:
            record = Record.of(connection.execute(sa.select(jobs).filter_by(job_id=job_id)).one())
            kept = record.order.without_ids()
            fields = {"text": kept.text, "signed": kept.signed, "detail": None}
            connection.execute(sa.update(jobs).filter_by(job_id=job_id).values(fields))
            connection.execute(sa.update(attempts).filter_by(job_id=job_id).values(detail=None))
            _delete_work(connection, job_id)
            # Whichever job made them, they follow from the ids that this one read.
            is_of_its_data = alignments.c.dataset.in_(record.datasets)
            connection.execute(sa.delete(alignments).where(is_of_its_data))
            return record

    def finish_forgetting(self, job_ids: Sequence[str]) -> None:
        self._database.scrub()
        change = sa.update(jobs).where(jobs.c.job_id.in_(job_ids), jobs.c.forgotten.is_(None))
        with self._database.write() as connection:
            connection.execute(change.values(forgotten=time.time()))

    def note_settled(self, job_id: str) -> None:
        with self._database.write() as connection:
            _delete_work(connection, job_id)
            connection.execute(sa.update(jobs).filter_by(job_id=job_id).values(due=None))

    def take_due(self) -> Record | None:
        """A job that needs looking at, put off so that no other replica takes it too."""
        now = time.time()
        query = sa.select(jobs).where(jobs.c.due <= now).order_by(jobs.c.due).limit(1)
        with self._database.read() as connection:
            if connection.execute(query).first() is None:
                return None
        with self._database.write() as connection:
            row = connection.execute(query).first()
            if row is None:
                return None
            if row.ended:
                due = now + max(SETTLE_SECONDS, (now - row.ended) / 10)
            else:
                due = now + max(NUDGE_SECONDS, now - row.received)
                expiry = self.expiry(Record.of(row).order)
                due = min(due, expiry) if now < expiry else due
            connection.execute(sa.update(jobs).filter_by(job_id=row.job_id).values(due=due))
            return Record.of(row)

    def latest(self, limit: int | None = None) -> list[Record]:
        """The newest jobs, oldest first."""
        with self._database.read() as connection:
            rows = connection.execute(sa.select(jobs).order_by(jobs.c.received.desc()).limit(limit))
            return [Record.of(row) for row in rows][::-1]

    def counts(self) -> list[tuple[str, str, int]]:
        """How many jobs there are of each kind and state."""
        groups = jobs.c.kind, jobs.c.state
        with self._database.read() as connection:
            rows = connection.execute(sa.select(*groups, sa.func.count()).group_by(*groups))
            return [(kind, state, count) for kind, state, count in rows]


def end(connection: sa.Connection, job_id: str, party: str, how: FedwarrenError | str) -> bool:
    """The one way in which a job ends, which succeeds once."""
    now = time.time()
    fields: dict[str, Any] = {"ended": now, "due": now + SETTLE_SECONDS, "waiting_for": None}
    if isinstance(how, str):
        fields |= {"state": JobState.DONE, "winner": how}
    else:
        fields |= {"state": JobState.after(how), **error_fields(how, party)}
        # This party's own error may come back from the leader, without its detail.
        tried = sa.select(attempts.c.error, attempts.c.detail).filter_by(job_id=job_id)
        for error, detail in connection.execute(tried):
            if error == fields["error"]:
                fields["detail"] = fields["detail"] or detail
    change = sa.update(jobs).where(jobs.c.job_id == job_id, is_open).values(fields)
    return connection.execute(change).rowcount == 1


def error_fields(error: FedwarrenError, party: str) -> dict[str, Any]:
    # A detail may quote any cell, and PostgreSQL refuses text that holds a NUL.
    return {"error": pack_error(error, party), "detail": error.detail and printable(error.detail)}


def check_open(connection: sa.Connection, job_id: str) -> None:
    """Raise the error with which the job has ended, if it has."""
    error = connection.scalar(sa.select(jobs.c.error).filter_by(job_id=job_id))
    if ended := unpack_error(error or []):
        raise ended


def _delete_work(connection: sa.Connection, job_id: str) -> None:
    for table in checkpoints, states, steps:
        connection.execute(sa.delete(table).filter_by(job_id=job_id))


def _get(connection: sa.Connection, job_id: str) -> Record | None:
    row = connection.execute(sa.select(jobs).filter_by(job_id=job_id)).first()
    return None if row is None else Record.of(row)
