"""Alignment of three or more, reduced to that of two of them: the leader and the second.

Inputs: each party gives its ids and their salted digests, and knows how many each has.
Learns: everyone learns the ids that all hold, and nothing of what only some hold, provided that
    the leader and the second don't collude. Together they could test any id against a further
    party's set.
Follows: Nevo, Trieu and Yanai, "Simple, Fast Malicious Multiparty Private Set Intersection" (2021),
    the protocol for no collusion.

Each further party gives the second a fresh key of a pseudorandom function, and the leader a store
from its ids to the function's values. Without the key the store is uniformly random, and without
the store the key says nothing. For each own id, the leader XORs what it decodes and the second the
functions' values. The two sums agree if every further party holds the id, and otherwise with
probability 2**-128. So the pair aligns on (id, sum), and a miss doesn't say who lacks the id.
"""

import hmac

import numpy as np
import pyarrow as pa

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.alignment import UNPROVEN_IDS
from fedwarren.workers.mpc import okvs
from fedwarren.workers.mpc.channel import Channel, Parties
from fedwarren.workers.mpc.digests import encrypt_digests, hash_pairs
from fedwarren.workers.mpc.parameters import ID_SUMS_DOMAIN
from fedwarren.workers.mpc.prg import Words, random_words
from fedwarren.workers.protocols.alignment import pieces
from fedwarren.workers.protocols.alignment.lookup import ABSENT, Lookup
from fedwarren.workers.protocols.alignment.pair import Rows, align_pair, list_hash, short_digests


def align_group(
    parties: Parties,
    ids: pa.LargeStringArray,
    digests: Words,
    counts: dict[str, int],
    pair: tuple[str, str],
) -> Rows:
    """This party's rows of the common ids. `pair` names the leader and the second.

    Those two overwrite their `digests`, to save memory.
    """
    if parties.name not in pair:
        leader, second = (parties.channels[name] for name in pair)
        _offer_store(leader, second, digests)
        return _look_up_common(leader, second, digests)

    leads = parties.name == pair[0]
    partner = parties.channels[pair[leads]]
    further = [channel for name, channel in parties.channels.items() if name not in pair]
    short = _join(digests, _sums(further, digests, counts, leads))
    rows = align_pair(partner, ids, digests, counts[partner.peer])

    common = short.take(rows, axis=0)
    for channel in further:
        if leads:
            channel.send("align/digests", common)
        else:
            channel.send_value("align/confirmed", (len(rows), list_hash(common)))
    return rows


def _sums(further: list[Channel], digests: Words, counts: dict[str, int], leads: bool) -> Words:
    """For each id, the XOR of the values that the leader's stores or the second's keys give."""
    sums = np.zeros((len(digests), 2), np.uint64)
    for channel in further:
        if leads:
            _add_decoded(channel, digests, counts[channel.peer], sums)
        else:
            key = channel.receive("align/key", np.uint64, (2,))
            sums ^= encrypt_digests(key.tobytes(), digests)
    return sums


def _add_decoded(channel: Channel, digests: Words, stored_ids: int, sums: Words) -> None:
    shape = (pieces.store_size(stored_ids), 2)
    for rows in pieces.split(digests, pieces.count_for(stored_ids)):
        store = channel.receive("align/store", np.uint64, shape)
        values = okvs.decode(store, digests.take(rows, axis=0)) ^ sums.take(rows, axis=0)
        sums.view("V16")[rows, 0] = values.view("V16")[:, 0]  # whole items are copied faster


def _offer_store(leader: Channel, second: Channel, digests: Words) -> None:
    key = random_words(2)
    second.send("align/key", key)
    size = pieces.store_size(len(digests))
    for rows in pieces.split(digests, pieces.count_for(len(digests))):
        own = digests.take(rows, axis=0)
        with pieces.storing():
            leader.send("align/store", okvs.encode(own, encrypt_digests(key.tobytes(), own), size))


def _look_up_common(leader: Channel, second: Channel, digests: Words) -> Rows:
    """The rows of the leader's list, which the second vouches for, in the same order."""
    lookup = Lookup(*digests[:, :2].T.copy())
    count, confirmed = second.receive_value("align/confirmed", tuple[int, bytes])
    if not 0 <= count <= len(digests):
        raise FedwarrenError(UNPROVEN_IDS, party=second.peer)
    common = leader.receive("align/digests", np.uint64, (count, 2))
    # Before any look-up, or whether this fails would answer a leader's guess at an id.
    if hmac.compare_digest(list_hash(common), confirmed):
        rows = lookup.find(*common.T.copy()).astype(np.int64)
        if (rows != ABSENT).all():
            return rows
    raise FedwarrenError(UNPROVEN_IDS, party=leader.peer)


def _join(digests: Words, sums: Words) -> Words:
    """Replace each digest by one of (digest, sum). Returns the 128 bits that stood for each id."""
    short = short_digests(digests, np.arange(len(digests)))
    hash_pairs(digests, sums, ID_SUMS_DOMAIN, digests.T)
    return short
