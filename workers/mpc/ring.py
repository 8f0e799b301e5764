"""Wide unsigned integers: an array's last axis is the 64-bit words of one number, lowest first.

Arithmetic wraps at the full width. A ring of fewer bits ignores the rest, and must `truncate`
before it shows a value to anyone.
"""

import numpy as np
from numpy.typing import NDArray

from fedwarren.workers.mpc.prg import Words


def words_for(bits: int) -> int:
    return -(-bits // 64)


def add(x: Words, y: Words) -> Words:
    total = x + y
    for word in range(1, total.shape[-1]):
        below, before = total[..., word - 1], x[..., word - 1]
        carry = (below < before) | ((below == before) & (y[..., word - 1] != 0))
        total[..., word] += carry
    return total


def subtract(x: Words, y: Words) -> Words:
    return x - y if x.shape[-1] == 1 else ~add(~x, y)


def constant(value: int, words: int) -> Words:
    return np.frombuffer(value.to_bytes(8 * words, "little"), np.uint64)


def truncate(x: Words, bits: int) -> Words:
    """Keep the low bits, in as few words as hold them."""
    words = words_for(bits)
    return x[..., :words] & constant((1 << bits) - 1, words)


def shift_left(x: Words, places: int, words: int) -> Words:
    """Multiply by 2**places, or divide if that is negative, giving `words` words."""
    whole, part = divmod(places, 64)
    shifted = np.zeros((*x.shape[:-1], words), np.uint64)
    for word in range(x.shape[-1]):
        if 0 <= word + whole < words:
            shifted[..., word + whole] |= x[..., word] << np.uint64(part)
        if part and 0 <= word + whole + 1 < words:
            shifted[..., word + whole + 1] |= x[..., word] >> np.uint64(64 - part)
    return shifted


def from_floats(values: NDArray[np.float64], words: int) -> Words:
    """Convert whole, non-negative floats that fit, exactly."""
    converted = np.empty((*values.shape, words), np.uint64)
    for word in range(words - 1, 0, -1):
        high = np.floor(values * 2.0 ** (-64 * word))
        converted[..., word] = high
        values = values - high * 2.0 ** (64 * word)
    converted[..., 0] = values
    return converted


def to_floats(x: Words) -> NDArray[np.float64]:
    floats: NDArray[np.float64] = (x * 2.0 ** (64 * np.arange(x.shape[-1]))).sum(axis=-1)
    return floats
