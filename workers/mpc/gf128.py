"""Arithmetic in GF(2**128), the binary polynomials modulo x**128 + x**7 + x**2 + x + 1.

An element is a row of two words, the low coefficients first. Adding is XOR.
"""

import numpy as np
from numpy.typing import NDArray

from fedwarren.workers.mpc.kernels import kernel
from fedwarren.workers.mpc.prg import Bits, Bytes, Words

BITS = 128
_MODULUS = 1 << BITS | 0b10000111


class LinearMap:
    """Takes a row of words to the sum of those terms whose bits it has set."""

    def __init__(self, terms: Words) -> None:
        self._by_byte = np.zeros((len(terms) // 8, 1, 2), np.uint64)
        for bit in terms.reshape(-1, 8, 1, 2).swapaxes(0, 1):
            self._by_byte = np.concatenate([self._by_byte, self._by_byte ^ bit], axis=1)

    def __call__(self, rows: Words) -> Words:
        sums = np.empty((len(rows), 2), np.uint64)
        _add_by_byte(self._by_byte, np.ascontiguousarray(rows).view(np.uint8), sums)
        return sums


def multiplier(factor: Words) -> LinearMap:
    """Multiplies elements by this one."""
    multiple, multiples = int.from_bytes(factor.tobytes(), "little"), []
    for _ in range(BITS):
        multiples.append(multiple.to_bytes(16, "little"))
        multiple = multiple << 1 ^ (multiple >> BITS - 1) * _MODULUS
    return LinearMap(np.frombuffer(b"".join(multiples), np.uint64).reshape(BITS, 2))


def coefficients(elements: Words) -> Bits:
    """The 128 bits of each element in turn, lowest first."""
    return np.unpackbits(elements.view(np.uint8), bitorder="little").view(np.bool_)


def power_sums(terms: Words) -> Words:
    """For each run of 128 terms, the sum of x**i times its i-th."""
    sums = np.empty((len(terms) // BITS, 2), np.uint64)
    _horner(terms.reshape(-1, BITS, 2), sums)
    return sums


@kernel("u8[:, ::1], i4[:, ::1], u8[:, ::1]")
def add_entries(table: Words, places: NDArray[np.int32], sums: Words) -> None:
    """Add to each sum the table's entries at its row of places."""
    for row in range(len(places)):
        low, high = sums[row, 0], sums[row, 1]
        for column in range(places.shape[1]):
            place = np.uint32(places[row, column])
            low ^= table[place, 0]
            high ^= table[place, 1]
        sums[row, 0], sums[row, 1] = low, high


@kernel("u8[:, :, ::1], u1[:, ::1], u8[:, ::1]")
def _add_by_byte(by_byte: Words, subsets: Bytes, sums: Words) -> None:
    for row in range(len(subsets)):
        low = high = np.uint64(0)
        for first in range(0, len(by_byte), 8):
            for byte in range(8):  # a fixed length, so that it is unrolled
                at = np.uint64(first + byte)
                low ^= by_byte[at, subsets[row, at], 0]
                high ^= by_byte[at, subsets[row, at], 1]
        sums[row, 0], sums[row, 1] = low, high


@kernel("u8[:, :, ::1], u8[:, ::1]")
def _horner(terms: Words, sums: Words) -> None:
    one, top, folded = np.uint64(1), np.uint64(63), np.uint64(0b10000111)
    for run in range(len(terms)):
        low = high = np.uint64(0)
        for power in range(BITS - 1, -1, -1):
            low, high = low << one ^ (high >> top) * folded, high << one | low >> top
            low ^= terms[run, power, 0]
            high ^= terms[run, power, 1]
        sums[run, 0], sums[run, 1] = low, high
