"""Typed messages between parties, over any private byte stream."""

import functools
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import msgpack
import numpy as np
from numpy.typing import DTypeLike, NDArray
from pydantic import TypeAdapter

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.transport import BAD_MESSAGE
from fedwarren.workers.mpc.parameters import MAX_VALUE_BYTES, PROTOCOL_VERSION

T = TypeVar("T")


class Stream(Protocol):
    """An ordered, private and authenticated byte stream to one peer.

    A call may wait for the peer, up to a deadline, and then raises `FedwarrenError`. While it
    waits the party keeps taking in what any peer sends, so all may write before any reads.
    """

    def write(self, *parts: bytes | memoryview) -> None:
        """Send the parts now. The caller may reuse them afterwards."""

    def read_into(self, buffer: memoryview) -> None:
        """Fill the whole buffer with the next bytes."""


def read_backlog(backlog: deque[memoryview], buffer: memoryview) -> int:
    """Move what fits of the oldest piece into the buffer, and say how much."""
    oldest = backlog.popleft()
    count = min(len(oldest), len(buffer))
    buffer[:count] = oldest[:count]
    if count < len(oldest):
        backlog.appendleft(oldest[count:])
    return count


class Channel:
    """One party's end of a conversation with one peer.

    A message is a msgpack header (version, tag, type, shape) and raw bytes. The receiver says
    what it expects, so a peer can neither change the subject nor make it allocate more.
    """

    def __init__(self, stream: Stream, name: str, peer: str) -> None:
        self.stream = stream
        self._has_sent = True
        self.name = name
        self.peer = peer
        self.bytes_sent = 0
        self.bytes_received = 0
        self.rounds = 0
        self._set_up: dict[object, Any] = {}

    @property
    def is_first(self) -> bool:
        """Whether this party comes before its peer in name order."""
        return self.name < self.peer

    def once(self, set_up: Callable[["Channel"], T]) -> T:
        """What `set_up` made of this channel the first time that it was asked for."""
        if set_up not in self._set_up:
            self._set_up[set_up] = set_up(self)
        made: T = self._set_up[set_up]
        return made

    def close(self) -> None:
        """Free what was set up. It refers back to the channel, so would await the collector."""
        self._set_up.clear()

    def send(self, tag: str, array: NDArray[Any]) -> None:
        header = _header(tag, array.dtype, array.shape)
        self.stream.write(header, _bytes_of(np.ascontiguousarray(array)))
        self.bytes_sent += len(header) + array.nbytes
        self.note_sent()

    def receive(self, tag: str, dtype: DTypeLike, shape: tuple[int, ...]) -> NDArray[Any]:
        array = np.empty(shape, dtype)
        expected = _header(tag, array.dtype, array.shape)
        header = bytearray(len(expected))
        self.stream.read_into(memoryview(header))
        if header != expected:
            raise self._bad_message(tag)
        self.stream.read_into(_bytes_of(array))
        self.bytes_received += len(header) + array.nbytes
        self.note_received()
        return array

    def note_sent(self) -> None:
        self._has_sent = True

    def note_received(self) -> None:
        """A round is a wait for the peer after speaking."""
        self.rounds += self._has_sent
        self._has_sent = False

    def exchange(self, tag: str, array: NDArray[Any]) -> NDArray[Any]:
        """Swap arrays of one type and shape."""
        self.send(tag, array)
        return self.receive(tag, array.dtype, array.shape)

    def send_value(self, tag: str, value: object) -> None:
        """Send names, counts and the like. The size follows the value, so it must be public."""
        packed = np.frombuffer(msgpack.packb(value), np.uint8)
        self.send(tag, np.array([packed.size], np.uint64))
        self.send(tag, packed)

    def receive_value(self, tag: str, kind: type[T]) -> T:
        size = int(self.receive(tag, np.uint64, (1,))[0])
        if size > MAX_VALUE_BYTES:
            raise self._bad_message(tag)
        packed = self.receive(tag, np.uint8, (size,))
        try:
            value: T = _validator(kind).validate_python(msgpack.unpackb(packed))  # type: ignore[arg-type]
        except ValueError:
            raise self._bad_message(tag) from None
        return value

    def _bad_message(self, tag: str) -> FedwarrenError:
        detail = f"{self.peer} sent something other than the expected message '{tag}'."
        return FedwarrenError(BAD_MESSAGE, detail, party=self.peer)


@dataclass(frozen=True)
class Parties:
    """This party and its channels to all the others in a job."""

    name: str
    channels: Mapping[str, Channel]

    @property
    def names(self) -> list[str]:
        return sorted([self.name, *self.channels])

    def share_value(self, tag: str, value: T, kind: type[T]) -> dict[str, T]:
        """Tell everyone a public value, and return everyone's, in name order."""
        for channel in self.channels.values():
            channel.send_value(tag, value)
        return {
            name: value if name == self.name else self.channels[name].receive_value(tag, kind)
            for name in self.names
        }


_validator = functools.cache(TypeAdapter[Any])


def _header(tag: str, dtype: np.dtype[Any], shape: tuple[int, ...]) -> bytes:
    header: bytes = msgpack.packb([PROTOCOL_VERSION, tag, dtype.str, shape])
    return header


def _bytes_of(array: NDArray[Any]) -> memoryview:
    return array.reshape(-1).view(np.uint8).data
