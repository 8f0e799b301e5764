"""The submitter's connection, and the jobs that it sends their leaders."""

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.messaging import envelope
from fedwarren.jobs.messaging.messages import WORK
from fedwarren.jobs.messaging.messenger import Messenger
from fedwarren.jobs.messaging.order import Order
from fedwarren.jobs.submitter.inquiry import HAS_LEFT
from fedwarren.jobs.submitter.journal import Journal


class JobSender:
    def __init__(self, messenger: Messenger, journal: Journal) -> None:
        self._messenger, self._journal = messenger, journal

    def connect(self) -> None:
        if not self._messenger.is_connected:
            self._messenger.connect()
        for job_id in self._journal.unbound(self._messenger.name):
            self._sign_again(self._journal.order(job_id))

    def send(self, order: Order) -> None:
        sealed = envelope.seal(self._messenger.keyring, order.leader, order.signed)
        self._messenger.send(order.leader, WORK, sealed)

    def _sign_again(self, order: Order) -> None:
        """Bind a migrated job to the federation and, if its end is unknown, ask for it."""
        order = order.signed_for(self._messenger.federation, self._messenger.keyring.identity)
        if not self._journal.status(order.job_id).state.is_final:
            try:
                self.send(order)
            except FedwarrenError as error:
                if error.reason not in HAS_LEFT:
                    raise
        self._journal.replace_signature(order)
