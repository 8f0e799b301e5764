"""What a worker tells the other members about a job."""

import time
from dataclasses import replace

from fedwarren.jobs.errors import FedwarrenError, transport
from fedwarren.jobs.messaging.messages import Body, Failure, Report, StatusUpdate
from fedwarren.jobs.messaging.messenger import Messenger
from fedwarren.jobs.messaging.order import Order
from fedwarren.workers import logs


class Outbox:
    def __init__(self, messenger: Messenger) -> None:
        self.name = messenger.name
        self._messenger = messenger

    def send(self, to: str, job_id: str, body: Body) -> None:
        """Send a message, unless its recipient has no trusted key, or no place on the broker."""
        try:
            self._messenger.tell(to, job_id, body)
        except FedwarrenError as error:
            if error.reason not in (transport.UNKNOWN_CERTIFICATE, transport.UNROUTABLE):
                raise
            logs.warn("message-not-sent", str(error), job_id=job_id, code=error.reason.code)

    def tell_leader(self, order: Order, error: FedwarrenError, attempt: str = "") -> None:
        self.send(order.leader, order.job_id, Failure(order.signed, attempt, error))

    def tell_followers(self, order: Order, body: Body) -> None:
        for party in order.followers:
            self.send(party, order.job_id, body)

    def report(self, order: Order, report: Report) -> None:
        update = StatusUpdate(replace(report, at=time.time()), order.digest)
        self.send(order.submitter, order.job_id, update)
