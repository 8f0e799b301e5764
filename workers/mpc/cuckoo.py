"""Cuckoo tables: each item goes to one of its three buckets, and no bucket holds two."""

import numpy as np
from numpy.typing import NDArray

from fedwarren.workers.mpc.kernels import kernel

CHOICES = 3
EMPTY = -1


def place(candidates: NDArray[np.int32], buckets: int) -> tuple[NDArray[np.int32], int]:
    """Insert items in order, and stop at the first that finds no place.

    `candidates[item]` lists an item's three buckets. Returns each bucket's item, or `EMPTY`, and
    how many items were placed: exactly that many from the front are in the table. The search is
    breadth-first and complete, so no arrangement holds the next item as well.
    """
    candidates = np.require(candidates, np.int32, ["C", "W"])
    if candidates.size and not 0 <= candidates.min() <= candidates.max() < buckets:
        raise ValueError("a candidate lies outside the table")
    occupant, visitor = np.full(buckets, EMPTY, np.int32), np.full(buckets, EMPTY, np.int32)
    queue, parent = np.empty((2, buckets + 1), np.int32)
    return occupant, _insert(candidates, occupant, visitor, queue, parent)


@kernel("int32[:, ::1], int32[::1], int32[::1], int32[::1], int32[::1]")
def _insert(
    candidates: NDArray[np.int32],
    occupant: NDArray[np.int32],
    visitor: NDArray[np.int32],
    queue: NDArray[np.int32],
    parent: NDArray[np.int32],
) -> int:
    # Step 0 of a search is the new item. Every later step is a full bucket, `queue[step]`,
    # wanted by the item of step `parent[step]`. `visitor` marks the buckets already queued.
    for item in range(len(candidates)):
        step, steps, mover, free = 0, 1, item, EMPTY
        while True:
            for choice in range(CHOICES):
                if occupant[candidates[mover, choice]] == EMPTY:
                    free = candidates[mover, choice]
            if free != EMPTY:
                break
            for choice in range(CHOICES):
                bucket = candidates[mover, choice]
                if visitor[bucket] != item:
                    visitor[bucket] = item
                    queue[steps], parent[steps] = bucket, step
                    steps += 1
            step += 1
            if step == steps:
                return item
            mover = occupant[queue[step]]
        while step:
            occupant[free] = occupant[queue[step]]
            free, step = queue[step], parent[step]
        occupant[free] = item
    return len(candidates)
