"""Submits jobs to running workers, and follows them."""

import secrets
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any, Self

from fedwarren.jobs.errors import Fault, FedwarrenError
from fedwarren.jobs.errors.data import BAD_JOB
from fedwarren.jobs.errors.service import BAD_SETTING, JOB_ID_TAKEN, NOT_ENDED, OVERDUE, UNKNOWN_JOB
from fedwarren.jobs.messaging.messenger import Messenger
from fedwarren.jobs.messaging.order import Order
from fedwarren.jobs.settings import SubmitterSettings
from fedwarren.jobs.spec.base import BaseJob
from fedwarren.jobs.spec.documents import load_job, parse_job
from fedwarren.jobs.spec.fields import NAME
from fedwarren.jobs.spec.kinds import Job
from fedwarren.jobs.submitter.inbox import Inbox
from fedwarren.jobs.submitter.inquiry import HAS_LEFT
from fedwarren.jobs.submitter.journal import Journal
from fedwarren.jobs.submitter.sending import JobSender
from fedwarren.jobs.submitter.status import OWN_WORD, Status
from fedwarren.jobs.submitter.tracker import ASK_SECONDS, LAST_WORD_SECONDS, Tracker

JobLike = Job | Mapping[str, Any] | str | PathLike[str]

RECONNECT_SECONDS = 1.0
# Whoever has waited long asks more rarely.
MAX_ASK_SECONDS = 10.0


def as_job(job: JobLike) -> Job:
    """A job from its file, its fields or itself."""
    if isinstance(job, BaseJob):
        return job
    return parse_job(job) if isinstance(job, Mapping) else load_job(Path(job))


def new_job_id(job: Job) -> str:
    return f"{job.kind}-{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{secrets.token_hex(4)}"


def _pause_after(seconds: float) -> float:
    return min(max(ASK_SECONDS, seconds / 10), MAX_ASK_SECONDS)


class Submitter:
    """A client for one submitter.yaml. Its methods raise `FedwarrenError`."""

    def __init__(self, config: str | PathLike[str]) -> None:
        self.settings = SubmitterSettings.load(Path(config))
        self._messenger = Messenger(self.settings)
        self._journal = Journal(self.settings.journal)
        self._sender = JobSender(self._messenger, self._journal)
        self._inbox = Inbox(self._messenger, self._journal)
        self._tracker = Tracker(self._messenger, self._journal, self._inbox)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._messenger.close()
        with self._inbox.lock:
            self._journal.close()

    def submit(
        self,
        job: JobLike,
        job_id: str | None = None,
        tell_id: Callable[[str], None] = lambda job_id: None,
    ) -> str:
        """Enqueue a job and return its id. Repeating an id with the same job is harmless.

        `tell_id` gets the id before the job is sent, since a job may run though sending it fails.
        """
        job, keyring = as_job(job), self._messenger.keyring
        for party in job.parties:
            if party not in keyring:
                detail = (
                    f"{keyring.name} trusts no certificate of {party}. "
                    "Correct the job's `parties`, or add one with `fedwarren keys trust`."
                )
                raise FedwarrenError(BAD_JOB, detail)
        job_id = new_job_id(job) if job_id is None else job_id
        order = Order.sign(keyring.identity, job_id, job, self._messenger.federation)
        self._sender.connect()
        order = self._journal.add(order)
        status = self._journal.status(job_id)
        is_ours = order.federation == self._messenger.federation
        if not is_ours and not status.state.is_final:
            detail = f"The id {job_id} belongs to a job in another federation. Choose a new id."
            raise FedwarrenError(JOB_ID_TAKEN, detail)
        tell_id(job_id)
        # A leader that turned the job away has no record of it, and might run it now.
        if is_ours and not status.error and not order.is_forgotten:
            try:
                self._sender.send(order)
            except FedwarrenError as error:
                if error.reason.fault == Fault.TRANSIENT and error.reason not in HAS_LEFT:
                    error.detail = (
                        f"{error} The job {job_id} may still run. Ask for its status, or submit "
                        "it again under that id, which runs it only once."
                    )
                raise
        return job_id

    def wait(self, job_id: str, watch: Callable[[Status], None] = lambda status: None) -> Status:
        """Wait until the job ends, through any outage of the broker, and raise if it isn't done."""
        order = self._order(job_id)
        give_up = max(order.deadline, time.time()) + LAST_WORD_SECONDS
        began = asked = time.monotonic()
        has_caught_up = False
        while True:
            is_too_late = time.time() > give_up
            try:
                self._sender.connect()
                self._inbox.listen()
                if not has_caught_up and time.time() > order.deadline:
                    self._tracker.refresh([job_id])
                    has_caught_up = True
                    is_too_late |= self._tracker.is_silent(order)
                elif time.monotonic() > asked + _pause_after(asked - began):
                    self._tracker.ask([job_id])
                    asked = time.monotonic()
            except FedwarrenError as error:
                if error.reason.fault != Fault.TRANSIENT or is_too_late:
                    raise
                time.sleep(RECONNECT_SECONDS)
            with self._inbox.lock:
                status = self._tracker.status(job_id)
                if not status.state.is_final:
                    self._inbox.wait_for_news()
            if status.error or (is_too_late and not status.state.is_final):
                raise self._why_not_done(self._explained(status))
            if status.state.is_final:
                return status
            watch(status)

    def status(self, job_id: str) -> Status:
        self._order(job_id)
        if self._tracker.has_ended(job_id):
            return self._explained(self._tracker.status(job_id))
        self._refresh([job_id])
        return self._tracker.status(job_id)

    def statuses(self) -> list[Status]:
        """Every job in this submitter's journal, oldest first."""
        job_ids = self._journal.job_ids()
        self._refresh(job_ids)
        return [self._tracker.status(job_id) for job_id in job_ids]

    def cancel(self, job_id: str) -> Status:
        """Stop a job at every party, unless it has ended, and return how it stands."""
        if not self.status(job_id).is_decided:
            self._tracker.withdraw([self._journal.order(job_id)], timed_out=False)
        return self._tracker.status(job_id)

    def forget(self, job_id: str) -> None:
        """Delete from the journal the ids that a job lists, once it has ended or is withdrawn."""

        def is_over() -> bool:
            reports = self._journal.reports(job_id)
            return OWN_WORD in reports or self._journal.status(job_id).is_decided

        if not is_over():
            self._refresh([job_id])
        if not is_over():
            raise FedwarrenError(NOT_ENDED)
        self._journal.forget(job_id)

    def result_folder(self, job_id: str, party: str) -> Path:
        """Where a party's tables are, for a submitter whose `results` names that party's folder."""
        if self.settings.results is None:
            detail = "Tables stay with their party. To read yours, set `results` in the config."
            raise FedwarrenError(BAD_SETTING, detail)
        return self.settings.results / party / self._order(job_id).job_id

    def _refresh(self, job_ids: list[str]) -> None:
        self._sender.connect()
        self._tracker.refresh(job_ids)

    def _order(self, job_id: str) -> Order:
        """A job from the journal or, if it was sent from another machine, from its parties."""
        try:
            return self._journal.order(job_id)
        except FedwarrenError as error:
            if error.reason is not UNKNOWN_JOB or not NAME.fullmatch(job_id):
                raise
            unknown = error
        try:
            self._sender.connect()
            order = self._tracker.find(job_id)
        except FedwarrenError as error:
            unknown.detail = f"{unknown} The parties could not be asked: {error}"
            raise unknown from None
        if order is None:
            raise unknown
        return order

    def _explained(self, status: Status) -> Status:
        """A job that ran out of time may have done so by a wrong clock."""
        if not status.ran_out_of_time:
            return status
        with suppress(FedwarrenError):
            self._sender.connect()
            self._tracker.ask([status.job_id])
        return self._tracker.status(status.job_id)

    def _why_not_done(self, status: Status) -> FedwarrenError:
        error = status.error or FedwarrenError(OVERDUE, party=status.waiting_for)
        if status.warnings:
            error.detail = " ".join([str(error), *status.warnings])
        return error
