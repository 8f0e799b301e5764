"""GF(2**128) on Python's integers, as an oracle."""

import numpy as np


def words(seed, *shape):
    return np.random.default_rng(seed).integers(2**64, size=shape, dtype=np.uint64)


def numbers(elements):
    return [low | high << 64 for low, high in elements.reshape(-1, 2).tolist()]


def product(first, second):
    total = 0
    for power in range(second.bit_length()):
        total ^= (second >> power & 1) * first << power
    while over := total >> 128:
        total ^= over << 128 ^ over << 7 ^ over << 2 ^ over << 1 ^ over
    return total
