"""The broker interface on RabbitMQ."""

import math
import queue
import secrets
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import pika
from pika.adapters.thread_safe_connection import Channel
from pika.exceptions import ChannelClosedByBroker, ChannelClosedByClient
from pika.spec import Basic

from fedwarren.jobs.broker import amqp, layout, pika_internals
from fedwarren.jobs.broker.interface import (
    Address,
    Broker,
    Consumer,
    Delivery,
    Mailbox,
    lost,
)
from fedwarren.jobs.broker.rabbitmq_mailbox import RabbitMailbox, SpareMailbox
from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.transport import UNROUTABLE

CLOSE_SECONDS = 2.0
# How often a wait for the broker's answer looks for an alarm.
ALARM_SECONDS = 1.0


class RabbitBroker(Broker):
    def __init__(self, url: str, ca_file: Path | None) -> None:
        super().__init__()
        self._url, self._ca_file = url, ca_file
        self._owners_seen: set[str] = set()
        # Requests take turns on one channel, so each answer belongs to the latest request.
        self._turn = threading.RLock()
        self._channel: Channel | None = None
        self._answers: queue.SimpleQueue[object] = queue.SimpleQueue()
        self._is_answer_owed = False
        self._closed = threading.Event()
        self._spares: queue.SimpleQueue[SpareMailbox] = queue.SimpleQueue()
        settings = amqp.parameters(url, ca_file)
        self._reply_seconds = amqp.reply_seconds(settings)
        try:
            self._connection = pika.Connection(
                settings,
                on_close_callback=self._on_closed,
                timeout=self._reply_seconds + 1,
            )
        except amqp.PIKA_ERRORS as error:
            raise amqp.connection_error(settings, error) from None
        try:
            properties = pika_internals.server_properties(self._connection)
            self.software = amqp.checked_software(properties)
            with amqp.translated():
                self._connection.add_on_connection_blocked_callback(self._on_alarm)
                self._connection.add_on_connection_unblocked_callback(self._on_alarm)
        except FedwarrenError:
            self.close()
            raise

    def send(self, to: Address, body: bytes, delay: float = 0.0) -> None:
        expiration = None
        if delay > 0:
            to, expiration = layout.delayed(to), str(math.ceil(delay * 1000))
        properties = pika.BasicProperties(delivery_mode=2, expiration=expiration)
        with self._turn, amqp.translated():
            if self._publish(to, body, properties):
                return
            try:
                self._declare(to)
            except ChannelClosedByBroker as refusal:
                if refusal.reply_code != amqp.ACCESS_REFUSED:
                    raise
            if not self._publish(to, body, properties):
                raise FedwarrenError(UNROUTABLE, party=to.owner)

    def remove(self, inbox: Address) -> None:
        with self._turn, amqp.translated():
            for each in (layout.delayed(inbox), inbox):
                self._requests().queue_delete(layout.queue_of(each))

    def announce(self, to: Address, body: bytes) -> None:
        with self._turn, amqp.translated():
            if not self._publish(to, body, pika.BasicProperties()):
                raise FedwarrenError(UNROUTABLE, party=to.owner)

    def consume(
        self,
        inbox: Address,
        handler: Callable[[Delivery], None],
        prefetch: int = 1,
        priority: int = 0,
    ) -> Consumer:
        def deliver(channel: Channel, method: Basic.Deliver, _: object, body: bytes) -> None:
            _RabbitDelivery(self, inbox, channel, method, body).hand_to(handler)

        with self._turn, amqp.translated():
            self._declare(inbox)
            channel = self._connection.channel()
            channel.basic_qos(prefetch_count=prefetch)
            rank = {"x-priority": priority}
            return self._start(channel, layout.queue_of(inbox), deliver, arguments=rank)

    def subscribe(self, inbox: Address, handler: Callable[[bytes], None]) -> Consumer:
        name = f"{layout.queue_of(inbox)}.{secrets.token_hex(8)}"
        with self._turn, amqp.translated():
            self.check_alarm()
            self._ensure_exchange(inbox.owner)
            channel = self._connection.channel()
            channel.queue_declare(name, exclusive=True, auto_delete=True)
            channel.queue_bind(name, layout.exchange_of(inbox.owner), inbox.inbox)
            return self._start(channel, name, lambda *args: handler(args[-1]), auto_ack=True)

    def mailbox(self, inbox: Address, peers: Iterable[str]) -> Mailbox:
        # Publishing to a missing exchange would close the mailbox's channel.
        with self._turn, amqp.translated():
            for owner in [inbox.owner, *peers]:
                self._ensure_exchange(owner)
        with suppress(queue.Empty):
            if spare := self._spares.get_nowait().take():
                return spare.open(inbox)
        return RabbitMailbox(amqp.parameters(self._url, self._ca_file)).open(inbox)

    def prepare_mailbox(self) -> None:
        if self._spares.empty():
            self._spares.put(SpareMailbox(amqp.parameters(self._url, self._ca_file)))

    def _disconnect(self) -> None:
        with suppress(queue.Empty):
            self._spares.get_nowait().discard()
        with suppress(FedwarrenError), amqp.translated():
            self._connection.add_callback_threadsafe(self._hang_up)
            self._closed.wait(CLOSE_SECONDS)
        self._connection.abort(timeout=CLOSE_SECONDS)

    def _hang_up(self) -> None:
        with suppress(*amqp.PIKA_ERRORS):
            pika_internals.close_at_once(self._connection)

    def _on_closed(self, _: object, why: Exception) -> None:
        self._closed.set()
        self._lose(why)
        self._answers.put(why)

    def _on_alarm(self, _: object, frame: Any) -> None:
        self._alarm = getattr(frame.method, "reason", None)

    def _start(
        self, channel: Channel, name: str, deliver: Callable[..., None], **options: Any
    ) -> Consumer:
        def closed(reason: Exception) -> None:
            if not isinstance(reason, ChannelClosedByClient):
                self._lose(reason)

        self._watch(channel, closed)
        channel.add_on_cancel_callback(lambda _: self._lose(f"it stopped delivering from {name}"))
        channel.basic_consume(name, deliver, **options)
        return Consumer(lambda: channel.abort(timeout=CLOSE_SECONDS))

    def _watch(self, channel: Channel, closed: Callable[[Exception], None]) -> None:
        # pika drops what is sent on a closed channel.
        self._connection.add_callback_threadsafe(lambda: pika_internals.on_close(channel, closed))

    def _requests(self) -> Channel:
        """The channel for publishing and declaring, reopened after the broker refuses something."""
        self.check()
        self.check_alarm()
        if self._is_answer_owed:
            self._confirmation()
        if self._channel is None or self._channel.is_closed:
            answers = self._answers = queue.SimpleQueue()
            channel = self._connection.channel()
            self._watch(channel, answers.put)
            channel.add_on_return_callback(lambda _, method, *__: answers.put(method))
            channel.confirm_delivery(lambda frame: answers.put(frame.method))
            self._channel = channel
        return self._channel

    def _publish(self, to: Address, body: bytes, properties: pika.BasicProperties) -> bool:
        """Whether a queue took the message."""
        channel = self._requests()
        channel.basic_publish(layout.exchange_of(to.owner), to.inbox, body, properties, True)
        answer, is_routed = self._confirmation()
        if isinstance(answer, ChannelClosedByBroker) and answer.reply_code == amqp.NOT_FOUND:
            self._owners_seen.discard(to.owner)
            return False
        if isinstance(answer, Exception):
            raise amqp.operation_error(answer)
        if not isinstance(answer, Basic.Ack):
            detail = f"The broker could not store a message for {to.owner}. Check its log."
            raise FedwarrenError(UNROUTABLE, detail, party=to.owner)
        return is_routed

    def _confirmation(self) -> tuple[object, bool]:
        """The last answer to the latest message, and whether a queue took that message."""
        self._is_answer_owed, is_routed = True, True
        while isinstance(answer := self._answer(), Basic.Return):
            is_routed = False
        self._is_answer_owed = False
        return answer, is_routed

    def _answer(self) -> object:
        give_up = time.monotonic() + self._reply_seconds
        while time.monotonic() < give_up:
            with suppress(queue.Empty):
                return self._answers.get(timeout=ALARM_SECONDS)
            self.check()
            self.check_alarm()
        cause = f"it has been silent for {self._reply_seconds:g} s"
        self._lose(cause)
        raise lost(cause)

    def _declare(self, inbox: Address) -> None:
        self._ensure_exchange(inbox.owner)
        name, channel = layout.queue_of(inbox), self._requests()
        channel.queue_declare(name, durable=True, arguments=layout.durable_arguments(inbox))
        channel.queue_bind(name, layout.exchange_of(inbox.owner), inbox.inbox)

    def _ensure_exchange(self, owner: str) -> None:
        if owner in self._owners_seen:
            return
        # An account with least rights may only look, so it is the fallback that declares.
        for passive in (True, False):
            with suppress(ChannelClosedByBroker):
                name = layout.exchange_of(owner)
                self._requests().exchange_declare(name, passive=passive, durable=True)
                self._owners_seen.add(owner)
                return
        # RabbitMQ 4.2.6 and 4.3.0 let it look only at what it could delete. A message that no queue
        # takes also tells: `_publish` forgets an owner that has no exchange.
        self._owners_seen.add(owner)
        self._publish(Address(owner, "nobody"), b"", pika.BasicProperties())
        if owner not in self._owners_seen:
            raise FedwarrenError(UNROUTABLE, party=owner)


class _RabbitDelivery(Delivery):
    def __init__(
        self, broker: RabbitBroker, inbox: Address, channel: Channel, method: Any, body: bytes
    ) -> None:
        super().__init__(body)
        self._broker, self._inbox, self._channel = broker, inbox, channel
        self._tag = method.delivery_tag

    def _ack(self) -> None:
        with suppress(FedwarrenError), amqp.translated():
            self._channel.basic_ack(self._tag)

    def _put_back(self, delay: float) -> None:
        if self._channel.is_closed:
            return
        try:
            self._broker.send(self._inbox, self.body, delay)
        except FedwarrenError:
            with suppress(FedwarrenError), amqp.translated():
                self._channel.basic_reject(self._tag, requeue=True)
        else:
            self._ack()
