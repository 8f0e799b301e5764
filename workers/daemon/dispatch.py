"""Who may send each message, and which part of the daemon acts on it."""

import time

from fedwarren.jobs.errors import Fault, FedwarrenError, service, transport
from fedwarren.jobs.errors.data import BAD_JOB
from fedwarren.jobs.messaging.envelope import Message
from fedwarren.jobs.messaging.messages import (
    CONTROL,
    WORK,
    AboutJob,
    Body,
    Cancel,
    Failure,
    Invite,
    Knock,
    Ping,
    Pong,
    Verdict,
    Wake,
    read_body,
)
from fedwarren.jobs.messaging.order import Order
from fedwarren.workers import logs
from fedwarren.workers.daemon.follower import Follower
from fedwarren.workers.daemon.leader import Leader
from fedwarren.workers.daemon.replica import Replica, overdue
from fedwarren.workers.execution.orders import as_known
from fedwarren.workers.ledger.attempts import Attempt
from fedwarren.workers.ledger.records import Record
from fedwarren.workers.mpc.parameters import PROTOCOL_VERSION

_UNRECORDABLE = (BAD_JOB, service.JOB_ID_TAKEN, service.LEDGER_FULL)


class Dispatcher:
    def __init__(self, replica: Replica, leader: Leader, follower: Follower) -> None:
        self._replica, self._leader, self._follower = replica, leader, follower
        self._ledger, self._commit = replica.ledger, replica.commit

    def take_work(self, message: Message) -> float | None:
        """Handle a message that needs the job process. Return how soon it should come again."""
        body = read_body(message, WORK)
        is_for_follower = isinstance(body, Invite | Knock)
        try:
            order = self._order_in(message, body)
        except FedwarrenError as error:
            if error.reason is transport.UNKNOWN_CERTIFICATE and isinstance(body, Invite | Knock):
                self._follower.refuse_stranger(message, body)
            raise
        if (order.leader != self._replica.name) != is_for_follower:
            raise FedwarrenError(transport.MISADDRESSED)
        if is_for_follower and message.sender not in order.parties:
            raise FedwarrenError(transport.FORGED, party=message.sender)
        try:
            return self._work_on(self._ledger.jobs.add(order), body, message.sender)
        except FedwarrenError as error:
            if error.reason not in _UNRECORDABLE:
                raise
            self._role_in(order).turn_away(order, error)
            logs.warn("job-turned-away", str(error), job_id=order.job_id, code=error.reason.code)
            return None
        except Exception as cause:
            self._commit.abort(order, as_known(cause))
            raise

    def take_control(self, message: Message) -> None:
        """Handle a message that cannot wait for the running job."""
        body, sender, name = read_body(message, CONTROL), message.sender, self._replica.name
        if isinstance(body, Ping):
            return self._answer(body, sender)
        order = self._order_in(message, body)
        match body:
            case Cancel() if sender == order.submitter:
                self._cancel(order, body)
            case Verdict() if sender == order.leader != name:
                self._commit.accept_verdict(order, body)
            case Verdict(error=None) if name == order.leader and sender in order.followers:
                self._commit.accept_verdict(order, body)
            case Failure() if sender in order.parties and order.leader in (name, sender):
                self._note_failure(order, body)
            case _:
                raise FedwarrenError(transport.MALFORMED)

    def revive(self, record: Record) -> None:
        """Move on a job that has lain still, in case a message was lost or a replica died."""
        order = record.order
        if record.state.is_final:
            return self._commit.settle(order.job_id)
        if time.time() >= self._ledger.jobs.expiry(order):
            self._commit.abort(order, overdue(record))
        if self._role_in(order).is_stuck(order):
            self._replica.outbox.send(order.leader, order.job_id, Wake(order.signed))

    def _role_in(self, order: Order) -> Leader | Follower:
        return self._leader if order.leader == self._replica.name else self._follower

    def _order_in(self, message: Message, body: Body) -> Order:
        """The job that a message is about, if its sender has a part in it."""
        if not isinstance(body, AboutJob):
            return Order.read(message)
        # A job in the ledger was verified then, and must end even if that key is gone now.
        known, messenger = self._ledger.jobs.get(message.job_id), self._replica.messenger
        # A party that has forgotten a job has no signed bytes to send.
        if known and body.job in (known.order.signed, b""):
            order = known.order
        elif not body.job:
            raise FedwarrenError(transport.MALFORMED)
        else:
            order = Order.verify(messenger.keyring, body.job, messenger.federation)
        has_a_part = message.sender in (order.submitter, *order.parties)
        if order.job_id != message.job_id or not has_a_part:
            raise FedwarrenError(transport.FORGED, party=message.sender)
        return order

    def _work_on(self, record: Record, body: Body, sender: str) -> float | None:
        if self._replica.admit(record):
            match body:
                case Knock():
                    return self._follower.answer_knock(record.order)
                case Invite():
                    self._follower.follow(record.order, body, sender)
                case _:
                    return self._leader.lead(record.order)
        return None

    def _cancel(self, order: Order, cancel: Cancel) -> None:
        try:
            record = self._ledger.jobs.add(order)
        except FedwarrenError as error:
            if error.reason not in (BAD_JOB, service.JOB_ID_TAKEN):
                raise
            # The submitter may have missed this answer to the job itself.
            return self._role_in(order).turn_away(order, error)
        if record.state.is_final:
            self._commit.settle(order.job_id)
        else:
            why = overdue(record) if cancel.timed_out else FedwarrenError(service.CANCELLED)
            self._commit.abort(order, why)

    def _note_failure(self, order: Order, failure: Failure) -> None:
        self._ledger.jobs.add(order)
        if failure.attempt and failure.error.reason.fault == Fault.TRANSIENT:
            self._ledger.attempts.fail(Attempt(order.job_id, failure.attempt, ""), failure.error)
        else:
            self._commit.abort(order, failure.error)

    def _answer(self, ping: Ping, sender: str) -> None:
        policy = self._replica.settings.policy
        pong = Pong(
            sender in policy.peers, sender in policy.submitters, time.time(), PROTOCOL_VERSION
        )
        self._replica.messenger.answer(sender, ping, pong)
