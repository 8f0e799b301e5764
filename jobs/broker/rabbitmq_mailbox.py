"""Bulk traffic over RabbitMQ.

pika's event loop runs on the caller's thread, inside `send` and `receive`. A thread of its own
would have to win the interpreter's lock back from the computation after every read and write.
"""

import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Self

import pika
from pika.channel import Channel

from fedwarren.jobs.broker import amqp, layout, pika_internals
from fedwarren.jobs.broker.interface import REPLY_SECONDS, Address, Mailbox, lost
from fedwarren.jobs.errors import FedwarrenError

# One system call for a whole message also wakes the broker only once.
TRANSFER_BYTES = 1 << 20


class RabbitMailbox(Mailbox):
    """It connects when it is made, and has a queue once `open` has returned."""

    def __init__(self, settings: pika.URLParameters) -> None:
        self._reply_seconds = amqp.reply_seconds(settings)
        self._arrived: deque[bytes | str] = deque()
        self._error: FedwarrenError | None = None
        self._is_ready = False
        self._properties = pika.BasicProperties()
        self._connection = pika.SelectConnection(
            settings,
            on_open_callback=self._open_channel,
            on_open_error_callback=lambda _, why: self._fail(amqp.connection_error(settings, why)),
            on_close_callback=self._on_closed,
        )
        self._connection.add_on_connection_blocked_callback(self._on_alarm)
        self._connection.add_on_connection_unblocked_callback(self._on_alarm)
        self._loop = self._connection.ioloop
        self._loop.activate_poller()
        self._await_reply()

    def open(self, inbox: Address) -> Self:
        self._inbox, self._is_ready = inbox, False
        name, channel = layout.queue_of(inbox), self._channel
        channel.add_on_cancel_callback(lambda _: self._fail(lost(f"it removed the queue {name}")))
        channel.add_on_return_callback(self._on_returned)
        try:
            # Without callbacks these two wait for no reply, which saves their round trips.
            channel.queue_declare(name, exclusive=True)
            channel.queue_bind(name, layout.exchange_of(inbox.owner), inbox.inbox)
            channel.basic_consume(name, self._on_message, auto_ack=True, callback=self._on_ready)
        except amqp.PIKA_ERRORS as error:
            self._fail(amqp.operation_error(error))
        asked = time.monotonic()
        self._await_reply()
        self.round_trip = time.monotonic() - asked
        return self

    def idle(self, until: threading.Event) -> None:
        """Answer heartbeats. Whoever sets the event must `wake` this."""
        while not (until.is_set() or self._error):
            self._turn(self._reply_seconds)
        if self._error:
            self._hang_up()
            raise self._error

    def wake(self) -> None:
        """From any thread."""
        self._loop.add_callback_threadsafe(lambda: None)

    def send(self, peer: str, body: bytes) -> None:
        self._check()
        with amqp.translated():
            exchange = layout.exchange_of(peer)
            self._channel.basic_publish(exchange, self._inbox.inbox, body, self._properties, True)
        self._turn(0)

    def receive(self, timeout: float) -> bytes | str | None:
        self._run_until(lambda: self._arrived or self._error, timeout)
        if self._arrived:
            return self._arrived.popleft()
        self._check()
        return None

    def close(self, patience: float = REPLY_SECONDS) -> None:
        if self._connection.is_open:
            self._connection.close()
            # The broker answers once it has taken everything that was sent before.
            unsent = None
            while self._connection.is_closing and unsent != (unsent := self._unsent()):
                self._run_until(lambda: self._connection.is_closed, patience)
        self._hang_up()

    def _await_reply(self) -> None:
        self._run_until(lambda: self._is_ready or self._error, self._reply_seconds)
        if not self._is_ready:
            error = self._error or lost("it did not answer")
            self._hang_up()
            raise error

    def _hang_up(self) -> None:
        self._fail(lost("the mailbox is closed"))
        if not self._connection.is_closed:
            with suppress(*amqp.PIKA_ERRORS):
                pika_internals.drop_socket(self._connection)
            self._run_until(lambda: self._connection.is_closed, 1)
        self._loop.deactivate_poller()
        self._loop.close()

    def _unsent(self) -> int:
        return pika_internals.unsent_bytes(self._connection)

    def _open_channel(self, connection: Any) -> None:
        pika_internals.set_transfer_size(connection, TRANSFER_BYTES)
        self._channel: Channel = connection.channel(on_open_callback=self._on_ready)
        self._channel.add_on_close_callback(self._on_closed)

    def _on_ready(self, _: object) -> None:
        self._is_ready = True

    def _on_alarm(self, _: object, frame: Any) -> None:
        self.is_held_up = isinstance(frame.method, pika.spec.Connection.Blocked)

    def _on_message(self, _channel: object, _method: object, _: object, body: bytes) -> None:
        self._arrived.append(body)

    def _on_returned(self, _channel: object, method: Any, *_: object) -> None:
        self._arrived.append(method.exchange.removeprefix(layout.exchange_of("")))

    def _on_closed(self, _: object, reason: BaseException) -> None:
        self._fail(amqp.operation_error(reason))

    def _fail(self, error: FedwarrenError) -> None:
        self._error = self._error or error

    def _check(self) -> None:
        if self._error:
            raise self._error

    def _run_until(self, is_done: Callable[[], object], timeout: float) -> None:
        deadline = time.monotonic() + timeout
        while not is_done():
            before = self._connection.bytes_received
            self._turn(timeout)
            timeout = max(0.0, deadline - time.monotonic())
            if not timeout and self._connection.bytes_received == before:
                return

    def _turn(self, timeout: float) -> None:
        timer = self._loop.call_later(timeout, lambda: None)
        try:
            self._loop.poll()
            self._loop.process_timeouts()
        except Exception as error:
            # Whatever breaks pika's loop has broken the connection, and another may do better.
            self._fail(amqp.operation_error(error))
        self._loop.remove_timeout(timer)


class SpareMailbox:
    """A mailbox's connection, made ahead of need by a thread that keeps it alive until then."""

    def __init__(self, settings: pika.URLParameters) -> None:
        self._mailbox: RabbitMailbox | None = None
        self._is_wanted = threading.Event()
        self._thread = threading.Thread(target=self._keep, args=[settings], daemon=True)
        self._thread.start()

    def take(self) -> RabbitMailbox | None:
        """None if it could not connect, or has been cut off since."""
        self._is_wanted.set()
        if mailbox := self._mailbox:
            mailbox.wake()
        self._thread.join()
        return self._mailbox

    def discard(self) -> None:
        """Close it without waiting."""

        def close() -> None:
            if mailbox := self.take():
                mailbox.close()

        threading.Thread(target=close, daemon=True).start()

    def _keep(self, settings: pika.URLParameters) -> None:
        try:
            self._mailbox = RabbitMailbox(settings)
            self._mailbox.idle(until=self._is_wanted)
        except FedwarrenError:
            self._mailbox = None
