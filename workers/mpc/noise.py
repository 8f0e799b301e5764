"""Whole-number noise from the operating system's generator, with no rounding in its law."""

import os

import numpy as np
from numpy.typing import NDArray

from fedwarren.workers.mpc.prg import Bits


def two_sided_geometric(count: int, scale: int) -> NDArray[np.int64]:
    """Independent draws, each k with probability in proportion to exp(-|k| / scale)."""
    up, down = _geometric(2 * count, scale).reshape(2, count)
    difference: NDArray[np.int64] = up - down
    return difference


def _geometric(count: int, scale: int) -> NDArray[np.int64]:
    """The successes before the first failure of `_succeeds`."""
    successes, going = np.zeros(count, np.int64), np.arange(count)
    while len(going := going[_succeeds(len(going), scale)]):
        successes[going] += 1
    return successes


def _succeeds(count: int, scale: int) -> Bits:
    """True with probability exp(-1 / scale).

    Follows: algorithm 1 of Canonne, Kamath and Steinke, "The Discrete Gaussian for Differential
        Privacy" (2020). Trial k passes one time in k * scale, and the first to fail must be odd.
    """
    is_odd, going, trial = np.ones(count, np.bool_), np.arange(count), 1
    while len(going := going[_below(len(going), trial * scale) == 0]):
        is_odd[going] ^= True
        trial += 1
    return is_odd


def _below(count: int, limit: int) -> NDArray[np.uint32]:
    """Uniform numbers under a limit. A draw that would favour the low ones is made again."""
    draws, again = np.empty(count, np.uint32), np.arange(count)
    while len(again):
        draws[again] = np.frombuffer(os.urandom(4 * len(again)), np.uint32)
        again = again[draws[again] < (1 << 32) % limit]
    return draws % np.uint32(limit)
