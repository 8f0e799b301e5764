"""Each try at a step of a job, and what it leaves for later steps."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.encoding import unpack_error
from fedwarren.jobs.errors.service import STATE_LOST
from fedwarren.jobs.messaging.messages import JobState
from fedwarren.workers.ledger.database import Database
from fedwarren.workers.ledger.records import check_open, error_fields, is_open
from fedwarren.workers.ledger.schema import attempts, jobs, states

# A job with one shard has one step. Any other has `prepare`, a number for each shard, and `finish`.
WHOLE, PREPARE, FINISH = "whole", "prepare", "finish"
MAX_ATTEMPTS = 3  # in a row that get no further, at each step
PIECE_BYTES = 1 << 24


@dataclass(frozen=True)
class Attempt:
    job_id: str
    token: str
    step: str
    # The attempts whose states this step builds on, by step.
    earlier: dict[str, str] = field(default_factory=dict)

    @property
    def is_last(self) -> bool:
        return self.step in (WHOLE, FINISH)

    @property
    def key(self) -> dict[str, str]:
        return {"job_id": self.job_id, "attempt": self.token}


class Attempts:
    def __init__(self, database: Database, party: str) -> None:
        self._database = database
        self._party = party

    def join(self, attempt: Attempt, replica: str) -> bool:
        """Record an invitation. False means that it has been seen before."""
        with self._database.write() as connection:
            if connection.scalar(sa.select(attempts.c.step).filter_by(**attempt.key)):
                return False
            add(connection, attempt, replica)
            return True

    def start(self, attempt: Attempt) -> None:
        with self._database.write() as connection:
            check_open(connection, attempt.job_id)
            _change(connection, attempt, started=time.time())
            job = sa.update(jobs).where(jobs.c.job_id == attempt.job_id, is_open)
            connection.execute(job.values(state=JobState.RUNNING, waiting_for=None))

    def check(self, attempt: Attempt) -> None:
        """Raise if the job has ended, or if the attempt has failed elsewhere."""
        with self._database.read() as connection:
            check_open(connection, attempt.job_id)
            error = connection.scalar(sa.select(attempts.c.error).filter_by(**attempt.key))
        if failure := unpack_error(error or []):
            raise failure

    def fail(self, attempt: Attempt, error: FedwarrenError) -> None:
        """Record why an attempt failed, unless that is known."""
        with self._database.write() as connection:
            fail(connection, attempt, self._party, error)

    def keep_state(self, attempt: Attempt, state: bytes, inputs: dict[str, str]) -> None:
        with self._database.write() as connection:
            check_open(connection, attempt.job_id)
            for piece in pieces_of(state):
                connection.execute(sa.insert(states), attempt.key | piece)
            _change(connection, attempt, ended=time.time(), inputs=inputs)

    def state(self, job_id: str, token: str) -> bytes:
        query = sa.select(states.c.data).filter_by(job_id=job_id, attempt=token)
        with self._database.read() as connection:
            if state := b"".join(connection.scalars(query.order_by(states.c.piece))):
                return state
            check_open(connection, job_id)
        raise FedwarrenError(STATE_LOST)

    def promise(self, attempt: Attempt, inputs: dict[str, str], disclosed: list[str]) -> None:
        """Record that the tables are staged. From now on only the leader can end the job."""
        with self._database.write() as connection:
            check_open(connection, attempt.job_id)
            fields = {"inputs": inputs, "disclosed": disclosed, "ended": time.time()}
            _change(connection, attempt, staged=True, **fields)

    def of_job(self, job_id: str) -> list[sa.Row[Any]]:
        """The attempts that every party joined, in order."""
        query = sa.select(attempts).filter_by(job_id=job_id).where(attempts.c.started.is_not(None))
        with self._database.read() as connection:
            return list(connection.execute(query.order_by(attempts.c.started)))


def pieces_of(state: bytes) -> Iterator[dict[str, Any]]:
    for piece, start in enumerate(range(0, len(state), PIECE_BYTES)):
        yield {"piece": piece, "data": state[start : start + PIECE_BYTES]}


def add(connection: sa.Connection, attempt: Attempt, replica: str) -> None:
    connection.execute(
        sa.insert(attempts), {**attempt.key, "step": attempt.step, "replica": replica}
    )


def fail(connection: sa.Connection, attempt: Attempt, party: str, error: FedwarrenError) -> None:
    change = sa.update(attempts).filter_by(**attempt.key).where(attempts.c.error.is_(None))
    fields = error_fields(error, party)
    # An attempt may outlive its job by a moment, in which the job may have been forgotten.
    if connection.scalar(sa.select(jobs.c.signed == b"").filter_by(job_id=attempt.job_id)):
        fields["detail"] = None
    connection.execute(change.values(ended=time.time(), **fields))


def _change(connection: sa.Connection, attempt: Attempt, **fields: Any) -> None:
    connection.execute(sa.update(attempts).filter_by(**attempt.key).values(fields))
