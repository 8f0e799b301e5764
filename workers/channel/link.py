"""The conversation with one peer: TLS, frames and credit. It never waits.

A message is a fixed byte, the sender's place among the parties, and whole TLS records. One with
no records is a knock, which says that the sender's mailbox exists. After the handshake each
message holds one frame.
"""

import ssl
import struct
from collections import deque
from collections.abc import Callable, Iterable
from enum import IntEnum
from typing import Any

from fedwarren.jobs.errors import MAX_COLUMN_NAME, FedwarrenError, Reason
from fedwarren.jobs.errors import transport as reasons
from fedwarren.jobs.errors.encoding import pack_error
from fedwarren.jobs.keys.identity import Keyring
from fedwarren.jobs.packing import pack, unpack
from fedwarren.workers.channel.tls import pinned_context
from fedwarren.workers.mpc.channel import read_backlog
from fedwarren.workers.mpc.parameters import (
    LINK_MARK,
    MAX_FRAME_BYTES,
    PROTOCOL_VERSION,
    WINDOW_BYTES,
)

PREFIX_BYTES = 2
# With TLS's overhead this just fits four AMQP frames, and it stays in the processor's cache.
CHUNK_BYTES = 520_000
# The broker passes a message on only once it has all of it, so on a slow line small ones arrive
# sooner. A line is taken to be slow if the broker takes this long to answer.
FAR_CHUNK_BYTES, FAR_SECONDS = 64_000, 0.015

# Kind, length of the payload, and how many bytes of data in all the sender has taken in.
_HEADER = struct.Struct("!BIQ")
# A greeting starts with the protocol version, in every release.
_VERSION_BYTES = 4
_RECORD_BYTES = 1 << 14


class Frame(IntEnum):
    GREETING = 0
    DATA = 1
    ALIVE = 2
    FAILED = 3
    GOODBYE = 4


class Link:
    def __init__(
        self,
        keyring: Keyring,
        names: list[str],
        peer: str,
        binding: bytes,
        send: Callable[[str, bytes], None],
    ) -> None:
        self.peer = peer
        self.peer_prefix = bytes([LINK_MARK, names.index(peer)])
        self.is_secure = self.is_confirmed = self.has_left = False
        self._name, self._names, self._binding, self._send = keyring.name, names, binding, send
        self._prefix = bytes([LINK_MARK, names.index(keyring.name)])
        self._pinned = [certificate.der for certificate in keyring.certificates(peer)]
        # Parties join in name order, so the later one can begin the handshake as soon as it joins.
        self._is_server = keyring.name < peer
        self._has_begun = False
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._outgoing.write(self._prefix)
        context = pinned_context(keyring, peer, is_server=self._is_server)
        self._tls = context.wrap_bio(self._incoming, self._outgoing, self._is_server)
        # The newest frame's data stays encrypted, to be decrypted straight into a reader's buffer.
        self._encrypted = 0
        self._backlog: deque[memoryview] = deque()
        self._sent = self._credited = self._earned = 0
        self._received = self._granted = self._announced = self._read = 0

    @property
    def can_send(self) -> bool:
        # When both send, credit queues behind data, and would arrive in lumps with the line idle
        # between them. So past the window, each byte received earns the right to send one.
        return self._sent - self._credited < WINDOW_BYTES + min(self._earned, WINDOW_BYTES)

    @property
    def unread(self) -> int:
        return self._received - self._read

    @property
    def traffic(self) -> int:
        return self._sent + self._received

    def begin(self) -> None:
        """Take the peer's mailbox to exist, as if it had knocked."""
        if not self._has_begun:
            self._shake_hands(is_knock=True)

    def keep_alive(self) -> None:
        if not self._has_begun:
            self._send(self.peer, self._prefix)
        elif self.is_secure:
            self.send(Frame.ALIVE)

    def grant_credit(self) -> None:
        self._granted = self._received
        if self._granted - self._announced >= WINDOW_BYTES // 4:
            self.send(Frame.ALIVE)

    def send(self, kind: Frame, parts: Iterable[bytes | memoryview] = ()) -> None:
        if self.has_left:
            return
        parts = list(parts)
        size = sum(map(len, parts))
        parts.insert(0, _HEADER.pack(kind, size, self._granted))
        self._announced = self._granted
        for part in [b"".join(parts)] if size < _RECORD_BYTES else parts:
            view = memoryview(part)
            while view:
                view = view[self._tls.write(view) :]
        if kind is Frame.DATA:
            if self._sent - self._credited < WINDOW_BYTES:
                self._earned = 0
            self._sent += size
        self._flush()

    def say_goodbye(self, error: FedwarrenError | None) -> None:
        if self.is_secure and error:
            code, party, column = pack_error(error, raised_by="")
            fields = [code, party if party in self._names else None, column or None]
            self.send(Frame.FAILED, [pack(fields)])
        elif self.is_secure:
            self.send(Frame.GOODBYE)

    def take_in(self, records: memoryview) -> bool:
        """Handle a message, and say whether it is sure to have come from the peer."""
        try:
            self._set_aside()
            self._incoming.write(records)
            if not self.is_secure:
                self._shake_hands(is_knock=not records)
            if not (self.is_secure and self._incoming.pending):
                return False
            self._take_frame()
        except ssl.SSLError as error:
            raise self._tls_error(error) from None
        return True

    def read_into(self, buffer: memoryview) -> int:
        """Fill as much of the buffer as has arrived."""
        if self._backlog:
            count = read_backlog(self._backlog, buffer)
        else:
            count = min(self._encrypted, len(buffer))
            self._decrypt_into(buffer[:count])
            self._encrypted -= count
        self._read += count
        return count

    def _shake_hands(self, *, is_knock: bool) -> None:
        if is_knock and self._is_server:
            self.keep_alive()
            return
        self._has_begun = True
        try:
            self._tls.do_handshake()
        except ssl.SSLWantReadError:
            self._flush()
            return
        except ssl.SSLError:
            self._flush()  # the alert tells the peer why
            raise
        # A pinned certificate that may sign others would admit those too.
        if self._tls.getpeercert(binary_form=True) not in self._pinned:
            raise FedwarrenError(reasons.UNKNOWN_CERTIFICATE, party=self.peer)
        self.is_secure = True
        self.send(Frame.GREETING, [PROTOCOL_VERSION.to_bytes(_VERSION_BYTES), self._binding])

    def _take_frame(self) -> None:
        kind, size, self._credited = _HEADER.unpack(self._decrypt(_HEADER.size))
        if size > MAX_FRAME_BYTES or self.is_confirmed == (kind == Frame.GREETING):
            raise FedwarrenError(reasons.BAD_MESSAGE, party=self.peer)
        if kind == Frame.DATA:
            self._encrypted = size
            self._received += size
            self._earned += size
            return
        payload = self._decrypt(size)
        if kind == Frame.GREETING:
            self._check_greeting(payload)
            self.is_confirmed = True
        elif kind == Frame.GOODBYE:
            self.has_left = True
        elif kind == Frame.FAILED:
            self.has_left = True
            raise self._failure(bytes(payload))
        elif kind != Frame.ALIVE:
            raise FedwarrenError(reasons.BAD_MESSAGE, party=self.peer)

    def _check_greeting(self, greeting: memoryview) -> None:
        # The version comes first, since another release may describe the same job otherwise.
        if (version := int.from_bytes(greeting[:_VERSION_BYTES])) != PROTOCOL_VERSION:
            detail = (
                f"The worker of {self.peer} speaks protocol version {version}, and that of "
                f"{self._name} version {PROTOCOL_VERSION}. "
                "Run the same release of fedwarren at every party."
            )
            raise FedwarrenError(reasons.DIFFERENT_RELEASE, detail, party=self.peer)
        if greeting[_VERSION_BYTES:] != self._binding:
            raise FedwarrenError(reasons.DIFFERENT_JOB, party=self.peer)

    def _failure(self, payload: bytes) -> FedwarrenError:
        try:
            report = unpack(payload, max_items=3)
        except FedwarrenError:
            report = None
        match report:
            case [str(code), str() | None as party, str() | None as column] if (
                code in Reason.by_code
            ):
                party = party if party in self._names else self.peer
                column = column and "".join(filter(str.isprintable, column[:MAX_COLUMN_NAME]))
                return FedwarrenError(Reason.by_code[code], party=party, column=column)
        return FedwarrenError(reasons.BAD_MESSAGE, party=self.peer)

    def _set_aside(self) -> None:
        if self._encrypted:
            self._backlog.append(self._decrypt(self._encrypted))
            self._encrypted = 0

    def _decrypt(self, size: int) -> memoryview:
        buffer = memoryview(bytearray(size))
        self._decrypt_into(buffer)
        return buffer

    def _decrypt_into(self, buffer: memoryview) -> None:
        read: Callable[..., Any] = self._tls.read  # given a buffer, it returns a count
        done, size = 0, len(buffer)
        try:
            while done < size:
                if not (count := read(size - done, buffer[done:])):
                    raise ssl.SSLZeroReturnError
                done += count
        except ssl.SSLError as error:
            raise self._tls_error(error) from None

    def _flush(self) -> None:
        if self._outgoing.pending > PREFIX_BYTES:
            body = self._outgoing.read()
            self._outgoing.write(self._prefix)
            self._send(self.peer, body)

    def _tls_error(self, error: ssl.SSLError) -> FedwarrenError:
        self.is_secure = False  # TLS sends nothing more after an error
        if isinstance(error, ssl.SSLCertVerificationError):
            return FedwarrenError(reasons.UNKNOWN_CERTIFICATE, party=self.peer)
        if getattr(error, "reason", None) == "TLSV1_ALERT_UNKNOWN_CA":
            return FedwarrenError(reasons.UNKNOWN_CERTIFICATE, party=self._name)
        return FedwarrenError(reasons.BROKEN_STREAM, party=self.peer)
