"""What every part of a daemon does with a job: look it up, report on it, and end it."""

import time
from typing import Any

from jobs.errors import Fault, FedwarrenError
from jobs.messaging.envelope import Message
from jobs.messaging.messenger import CONTROL, STATUS, Messenger
from jobs.messaging.order import JobState, Order, pack_error, read_body
from jobs.reasons import transport
from jobs.reasons.service import (
    LEDGER_FULL,
    NOT_OF_FEDERATION,
    RAN_TOO_LONG,
    SUBMITTER_UNKNOWN,
    TIMED_OUT,
)
from jobs.submitter.status import Report
from workers import logs
from workers.ledger.attempts import FINISH, WHOLE
from workers.ledger.records import Record
from workers.ledger.store import Ledger
from workers.settings import WorkerSettings
from workers.tables.results import open_results


class Replica:
    def __init__(self, settings: WorkerSettings) -> None:
        self.name = settings.name
        self.settings = settings
        self.messenger = Messenger(settings)
        self.ledger = Ledger(settings.ledger_place, settings.name)
        self._results = open_results(settings.results, settings.name)
        # Parties that were waited for in vain, and have not been heard from since.
        self.absent: set[str] = set()

    def close(self) -> None:
        self.messenger.close()
        self.ledger.close()

    def order_in(self, message: Message) -> Order:
        """The job that a message is about, if its sender has a part in it."""
        if message.type == "job":
            return Order.read(message)
        [signed] = read_body(message, job=bytes)
        # A job in the ledger was verified then, and must end even if that key is gone now.
        known = self.ledger.jobs.get(message.job_id)
        if known and known.order.signed == signed:
            order = known.order
        else:
            order = Order.verify(self.messenger.keyring, signed, self.messenger.federation)
        has_a_part = message.sender in (order.submitter, *order.parties)
        if order.job_id != message.job_id or not has_a_part:
            raise FedwarrenError(transport.FORGED, party=message.sender)
        return order

    def admits(self, record: Record) -> bool:
        """Whether a job may run here now. If it is overdue or against the policy, give it up."""
        order, policy = record.order, self.settings.policy
        try:
            if time.time() > order.deadline:
                raise self.overdue(record)
            if order.federation != self.messenger.federation:
                raise FedwarrenError(NOT_OF_FEDERATION)
            policy.check(order, self.name)
            for party in order.parties:
                self.messenger.keyring.certificates(party)
            self.ledger.budgets.check_job(order.job_id, policy.allowances(order.job, "jobs"))
        except FedwarrenError as error:
            if error.reason.fault == Fault.TRANSIENT:
                raise
            self.give_up(order, error)
            return False
        return True

    def overdue(self, record: Record) -> FedwarrenError:
        if record.state == JobState.RUNNING and not record.waiting_for:
            return FedwarrenError(RAN_TOO_LONG)
        return FedwarrenError(TIMED_OUT, party=record.waiting_for or record.order.leader)

    def give_up(self, order: Order, error: FedwarrenError) -> None:
        """End a job without a result. A party that has promised its tables can only ask for it."""
        if self.ledger.jobs.give_up(order, error):
            self.settle(order.job_id)
        elif self.name != order.leader:
            self.tell_leader(order, error)

    def turn_away(self, order: Order, error: FedwarrenError) -> None:
        """End a job whose end cannot be recorded here, by way of those who can record it."""
        if self.name != order.leader:
            return self.tell_leader(order, error)
        if error.reason is LEDGER_FULL:
            body = {"attempt": "", "error": pack_error(error, self.name)}
            for party in order.parties[1:]:
                self.send(party, CONTROL, "failure", order, body)
            if self.ledger.jobs.get(order.job_id):
                return None  # It may be decided, or may yet be.
        return self.report(order, Report(JobState.FAILED, error))

    def disown(self, invitation: Message) -> None:
        """Refuse a job that a trusted peer has passed on, from a submitter who is not trusted."""
        [signed] = read_body(invitation, job=bytes)
        error = pack_error(FedwarrenError(SUBMITTER_UNKNOWN), self.name)
        leader = min(invitation.sender, *invitation.recipients)
        body = {"job": signed, "attempt": "", "error": error}
        self.send_body(leader, CONTROL, "failure", invitation.job_id, body)

    def settle(self, job_id: str, *, is_known_to_leader: bool = False) -> None:
        """Act on how a job ended, and tell everyone. If cut short, it is simply done again."""
        record = self.ledger.jobs.get(job_id)
        if record is None or not record.state.is_final:
            return
        order = record.order
        if self.name == order.leader:
            verdict = {"attempt": record.winner or "", "error": pack_error(record.error, self.name)}
            for party in order.parties[1:]:
                self.send(party, CONTROL, "verdict", order, verdict)
        elif record.error and not is_known_to_leader:
            self.tell_leader(order, record.error)
        if record.winner and not record.is_settled:
            self._results.commit(job_id, record.winner)
        self.report(order, Report(record.state, record.error))
        self.discard_losers(record)
        if not record.is_settled:
            self.ledger.jobs.note_settled(job_id)
            code = record.error and record.error.reason.code
            message = str(record.error or "The job is done, and its tables are committed.")
            logs.note(f"job-{record.state}", message, job_id=job_id, code=code)

    def discard_losers(self, record: Record) -> None:
        job_id = record.order.job_id
        for row in self.ledger.attempts.of_job(job_id):
            if row.step in (WHOLE, FINISH) and row.attempt != record.winner:
                self._results.discard(job_id, row.attempt)

    def tell_leader(self, order: Order, error: FedwarrenError, attempt: str = "") -> None:
        body = {"attempt": attempt, "error": pack_error(error, self.name)}
        self.send(order.leader, CONTROL, "failure", order, body)

    def report(self, order: Order, report: Report) -> None:
        body = {**report.body(self.name), "at": time.time(), "digest": order.digest}
        self.send_body(order.submitter, STATUS, "status", order.job_id, body)

    def send(
        self, to: str, inbox: str, type: str, order: Order, fields: dict[str, Any] | None = None
    ) -> None:
        self.send_body(to, inbox, type, order.job_id, {"job": order.signed, **(fields or {})})

    def send_body(self, to: str, inbox: str, type: str, job_id: str, body: dict[str, Any]) -> None:
        """Send a message, unless its recipient has no trusted key, or no place on the broker."""
        try:
            self.messenger.send(to, inbox, self.messenger.seal(to, type, job_id, body))
        except FedwarrenError as error:
            if error.reason not in (transport.UNKNOWN_CERTIFICATE, transport.UNROUTABLE):
                raise
            logs.warn("message-not-sent", str(error), job_id=job_id, code=error.reason.code)
