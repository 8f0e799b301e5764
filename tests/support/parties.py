"""Runs a protocol's parties as threads joined by in-memory streams."""

import queue
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from fedwarren.workers.mpc.channel import Channel, Parties
from fedwarren.workers.mpc.ot import Session

# For each pair of names, the two ends of the OT sessions that finished runs have left.
_idle_sessions = defaultdict(list)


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


class ResumingChannel(Channel):
    """Goes on with an earlier run's OT session. Setting one up is half of a small job's work."""

    def __init__(self, stream, name, peer, sessions):
        super().__init__(stream, name, peer)
        self.sessions = sessions

    def once(self, set_up):
        return super().once(self._resume if set_up is Session else set_up)

    def _resume(self, _):
        if self.name in self.sessions:
            # Like a new session, it needs both parties to ask for it at the same point.
            self.exchange("ot/resume", np.empty(0))
            self.sessions[self.name].channel = self
        else:
            self.sessions[self.name] = Session(self)
        return self.sessions[self.name]


def _take_sessions(pair):
    try:
        return _idle_sessions[pair].pop()
    except IndexError:
        return {}


def run_parties(names, play, received=None, resume=False):
    """Call `play(parties)` as each party and return the results by name.

    If `received` is a dict, `received[party, peer]` becomes the messages that party got from peer.
    `resume` is for tests of results: messages and their counts are then not a real job's.
    """
    pipes = {(a, b): queue.SimpleQueue() for a in names for b in names if a != b}
    sessions = {pair: _take_sessions(pair) for pair in set(map(frozenset, pipes)) if resume}

    def run(name):
        channels = {}
        for peer in sorted(set(names) - {name}):
            record = None if received is None else received.setdefault((name, peer), [])
            stream = MemoryStream(pipes[name, peer], pipes[peer, name], record)
            if resume:
                ends = sessions[frozenset([name, peer])]
                channels[peer] = ResumingChannel(stream, name, peer, ends)
            else:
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
    results = {name: future.result() for name, future in futures.items()}
    # After a failure the two ends may be out of step, so only a clean run gets here.
    for pair, ends in sessions.items():
        _idle_sessions[pair].append(ends)
    return results


def run_pair(play, received=None, resume=False):
    """Call `play(channel)` as two parties and return both results, the first party's first."""
    results = run_parties("ab", lambda parties: play(*parties.channels.values()), received, resume)
    return results["a"], results["b"]
