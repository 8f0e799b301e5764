"""Steps that do not depend on each other, run in the trips that the longest of them takes."""

from collections.abc import Callable
from functools import partial
from typing import Any

from greenlet import getcurrent, greenlet

from fedwarren.workers.mpc.channel import Channel, Parties
from fedwarren.workers.mpc.lanes import run_lanes


def together(parties: Parties, *steps: Callable[[], Any]) -> list[Any]:
    """Run each step in a lane, and return what each gave. Every party lists the same steps.

    The steps talk on the usual channels, so what one sets up on them lasts. Only one of them may
    use a channel's OT session.
    """
    lanes: dict[greenlet, Parties] = {}
    # `run_lanes` gets stand-ins, which keep the true streams and count the rounds.
    lines = {peer: Channel(c.stream, c.name, peer) for peer, c in parties.channels.items()}
    rounds = {peer: channel.rounds for peer, channel in parties.channels.items()}

    def in_lane(step: Callable[[], Any], lane: Parties) -> Any:
        lanes[getcurrent()] = lane
        return step()

    for peer, channel in parties.channels.items():
        channel.stream = _CurrentLane(lanes, peer)
    try:
        return run_lanes(Parties(parties.name, lines), [partial(in_lane, step) for step in steps])
    finally:
        for peer, channel in parties.channels.items():
            channel.stream, channel.rounds = lines[peer].stream, rounds[peer] + lines[peer].rounds


class _CurrentLane:
    """The stream to a peer of whichever step is running."""

    def __init__(self, lanes: dict[greenlet, Parties], peer: str) -> None:
        self._lanes, self._peer = lanes, peer

    def write(self, *parts: bytes | memoryview) -> None:
        channel = self._lanes[getcurrent()].channels[self._peer]
        channel.stream.write(*parts)
        channel.note_sent()

    def read_into(self, buffer: memoryview) -> None:
        channel = self._lanes[getcurrent()].channels[self._peer]
        channel.stream.read_into(buffer)
        channel.note_received()
