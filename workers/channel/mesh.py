"""All of one party's links in one attempt: waiting, keep-alives, deadlines and failures."""

import hashlib
import math
import threading
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Self

from fedwarren.jobs.broker import Address, Broker
from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors import transport as reasons
from fedwarren.jobs.keys.identity import Keyring
from fedwarren.jobs.packing import pack
from fedwarren.workers.channel.link import (
    CHUNK_BYTES,
    FAR_CHUNK_BYTES,
    FAR_SECONDS,
    PREFIX_BYTES,
    Frame,
    Link,
)
from fedwarren.workers.mpc.channel import Channel, Parties
from fedwarren.workers.mpc.parameters import CHANNEL_DOMAIN, WINDOW_BYTES

SILENCE_SECONDS = 20.0
# Once the broker says that a peer's mailbox is gone, its last words may still be on their way.
LAST_WORDS_SECONDS = 1.0
KEEP_ALIVE_SECONDS = 0.25
TICK_SECONDS = 0.02
# While this party computes, a peer may run this far ahead. While it waits there is no limit.
READ_AHEAD_BYTES = 4 * WINDOW_BYTES


class Mesh:
    """This party's end of one attempt at one job. Use it as a context manager.

    Leaving it with a `FedwarrenError` makes the peers raise the same reason, party and column.
    Whichever thread waits does the input and output. While none does, a keeper thread takes over,
    so a party that computes for long is still heard, and one that is silent for `silence` seconds
    is frozen or dead. No wait lasts beyond `timeout` seconds from now.
    """

    def __init__(
        self,
        broker: Broker,
        keyring: Keyring,
        names: Iterable[str],
        job_digest: bytes,
        attempt: str | int,
        *,
        timeout: float,
        silence: float = SILENCE_SECONDS,
    ) -> None:
        self._name, self._names = keyring.name, sorted(names)
        peers = [name for name in self._names if name != self._name]
        binding = _digest(job_digest, attempt, self._names)
        self._links = {
            peer: Link(keyring, self._names, peer, binding, self._send_to) for peer in peers
        }
        self._silence = silence
        self._listened = time.monotonic()
        self._deadline = self._listened + timeout
        self._next_keep_alive = self._listened
        self._lost_at = dict.fromkeys(peers, math.inf)
        self._expected: Collection[str] = ()
        self._error: FedwarrenError | None = None
        self._lock = threading.Lock()
        self._closed = threading.Event()
        inbox = Address(self._name, "attempt." + _digest(job_digest, attempt).hex()[:32])
        self._mailbox = broker.mailbox(inbox, peers)
        is_far = self._mailbox.round_trip > FAR_SECONDS
        self._chunk_bytes = FAR_CHUNK_BYTES if is_far else CHUNK_BYTES
        with suppress(FedwarrenError), self._turn():
            self._keep_alive()
        threading.Thread(target=self._keep, name="channel-keeper", daemon=True).start()

    def open(self, wait: float, expected: Collection[str] = ()) -> Parties:
        """Wait until every peer has proved who it is, and that it holds this job and attempt.

        Raises `PEER_ABSENT` for the first peer that hasn't after `wait` seconds, and may then be
        called again. Peers known to have opened their sessions already can be listed as
        `expected`: if one of those is gone, that is raised at once, and for good.
        """
        give_up = time.monotonic() + wait
        self._expected = expected
        with self._turn():
            for peer in expected:
                self._links[peer].begin()
        for link in self._links.values():
            with self._turn():
                while not link.is_confirmed and time.monotonic() < give_up:
                    self._wait_for(link)
            if not link.is_confirmed:
                raise FedwarrenError(reasons.PEER_ABSENT, party=link.peer)
        channels = {
            peer: Channel(_Stream(self, link), self._name, peer)
            for peer, link in self._links.items()
        }
        return Parties(self._name, channels)

    @property
    def traffic(self) -> int:
        """The bytes of data sent and received so far."""
        return sum(link.traffic for link in self._links.values())

    def abort(self, error: FedwarrenError) -> None:
        """From any thread: make every wait, and every later call, raise this error."""
        self._error = self._error or error

    def check(self) -> None:
        """Raise the attempt's failure, if there has been one, here or at a peer."""
        if self._error:
            raise self._error

    def close(self, error: FedwarrenError | None = None, *, wait: bool = True) -> None:
        """Finish sending, and tell the peers why the attempt failed, if it did.

        A party whose peers are known to have all that it sent need not `wait` for the broker.
        """
        with self._lock:
            if self._closed.is_set():
                return
            self._closed.set()
            self.abort(FedwarrenError(reasons.PEER_LOST))
            for link in self._links.values():
                with suppress(FedwarrenError):
                    link.say_goodbye(error)
            if wait:
                self._mailbox.close(LAST_WORDS_SECONDS if error else self._silence)
            else:
                threading.Thread(target=self._mailbox.close, daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if error is None or isinstance(error, FedwarrenError):
            self.close(error)
        else:
            self.close(FedwarrenError(reasons.PEER_LOST))

    def write(self, link: Link, parts: Iterable[bytes | memoryview]) -> None:
        with self._turn():
            for chunk in _chunks(parts, self._chunk_bytes):
                while not link.can_send:
                    self._wait_for(link)
                link.send(Frame.DATA, chunk)

    def read_into(self, link: Link, buffer: memoryview) -> None:
        with self._turn():
            while buffer:
                if link.unread:
                    buffer = buffer[link.read_into(buffer) :]
                else:
                    self._wait_for(link)

    @contextmanager
    def _turn(self) -> Iterator[None]:
        with self._lock:
            self.check()
            try:
                yield
            except FedwarrenError as error:
                self.abort(error)
                raise

    def _wait_for(self, link: Link) -> None:
        self.check()
        if link.has_left:
            raise FedwarrenError(reasons.PEER_LOST, party=link.peer)
        if time.monotonic() > self._deadline:
            raise FedwarrenError(reasons.PEER_TOO_SLOW, party=link.peer)
        self._take_in(TICK_SECONDS, math.inf)

    def _keep(self) -> None:
        try:
            while not self._closed.wait(TICK_SECONDS):
                if time.monotonic() - self._listened > TICK_SECONDS and not self._lock.locked():
                    with self._turn():
                        while self._take_in(0, READ_AHEAD_BYTES):
                            self.check()
        except FedwarrenError as error:
            self.close(error)  # the peers needn't wait for this party's computation to end

    def _take_in(self, timeout: float, read_ahead: float) -> bool:
        """Handle the next message, and say whether there was one."""
        self._keep_alive()
        for link in self._links.values():
            if link.unread < read_ahead:
                link.grant_credit()
        message = self._mailbox.receive(timeout)
        now = time.monotonic()
        # Time in which this party wasn't listening, or none could speak, counts against no peer.
        if (deaf := now - self._listened) > KEEP_ALIVE_SECONDS or self._mailbox.is_held_up:
            self._lost_at = {peer: at + deaf for peer, at in self._lost_at.items()}
        self._listened = now
        if isinstance(message, bytes):
            link = self._sender_of(message)
            if link.take_in(memoryview(message)[PREFIX_BYTES:]):
                self._lost_at[link.peer] = now + self._silence
        elif message in self._links and self._links[message].is_secure:
            self._lost_at[message] = min(self._lost_at[message], now + LAST_WORDS_SECONDS)
        elif message in self._expected:
            raise FedwarrenError(reasons.PEER_ABSENT, party=message)
        for peer, at in self._lost_at.items():
            if now > at and not self._links[peer].has_left:
                raise FedwarrenError(reasons.PEER_LOST, party=peer)
        return message is not None

    def _keep_alive(self) -> None:
        if (now := time.monotonic()) >= self._next_keep_alive:
            self._next_keep_alive = now + KEEP_ALIVE_SECONDS
            for link in self._links.values():
                link.keep_alive()

    def _sender_of(self, message: bytes) -> Link:
        for link in self._links.values():
            if message.startswith(link.peer_prefix):
                return link
        raise FedwarrenError(reasons.BROKEN_STREAM, party="a peer")

    def _send_to(self, peer: str, body: bytes) -> None:
        self._mailbox.send(peer, body)


class _Stream:
    def __init__(self, mesh: Mesh, link: Link) -> None:
        self._mesh, self._link = mesh, link

    def write(self, *parts: bytes | memoryview) -> None:
        self._mesh.write(self._link, parts)

    def read_into(self, buffer: memoryview) -> None:
        self._mesh.read_into(self._link, buffer)


def _chunks(parts: Iterable[bytes | memoryview], size: int) -> Iterator[list[memoryview]]:
    chunk: list[memoryview] = []
    room = size
    for part in parts:
        view = memoryview(part)
        while view:
            chunk.append(view[:room])
            view, room = view[room:], room - len(chunk[-1])
            if not room:
                yield chunk
                chunk, room = [], size
    if chunk:
        yield chunk


def _digest(*fields: object) -> bytes:
    return hashlib.sha256(pack([CHANNEL_DOMAIN, *fields])).digest()
