"""Several conversations at once over the same channels, so that one sends while another waits.

Lanes are coroutines on the caller's thread. They take turns by the order of the messages, never by
the clock, so the turns show nothing that the messages' sizes don't.
"""

import struct
from collections import deque
from collections.abc import Callable, Sequence
from typing import TypeVar

from greenlet import getcurrent, greenlet

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.transport import BAD_MESSAGE
from fedwarren.workers.mpc.channel import Channel, Parties, read_backlog

T = TypeVar("T")

# Before each message: its lane and its length.
_PREFIX = struct.Struct("!BQ")
# Set aside in pieces, so that a length alone allocates nothing.
_PIECE_BYTES = 1 << 20


def run_lanes(parties: Parties, tasks: Sequence[Callable[[Parties], T]]) -> list[T]:
    """Run the tasks side by side. Each has channels of its own to the same task at every peer."""
    if len(tasks) == 1:
        return [tasks[0](parties)]
    inboxes = {peer: _Inbox(channel, len(tasks)) for peer, channel in parties.channels.items()}
    channels = [
        {peer: Channel(_Lane(inbox, lane), parties.name, peer) for peer, inbox in inboxes.items()}
        for lane in range(len(tasks))
    ]
    coroutines = [greenlet(task) for task in tasks]
    try:
        # A coroutine hands back the inbox that it waits on, or at last its result.
        said = [
            coroutine.switch(Parties(parties.name, own))
            for coroutine, own in zip(coroutines, channels, strict=True)
        ]
        while waiting := [lane for lane, each in enumerate(coroutines) if not each.dead]:
            ready = [lane for lane in waiting if said[lane].holds(lane)]
            for lane in ready:
                said[lane] = coroutines[lane].switch()
            if not ready:
                # All parties block for their first lane, which so ends as if it ran alone. Waiting
                # for different lanes, three parties could wait for each other in a circle.
                said[waiting[0]].advance()
    finally:
        for coroutine in coroutines:
            coroutine.throw()  # the garbage collector would not free a suspended one
        for own in channels:
            for channel in own.values():
                channel.close()
    for peer, channel in parties.channels.items():
        channel.bytes_sent += sum(own[peer].bytes_sent for own in channels)
        channel.bytes_received += sum(own[peer].bytes_received for own in channels)
        channel.rounds += max(own[peer].rounds for own in channels)
    return said


class _Inbox:
    """Sorts one peer's messages by lane. The newest stays in the stream, to be read uncopied."""

    def __init__(self, channel: Channel, lanes: int) -> None:
        self.stream, self._peer = channel.stream, channel.peer
        self._set_aside = [deque[memoryview]() for _ in range(lanes)]
        self._lane = self._unread = 0

    def holds(self, lane: int) -> bool:
        return bool(self._set_aside[lane]) or (self._unread > 0 and self._lane == lane)

    def advance(self) -> None:
        """Move on toward the next message, waiting for the peer if need be."""
        if self._unread:
            piece = self._read(min(self._unread, _PIECE_BYTES))
            self._set_aside[self._lane].append(piece)
            self._unread -= len(piece)
            return
        self._lane, self._unread = _PREFIX.unpack(self._read(_PREFIX.size))
        if self._lane >= len(self._set_aside):
            raise FedwarrenError(BAD_MESSAGE, party=self._peer)

    def take(self, lane: int, buffer: memoryview) -> int:
        """Fill some of the buffer for a lane that this `holds`, and say how much."""
        if self._set_aside[lane]:
            return read_backlog(self._set_aside[lane], buffer)
        count = min(self._unread, len(buffer))
        self.stream.read_into(buffer[:count])
        self._unread -= count
        return count

    def _read(self, size: int) -> memoryview:
        buffer = memoryview(bytearray(size))
        self.stream.read_into(buffer)
        return buffer


class _Lane:
    """One lane's stream to one peer."""

    def __init__(self, inbox: _Inbox, number: int) -> None:
        self._inbox, self._number, self._scheduler = inbox, number, getcurrent()

    def write(self, *parts: bytes | memoryview) -> None:
        self._inbox.stream.write(_PREFIX.pack(self._number, sum(map(len, parts))), *parts)

    def read_into(self, buffer: memoryview) -> None:
        while buffer:
            if not self._inbox.holds(self._number):
                self._scheduler.switch(self._inbox)
            buffer = buffer[self._inbox.take(self._number, buffer) :]
