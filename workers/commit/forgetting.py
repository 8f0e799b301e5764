"""Removes the tables and the ids of jobs that have ended, and keeps their audit trail."""

import time
from collections.abc import Sequence
from contextlib import closing

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.service import NOT_ENDED
from fedwarren.workers import logs
from fedwarren.workers.config.settings import WorkerSettings
from fedwarren.workers.ledger.audit import known_record
from fedwarren.workers.ledger.store import Ledger
from fedwarren.workers.tables.results import ResultStore, open_results

JOBS_AT_ONCE = 1000


def forget_job(settings: WorkerSettings, job_id: str) -> None:
    with closing(Ledger(settings.ledger_place, settings.name)) as ledger:
        if not known_record(ledger, settings.name, job_id).state.is_final:
            raise FedwarrenError(NOT_ENDED)
        _forget(ledger, open_results(settings.results, settings.name), [job_id])


def forget_old_jobs(ledger: Ledger, settings: WorkerSettings) -> None:
    """Forget the jobs that ended over `keep_days` ago."""
    if settings.keep_days is None:
        return
    moment = time.time() - settings.keep_days * 86_400
    while job_ids := ledger.jobs.ended_before(moment, JOBS_AT_ONCE):
        _forget(ledger, open_results(settings.results, settings.name), job_ids)
        for job_id in job_ids:
            logs.note("job-forgotten", "The job is older than `keep_days`.", job_id=job_id)


def seconds_between_looks(settings: WorkerSettings) -> float:
    """Each look that finds something rewrites the ledger, so jobs are gathered for a while."""
    return min(max((settings.keep_days or 0) * 86_400 / 10, 1), 3600)


def _forget(ledger: Ledger, results: ResultStore, job_ids: Sequence[str]) -> None:
    """Safe to repeat. The ledger is changed first, so that nobody commits what is being removed."""
    failures = {}
    for job_id in job_ids:
        record = ledger.jobs.drop_ids(job_id)
        try:
            # Committed tables under the id of a job that failed are another job's.
            results.remove(job_id, committed=record.winner is not None)
        except FedwarrenError as error:
            failures[job_id] = error
    results.scrub()
    ledger.jobs.finish_forgetting([job_id for job_id in job_ids if job_id not in failures])
    for failure in failures.values():
        raise failure
