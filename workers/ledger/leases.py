"""Which steps of a job are left. Only its leader keeps these, and its replicas lease them."""

import secrets
import time
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.service import WORKER_DIED
from fedwarren.jobs.messaging.order import Order
from fedwarren.workers.ledger import attempts
from fedwarren.workers.ledger.attempts import FINISH, MAX_ATTEMPTS, PREPARE, WHOLE, Attempt
from fedwarren.workers.ledger.database import Database
from fedwarren.workers.ledger.records import end, is_open
from fedwarren.workers.ledger.schema import checkpoints, jobs, steps

LEASE_SECONDS = 6.0


@dataclass(frozen=True)
class Claim:
    attempt: Attempt
    waits: int  # how often the leader has let go of this step for want of a party
    leaves_more: bool  # whether another replica could take a step now


class Leases:
    def __init__(self, database: Database, party: str) -> None:
        self._database = database
        self._party = party

    def claim(self, order: Order, replica: str) -> Claim | None:
        """Lease a free step for a new attempt. None means that there is none, or the job ended."""
        now, job_id = time.time(), order.job_id
        with self._database.write() as connection:
            if not connection.scalar(sa.select(is_open).where(jobs.c.job_id == job_id)):
                return None
            if not _rows(connection, job_id):
                _add(connection, job_id, [WHOLE if order.job.shards == 1 else PREPARE])
            for row in _rows(connection, job_id):
                if row.lease is not None and row.lease < now:
                    lost = Attempt(job_id, row.attempt, row.step)
                    error = FedwarrenError(WORKER_DIED)
                    attempts.fail(connection, lost, self._party, error)
                    if self._release(connection, lost, error):
                        return None
            rows = _rows(connection, job_id)
            free = [row for row in rows if not row.done and row.lease is None]
            if not free:
                return None
            step = free[0].step
            earlier = {
                row.step: row.attempt
                for row in rows
                if row.done and (step == FINISH or row.step == PREPARE)
            }
            attempt = Attempt(job_id, secrets.token_hex(12), step, earlier)
            lease = {"attempt": attempt.token, "lease": now + LEASE_SECONDS}
            connection.execute(sa.update(steps).filter_by(job_id=job_id, step=step).values(lease))
            attempts.add(connection, attempt, replica)
            return Claim(attempt, free[0].waits, len(free) > 1)

    def is_leased(self, job_id: str) -> bool:
        with self._database.read() as connection:
            return any((row.lease or 0) > time.time() for row in _rows(connection, job_id))

    def renew(self, attempt: Attempt) -> None:
        with self._database.write() as connection:
            connection.execute(_held(attempt).values(lease=time.time() + LEASE_SECONDS))

    def let_go(self, attempt: Attempt) -> None:
        """Free the step without using up an attempt."""
        with self._database.write() as connection:
            connection.execute(_held(attempt).values(lease=None, waits=steps.c.waits + 1))

    def fail(self, attempt: Attempt, error: FedwarrenError) -> bool:
        """Free the step after a transient fault. Return whether it was the job's last chance."""
        with self._database.write() as connection:
            return self._release(connection, attempt, error)

    def complete(self, order: Order, attempt: Attempt) -> bool:
        """Accept an attempt that all parties finished. After the last step, this is the decision.

        Return whether the job has moved on: to new steps, or to its end.
        """
        with self._database.write() as connection:
            if time.time() > order.deadline:
                return False
            if not connection.execute(_held(attempt).values(lease=None, done=True)).rowcount:
                return False
            if attempt.is_last:
                return end(connection, order.job_id, self._party, attempt.token)
            if not all(row.done for row in _rows(connection, order.job_id)):
                return False
            shards = [str(shard) for shard in range(order.job.shards)]
            _add(connection, order.job_id, shards if attempt.step == PREPARE else [FINISH])
            return True

    def _release(self, connection: sa.Connection, attempt: Attempt, error: FedwarrenError) -> bool:
        kept = sa.select(sa.func.max(checkpoints.c.number) + 1).filter_by(**attempt.key)
        reached = connection.scalar(kept) or 0
        # An attempt that got further than any before it is no failure, and forgives the others.
        is_further = sa.func.coalesce(steps.c.furthest, 0) < reached
        if connection.execute(
            _held(attempt).where(is_further).values(lease=None, failures=0, furthest=reached)
        ).rowcount:
            return False
        change = _held(attempt).values(lease=None, failures=steps.c.failures + 1)
        failures = connection.scalar(change.returning(steps.c.failures)) or 0
        return failures >= MAX_ATTEMPTS and end(connection, attempt.job_id, self._party, error)


def _held(attempt: Attempt) -> sa.Update:
    """Matches only while the attempt has the lease, so a replica that was given up on is mute."""
    return sa.update(steps).filter_by(**attempt.key).where(steps.c.lease.is_not(None))


def _rows(connection: sa.Connection, job_id: str) -> list[sa.Row[Any]]:
    return list(connection.execute(sa.select(steps).filter_by(job_id=job_id).order_by("step")))


def _add(connection: sa.Connection, job_id: str, names: list[str]) -> None:
    connection.execute(sa.insert(steps), [{"job_id": job_id, "step": name} for name in names])
