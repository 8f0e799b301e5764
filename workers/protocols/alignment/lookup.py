"""A hash table of pseudorandom keys."""

import numpy as np
from numpy.typing import NDArray

from fedwarren.workers.mpc.kernels import kernel
from fedwarren.workers.mpc.prg import Words

ABSENT = -1


class Lookup:
    """Finds keys of two words, whose first words are uniformly random and so need no hashing."""

    def __init__(self, heads: Words, tails: Words) -> None:
        self._keys = np.stack([heads, tails], axis=1)
        slots = 2 << len(heads).bit_length()
        self._latest = np.full(slots, ABSENT, np.int32)
        self._earlier = np.empty(len(heads), np.int32)
        self._marks = np.zeros(slots, np.uint8)
        _chain(heads, self._marks, self._latest, self._earlier)

    def find(self, heads: Words, tails: Words) -> NDArray[np.int32]:
        """Each key's number in the table, or `ABSENT`."""
        found, marked = np.full((2, len(heads)), ABSENT, np.int32)
        _follow(heads, tails, self._keys, self._marks, self._latest, self._earlier, marked, found)
        return found


# A head's low bits name its slot, whose keys are chained from `latest` through `earlier`. Its top
# three bits set one bit of the slot's `marks`, which turns most absent keys away at a glance.
@kernel("u8[::1], u1[::1], i4[::1], i4[::1]")
def _chain(
    heads: Words, marks: NDArray[np.uint8], latest: NDArray[np.int32], earlier: NDArray[np.int32]
) -> None:
    for key in range(len(heads)):
        slot = heads[key] & np.uint64(len(latest) - 1)
        marks[slot] |= np.uint64(1) << (heads[key] >> np.uint64(61))
        earlier[key], latest[slot] = latest[slot], key


@kernel("u8[::1], u8[::1], u8[:, ::1], u1[::1], i4[::1], i4[::1], i4[::1], i4[::1]")
def _follow(
    heads: Words,
    tails: Words,
    keys: Words,
    marks: NDArray[np.uint8],
    latest: NDArray[np.int32],
    earlier: NDArray[np.int32],
    marked: NDArray[np.int32],
    found: NDArray[np.int32],
) -> None:
    # The first two loops don't branch on what they read, so their cache misses overlap.
    mask, count = np.uint64(len(latest) - 1), np.int64(0)
    for query in range(len(heads)):
        marked[count] = query
        count += np.int64(marks[heads[query] & mask] >> (heads[query] >> np.uint64(61))) & 1
    for index in range(count):
        found[marked[index]] = latest[heads[marked[index]] & mask]
    for index in range(count):
        query = marked[index]
        key = found[query]
        while key != ABSENT and (keys[key, 0] != heads[query] or keys[key, 1] != tails[query]):
            key = earlier[key]
        found[query] = key
