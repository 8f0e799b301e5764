"""Alignment among any number of parties."""

import hashlib
import os
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from jobs.errors import FedwarrenError
from jobs.reasons.alignment import TOO_MANY_IDS
from jobs.reasons.transport import BAD_MESSAGE
from workers.arrays import from_numpy
from workers.mpc.blake2s import hash_texts
from workers.mpc.channel import Channel, Parties
from workers.mpc.prg import Words
from workers.protocols.alignment import intersection
from workers.protocols.alignment.equality import all_sets_equal
from workers.protocols.alignment.lookup import ABSENT
from workers.protocols.alignment.text_order import text_order

MAX_IDS = 100_000_000
_DOMAIN = b"fw1/ids"


def align(parties: Parties, ids: pa.LargeStringArray, leader: str) -> NDArray[np.int64]:
    """This party's row numbers of the ids that all parties hold, ordered by id as text.

    Inputs: each party gives its ids, none twice. All name the same leader.
    Learns: everyone's number of ids, and the common ids. With three or more parties the leader
        also learns which of its ids each other party holds.
    Follows: CN114358311A, claim 2, by the set intersection of `intersection.py` between one party
        and each of the others.
    """
    counts, salt = _introduce(parties, len(ids))
    if min(counts.values()) == 0:
        return np.empty(0, np.int64)
    digests = hash_texts(ids, salt, _DOMAIN.ljust(8, b"\0"))
    if len(set(counts.values())) == 1 and all_sets_equal(parties, digests, leader):
        return text_order(ids)

    # A seeker's id costs three times the bytes of another's. Of two parties either may seek,
    # since the overlap is then the result.
    seeker = min(counts, key=counts.__getitem__) if len(counts) == 2 else leader
    if parties.name == seeker:
        return _seek(parties, ids, digests, counts)
    return _answer(parties.channels[seeker], digests, counts[seeker])


def disclosed(parties: Sequence[str], leader: str) -> list[str]:
    """What `align` tells whom, for run.json."""
    sentences = ["Every party learned how many ids each holds, and the ids that all hold."]
    if len(parties) > 2:
        sentences.append(f"{leader} learned which of its ids each other party holds.")
    return sentences


def _introduce(parties: Parties, count: int) -> tuple[dict[str, int], bytes]:
    """Agree on a fresh public salt that no choice of ids can anticipate.

    Inputs: each party gives its number of ids.
    Learns: everyone gets those numbers, and the salt.
    Follows: no paper; the salt is a hash of a nonce from each.
    """
    said = parties.share_value("align/hello", (count, os.urandom(16)), tuple[int, bytes])
    counts = {name: count for name, (count, _) in said.items()}
    for name in counts:
        if not 0 <= counts[name] <= MAX_IDS:
            raise FedwarrenError(TOO_MANY_IDS, party=name)
    nonces = b"".join(nonce for _, nonce in said.values())
    return counts, hashlib.blake2s(nonces, digest_size=8, person=_DOMAIN).digest()


def _seek(
    parties: Parties, ids: pa.LargeStringArray, digests: Words, counts: dict[str, int]
) -> NDArray[np.int64]:
    """Find the common ids, and tell each peer where they stand in its shuffled list.

    Inputs: the seeker gives its ids, while each peer runs `_answer`.
    Learns: the seeker learns which of its ids each peer holds, and each peer the ids that all hold.
    Follows: see `intersection.py`.
    """
    seeker = intersection.Seeker(digests)
    places = {
        peer: seeker.find(channel, counts[peer]) for peer, channel in parties.channels.items()
    }
    common = np.flatnonzero(np.logical_and.reduce([at != ABSENT for at in places.values()]))
    common = common[text_order(ids.take(from_numpy(common)))]
    for peer, channel in parties.channels.items():
        channel.send_value("align/common", len(common))
        channel.send("align/places", places[peer][common])
    return common


def _answer(channel: Channel, digests: Words, seeker_count: int) -> NDArray[np.int64]:
    """A peer's side of `_seek`, which has the Inputs, Learns and Follows of both."""
    shuffled_rows = intersection.offer(channel, digests, seeker_count)
    common = channel.receive_value("align/common", int)
    if not 0 <= common <= len(digests):
        raise FedwarrenError(BAD_MESSAGE, party=channel.peer)
    places = channel.receive("align/places", np.int32, (common,))
    if ((places < 0) | (places >= len(digests))).any():
        raise FedwarrenError(BAD_MESSAGE, party=channel.peer)
    return shuffled_rows.take(places).astype(np.int64)
