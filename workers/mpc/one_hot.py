"""Turning a small shared number into shared 0/1 indicators."""

import numpy as np

from fedwarren.workers.mpc.fields import Fields
from fedwarren.workers.mpc.ot import Session
from fedwarren.workers.mpc.parameters import LOOKUP_WORDS_PER_MESSAGE
from fedwarren.workers.mpc.prg import Bytes, Words, random_words
from fedwarren.workers.mpc.trees import path_bits
from fedwarren.workers.mpc.tweaked_hash import TweakedHash


def one_hot(session: Session, shares: Words, bits: int, count: int, width: int) -> Words:
    """For each number, whether it is 0, 1, ... `count` - 1, on a new last axis, in two trips.

    Inputs: each party gives its shares of numbers in the ring of `bits` bits, one word each and
        without an axis for words.
    Learns: each gets shares of the indicators in the ring of `width` bits, and sees the shape.
    Follows: the table look-up of Dessouky et al., "Pushing the Communication Barrier in Secure
        Computation using Lookup Tables" (2017): one party turns the table by its share, and the
        other opens the entry at its own. An entry's pad is the hash of a tree's leaf XOR delta,
        which the receiver has only at its position.
    """
    size, fields, channel = 1 << max(bits, 1), Fields([width] * count), session.channel
    own = (shares.reshape(-1) % (1 << bits)).astype(np.int64)
    step = max(1, LOOKUP_WORDS_PER_MESSAGE // (size * fields.words))
    parts = [slice(start, start + step) for start in range(0, len(own), step)]
    if channel.is_first:
        table = fields.pack(list(np.eye(count, size, dtype=np.uint64)[..., None]))
        transfers = session.send_correlated(len(own), max(bits, 1))
        entries = random_words((len(own), fields.words))
        for part in parts:
            leaves = session.sender_trees.send(channel, session.delta, transfers[part], size)
            turned = table[np.add.outer(np.arange(size), own[part]) % (1 << bits)]
            masked = _octets(fields.subtract(turned, entries[part]), fields)
            pads = _pads(session.sender_hash, leaves ^ session.delta, fields)
            channel.send("lookup/entries", masked ^ pads)
    else:
        transfers = session.receive_correlated(path_bits(own, size))
        entries = np.zeros((len(own), fields.words), np.uint64)
        for part in parts:
            leaves = session.receiver_trees.receive(channel, own[part], transfers[part], size)
            pads = _pads(session.receiver_hash, leaves, fields)
            opened = channel.receive("lookup/entries", np.uint8, pads.shape) ^ pads
            _octets(entries, fields)[part] = opened[own[part], np.arange(opened.shape[1])]
    return np.concatenate(fields.unpack(entries), axis=1).reshape(*shares.shape, count)


def _pads(hasher: TweakedHash, leaves: Words, fields: Fields) -> Bytes:
    [by_block] = hasher.stretch(-(-fields.words // 2), leaves)
    return _octets(by_block.swapaxes(0, 1).reshape(*leaves.shape[:2], -1), fields)


def _octets(entries: Words, fields: Fields) -> Bytes:
    return entries.view(np.uint8)[..., : -(-fields.bits // 8)]
