"""What fedwarren asks of a broker. Every method raises only `FedwarrenError`."""

import logging
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import NamedTuple, Self

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.transport import BROKER_ALARM, BROKER_LOST, UNROUTABLE

REPLY_SECONDS = 15.0
RETRY_HANDLER_SECONDS = 5.0

log = logging.getLogger(__name__)


class Address(NamedTuple):
    """One of the inboxes of a party or submitter. Anyone may write to it; only the owner reads."""

    owner: str
    inbox: str


class Delivery(ABC):
    """A message from a durable inbox. It comes again unless it is settled, from any thread."""

    def __init__(self, body: bytes) -> None:
        self.body = body
        self._unsettled = threading.Lock()

    def ack(self) -> None:
        """Remove the message for good. If the connection is already lost, it will come again."""
        if self._unsettled.acquire(blocking=False):
            self._ack()

    def put_back(self, delay: float = 0.0) -> None:
        """Move the message to the end of its inbox, after at least `delay` seconds.

        Other messages flow meanwhile, and there is no limit to how often this is done. Delays
        end in the order they began, so keep them all short. A crash meanwhile may double it.
        """
        if self._unsettled.acquire(blocking=False):
            self._put_back(delay)

    def hand_to(self, handler: Callable[["Delivery"], None]) -> None:
        try:
            handler(self)
        except Exception:
            log.exception("A message could not be handled, and will come again.")
            self.put_back(RETRY_HANDLER_SECONDS)

    @abstractmethod
    def _ack(self) -> None: ...

    @abstractmethod
    def _put_back(self, delay: float) -> None: ...


class Consumer(NamedTuple):
    """`close()` stops the deliveries, and returns the unsettled ones to their inbox."""

    close: Callable[[], None]


class Mailbox(ABC):
    """A short-lived inbox for bulk traffic, on a connection of its own.

    Nothing is confirmed or stored. One thread at a time may use it, and must call `receive`
    often, because that is when it does its input and output.
    """

    # Whether the broker takes nothing for now, from anyone, so that silence says nothing of a peer.
    is_held_up = False
    # The seconds that the broker took to open it.
    round_trip = 0.0

    @abstractmethod
    def send(self, peer: str, body: bytes) -> None:
        """Send to the peer's mailbox of the same name."""

    @abstractmethod
    def receive(self, timeout: float) -> bytes | str | None:
        """The next body, or the name of a peer whose mailbox wasn't there, or None."""

    @abstractmethod
    def close(self, patience: float = REPLY_SECONDS) -> None:
        """Finish sending, unless that stalls for `patience` seconds, and remove the mailbox."""


class Broker(ABC):
    """A connection that any thread may use. Once lost it stays lost: connect again.

    Each consumer's handler runs on a thread of its own, one message at a time, and may use the
    broker.
    """

    software = "the embedded broker"

    def __init__(self) -> None:
        self._ended: str | None = None
        self._alarm: str | None = None

    @abstractmethod
    def send(self, to: Address, body: bytes) -> None:
        """Store a message in a durable inbox, and return once the broker has confirmed it.

        A missing inbox is made, or if the account may not do that, `UNROUTABLE` is raised.
        """

    @abstractmethod
    def consume(
        self,
        inbox: Address,
        handler: Callable[[Delivery], None],
        prefetch: int = 1,
        priority: int = 0,
    ) -> Consumer:
        """Compete for a durable inbox's messages, holding at most `prefetch` unsettled.

        A broker may prefer, among consumers with room, those of higher `priority`.
        """

    @abstractmethod
    def remove(self, inbox: Address) -> None:
        """Delete a durable inbox, if it exists, with its messages. Close its consumers first."""

    @abstractmethod
    def announce(self, to: Address, body: bytes) -> None:
        """Give a copy to every subscriber of the address. Raises `UNROUTABLE` if there is none."""

    @abstractmethod
    def subscribe(self, inbox: Address, handler: Callable[[bytes], None]) -> Consumer:
        """Hear what is announced from now on, through a queue that goes with the consumer."""

    @abstractmethod
    def mailbox(self, inbox: Address, peers: Iterable[str]) -> Mailbox:
        """Open a mailbox that can send to these peers."""

    def prepare_mailbox(self) -> None:  # noqa: B027
        """Start on whatever lets the next mailbox open sooner, without waiting."""

    def check(self) -> None:
        """Raise `BROKER_LOST` if the connection, or any consumer on it, has ended."""
        if self._ended is not None:
            raise FedwarrenError(BROKER_LOST, self._ended)

    def check_alarm(self) -> None:
        """Raise `BROKER_ALARM` while the broker is known to take no messages, as sending does.

        The connection outlasts an alarm. The message that met it may still arrive afterwards.
        """
        if cause := self._alarm:
            detail = (
                f"The broker has raised an alarm ({cause}), and takes no messages until that is "
                "mended. Jobs wait meanwhile. Tell whoever runs it."
            )
            raise FedwarrenError(BROKER_ALARM, detail)

    def probe(self, owner: str) -> None:
        """Raise unless a message could be sent now. A broker tells only senders of an alarm."""
        try:
            self.announce(Address(owner, "probe"), b"")
        except FedwarrenError as error:
            if error.reason is not UNROUTABLE:
                raise

    def close(self) -> None:
        """Disconnect. Never raises, and may be repeated."""
        self._end("The connection to the broker has been closed.")
        self._disconnect()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @abstractmethod
    def _disconnect(self) -> None: ...

    def _end(self, detail: str) -> None:
        self._ended = self._ended or detail

    def _lose(self, cause: object) -> None:
        self._end(str(lost(cause)))


def lost(cause: object) -> FedwarrenError:
    detail = f"The connection to the broker was lost ({cause}). Check the broker and the network."
    return FedwarrenError(BROKER_LOST, detail)
