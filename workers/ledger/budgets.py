"""How much of each dataset's budget has been used, and what a charge buys."""

import itertools
import math
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.service import (
    JOB_BUDGET_SPENT,
    QUERY_BUDGET_SPENT,
    VERTICAL_BUDGET_SPENT,
)
from fedwarren.workers.ledger.allowance import UNLIMITED, Allowance, Unit
from fedwarren.workers.ledger.attempts import MAX_ATTEMPTS, PREPARE, WHOLE, Attempt
from fedwarren.workers.ledger.database import Database
from fedwarren.workers.ledger.schema import attempts, charges

_REFUSALS = {
    "jobs": JOB_BUDGET_SPENT,
    "queries": QUERY_BUDGET_SPENT,
    "vertical_jobs": VERTICAL_BUDGET_SPENT,
}
# Beside the charges, and with no budget: a row for each time that a job opened its counts.
_OPENINGS = "openings"


@dataclass(frozen=True)
class Balance:
    """How one budget of one dataset stands."""

    allowance: Allowance
    unit: Unit
    # When each charge stops counting, and its amount, soonest first.
    lapses: list[tuple[float, int]]

    @property
    def spent(self) -> int:
        return sum(amount for _, amount in self.lapses)

    @property
    def left(self) -> int | None:
        limit = self.allowance.limit
        return None if limit is None else max(limit - self.spent, 0)

    def renewal(self, needed: int) -> float | None:
        """When lapsing charges will have left room for so much, if they ever do."""
        if self.allowance.limit is not None:
            room = self.allowance.limit - self.spent
            for moment, amount in self.lapses:
                if (room := room + amount) >= needed:
                    return moment
        return None

    def shortfall(self, needed: int) -> str:
        dataset, limit, seconds = self.allowance
        line = f"`policy.datasets.{dataset}.budget.{self.unit}`"
        facts = (
            f"The job needs {needed:,} of the {self.unit} in the budget of '{dataset}', "
            f"which has {self.left:,} left of {limit:,} in {seconds / 86_400:g} days."
        )
        if (renewal := self.renewal(needed)) is None:
            enough = f"{self.spent + needed}, or to `{UNLIMITED}`"
            return f"{facts} It will never fit. To run it now, raise {line} to {enough}."
        moment = datetime.fromtimestamp(math.ceil(renewal), UTC)
        return f"{facts} Enough renews at {moment:%Y-%m-%d %H:%M:%S} UTC. Wait, or raise {line}."


class Budgets:
    """A charge buys `MAX_ATTEMPTS` attempts at each batch of each step. More are charged again.

    Any attempt may show the others all that its batches disclose, on a table that they have changed
    since the last. So a party counts attempts for itself, whatever it is told of how they ended.
    A step with no checkpoints is one batch.
    """

    def __init__(self, database: Database) -> None:
        self._database = database

    def check_job(self, job_id: str, allowances: Sequence[Allowance], unit: Unit = "jobs") -> None:
        with self._database.read() as connection:
            _check(connection, job_id, 0, unit, 1, allowances)

    def charge_attempt(
        self,
        attempt: Attempt,
        jobs: Sequence[Allowance],
        queries: Sequence[Allowance],
        first_batch: int = 0,
    ) -> None:
        """Pay for an attempt that all have joined, unless one of its job's charges covers it."""
        job_id = attempt.job_id
        spans = sa.select(attempts.c.charge, attempts.c.first_batch, attempts.c.last_batch)
        spans = spans.filter_by(job_id=job_id, step=attempt.step)
        most = sa.select(sa.func.max(charges.c.amount)).filter_by(job_id=job_id, unit="queries")
        with self._database.write() as connection:
            covered = _most_runs(connection.execute(spans).all(), first_batch)
            number = next(each for each in itertools.count() if covered[each] < MAX_ATTEMPTS)
            _charge(connection, job_id, number, "jobs", 1, jobs)
            # A shard, or a resumed attempt, answers queries that were counted in the plan.
            is_planned = first_batch or attempt.step not in (WHOLE, PREPARE)
            if is_planned and (prepared := connection.scalar(most)):
                _charge(connection, job_id, number, "queries", prepared, queries)
            fields = {"first_batch": first_batch, "last_batch": first_batch or None}
            change = sa.update(attempts).filter_by(**attempt.key)
            connection.execute(change.values(charge=number, **fields))

    def charge_queries(
        self, attempt: Attempt, queries: int, allowances: Sequence[Allowance]
    ) -> None:
        paid_by = sa.select(attempts.c.charge).filter_by(**attempt.key)
        with self._database.write() as connection:
            number = connection.execute(paid_by).scalar_one()
            _charge(connection, attempt.job_id, number, "queries", queries, allowances)

    def charge_vertical(
        self, attempt: Attempt, allowances: Sequence[Allowance], is_opening: bool
    ) -> None:
        """Pay for showing bins, as the attempt's charge covers, or for opening their counts.

        Every opening has new noise, which averages out. So each is charged, and none is excused.
        """
        job_id = attempt.job_id
        paid_by = sa.select(attempts.c.charge).filter_by(**attempt.key)
        openings = sa.select(sa.func.count()).select_from(charges)
        with self._database.write() as connection:
            query = openings.filter_by(job_id=job_id, unit=_OPENINGS) if is_opening else paid_by
            number = connection.execute(query).scalar_one()
            _charge(connection, job_id, number, "vertical_jobs", 1, allowances)
            if is_opening:
                row = {"job_id": job_id, "unit": _OPENINGS, "number": number, "amount": 1}
                row |= {"dataset": allowances[0].dataset, "at": time.time()}
                connection.execute(sa.insert(charges), row)

    def excuse(self, attempt: Attempt) -> None:
        """Do not count an attempt that this party cut short for a reason of its own."""
        with self._database.write() as connection:
            connection.execute(sa.update(attempts).filter_by(**attempt.key).values(charge=None))

    def balance(self, allowance: Allowance, unit: Unit) -> Balance:
        with self._database.read() as connection:
            return _balance(connection, allowance, unit)

    def queries(self, job_id: str) -> int:
        query = sa.select(sa.func.sum(charges.c.amount)).group_by(charges.c.dataset)
        with self._database.read() as connection:
            return int(connection.scalar(query.filter_by(job_id=job_id, unit="queries")) or 0)


def _most_runs(spans: Sequence[Sequence[Any]], start: int) -> Counter[int]:
    """For each charge, the most attempts that have run any one batch from `start` on."""
    most = Counter[int]()
    for batch in {max(start, first or 0) for _, first, _ in spans}:
        most |= Counter(
            charge for charge, first, last in spans if last is None or first <= batch <= last
        )
    return most


def _charge(
    connection: sa.Connection,
    job_id: str,
    number: int,
    unit: Unit,
    amount: int,
    allowances: Sequence[Allowance],
) -> None:
    """Make one of a job's charges, or bring it up to this amount and to the present."""
    key = {"job_id": job_id, "unit": unit, "number": number}
    paid = connection.scalars(sa.delete(charges).filter_by(**key).returning(charges.c.amount))
    amount = max([amount, *paid])
    _check(connection, job_id, number, unit, amount, allowances)
    row = key | {"amount": amount, "at": time.time()}
    connection.execute(sa.insert(charges), [row | {"dataset": each.dataset} for each in allowances])


def _check(
    connection: sa.Connection,
    job_id: str,
    number: int,
    unit: Unit,
    amount: int,
    allowances: Sequence[Allowance],
) -> None:
    is_another = sa.or_(charges.c.job_id != job_id, charges.c.number != number)
    limited = [each for each in allowances if each.limit is not None]
    balances = [_balance(connection, each, unit, is_another) for each in limited]
    if short := [each for each in balances if (each.left or 0) < amount]:
        sentences = [each.shortfall(amount) for each in short]
        if number:
            sentences.append(f"It is charged again after {MAX_ATTEMPTS} attempts at one step.")
        if number and unit == "vertical_jobs":
            sentences.append("So is every attempt that opens its counts again.")
        dataset = short[0].allowance.dataset
        raise FedwarrenError(_REFUSALS[unit], " ".join(sentences), column=dataset)


def _balance(
    connection: sa.Connection, allowance: Allowance, unit: Unit, *only: sa.ColumnElement[bool]
) -> Balance:
    dataset, _, seconds = allowance
    query = sa.select(charges.c.at, charges.c.amount).filter_by(dataset=dataset, unit=unit)
    query = query.where(charges.c.at > time.time() - seconds, *only).order_by(charges.c.at)
    lapses = [(at + seconds, amount) for at, amount in connection.execute(query)]
    return Balance(allowance, unit, lapses)
