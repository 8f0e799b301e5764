"""A broker for processes on one machine: a socket in a private folder, and queues in memory."""

import itertools
import queue
import socket
import tempfile
import threading
from collections import defaultdict, deque
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from typing import Any, Self

from fedwarren.jobs.broker import EMBEDDED_SCHEME
from fedwarren.jobs.broker.local_socket import Listener, read_frames, write_frame
from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.transport import BAD_BROKER_SETTING
from fedwarren.jobs.packing import pack, unpack
from fedwarren.jobs.storage.scratch import scratch_folder

# Mailboxes have names of the same length, so if this path fits a socket, theirs do.
SOCKET_NAME = "embedded-broker.sock"


@dataclass
class _Consumer:
    inbox: str
    prefetch: int | None  # None for a subscriber
    unsettled: dict[int, bytes] = field(default_factory=dict)


class _Client:
    def __init__(self) -> None:
        # A client that stops reading must not hold up the others.
        self.outgoing: queue.SimpleQueue[list[Any] | None] = queue.SimpleQueue()
        self.consumers: dict[int, _Consumer] = {}


class EmbeddedServer:
    """Serves on threads of this process until closed. Other processes `connect` to its `url`."""

    def __init__(self) -> None:
        self._stack = ExitStack()
        folder = self._stack.enter_context(scratch_folder())
        self._lock = threading.Lock()
        self._inboxes: defaultdict[str, deque[bytes]] = defaultdict(deque)
        self._clients: list[_Client] = []
        self._tags = itertools.count()
        try:
            self._listener = Listener(folder / SOCKET_NAME, self._serve)
        except OSError as error:
            self._stack.close()
            detail = (
                f"The embedded broker cannot make its socket in {tempfile.gettempdir()} ({error}). "
                "Set TMPDIR to a local folder with a short path."
            )
            raise FedwarrenError(BAD_BROKER_SETTING, detail) from None
        self.url = EMBEDDED_SCHEME + str(folder)

    def close(self) -> None:
        self._listener.close()
        self._stack.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _serve(self, connection: socket.socket) -> None:
        client = _Client()
        threading.Thread(target=_write_out, args=[connection, client], daemon=True).start()
        with self._lock:
            self._clients.append(client)
        try:
            for frame in read_frames(connection):
                with self._lock:
                    client.outgoing.put([None, self._answer(client, unpack(frame))])
                    self._deliver()
        finally:
            with self._lock:
                self._clients.remove(client)
                for number in list(client.consumers):
                    self._answer(client, ["close", number])
                self._deliver()
            client.outgoing.put(None)

    def _answer(self, client: _Client, request: list[Any]) -> bool:
        match request:
            case ["send", inbox, body]:
                self._inboxes[inbox].append(body)
            case ["remove", inbox]:
                self._inboxes.pop(inbox, None)
            case ["announce", inbox, body]:
                subscribers = [
                    (each, number)
                    for each in self._clients
                    for number, consumer in each.consumers.items()
                    if consumer == _Consumer(inbox, None)
                ]
                for each, number in subscribers:
                    each.outgoing.put([number, body])
                return bool(subscribers)
            case ["consume", number, inbox, prefetch]:
                client.consumers[number] = _Consumer(inbox, prefetch)
            case ["settle", number, tag, delay] if number in client.consumers:
                consumer = client.consumers[number]
                body = consumer.unsettled.pop(tag)
                if delay is not None:
                    timer = threading.Timer(delay, self._put_back, [consumer.inbox, body])
                    timer.daemon = True
                    timer.start()
            case ["close", number] if number in client.consumers:
                consumer = client.consumers.pop(number)
                self._inboxes[consumer.inbox].extendleft(reversed(consumer.unsettled.values()))
        return True

    def _put_back(self, inbox: str, body: bytes) -> None:
        with self._lock:
            self._inboxes[inbox].append(body)
            self._deliver()

    def _deliver(self) -> None:
        for client in self._clients:
            for number, consumer in client.consumers.items():
                waiting = self._inboxes.get(consumer.inbox)
                while waiting and len(consumer.unsettled) < (consumer.prefetch or 0):
                    body, tag = waiting.popleft(), next(self._tags)
                    consumer.unsettled[tag] = body
                    client.outgoing.put([number, body, tag])


def _write_out(connection: socket.socket, client: _Client) -> None:
    with suppress(OSError):
        for message in iter(client.outgoing.get, None):
            write_frame(connection, pack(message))
