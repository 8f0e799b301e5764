"""The broker interface on an `EmbeddedServer`."""

import hashlib
import itertools
import logging
import queue
import socket
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from fedwarren.jobs.broker.embedded_server import SOCKET_NAME
from fedwarren.jobs.broker.interface import (
    REPLY_SECONDS,
    Address,
    Broker,
    Consumer,
    Delivery,
    Mailbox,
    lost,
)
from fedwarren.jobs.broker.layout import queue_of
from fedwarren.jobs.broker.local_socket import (
    Listener,
    dial,
    frame_parts,
    hang_up,
    read_frames,
    write_frame,
)
from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.transport import BROKER_UNREACHABLE, UNROUTABLE
from fedwarren.jobs.packing import pack, unpack

_RETRY_WRITE_SECONDS = 0.002

log = logging.getLogger(__name__)


class EmbeddedBroker(Broker):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        try:
            self._socket = dial(folder / SOCKET_NAME)
        except OSError:
            detail = "The embedded broker has stopped. Run the command that started it again."
            raise FedwarrenError(BROKER_UNREACHABLE, detail) from None
        self._folder = folder
        self._turn = threading.Lock()
        self._numbers = itertools.count()
        self._answers: queue.SimpleQueue[bool | None] = queue.SimpleQueue()
        self._consumers: dict[int, queue.SimpleQueue[list[Any] | None]] = {}
        threading.Thread(target=self._read, daemon=True).start()

    def send(self, to: Address, body: bytes) -> None:
        self.request("send", queue_of(to), body)

    def remove(self, inbox: Address) -> None:
        self.request("remove", queue_of(inbox))

    def announce(self, to: Address, body: bytes) -> None:
        if not self.request("announce", queue_of(to), body):
            raise FedwarrenError(UNROUTABLE, party=to.owner)

    def consume(
        self,
        inbox: Address,
        handler: Callable[[Delivery], None],
        prefetch: int = 1,
        priority: int = 0,
    ) -> Consumer:
        return self._start(
            inbox, prefetch, lambda *fields: _EmbeddedDelivery(self, *fields).hand_to(handler)
        )

    def subscribe(self, inbox: Address, handler: Callable[[bytes], None]) -> Consumer:
        return self._start(inbox, None, lambda _, body: handler(body))

    def mailbox(self, inbox: Address, peers: Iterable[str]) -> Mailbox:
        self.check()
        try:
            return _DirectMailbox(self._folder, inbox)
        except OSError as error:
            raise lost(error) from None

    def request(self, *request: object) -> bool:
        with self._turn:
            self.check()
            with suppress(OSError, queue.Empty):
                write_frame(self._socket, pack(request))
                if (answer := self._answers.get(timeout=REPLY_SECONDS)) is not None:
                    return answer
            hang_up(self._socket)
            raise lost("the embedded broker has stopped")

    def _disconnect(self) -> None:
        hang_up(self._socket)

    def _start(self, inbox: Address, prefetch: int | None, handle: Callable[..., None]) -> Consumer:
        number = next(self._numbers)
        messages = self._consumers[number] = queue.SimpleQueue()

        def run() -> None:
            while (message := messages.get()) and number in self._consumers:
                try:
                    handle(*message)
                except Exception:
                    log.exception("A message could not be handled.")

        def close() -> None:
            self._consumers.pop(number, None)
            messages.put(None)
            with suppress(FedwarrenError):
                self.request("close", number)

        self.request("consume", number, queue_of(inbox), prefetch)
        threading.Thread(target=run, daemon=True).start()
        return Consumer(close)

    def _read(self) -> None:
        with self._socket:
            for message in map(unpack, read_frames(self._socket)):
                if message[0] is None:
                    self._answers.put(message[1])
                elif messages := self._consumers.get(message[0]):
                    messages.put(message)
        self._lose("the embedded broker has stopped")
        self._answers.put(None)
        for messages in list(self._consumers.values()):
            messages.put(None)


class _EmbeddedDelivery(Delivery):
    def __init__(self, broker: EmbeddedBroker, consumer: int, body: bytes, tag: int) -> None:
        super().__init__(body)
        self._broker, self._consumer, self._tag = broker, consumer, tag

    def _ack(self) -> None:
        self._put_back(None)

    def _put_back(self, delay: float | None) -> None:
        with suppress(FedwarrenError):
            self._broker.request("settle", self._consumer, self._tag, delay)


class _DirectMailbox(Mailbox):
    """A socket beside the server's, so that bulk traffic goes straight from process to process."""

    def __init__(self, folder: Path, inbox: Address) -> None:
        self._folder, self._inbox = folder, inbox
        self._arrived: queue.SimpleQueue[bytes | str] = queue.SimpleQueue()
        self._peers: dict[str, tuple[socket.socket, deque[memoryview]]] = {}
        self._listener = Listener(self._path(inbox.owner), self._take_in)

    def send(self, peer: str, body: bytes) -> None:
        if peer not in self._peers:
            try:
                self._peers[peer] = dial(self._path(peer)), deque()
            except OSError:
                self._arrived.put(peer)
                return
        self._peers[peer][1].extend(map(memoryview, frame_parts(body)))
        self._flush()

    def receive(self, timeout: float) -> bytes | str | None:
        if not self._flush():
            timeout = min(timeout, _RETRY_WRITE_SECONDS)
        try:
            return self._arrived.get(timeout=timeout)
        except queue.Empty:
            return None

    def close(self, patience: float = REPLY_SECONDS) -> None:
        deadline = time.monotonic() + patience
        while not self._flush() and time.monotonic() < deadline:
            time.sleep(_RETRY_WRITE_SECONDS)
        self._listener.close()
        for connection, _ in self._peers.values():
            connection.close()

    def _flush(self) -> bool:
        """Write what the sockets take without waiting, and say whether that was everything."""
        for peer, (connection, unsent) in list(self._peers.items()):
            try:
                while unsent:
                    count = connection.send(unsent[0], socket.MSG_DONTWAIT)
                    if rest := unsent.popleft()[count:]:
                        unsent.appendleft(rest)
            except BlockingIOError:
                pass
            except OSError:
                self._peers.pop(peer)[0].close()
                self._arrived.put(peer)
        return not any(unsent for _, unsent in self._peers.values())

    def _take_in(self, connection: socket.socket) -> None:
        for body in read_frames(connection):
            self._arrived.put(body)

    def _path(self, owner: str) -> Path:
        # A socket's whole path may have only about 100 bytes.
        name = queue_of(Address(owner, self._inbox.inbox))
        return self._folder / hashlib.sha256(name.encode()).hexdigest()[: len(SOCKET_NAME)]
