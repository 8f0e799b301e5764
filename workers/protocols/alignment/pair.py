"""Alignment of two parties, in which neither takes the other's word for what is common."""

import hashlib

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.alignment import UNPROVEN_IDS
from fedwarren.workers.arrays import from_numpy
from fedwarren.workers.mpc.channel import Channel
from fedwarren.workers.mpc.equality import both_hold
from fedwarren.workers.mpc.parameters import COMMON_IDS_DOMAIN
from fedwarren.workers.mpc.prg import Words
from fedwarren.workers.protocols.alignment import intersection
from fedwarren.workers.protocols.alignment.lookup import ABSENT
from fedwarren.workers.protocols.alignment.text_order import text_order

Rows = NDArray[np.int64]


def align_pair(channel: Channel, ids: pa.LargeStringArray, digests: Words, peer_count: int) -> Rows:
    """This party's rows whose digests the peer has too, ordered by id as text.

    Inputs: each gives its ids and a salted digest for each, and knows how many the other has.
    Learns: both learn the common ones, and so whether the sets are equal.
    Follows: see `intersection.py` and `both_hold`.

    Each proves the result to the other with a hash of its digests, which nobody can compute for a
    list with an id that it doesn't know. The hashes are compared and never sent, since whoever
    claimed a single row could try every likely id against one.
    """
    if len(ids) == peer_count and both_hold(channel, _set_hash(digests)):
        return text_order(ids)

    # A seeker's id costs twice the bytes of the other's.
    seeks = (len(ids), channel.name) < (peer_count, channel.peer)
    if seeks:
        rows = _seek(channel, ids, digests, peer_count)
    else:
        rows = _answer(channel, digests, peer_count)
    proven = both_hold(channel, list_hash(short_digests(digests, rows)))
    # The proof comes first, or how this fails could show the order of ids that the seeker lacks.
    if not (proven and (seeks or _ascend(ids.take(from_numpy(rows))))):
        raise FedwarrenError(UNPROVEN_IDS, party=channel.peer)
    return rows


def short_digests(digests: Words, rows: Rows) -> Words:
    """The 128 bits that stand for each of these rows' ids."""
    return digests.reshape(-1, 2).take(2 * rows, axis=0)


def list_hash(digests: Words) -> bytes:
    """Binds the digests, their number and their order. In an XOR, repeats would cancel."""
    hasher = hashlib.sha256(COMMON_IDS_DOMAIN)
    hasher.update(digests.data)
    return hasher.digest()


def _set_hash(digests: Words) -> bytes:
    """The XOR of distinct digests, which their order doesn't change."""
    return b"".join(np.bitwise_xor.reduce(word).tobytes() for word in digests.T)


def _seek(channel: Channel, ids: pa.LargeStringArray, digests: Words, peer_count: int) -> Rows:
    """Find the common ids, and tell the peer where they stand in its shuffled list."""
    places = intersection.find(channel, digests, peer_count)
    common = np.flatnonzero(places != ABSENT)
    common = common[text_order(ids.take(from_numpy(common)))]
    channel.send_value("align/common", len(common))
    channel.send("align/places", places[common])
    return common


def _answer(channel: Channel, digests: Words, seeker_count: int) -> Rows:
    """The other side of `_seek`: the rows that the seeker claims."""
    shuffled_rows = intersection.offer(channel, digests, seeker_count)
    common = channel.receive_value("align/common", int)
    if not 0 <= common <= seeker_count:
        raise FedwarrenError(UNPROVEN_IDS, party=channel.peer)
    places = channel.receive("align/places", np.int32, (common,))
    rows = shuffled_rows.take(places, mode="clip")
    if ((places < 0) | (places >= len(shuffled_rows)) | (rows == ABSENT)).any():
        raise FedwarrenError(UNPROVEN_IDS, party=channel.peer)
    return rows.astype(np.int64)


def _ascend(ids: pa.LargeStringArray) -> bool:
    """Whether the ids are in order, with none twice."""
    return not pc.any(pc.greater_equal(ids[:-1], ids[1:])).as_py()
