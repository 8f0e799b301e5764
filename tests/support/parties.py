"""Runs a protocol's parties as threads joined by in-memory streams."""

import queue
from concurrent.futures import ThreadPoolExecutor

from fedwarren.workers.mpc.channel import Channel, Parties


class PeerStopped(Exception):
    pass


class MemoryStream:
    def __init__(self, outgoing, incoming, record):
        self.outgoing, self.incoming, self.record = outgoing, incoming, record
        self.pending = memoryview(b"")

    def write(self, *parts):
        self.outgoing.put(b"".join(parts))

    def read_into(self, buffer):
        while len(buffer):
            if not len(self.pending):
                message = self.incoming.get(timeout=300)
                if message is None:
                    raise PeerStopped
                if self.record is not None:
                    self.record.append(message)
                self.pending = memoryview(message)
            size = min(len(buffer), len(self.pending))
            buffer[:size] = self.pending[:size]
            buffer, self.pending = buffer[size:], self.pending[size:]


def run_parties(names, play, received=None):
    """Call `play(parties)` as each party and return the results by name.

    If `received` is a dict, `received[party, peer]` becomes the messages that party got from peer.
    """
    pipes = {(a, b): queue.SimpleQueue() for a in names for b in names if a != b}

    def run(name):
        channels = {}
        for peer in sorted(set(names) - {name}):
            record = None if received is None else received.setdefault((name, peer), [])
            stream = MemoryStream(pipes[name, peer], pipes[peer, name], record)
            channels[peer] = Channel(stream, name, peer)
        try:
            return play(Parties(name, channels))
        finally:
            for peer in channels:
                pipes[name, peer].put(None)

    with ThreadPoolExecutor(len(names)) as pool:
        futures = {name: pool.submit(run, name) for name in names}
    for future in futures.values():
        if future.exception() and not isinstance(future.exception(), PeerStopped):
            raise future.exception()
    return {name: future.result() for name, future in futures.items()}


def run_pair(play, received=None):
    """Call `play(channel)` as two parties and return both results, the first party's first."""
    results = run_parties("ab", lambda parties: play(*parties.channels.values()), received)
    return results["a"], results["b"]
