"""Private set intersection between a seeker and one peer.

Inputs: each gives the salted digests of its ids, as rows of four words, and knows how many the
    other has.
Learns: the seeker learns which of its ids the peer holds, and their places in a list that the
    peer has secretly shuffled. The peer learns nothing.
Follows: Raghuraman and Rindal, "Blazing Fast PSI from Improved OKVS and Subfield VOLE" (2022),
    semi-honest, as in volePSI's RsPsi.cpp.

The seeker gets an oblivious pseudorandom function's value at each of its ids, as that id's tag, and
the peer sends the tags of its own. Each of the seeker's `pieces` has its own function.
"""

from collections import deque

import numpy as np
from numpy.typing import NDArray

from fedwarren.workers.mpc import oprf
from fedwarren.workers.mpc.channel import Channel
from fedwarren.workers.mpc.ot import Session
from fedwarren.workers.mpc.parameters import STATISTICAL_BITS, TAGGED_IDS_PER_MESSAGE
from fedwarren.workers.mpc.prg import Words, random_words
from fedwarren.workers.mpc.vole import Vole
from fedwarren.workers.protocols.alignment import pieces
from fedwarren.workers.protocols.alignment.lookup import ABSENT, Lookup
from fedwarren.workers.protocols.alignment.shuffle import secret_permutation

# Pieces that the seeker sends beyond the one whose tags it waits for, to keep a slow line full.
_PIECES_AHEAD = 2

Places = NDArray[np.int32]


def find(channel: Channel, digests: Words, peer_count: int) -> Places:
    """For each of the seeker's ids, its place in the peer's shuffled list, or `ABSENT`."""
    plan = _Plan(channel, len(digests), peer_count)
    places = np.full(len(digests), ABSENT, np.int32)
    waiting = deque[tuple[int, Places, oprf.Receiver]]()

    def match_oldest() -> None:
        piece, rows, function = waiting.popleft()
        heads, tails = function.values()
        lookup = Lookup(heads, tails & np.iinfo(plan.tail_type).max)
        for start in range(0, plan.peer_room, TAGGED_IDS_PER_MESSAGE):
            shape = (min(TAGGED_IDS_PER_MESSAGE, plan.peer_room - start),)
            heads = channel.receive("psi/heads", np.uint64, shape)
            tails = channel.receive("psi/tails", plan.tail_type, shape).astype(np.uint64)
            found = lookup.find(heads, tails)
            hits = np.flatnonzero(found != ABSENT)
            places[rows[found[hits]]] = piece * plan.peer_room + start + hits

    for piece, rows in enumerate(pieces.split(digests, plan.pieces)):
        with pieces.storing():
            waiting.append((piece, rows, oprf.Receiver(plan.vole, digests.take(rows, axis=0))))
        if len(waiting) > _PIECES_AHEAD:
            match_oldest()
    while waiting:
        match_oldest()
    return places


def offer(channel: Channel, digests: Words, seeker_count: int) -> Places:
    """Send the tags of all own ids in a secret order. Returns each place's row, or `ABSENT`."""
    plan = _Plan(channel, seeker_count, len(digests))
    shuffled = np.empty((plan.pieces, plan.peer_room), np.int32)
    for rows, listed in zip(pieces.split(digests, plan.pieces), shuffled, strict=True):
        padded = np.pad(rows, (0, plan.peer_room - len(rows)), constant_values=ABSENT)
        listed[:] = padded.take(secret_permutation(plan.peer_room))
        function = oprf.Sender(plan.vole)
        for start in range(0, plan.peer_room, TAGGED_IDS_PER_MESSAGE):
            batch = listed[start : start + TAGGED_IDS_PER_MESSAGE]
            inputs, padding = digests.take(batch, axis=0), np.flatnonzero(batch == ABSENT)
            inputs[padding] = random_words((len(padding), 4))
            heads, tails = function.evaluate(inputs)
            channel.send("psi/heads", heads)
            channel.send("psi/tails", tails.astype(plan.tail_type))
    return shuffled.reshape(-1)


def tail_type(pairs: int) -> np.dtype[np.unsignedinteger]:
    """A tag is a 64-bit head and a tail, so long that none of these pairs matches by chance."""
    bits = STATISTICAL_BITS + (pairs - 1).bit_length()
    return np.min_scalar_type((1 << max(bits - 64, 0)) - 1)


class _Plan:
    """What follows from the two counts."""

    def __init__(self, channel: Channel, seeker_count: int, peer_count: int) -> None:
        self.pieces = pieces.count_for(seeker_count)
        self.peer_room = pieces.room(peer_count, self.pieces)
        self.tail_type = tail_type(seeker_count * self.peer_room)
        self.vole = Vole(Session.on(channel), pieces.store_size(seeker_count))
