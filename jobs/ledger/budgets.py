"""How much of each dataset's budget has been used."""

import time
from collections.abc import Sequence

import sqlalchemy as sa

from jobs.allowance import Allowance
from jobs.errors import FedwarrenError
from jobs.ledger.database import Database
from jobs.ledger.schema import charges
from jobs.reasons.service import JOB_BUDGET_SPENT, QUERY_BUDGET_SPENT


class Budgets:
    """A retry repeats what was paid for, so each step of a job is charged once."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def check_job(self, job_id: str, allowances: Sequence[Allowance]) -> None:
        with self._database.read() as connection:
            _check(connection, job_id, "", 1, allowances)

    def charge_job(self, job_id: str, allowances: Sequence[Allowance]) -> None:
        self._charge(job_id, "", 1, allowances)

    def charge_queries(
        self, job_id: str, step: str, queries: int, allowances: Sequence[Allowance]
    ) -> None:
        self._charge(job_id, step, queries, allowances)

    def queries(self, job_id: str) -> int:
        query = sa.select(sa.func.sum(charges.c.amount)).group_by(charges.c.dataset)
        query = query.where(charges.c.job_id == job_id, charges.c.step != "")
        with self._database.read() as connection:
            return int(connection.scalar(query) or 0)

    def _charge(self, job_id: str, step: str, amount: int, allowances: Sequence[Allowance]) -> None:
        with self._database.write() as connection:
            _check(connection, job_id, step, amount, allowances)
            for allowance in allowances:
                key = {"dataset": allowance.dataset, "job_id": job_id, "step": step}
                paid = sa.delete(charges).filter_by(**key).returning(charges.c.amount)
                most = max(amount, connection.scalar(paid) or 0)
                connection.execute(sa.insert(charges), {**key, "amount": most, "at": time.time()})


def _check(
    connection: sa.Connection, job_id: str, step: str, amount: int, allowances: Sequence[Allowance]
) -> None:
    for dataset, limit, seconds in allowances:
        if limit is None:
            continue
        used = sa.select(sa.func.sum(charges.c.amount)).where(
            charges.c.dataset == dataset,
            charges.c.at > time.time() - seconds,
            charges.c.step != "" if step else charges.c.step == "",
            sa.or_(charges.c.job_id != job_id, charges.c.step != step),
        )
        if (connection.scalar(used) or 0) + amount > limit:
            raise FedwarrenError(QUERY_BUDGET_SPENT if step else JOB_BUDGET_SPENT, column=dataset)
