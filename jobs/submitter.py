"""Submits jobs to running workers, and follows them."""

import logging
import secrets
import threading
import time
from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, Self

from jobs import envelope
from jobs.broker import Delivery
from jobs.documents import load_job, parse_job
from jobs.errors import Fault, FedwarrenError
from jobs.journal import Journal
from jobs.messages import Order, State, read_body
from jobs.post import CONTROL, STATUS, WORK, Post
from jobs.reasons.data import BAD_JOB
from jobs.reasons.service import BAD_SETTING, TIMED_OUT
from jobs.settings import SubmitterSettings
from jobs.spec import BaseJob, Job
from jobs.status import OVERDUE_SECONDS, Report, Status

JobLike = Job | Mapping[str, Any] | str | PathLike[str]

# Another command of the same submitter may take our news, and leave it in the journal.
JOURNAL_POLL_SECONDS = 0.1
RECONNECT_SECONDS = 1.0
CATCH_UP_SECONDS = 2.0
CANCEL_SECONDS = 10.0
PREFETCH = 64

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
        self._post = Post(self.settings)
        self._journal = Journal(self.settings.journal)
        self._news = threading.Condition()
        self._is_listening = False
        self._heard_at = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._post.close()
        with self._news:
            self._journal.close()

    def submit(self, job: JobLike, job_id: str | None = None) -> str:
        """Enqueue a job and return its id. Repeating an id with the same job is harmless."""
        job, keyring = as_job(job), self._post.keyring
        for party in job.parties:
            if party not in keyring:
                detail = (
                    f"{keyring.name} trusts no certificate of {party}. "
                    "Correct the job's `parties`, or add one with `fedwarren keys trust`."
                )
                raise FedwarrenError(BAD_JOB, detail)
        order = Order.sign(keyring.identity, new_job_id(job) if job_id is None else job_id, job)
        self._connect()
        order = self._journal.add(order)
        self._post.send(order.leader, WORK, envelope.seal(keyring, order.leader, order.signed))
        return order.job_id

    def wait(self, job_id: str, watch: Callable[[Status], None] = lambda status: None) -> Status:
        """Wait until the job ends, through any outage of the broker, and raise if it isn't done."""
        deadline = self._journal.order(job_id).deadline + OVERDUE_SECONDS
        has_caught_up = False
        while True:
            try:
                self._listen()
                if not has_caught_up and time.time() > deadline - JOURNAL_POLL_SECONDS:
                    self._catch_up()
                    has_caught_up = True
            except FedwarrenError as error:
                if error.reason.fault != Fault.PASSING or time.time() > deadline:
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
            if has_caught_up and status.waiting_for and time.time() > deadline + OVERDUE_SECONDS:
                detail = (
                    f"The job is decided, but {status.waiting_for} has not committed its tables "
                    "within the `timeout`. It will once its worker runs; see `fedwarren status`."
                )
                raise FedwarrenError(TIMED_OUT, detail, party=status.waiting_for)
            watch(status)

    def status(self, job_id: str) -> Status:
        if not any(each.error for each in self._journal.reports(job_id).values()):
            self._journal.order(job_id)
            self._catch_up()
        return self._journal.status(job_id)

    def statuses(self) -> list[Status]:
        """Every job of this submitter, oldest first."""
        self._catch_up()
        return [self._journal.status(job_id) for job_id in self._journal.job_ids()]

    def cancel(self, job_id: str) -> Status:
        """Stop a job at every party, unless it has ended, and return how it stands."""
        status, order = self.status(job_id), self._journal.order(job_id)
        if status.is_decided:
            return status
        for party in order.parties:
            sealed = self._post.seal(party, "cancel", job_id, {"job": order.signed})
            self._post.send(party, CONTROL, sealed)
        self._journal.note_cancel(job_id)
        # A job that has not begun may have no worker to answer for it.
        end = time.monotonic() + (CANCEL_SECONDS if status.state == State.RUNNING else 1)
        with self._news:
            while time.monotonic() < end:
                if any(each.state.is_final for each in self._journal.reports(job_id).values()):
                    break
                self._news.wait(JOURNAL_POLL_SECONDS)
        return self._journal.status(job_id)

    def result_folder(self, job_id: str, party: str) -> Path:
        """Where a party's tables are, for a submitter whose `results` names that party's folder."""
        if self.settings.results is None:
            detail = "Tables stay with their party. To read yours, set `results` in the config."
            raise FedwarrenError(BAD_SETTING, detail)
        return self.settings.results / party / self._journal.order(job_id).job_id

    def _connect(self) -> None:
        if not self._post.is_connected:
            self._is_listening = False
            self._post.connect()

    def _listen(self) -> None:
        self._connect()
        if not self._is_listening:
            inbox = self._post.address(self._post.name, STATUS)
            self._post.broker.consume(inbox, self._take, PREFETCH)
            self._is_listening = True

    def _catch_up(self) -> None:
        """Read the inbox to its end, which a message to ourselves marks."""
        self._listen()
        name, self._heard_at = self._post.name, time.time()
        marker = self._heard_at
        self._post.send(name, STATUS, self._post.seal(name, "marker", "", {"at": marker}))
        with self._news:
            while not marker <= self._journal.marker() <= time.time():
                if time.time() > self._heard_at + CATCH_UP_SECONDS:
                    break
                self._news.wait(JOURNAL_POLL_SECONDS)

    def _take(self, delivery: Delivery) -> None:
        with self._news:
            if not self._post.is_connected:
                return
            try:
                self._note(self._post.open(delivery.body))
            except FedwarrenError as error:
                if error.reason is BAD_SETTING:
                    return  # The journal failed, so the message must come again.
                log.info("A message was dropped: %s", error)
            delivery.ack()
            self._news.notify_all()

    def _note(self, message: envelope.Message) -> None:
        if message.type == "marker" and message.sender == self._post.name:
            self._journal.note_marker(*read_body(message, at=float))
        elif message.type == "status":
            self._heard_at = time.time()
            order = self._journal.order(message.job_id)
            [digest] = read_body(message, digest=bytes)
            if message.sender in order.parties and digest == order.digest:
                report = Report.from_body(message.body)
                self._journal.note_report(order.job_id, message.sender, report)
