"""The ledger as an audit trail, in plain JSON values."""

import json
from collections.abc import Mapping
from contextlib import closing
from datetime import UTC, datetime
from typing import Any, get_args

import sqlalchemy as sa

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.service import UNKNOWN_JOB
from fedwarren.jobs.spec.disclosure import Disclosure
from fedwarren.workers.ledger.allowance import Budget, Unit
from fedwarren.workers.ledger.budgets import Balance
from fedwarren.workers.ledger.records import Record
from fedwarren.workers.ledger.store import Ledger


def read_trail(
    place: str, party: str, job_id: str | None = None, last: int | None = None
) -> list[dict[str, Any]]:
    with closing(Ledger(place, party)) as ledger:
        if job_id is None:
            return [_entry(ledger, record) for record in ledger.jobs.latest(last)]
        return [_entry(ledger, known_record(ledger, party, job_id))]


def known_record(ledger: Ledger, party: str, job_id: str) -> Record:
    if record := ledger.jobs.get(job_id):
        return record
    raise FedwarrenError(UNKNOWN_JOB, f"The ledger of {party} has no job {job_id!r}.")


def read_budgets(place: str, party: str, budgets: Mapping[str, Budget]) -> list[dict[str, Any]]:
    """An entry for each budget of each dataset."""
    with closing(Ledger(place, party)) as ledger:
        return [
            _standing(ledger.budgets.balance(budget.allowance(dataset, unit), unit), budget.days)
            for dataset, budget in budgets.items()
            for unit in get_args(Unit)
        ]


def _standing(balance: Balance, days: float) -> dict[str, Any]:
    left = balance.left
    return {
        "dataset": balance.allowance.dataset,
        "budget": balance.unit,
        "limit": balance.allowance.limit,
        "days": int(days) if days == int(days) else days,
        "spent": balance.spent,
        "left": left,
        "renews": _moment(balance.renewal((left or 0) + 1)),
    }


def _entry(ledger: Ledger, record: Record) -> dict[str, Any]:
    order, attempts = record.order, ledger.attempts.of_job(record.order.job_id)
    disclosed = _disclosed(record, attempts)
    # Those that depended on the data are named, in brackets, in what was disclosed.
    found = {each.value for each in Disclosure if any(f"({each})" in line for line in disclosed)}
    return {
        "job_id": order.job_id,
        "submitter": order.submitter,
        "kind": record.kind,
        "parties": list(order.parties),
        "datasets": record.datasets,
        "job": json.loads(order.text),
        "digest": order.digest.hex(),
        "received": _moment(record.received),
        "ended": _moment(record.ended),
        "state": record.state.value,
        "waiting_for": record.waiting_for,
        "code": record.error and record.error.reason.code,
        "error": record.error and str(record.error),
        "queries": ledger.budgets.queries(order.job_id),
        "disclosures": sorted({*record.disclosures, *found}),
        "disclosed": disclosed,
        "attempts": [
            {
                "step": row.step,
                "attempt": row.attempt,
                "replica": row.replica,
                "started": _moment(row.started),
                "ended": _moment(row.ended),
                "inputs": row.inputs,
                "code": row.error and row.error[0],
                "detail": row.detail,
            }
            for row in attempts
        ],
    } | ({"forgotten": _moment(record.forgotten)} if record.forgotten else {})


def _disclosed(record: Record, attempts: list[sa.Row[Any]]) -> list[str]:
    lines = list(dict.fromkeys(line for row in attempts for line in row.disclosed or []))
    if any(row.error or not row.ended for row in attempts) or (attempts and not lines):
        lines.append(
            "Work began that did not finish. The other parties may have learned from it all that "
            f"this {record.kind} job discloses, their tables included."
        )
    return lines


def _moment(seconds: float | None) -> str | None:
    if seconds is None:
        return None
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")
