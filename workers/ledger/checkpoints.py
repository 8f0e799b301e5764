"""What a long step has finished so far, for a later attempt to go on from.

Checkpoint 0 is the step's plan, and checkpoint n the result of its nth batch. Each bears the token
of the attempt that made it, and follows only from those before it. So parties whose tokens agree
up to some number hold parts of one and the same run.
"""

from collections.abc import Sequence

import sqlalchemy as sa

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.service import OVERTAKEN
from fedwarren.workers.ledger.attempts import Attempt, pieces_of
from fedwarren.workers.ledger.database import Database
from fedwarren.workers.ledger.records import check_open
from fedwarren.workers.ledger.schema import attempts, checkpoints


class Checkpoints:
    def __init__(self, database: Database) -> None:
        self._database = database

    def is_long(self, job_id: str) -> bool:
        """Whether a job has shown itself to be long."""
        with self._database.read() as connection:
            return bool(connection.scalar(sa.select(sa.exists().where(_of_job(job_id)))))

    def tokens(self, attempt: Attempt) -> list[str]:
        """Who made each checkpoint of this attempt's step."""
        with self._database.read() as connection:
            return _tokens(connection, attempt)

    def read(self, attempt: Attempt, number: int, token: str) -> bytes:
        query = sa.select(checkpoints.c.data).where(_of_step(attempt))
        query = query.filter_by(number=number, attempt=token).order_by(checkpoints.c.piece)
        with self._database.read() as connection:
            if state := b"".join(connection.scalars(query)):
                return state
            check_open(connection, attempt.job_id)
        raise FedwarrenError(OVERTAKEN)

    def keep(self, attempt: Attempt, after: Sequence[str], state: bytes, ahead: int = 1) -> None:
        """Put a checkpoint after those with these tokens, and note that the next batch begins.

        That batch counts as `ahead` of those in which a later attempt would run it.
        """
        number, step = len(after), {"job_id": attempt.job_id, "step": attempt.step}
        started = sa.select(attempts.c.attempt).filter_by(**step)
        latest = started.where(attempts.c.started.is_not(None)).order_by(attempts.c.started.desc())
        change = sa.update(attempts).filter_by(**step)
        with self._database.write() as connection:
            check_open(connection, attempt.job_id)
            # An attempt that others have given up on may still be running.
            is_latest = connection.scalar(latest.limit(1)) == attempt.token
            held = _tokens(connection, attempt)
            if not is_latest or held[:number] != list(after):
                raise FedwarrenError(OVERTAKEN)
            _drop_from(connection, attempt, number)
            for piece in pieces_of(state):
                row = {**step, "number": number, "attempt": attempt.token, **piece}
                connection.execute(sa.insert(checkpoints), row)
            # With a new plan, or one of the first attempt's large batches replaced, the numbers
            # have moved. Any batch may then hold what earlier attempts have shown.
            if not number or held[0] in held[number:]:
                connection.execute(change.values(last_batch=None))
            connection.execute(change.filter_by(**attempt.key).values(last_batch=number + ahead))

    def drop(self, attempt: Attempt) -> None:
        with self._database.write() as connection:
            _drop_from(connection, attempt, 0)


def _of_job(job_id: str) -> sa.ColumnElement[bool]:
    return checkpoints.c.job_id == job_id


def _of_step(attempt: Attempt) -> sa.ColumnElement[bool]:
    return _of_job(attempt.job_id) & (checkpoints.c.step == attempt.step)


def _tokens(connection: sa.Connection, attempt: Attempt) -> list[str]:
    query = sa.select(checkpoints.c.attempt).where(_of_step(attempt)).filter_by(piece=0)
    return list(connection.scalars(query.order_by(checkpoints.c.number)))


def _drop_from(connection: sa.Connection, attempt: Attempt, number: int) -> None:
    is_later = checkpoints.c.number >= number
    connection.execute(sa.delete(checkpoints).where(_of_step(attempt), is_later))
