"""Additive sharing among any number of parties."""

from collections.abc import Sequence

import numpy as np

from fedwarren.workers.mpc import ring
from fedwarren.workers.mpc.channel import Channel, Parties
from fedwarren.workers.mpc.parameters import SEED_BYTES
from fedwarren.workers.mpc.prg import Prg, Words, random_words


def masked_sum(parties: Parties, tag: str, values: Words) -> Words:
    """Add everyone's arrays, elementwise modulo 2**64, in one trip once seeds are agreed.

    Inputs: each party gives an array of one shape.
    Learns: each gets the sum. Every array travels under a fresh mask for each pair of parties,
        so that any group learns only the sum of the others' arrays. Between two parties that is
        the other's array, so they use no mask.
    Follows: Bonawitz et al., "Practical Secure Aggregation" (2017), without drop-outs.
    """
    masked, mask = values.copy(), np.empty(values.shape, np.uint64)
    if len(parties.channels) > 1:
        # A party sends its seeds before it waits for any.
        for channel in sorted(parties.channels.values(), key=lambda each: not each.is_first):
            channel.once(_common_stream).fill(mask)
            masked += mask if channel.is_first else -mask
    for channel in parties.channels.values():
        channel.send(tag, masked)
    for channel in parties.channels.values():
        masked += channel.receive(tag, np.uint64, values.shape)
    return masked


def share_to_pair(parties: Parties, pair: Sequence[str], tag: str, values: Words) -> Words | None:
    """Leave the sum of everyone's numbers shared between two parties, in one trip.

    Inputs: each party gives numbers of one shape, with their words on the last axis.
    Learns: each of the pair gets a share of the sum, and the others None. What either of the pair
        receives is uniform, so they learn nothing unless they collude.
    Follows: additive secret sharing, with one share sent as its seed.
    """
    first, second = pair
    if parties.name not in pair:
        seed = random_words(SEED_BYTES // 8)
        parties.channels[first].send(tag, seed)
        parties.channels[second].send(tag, ring.subtract(values, _stretch(seed, values.shape)))
        return None
    for peer, channel in parties.channels.items():
        if peer in pair:
            continue
        if parties.name == first:
            share = _stretch(channel.receive(tag, np.uint64, (SEED_BYTES // 8,)), values.shape)
        else:
            share = channel.receive(tag, np.uint64, values.shape)
        values = ring.add(values, share)
    return values


def _common_stream(channel: Channel) -> Prg:
    if not channel.is_first:
        return Prg(channel.receive("sum/seed", np.uint64, (SEED_BYTES // 8,)).tobytes())
    seed = random_words(SEED_BYTES // 8)
    channel.send("sum/seed", seed)
    return Prg(seed.tobytes())


def _stretch(seed: Words, shape: tuple[int, ...]) -> Words:
    words = np.empty(shape, np.uint64)
    Prg(seed.tobytes()).fill(words)
    return words
