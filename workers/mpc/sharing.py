"""Additive sharing among any number of parties."""

from collections.abc import Sequence

import numpy as np

from fedwarren.workers.mpc import ring
from fedwarren.workers.mpc.channel import Parties
from fedwarren.workers.mpc.parameters import SEED_BYTES
from fedwarren.workers.mpc.prg import Prg, Words, random_words


def masked_sum(parties: Parties, tag: str, values: Words) -> Words:
    """Add everyone's arrays, elementwise modulo 2**64, in two trips.

    Inputs: each party gives an array of one shape.
    Learns: each gets the sum. Every array travels under a fresh mask for each pair of parties,
        so that any group learns only the sum of the others' arrays.
    Follows: Bonawitz et al., "Practical Secure Aggregation" (2017), without drop-outs.
    """
    masked = values.copy()
    for channel in parties.channels.values():
        if channel.is_first:
            seed = random_words(SEED_BYTES // 8)
            channel.send(f"{tag}/seed", seed)
            masked += _stretch(seed, values.shape)
    for channel in parties.channels.values():
        if not channel.is_first:
            seed = channel.receive(f"{tag}/seed", np.uint64, (SEED_BYTES // 8,))
            masked -= _stretch(seed, values.shape)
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


def _stretch(seed: Words, shape: tuple[int, ...]) -> Words:
    words = np.empty(shape, np.uint64)
    Prg(seed.tobytes()).fill(words)
    return words
