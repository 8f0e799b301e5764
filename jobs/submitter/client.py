"""Submits jobs to running workers, and follows them."""

import logging
import secrets
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

from fedwarren.jobs.broker import Delivery
from fedwarren.jobs.errors import Fault, FedwarrenError
from fedwarren.jobs.errors.data import BAD_JOB
from fedwarren.jobs.errors.service import (
    BAD_SETTING,
    JOB_ID_TAKEN,
    NOT_ENDED,
    OVERDUE,
    RAN_TOO_LONG,
    TIMED_OUT,
    UNKNOWN_JOB,
)
from fedwarren.jobs.messaging import envelope
from fedwarren.jobs.messaging.messages import (
    STATUS,
    WORK,
    Cancel,
    Marker,
    StatusUpdate,
    read_body,
)
from fedwarren.jobs.messaging.messenger import Messenger
from fedwarren.jobs.messaging.order import Order
from fedwarren.jobs.settings import SubmitterSettings
from fedwarren.jobs.spec.base import BaseJob
from fedwarren.jobs.spec.documents import load_job, parse_job
from fedwarren.jobs.spec.fields import NAME
from fedwarren.jobs.spec.kinds import Job
from fedwarren.jobs.submitter.inquiry import HAS_LEFT, ask
from fedwarren.jobs.submitter.journal import Journal
from fedwarren.jobs.submitter.status import OWN_WORD, Status

JobLike = Job | Mapping[str, Any] | str | PathLike[str]

# Another command of the same submitter may take our news, and leave it in the journal.
JOURNAL_POLL_SECONDS = 0.1
RECONNECT_SECONDS = 1.0
CATCH_UP_SECONDS = 5.0
# How long to wait for a party's word that a job has ended, and for one that has never answered.
LAST_WORD_SECONDS, FIRST_WORD_SECONDS = 10.0, 1.0
# Reports can be lost, so whoever waits also asks: this often at first, and later more rarely.
ASK_SECONDS, MAX_ASK_SECONDS = 1.0, 10.0
PREFETCH = 64

log = logging.getLogger(__name__)


def as_job(job: JobLike) -> Job:
    """A job from its file, its fields or itself."""
    if isinstance(job, BaseJob):
        return job
    return parse_job(job) if isinstance(job, Mapping) else load_job(Path(job))


def new_job_id(job: Job) -> str:
    return f"{job.kind}-{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{secrets.token_hex(4)}"


def _pause_after(seconds: float) -> float:
    return min(max(ASK_SECONDS, seconds / 10), MAX_ASK_SECONDS)


def _ran_out_of_time(status: Status) -> bool:
    return status.error is not None and status.error.reason in (TIMED_OUT, RAN_TOO_LONG)


class Submitter:
    """A client for one submitter.yaml. Its methods raise `FedwarrenError`."""

    def __init__(self, config: str | PathLike[str]) -> None:
        self.settings = SubmitterSettings.load(Path(config))
        self._messenger = Messenger(self.settings)
        self._journal = Journal(self.settings.journal)
        self._news = threading.Condition()
        self._is_listening = False
        self._heard_at = 0.0
        # By party, for those that answered when they were last asked.
        self._warnings: dict[str, list[str]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._messenger.close()
        with self._news:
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
        self._connect()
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
                self._send(order)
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
                self._listen()
                if not has_caught_up and time.time() > order.deadline:
                    self._refresh([job_id])
                    has_caught_up = True
                    is_too_late |= self._is_silent(order)
                elif time.monotonic() > asked + _pause_after(asked - began):
                    self._ask([job_id])
                    asked = time.monotonic()
            except FedwarrenError as error:
                if error.reason.fault != Fault.TRANSIENT or is_too_late:
                    raise
                time.sleep(RECONNECT_SECONDS)
            with self._news:
                status = self._status(job_id)
                if not status.state.is_final:
                    self._news.wait(JOURNAL_POLL_SECONDS)
            if status.error or (is_too_late and not status.state.is_final):
                raise self._why_not_done(self._explained(status))
            if status.state.is_final:
                return status
            watch(status)

    def status(self, job_id: str) -> Status:
        self._order(job_id)
        if self._has_ended(job_id):
            return self._explained(self._status(job_id))
        self._refresh([job_id])
        return self._status(job_id)

    def statuses(self) -> list[Status]:
        """Every job in this submitter's journal, oldest first."""
        job_ids = self._journal.job_ids()
        self._refresh(job_ids)
        return [self._status(job_id) for job_id in job_ids]

    def cancel(self, job_id: str) -> Status:
        """Stop a job at every party, unless it has ended, and return how it stands."""
        if not self.status(job_id).is_decided:
            self._withdraw([self._journal.order(job_id)], timed_out=False)
        return self._status(job_id)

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
            try:
                self._send(order)
            except FedwarrenError as error:
                if error.reason not in HAS_LEFT:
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

    def _order(self, job_id: str) -> Order:
        """A job from the journal or, if it was sent from another machine, from its parties."""
        try:
            return self._journal.order(job_id)
        except FedwarrenError as error:
            if error.reason is not UNKNOWN_JOB or not NAME.fullmatch(job_id):
                raise
            unknown = error
        keyring, federation = self._messenger.keyring, self._messenger.federation
        try:
            self._connect()
            questions = {name: [job_id] for name in keyring.names}
            replies = list(ask(self._messenger, questions, with_job=True))
        except FedwarrenError as error:
            unknown.detail = f"{unknown} The parties could not be asked: {error}"
            raise unknown from None
        for reply in replies:
            with suppress(FedwarrenError):
                order = Order.verify(keyring, reply.answer.job, federation, is_own=True)
                if order.job_id == job_id:
                    return self._journal.add(order)
        raise unknown

    def _has_ended(self, job_id: str) -> bool:
        """By the parties' word. A migrated journal may hold an end that is only its own."""
        reports = self._journal.reports(job_id)
        is_told = any(each.state.is_final for name, each in reports.items() if name != OWN_WORD)
        return is_told and self._journal.status(job_id).state.is_final

    def _status(self, job_id: str) -> Status:
        status = self._journal.status(job_id)
        if status.state.is_final and not _ran_out_of_time(status):
            return status
        warnings = [line for party in status.parties for line in self._warnings.get(party, [])]
        # A leader that answers trusts this submitter, and is only busy.
        is_unanswered = status.is_unanswered and min(status.parties) not in self._warnings
        return replace(status, warnings=tuple(warnings), is_unanswered=is_unanswered)

    def _explained(self, status: Status) -> Status:
        """A job that ran out of time may have done so by a wrong clock."""
        if not _ran_out_of_time(status):
            return status
        with suppress(FedwarrenError):
            self._connect()
            self._ask([status.job_id])
        return self._status(status.job_id)

    def _why_not_done(self, status: Status) -> FedwarrenError:
        error = status.error or FedwarrenError(OVERDUE, party=status.waiting_for)
        if status.warnings:
            error.detail = " ".join([str(error), *status.warnings])
        return error

    def _is_silent(self, order: Order) -> bool:
        """Whether no party has ever spoken of this job, and none is there to answer."""
        heard = {*self._journal.reports(order.job_id), *self._warnings}
        return heard.isdisjoint(order.parties)

    def _ask(self, job_ids: list[str]) -> None:
        """Note what the running parties of these jobs say of them."""
        digests: dict[str, dict[str, bytes]] = {}
        for order in map(self._journal.order, job_ids):
            for party in order.parties:
                digests.setdefault(party, {})[order.job_id] = order.digest
        if not digests:
            return
        warnings = {name: lines for name, lines in self._warnings.items() if name not in digests}
        for reply in ask(self._messenger, {name: list(own) for name, own in digests.items()}):
            warnings[reply.party] = reply.warnings
            for job_id, update in reply.answer.statuses.items():
                if update.digest == digests[reply.party].get(job_id):
                    self._journal.note_answer(job_id, reply.party, update.report)
        self._warnings = warnings

    def _refresh(self, job_ids: list[str]) -> None:
        """Read the news, ask about open jobs, and withdraw those that ran out of time unheard."""
        self._catch_up()
        still_open = [id for id in job_ids if not self._has_ended(id)]
        self._ask(still_open)
        unheard = [self._journal.order(id) for id in still_open if not self._journal.reports(id)]
        if overdue := [order for order in unheard if time.time() > order.deadline]:
            self._withdraw(overdue, timed_out=True)

    def _withdraw(self, orders: list[Order], *, timed_out: bool) -> None:
        """Tell every party to end these jobs, and wait a little for one to say how each ended."""
        for order in orders:
            for party in order.parties:
                try:
                    self._messenger.tell(party, order.job_id, Cancel(order.signed, timed_out))
                except FedwarrenError as error:
                    # A party that has left must not keep its old jobs from being listed.
                    if not timed_out or error.reason not in HAS_LEFT:
                        raise
            self._journal.note_withdrawn(order.job_id, "overdue" if timed_out else "cancelling")
        sent = asked = time.monotonic()
        while orders := [each for each in orders if not self._status(each.job_id).is_decided]:
            is_silent = all(map(self._is_silent, orders))
            if time.monotonic() > sent + (FIRST_WORD_SECONDS if is_silent else LAST_WORD_SECONDS):
                return
            if time.monotonic() > asked + ASK_SECONDS:
                self._ask([order.job_id for order in orders])
                asked = time.monotonic()
            with self._news:
                self._news.wait(JOURNAL_POLL_SECONDS)

    def _catch_up(self) -> None:
        """Read the inbox to its end, which a message to ourselves marks, for parties now away."""
        self._listen()
        name, marker = self._messenger.name, time.time()
        self._messenger.tell(name, "", Marker(marker))
        self._heard_at = time.monotonic()
        with self._news:
            while not marker <= self._journal.marker() <= time.time():
                if time.monotonic() > self._heard_at + CATCH_UP_SECONDS:
                    return
                self._news.wait(JOURNAL_POLL_SECONDS)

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
