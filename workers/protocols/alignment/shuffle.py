"""A secret order, which hides where ids stand in a party's table."""

import numpy as np
from numpy.typing import NDArray

from fedwarren.workers.mpc.prg import random_words


def secret_permutation(count: int) -> NDArray[np.int32]:
    """The numbers below `count` in a uniformly random order."""
    bits = np.uint64(count.bit_length())
    # Sorting keys with the number in their low bits is several times faster than an argsort.
    keys = random_words(count) << bits | np.arange(count, dtype=np.uint64)
    keys.sort()
    order = (keys & ((np.uint64(1) << bits) - np.uint64(1))).astype(np.int32)
    keys >>= bits
    # Numbers whose keys tie would stay in their first order, so those are shuffled again.
    ties = np.flatnonzero(keys[1:] == keys[:-1])
    tied = np.union1d(ties, ties + 1)
    if tied.size:
        order[tied] = order[tied[secret_permutation(tied.size)]]
    return order
