"""Private set intersection between a seeker and one peer.

Inputs: each gives the salted digests of its ids, as rows of four words, and knows how many the
    other has.
Learns: the seeker learns which of its ids the peer holds, and their places in a list that the
    peer has secretly shuffled. The peer learns nothing.
Follows: Kolesnikov, Kumaresan, Rosulek and Trieu, "Efficient Batched Oblivious PRF with
    Applications to Private Set Intersection" (2016), without a stash.

Each id has three buckets, and each bucket its own oblivious pseudorandom function. The seeker puts
every id in one of its buckets, and gets that function's value as the id's tag. The peer sends the
tags of all three buckets for each of its ids. The paper appends the choice of bucket to an id,
lest two of its tags be equal; here an id's buckets always differ, which does the same.
"""

import math

import numpy as np
from numpy.typing import NDArray

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.alignment import UNLUCKY_HASH
from fedwarren.workers.mpc import cuckoo, oprf
from fedwarren.workers.mpc.channel import Channel
from fedwarren.workers.mpc.cuckoo import candidate_buckets
from fedwarren.workers.mpc.parameters import STATISTICAL_BITS, TAGGED_IDS_PER_MESSAGE
from fedwarren.workers.mpc.prg import Words
from fedwarren.workers.protocols.alignment.lookup import ABSENT, Lookup
from fedwarren.workers.protocols.alignment.shuffle import secret_permutation


class Seeker:
    """A party's ids in a cuckoo table."""

    def __init__(self, digests: Words) -> None:
        buckets = bucket_count(len(digests))
        candidates = candidate_buckets(digests, buckets)
        occupant, placed = cuckoo.place(candidates, buckets)
        if placed < len(digests):
            raise FedwarrenError(UNLUCKY_HASH)
        self._full = np.flatnonzero(occupant != cuckoo.EMPTY)
        self._rows = occupant[self._full]
        own = candidates.take(self._rows, axis=0)
        self._choices = (own[:, 1] == self._full) + np.uint8(2) * (own[:, 2] == self._full)
        self._inputs = np.zeros((buckets, 2), np.uint64)
        self._inputs[self._full] = digests.take(self._rows, axis=0)[:, :2]

    def find(self, channel: Channel, peer_count: int) -> NDArray[np.int32]:
        """For each own id, its place in the peer's shuffled list, or `ABSENT`."""
        tail_type = _tail_type(len(self._rows), peer_count)
        heads, tails = oprf.receive(channel, self._inputs).take(self._full, axis=1)
        lookup = Lookup(heads, _with_choice(tails.astype(tail_type), self._choices))
        every_choice = np.arange(cuckoo.CHOICES, dtype=np.uint8)[:, None]
        places = np.full(len(self._rows), ABSENT, np.int32)
        for start in range(0, peer_count, TAGGED_IDS_PER_MESSAGE):
            shape = (cuckoo.CHOICES, min(TAGGED_IDS_PER_MESSAGE, peer_count - start))
            heads = channel.receive("psi/heads", np.uint64, shape)
            tails = channel.receive("psi/tails", tail_type, shape)
            found = lookup.find(heads.ravel(), _with_choice(tails, every_choice).ravel())
            hits = np.flatnonzero(found != ABSENT)
            places[self._rows[found[hits]]] = start + hits % shape[1]
        return places


def offer(channel: Channel, digests: Words, seeker_count: int) -> NDArray[np.int32]:
    """Send the tags of all own ids in a secret order, and return the row at each place."""
    buckets = bucket_count(seeker_count)
    tail_type = _tail_type(seeker_count, len(digests))
    rows = secret_permutation(len(digests))
    functions = oprf.Sender(channel, buckets)
    for start in range(0, len(rows), TAGGED_IDS_PER_MESSAGE):
        batch = digests.take(rows[start : start + TAGGED_IDS_PER_MESSAGE], axis=0)
        heads, tails = functions.evaluate(candidate_buckets(batch, buckets), batch[:, :2])
        channel.send("psi/heads", heads)
        channel.send("psi/tails", tails.astype(tail_type))
    return rows


def bucket_count(ids: int) -> int:
    """Enough buckets that the ids fail to fit with probability under 2**-40.

    This is the line that libOTe fits to measured failures. Small sets need more room than it
    gives, so they get the table of 1024 ids.
    """
    ids = max(ids, 1024)
    return math.ceil(ids * (STATISTICAL_BITS + 256 + ids.bit_length()) / 240)


def _tail_type(seeker_count: int, peer_count: int) -> np.dtype[np.unsignedinteger]:
    """A tag is a 64-bit head and a tail long enough that no two match by chance."""
    bits = STATISTICAL_BITS + (seeker_count * peer_count - 1).bit_length()
    return np.min_scalar_type((1 << max(bits - 64, 0)) - 1)


def _with_choice(tails: NDArray[np.unsignedinteger], choices: NDArray[np.uint8]) -> Words:
    """Tags match only within one choice of bucket, so each pair of ids is compared once."""
    return tails.astype(np.uint64) << np.uint64(2) | choices
