"""Moves the parties' reports from the submitter's queue to its journal."""

import logging
import threading
import time

from fedwarren.jobs.broker import Broker, Delivery
from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.service import BAD_SETTING
from fedwarren.jobs.messaging import envelope
from fedwarren.jobs.messaging.messages import STATUS, Marker, StatusUpdate, read_body
from fedwarren.jobs.messaging.messenger import Messenger
from fedwarren.jobs.submitter.journal import Journal

# Another command of the same submitter may take our news, and leave it in the journal.
JOURNAL_POLL_SECONDS = 0.1
CATCH_UP_SECONDS = 5.0
PREFETCH = 64

log = logging.getLogger(__name__)


class Inbox:
    """Its messenger must be connected. No report is noted while another thread holds `lock`."""

    def __init__(self, messenger: Messenger, journal: Journal) -> None:
        self._messenger, self._journal = messenger, journal
        self.lock = threading.Condition()
        self._listening_on: Broker | None = None
        self._heard_at = 0.0

    def listen(self) -> None:
        broker = self._messenger.broker
        if broker is not self._listening_on:
            inbox = self._messenger.address(self._messenger.name, STATUS)
            broker.consume(inbox, self._take, PREFETCH)
            self._listening_on = broker

    def wait_for_news(self) -> None:
        """Return once the journal may have changed."""
        with self.lock:
            self.lock.wait(JOURNAL_POLL_SECONDS)

    def catch_up(self) -> None:
        """Read the inbox to its end, which a message to ourselves marks, for parties now away."""
        self.listen()
        name, marker = self._messenger.name, time.time()
        self._messenger.tell(name, "", Marker(marker))
        self._heard_at = time.monotonic()
        with self.lock:
            while not marker <= self._journal.marker() <= time.time():
                if time.monotonic() > self._heard_at + CATCH_UP_SECONDS:
                    return
                self.wait_for_news()

    def _take(self, delivery: Delivery) -> None:
        with self.lock:
            if not self._messenger.is_connected:
                return
            try:
                self._note(self._messenger.open(delivery.body))
            except FedwarrenError as error:
                if error.reason is BAD_SETTING:
                    return  # The journal failed, so the message must come again.
                log.info("A message was dropped: %s", error)
            delivery.ack()
            self.lock.notify_all()

    def _note(self, message: envelope.Message) -> None:
        match read_body(message, STATUS):
            case Marker(at) if message.sender == self._messenger.name:
                self._journal.note_marker(at)
            case StatusUpdate(report, digest):
                self._heard_at = time.monotonic()
                order = self._journal.order(message.job_id)
                if message.sender in order.parties and digest == order.digest:
                    self._journal.note_report(order.job_id, message.sender, report)
