"""Submits jobs to running workers, and follows them."""

import logging
import secrets
import threading
import time
from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, Self

from fedwarren.jobs.broker import Delivery
from fedwarren.jobs.errors import Fault, FedwarrenError
from fedwarren.jobs.errors.data import BAD_JOB
from fedwarren.jobs.errors.service import BAD_SETTING, CANCELLED, JOB_ID_TAKEN, OVERDUE, TIMED_OUT
from fedwarren.jobs.errors.transport import UNKNOWN_CERTIFICATE, UNROUTABLE
from fedwarren.jobs.messaging import envelope
from fedwarren.jobs.messaging.messages import (
    STATUS,
    WORK,
    Cancel,
    JobState,
    Marker,
    Report,
    StatusUpdate,
    read_body,
)
from fedwarren.jobs.messaging.messenger import Messenger
from fedwarren.jobs.messaging.order import Order
from fedwarren.jobs.settings import SubmitterSettings
from fedwarren.jobs.spec.base import BaseJob
from fedwarren.jobs.spec.documents import load_job, parse_job
from fedwarren.jobs.spec.kinds import Job
from fedwarren.jobs.submitter.journal import Journal
from fedwarren.jobs.submitter.status import Status

JobLike = Job | Mapping[str, Any] | str | PathLike[str]

# Another command of the same submitter may take our news, and leave it in the journal.
JOURNAL_POLL_SECONDS = 0.1
RECONNECT_SECONDS = 1.0
CATCH_UP_SECONDS = 5.0
# How long to wait for a party's word that a job has ended, and for one that has never answered.
LAST_WORD_SECONDS, FIRST_WORD_SECONDS = 10.0, 1.0
PREFETCH = 64

_HAS_LEFT = (UNKNOWN_CERTIFICATE, UNROUTABLE)

log = logging.getLogger(__name__)


def as_job(job: JobLike) -> Job:
    """A job from its file, its fields or itself."""
    if isinstance(job, BaseJob):
        return job
    return parse_job(job) if isinstance(job, Mapping) else load_job(Path(job))


def new_job_id(job: Job) -> str:
    return f"{job.kind}-{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{secrets.token_hex(4)}"


class Submitter:
    """A client for one submitter.yaml. Its methods raise `FedwarrenError`."""

    def __init__(self, config: str | PathLike[str]) -> None:
        self.settings = SubmitterSettings.load(Path(config))
        self._messenger = Messenger(self.settings)
        self._journal = Journal(self.settings.journal)
        self._news = threading.Condition()
        self._is_listening = False
        self._heard_at = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._messenger.close()
        with self._news:
            self._journal.close()

    def submit(self, job: JobLike, job_id: str | None = None) -> str:
        """Enqueue a job and return its id. Repeating an id with the same job is harmless."""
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
        self._connect()
        order = self._journal.add(order)
        status = self._journal.status(job_id)
        if order.federation != self._messenger.federation:
            if not status.state.is_final:
                detail = f"The id {job_id} belongs to a job in another federation. Choose a new id."
                raise FedwarrenError(JOB_ID_TAKEN, detail)
        # A leader that turned the job away has no record of it, and might run it now.
        elif not status.error:
            self._send(order)
        return job_id

    def wait(self, job_id: str, watch: Callable[[Status], None] = lambda status: None) -> Status:
        """Wait until the job ends, through any outage of the broker, and raise if it isn't done."""
        deadline = self._journal.order(job_id).deadline
        give_up = max(deadline, time.time()) + LAST_WORD_SECONDS
        has_caught_up = False
        while True:
            is_too_late = time.time() > give_up
            try:
                self._listen()
                if not has_caught_up and time.time() > deadline:
                    self._refresh([job_id])
                    has_caught_up = True
            except FedwarrenError as error:
                if error.reason.fault != Fault.TRANSIENT or is_too_late:
                    raise
                time.sleep(RECONNECT_SECONDS)
            with self._news:
                status = self._journal.status(job_id)
                if not status.state.is_final:
                    self._news.wait(JOURNAL_POLL_SECONDS)
            if status.error:
                raise status.error
            if status.state.is_final:
                return status
            if is_too_late:
                raise FedwarrenError(OVERDUE, party=status.waiting_for)
            watch(status)

    def status(self, job_id: str) -> Status:
        if not self._journal.status(job_id).state.is_final:
            self._refresh([job_id])
        return self._journal.status(job_id)

    def statuses(self) -> list[Status]:
        """Every job of this submitter, oldest first."""
        job_ids = self._journal.job_ids()
        self._refresh(job_ids)
        return [self._journal.status(job_id) for job_id in job_ids]

    def cancel(self, job_id: str) -> Status:
        """Stop a job at every party, unless it has ended, and return how it stands."""
        if not self.status(job_id).is_decided:
            self._withdraw([self._journal.order(job_id)], timed_out=False)
        return self._journal.status(job_id)

    def result_folder(self, job_id: str, party: str) -> Path:
        """Where a party's tables are, for a submitter whose `results` names that party's folder."""
        if self.settings.results is None:
            detail = "Tables stay with their party. To read yours, set `results` in the config."
            raise FedwarrenError(BAD_SETTING, detail)
        return self.settings.results / party / self._journal.order(job_id).job_id

    def _connect(self) -> None:
        if not self._messenger.is_connected:
            self._is_listening = False
            self._messenger.connect()
        for job_id in self._journal.unbound(self._messenger.name):
            self._sign_again(self._journal.order(job_id))

    def _sign_again(self, order: Order) -> None:
        """Bind a migrated job to the federation and, if its end is unknown, ask for it."""
        order = order.signed_for(self._messenger.federation, self._messenger.keyring.identity)
        if not self._journal.status(order.job_id).state.is_final:
            # Reports from before the upgrade cannot be read, so silence proves nothing.
            self._journal.note_report(order.job_id, order.leader, Report(JobState.QUEUED))
            try:
                self._send(order)
            except FedwarrenError as error:
                if error.reason not in _HAS_LEFT:
                    raise
        self._journal.replace_signature(order)

    def _send(self, order: Order) -> None:
        sealed = envelope.seal(self._messenger.keyring, order.leader, order.signed)
        self._messenger.send(order.leader, WORK, sealed)

    def _listen(self) -> None:
        self._connect()
        if not self._is_listening:
            inbox = self._messenger.address(self._messenger.name, STATUS)
            self._messenger.broker.consume(inbox, self._take, PREFETCH)
            self._is_listening = True

    def _refresh(self, job_ids: list[str]) -> None:
        """Read the news, and withdraw those of the jobs that ran out of time unanswered."""
        if not self._catch_up():
            return
        unanswered = [self._journal.order(id) for id in job_ids if not self._journal.reports(id)]
        if overdue := [order for order in unanswered if time.time() > order.deadline]:
            self._withdraw(overdue, timed_out=True)

    def _withdraw(self, orders: list[Order], *, timed_out: bool) -> None:
        """Tell every party to end these jobs, and end here those that none has ever answered.

        That is safe: a leader decides nothing before its first report is stored, and a worker
        that was away reads these messages before it takes a job.
        """
        for order in orders:
            for party in order.parties:
                try:
                    self._messenger.tell(party, order.job_id, Cancel(order.signed, timed_out))
                except FedwarrenError as error:
                    # A party that has left must not keep its old jobs from being listed.
                    if not timed_out or error.reason not in _HAS_LEFT:
                        raise
        sent = time.monotonic()
        for order in orders:
            with self._news:
                while not self._journal.status(order.job_id).is_decided:
                    is_answered = self._journal.reports(order.job_id)
                    patience = LAST_WORD_SECONDS if is_answered else FIRST_WORD_SECONDS
                    if time.monotonic() > sent + patience:
                        break
                    self._news.wait(JOURNAL_POLL_SECONDS)
        if self._catch_up():
            for order in orders:
                ending = FedwarrenError(TIMED_OUT if timed_out else CANCELLED, party=order.leader)
                self._journal.end_if_unanswered(order.job_id, ending)

    def _catch_up(self) -> bool:
        """Read the inbox to its end, which a message to ourselves marks. Return whether it came."""
        self._listen()
        name, marker = self._messenger.name, time.time()
        self._messenger.tell(name, "", Marker(marker))
        self._heard_at = time.monotonic()
        with self._news:
            while not marker <= self._journal.marker() <= time.time():
                if time.monotonic() > self._heard_at + CATCH_UP_SECONDS:
                    return False
                self._news.wait(JOURNAL_POLL_SECONDS)
        return True

    def _take(self, delivery: Delivery) -> None:
        with self._news:
            if not self._messenger.is_connected:
                return
            try:
                self._note(self._messenger.open(delivery.body))
            except FedwarrenError as error:
                if error.reason is BAD_SETTING:
                    return  # The journal failed, so the message must come again.
                log.info("A message was dropped: %s", error)
            delivery.ack()
            self._news.notify_all()

    def _note(self, message: envelope.Message) -> None:
        match read_body(message, STATUS):
            case Marker(at) if message.sender == self._messenger.name:
                self._journal.note_marker(at)
            case StatusUpdate(report, digest):
                self._heard_at = time.monotonic()
                order = self._journal.order(message.job_id)
                if message.sender in order.parties and digest == order.digest:
                    self._journal.note_report(order.job_id, message.sender, report)
