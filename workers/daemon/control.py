"""What a daemon attends to even while it runs a job: news of jobs, and the passing of time."""

import time

from jobs.envelope import Message
from jobs.errors import Fault, FedwarrenError
from jobs.ledger.attempts import Attempt
from jobs.ledger.records import Record
from jobs.messages import Order, read_body, unpack_error
from jobs.post import WORK
from jobs.reasons import service, transport
from workers.daemon.office import Office


def handle(office: Office, message: Message) -> None:
    if message.type == "ping":
        return _answer_ping(office, message)
    order = office.order_in(message)
    if message.type == "cancel" and message.sender == order.submitter:
        _cancel(office, order, message)
    elif message.type == "verdict" and message.sender == order.leader != office.name:
        _accept_verdict(office, order, message)
    elif message.type == "failure" and message.sender in order.parties:
        _note_failure(office, order, message)
    else:
        raise FedwarrenError(transport.MALFORMED)


def look_at(office: Office, record: Record) -> None:
    """Move on a job that has lain still, in case a message was lost or a replica died."""
    order = record.order
    if record.state.is_final:
        return office.settle(order.job_id)
    if time.time() >= office.ledger.jobs.expiry(order):
        office.give_up(order, office.overdue(record))
    if office.name == order.leader:
        is_stuck = time.time() < order.deadline and not office.ledger.steps.is_leased(order.job_id)
    else:
        is_stuck = any(row.staged for row in office.ledger.attempts.of_job(order.job_id))
    if is_stuck:
        office.send(order.leader, WORK, "wake", order)


def _cancel(office: Office, order: Order, message: Message) -> None:
    record = office.ledger.jobs.add(order)
    if record.state.is_final:
        office.settle(order.job_id)
    elif message.body.get("timed_out") is True:
        office.give_up(order, office.overdue(record))
    else:
        office.give_up(order, FedwarrenError(service.CANCELLED))


def _accept_verdict(office: Office, order: Order, message: Message) -> None:
    winner, fields = read_body(message, attempt=str, error=list)
    office.ledger.jobs.add(order)
    office.ledger.jobs.accept_verdict(order.job_id, unpack_error(fields) or winner)
    office.settle(order.job_id, is_known_to_leader=True)


def _note_failure(office: Office, order: Order, message: Message) -> None:
    token, fields = read_body(message, attempt=str, error=list)
    error = unpack_error(fields)
    if error is None or order.leader not in (office.name, message.sender):
        raise FedwarrenError(transport.MALFORMED)
    office.ledger.jobs.add(order)
    if token and error.reason.fault == Fault.PASSING:
        office.ledger.attempts.fail(Attempt(order.job_id, token, ""), error)
    else:
        office.give_up(order, error)


def _answer_ping(office: Office, message: Message) -> None:
    [inbox] = read_body(message, reply_to=str)
    if not (inbox.isascii() and inbox.isalnum() and len(inbox) <= 64):
        raise FedwarrenError(transport.MALFORMED)
    policy, sender = office.settings.policy, message.sender
    roles = {"as_peer": sender in policy.peers, "as_submitter": sender in policy.submitters}
    sealed = office.post.seal(sender, "pong", inbox, roles)
    try:
        office.post.broker.announce(office.post.address(sender, inbox), sealed)
    except FedwarrenError as error:
        if error.reason is not transport.UNROUTABLE:
            raise
