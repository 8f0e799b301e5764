"""The latest alignment for each question, which a later job may use again."""

import time

import sqlalchemy as sa

from fedwarren.workers.ledger.attempts import Attempt
from fedwarren.workers.ledger.database import Database
from fedwarren.workers.ledger.records import is_open
from fedwarren.workers.ledger.schema import alignments, jobs

MOST_KEPT = 64


class StoredAlignments:
    """Implements `workers.protocols.steps.Alignments`, which documents the methods."""

    def __init__(self, database: Database, federation: str, attempt: Attempt) -> None:
        self._database, self._federation, self._attempt = database, federation, attempt

    def recall(self, question: bytes, basis: bytes) -> tuple[bytes, bytes] | None:
        # The row is read even if it is outdated, or the time taken would show who has changed.
        query = sa.select(alignments).filter_by(federation=self._federation, question=question)
        with self._database.read() as connection:
            row = connection.execute(query).first()
        if row is None or row.basis != basis:
            return None
        return f"{row.job_id} {row.attempt}".encode(), row.common

    def keep(self, question: bytes, dataset: str, basis: bytes, common: bytes) -> None:
        key = {"federation": self._federation, "question": question}
        row = {"dataset": dataset, "basis": basis, "common": common, "made": time.time()}
        is_running = sa.exists().where(jobs.c.job_id == self._attempt.job_id, is_open)
        newest = sa.select(alignments.c.made).order_by(alignments.c.made.desc())
        with self._database.write() as connection:
            # An attempt may outlive its job by a moment, in which the job may have been forgotten.
            if not connection.scalar(sa.select(is_running)):
                return
            connection.execute(sa.delete(alignments).filter_by(**key))
            connection.execute(sa.insert(alignments), key | row | self._attempt.key)
            if too_old := connection.scalar(newest.offset(MOST_KEPT).limit(1)):
                connection.execute(sa.delete(alignments).where(alignments.c.made <= too_old))
