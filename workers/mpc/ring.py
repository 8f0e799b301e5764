"""Wide unsigned integers: an array's last axis is the 64-bit words of one number, lowest first.

Arithmetic wraps at the full width. A ring of fewer bits ignores the rest, and must `truncate`
before it shows a value to anyone.
"""

import numpy as np
from numpy.typing import NDArray

from fedwarren.workers.mpc.kernels import kernel
from fedwarren.workers.mpc.prg import Bits, Words


def words_for(bits: int) -> int:
    return -(-bits // 64)


def add(x: Words, y: Words) -> Words:
    total = np.add(x, y, order="C")
    if (words := total.shape[-1]) > 1:
        _carry(total.reshape(-1, words), np.less(total, x, order="C").reshape(-1, words))
    return total


@kernel("u8[:, ::1], b1[:, ::1]")
def _carry(totals: Words, has_wrapped: Bits) -> None:
    for number in range(len(totals)):
        carry = np.uint64(0)
        for word in range(totals.shape[1]):
            totals[number, word] += carry
            carry = np.uint64(has_wrapped[number, word] | (totals[number, word] < carry))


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
