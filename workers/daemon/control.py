"""What a daemon attends to even while it runs a job: news of jobs, and the passing of time."""

import time

from jobs.errors import Fault, FedwarrenError
from jobs.messaging.envelope import Message
from jobs.messaging.messenger import WORK
from jobs.messaging.order import Order, read_body, unpack_error
from jobs.reasons import service, transport
from workers.daemon.replica import Replica
from workers.ledger.attempts import Attempt
from workers.ledger.records import Record


def handle(replica: Replica, message: Message) -> None:
    if message.type == "ping":
        return _answer_ping(replica, message)
    order = replica.order_in(message)
    if message.type == "cancel" and message.sender == order.submitter:
        _cancel(replica, order, message)
    elif message.type == "verdict" and message.sender == order.leader != replica.name:
        _accept_verdict(replica, order, message)
    elif message.type == "failure" and message.sender in order.parties:
        _note_failure(replica, order, message)
    else:
        raise FedwarrenError(transport.MALFORMED)


def look_at(replica: Replica, record: Record) -> None:
    """Move on a job that has lain still, in case a message was lost or a replica died."""
    order = record.order
    if record.state.is_final:
        return replica.settle(order.job_id)
    if time.time() >= replica.ledger.jobs.expiry(order):
        replica.give_up(order, replica.overdue(record))
    if replica.name == order.leader:
        is_stuck = time.time() < order.deadline and not replica.ledger.leases.is_leased(
            order.job_id
        )
    else:
        is_stuck = any(row.staged for row in replica.ledger.attempts.of_job(order.job_id))
    if is_stuck:
        replica.send(order.leader, WORK, "wake", order)


def _cancel(replica: Replica, order: Order, message: Message) -> None:
    record = replica.ledger.jobs.add(order)
    if record.state.is_final:
        replica.settle(order.job_id)
    elif message.body.get("timed_out") is True:
        replica.give_up(order, replica.overdue(record))
    else:
        replica.give_up(order, FedwarrenError(service.CANCELLED))


def _accept_verdict(replica: Replica, order: Order, message: Message) -> None:
    winner, fields = read_body(message, attempt=str, error=list)
    replica.ledger.jobs.add(order)
    replica.ledger.jobs.accept_verdict(order.job_id, unpack_error(fields) or winner)
    replica.settle(order.job_id, is_known_to_leader=True)


def _note_failure(replica: Replica, order: Order, message: Message) -> None:
    token, fields = read_body(message, attempt=str, error=list)
    error = unpack_error(fields)
    if error is None or order.leader not in (replica.name, message.sender):
        raise FedwarrenError(transport.MALFORMED)
    replica.ledger.jobs.add(order)
    if token and error.reason.fault == Fault.TRANSIENT:
        replica.ledger.attempts.fail(Attempt(order.job_id, token, ""), error)
    else:
        replica.give_up(order, error)


def _answer_ping(replica: Replica, message: Message) -> None:
    [inbox] = read_body(message, reply_to=str)
    if not (inbox.isascii() and inbox.isalnum() and len(inbox) <= 64):
        raise FedwarrenError(transport.MALFORMED)
    policy, sender = replica.settings.policy, message.sender
    roles = {"as_peer": sender in policy.peers, "as_submitter": sender in policy.submitters}
    sealed = replica.messenger.seal(sender, "pong", inbox, roles)
    try:
        replica.messenger.broker.announce(replica.messenger.address(sender, inbox), sealed)
    except FedwarrenError as error:
        if error.reason is not transport.UNROUTABLE:
            raise
