"""Keeping the k smallest of shared records."""

import functools
import math

import numpy as np

from fedwarren.workers.mpc import ring
from fedwarren.workers.mpc.compare import is_negative
from fedwarren.workers.mpc.gates import select
from fedwarren.workers.mpc.network import network
from fedwarren.workers.mpc.one_hot import one_hot
from fedwarren.workers.mpc.ot import Session
from fedwarren.workers.mpc.parameters import GROUPS_FROM, RANKED_PAIRS, RANKED_WORDS
from fedwarren.workers.mpc.prg import Words


def keep_smallest(session: Session, records: Words, k: int, bits: int) -> Words:
    """Reduce [list, record, field, word] to each list's k smallest records, in order.

    Inputs: each party gives its shares of at least k records a list. Field 0 is the key, a number
        below 2**(bits - 1) shared in the ring of `bits` bits. The other fields ride along.
    Learns: each gets shares of the result. No outcome is opened, and the steps taken depend on
        the shape alone.
    Follows: see `network`. The k smallest lie in the k groups with the smallest minima, so taking
        those first brings the cost near one comparison a record. Small batches are ranked by
        comparison counting instead (Knuth, volume 3, section 5.2).
    """
    lists, count, fields, words = records.shape
    if k == 1:
        return _run_network(session, records, k, bits)
    if count < GROUPS_FROM * k:
        is_small = lists * math.comb(count, 2) <= RANKED_PAIRS and records.size * k <= RANKED_WORDS
        return (_rank_all_pairs if is_small else _run_network)(session, records, k, bits)
    size = round(math.sqrt(count / k))
    filler = np.zeros((lists, -count % size, fields, words), np.uint64)
    if session.channel.is_first:
        filler[:, :, 0] = ring.constant((1 << bits - 1) - 1, words)
    groups = np.concatenate([records, filler], axis=1).reshape(lists, -1, size, fields, words)

    minima = _run_network(session, groups[:, :, :, :1].reshape(-1, size, 1, words), 1, bits)
    riders = groups.reshape(lists, -1, size * fields, words)
    keyed_groups = np.concatenate([minima.reshape(lists, -1, 1, words), riders], axis=2)
    best_groups = keep_smallest(session, keyed_groups, k, bits)[:, :, 1:]
    return keep_smallest(session, best_groups.reshape(lists, k * size, fields, words), k, bits)


def _rank_all_pairs(session: Session, records: Words, k: int, bits: int) -> Words:
    lists, count = records.shape[:2]
    earlier, later = np.triu_indices(count, 1)
    keys, one = records[:, :, 0], np.uint64(session.channel.is_first)
    is_inverted = is_negative(session, ring.subtract(keys[:, later], keys[:, earlier]), bits)
    ones = np.full((*is_inverted.shape, 1), one)
    inversions = np.zeros((lists, count, count), np.uint64)
    inversions[:, earlier, later] = select(session, is_inverted, ones)[..., 0]
    # A record moves back for each smaller one behind it, and forward for each larger one ahead.
    ranks = one * np.arange(count, dtype=np.uint64) + inversions.sum(2) - inversions.sum(1)

    has_rank = one_hot(session, ranks, (count - 1).bit_length(), k, width=1) != 0
    placed = select(session, has_rank, records[:, :, None].repeat(k, axis=2))
    return functools.reduce(ring.add, placed.swapaxes(0, 1))


def _run_network(session: Session, records: Words, k: int, bits: int) -> Words:
    records = records.swapaxes(0, 1).copy()  # so that a comparator's inputs are contiguous
    layers, winners = network(len(records), k)
    for lower, upper in layers:
        x, y = records[lower], records[upper]
        difference = ring.subtract(y, x)
        move = select(session, is_negative(session, difference[:, :, 0], bits), difference)
        records[lower], records[upper] = ring.add(x, move), ring.subtract(y, move)
    return records[winners].swapaxes(0, 1)
