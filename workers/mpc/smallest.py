"""Keeping the k smallest of shared records."""

import functools
import math

import numpy as np
from numpy.typing import NDArray

from workers.mpc import ring
from workers.mpc.compare import is_negative
from workers.mpc.gates import select
from workers.mpc.ot import Session
from workers.mpc.prg import Words

Layer = tuple[NDArray[np.int64], NDArray[np.int64]]

# With fewer records than this for each one kept, a network alone is as cheap as groups.
_GROUPS_FROM = 8


def keep_smallest(session: Session, records: Words, k: int, bits: int) -> Words:
    """Reduce [list, record, field, word] to each list's k smallest records, in order.

    Inputs: each party gives its shares of at least k records a list. Field 0 is the key, a number
        below 2**(bits - 1) shared in the ring of `bits` bits. The other fields ride along.
    Learns: each gets shares of the result. No outcome is opened, and the steps taken depend on
        the shape alone.
    Follows: Batcher, "Sorting Networks and their Applications" (1968), less the comparators that
        cannot reach the first k places. The k smallest lie in the k groups with the smallest
        minima, so taking those first brings the cost near one comparison a record.
    """
    lists, count, fields, words = records.shape
    if k == 1 or count < _GROUPS_FROM * k:
        return _run_network(session, records, k, bits)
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


def _run_network(session: Session, records: Words, k: int, bits: int) -> Words:
    records = records.swapaxes(0, 1).copy()  # so that a comparator's inputs are contiguous
    for lower, upper in network(len(records), k):
        x, y = records[lower], records[upper]
        difference = ring.subtract(y, x)
        move = select(session, is_negative(session, difference[:, :, 0], bits), difference)
        records[lower], records[upper] = ring.add(x, move), ring.subtract(y, move)
    return records[:k].swapaxes(0, 1)


@functools.lru_cache(maxsize=64)
def network(count: int, k: int) -> list[Layer]:
    """Layers of comparators, as lower and upper places, that sort the k smallest to the front."""
    places = np.arange(count)
    layers = []
    for run in (1 << power for power in range((count - 1).bit_length())):
        # Odd-even merges of neighbouring sorted runs.
        for gap in (run >> power for power in range(run.bit_length())):
            offset = places % (2 * run)
            is_lower = (offset // gap % 2 == (gap < run)) & (offset + gap < 2 * run)
            lower = places[is_lower & (places + gap < count)]
            layers.append((lower, lower + gap))

    needed = places < k
    kept = []
    for lower, upper in reversed(layers):
        useful = needed[lower] | needed[upper]
        needed[lower[useful]] = needed[upper[useful]] = True
        if useful.any():
            kept.append((lower[useful], upper[useful]))
    return kept[::-1]
