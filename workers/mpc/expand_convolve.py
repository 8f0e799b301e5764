"""A public linear map that halves a vector over GF(2**128), and makes a sparse one look random.

This is the expand-convolute code of Raghuraman, Rindal and Tanguy, "Expand-Convolute Codes for
Pseudorandom Correlation Generators from LPN" (2023), as libOTe's `ExConvCode` has it for
`ExConv7x24`, which volePSI uses. The second half of the vector is convolved twice, and then seven
of its entries are added to each entry of the first half.
"""

import numpy as np
from numpy.typing import NDArray

from fedwarren.workers.mpc.gf128 import add_entries
from fedwarren.workers.mpc.kernels import kernel
from fedwarren.workers.mpc.parameters import CODE_SEED
from fedwarren.workers.mpc.prg import Prg, Words

# These define the code. libOTe's ConfigureCode.cpp has `accumulatorWeight` and `expanderWeight`,
# and its Expander.h takes the larger half of the latter from equal stretches of the vector.
TAPS = 24
REGULAR_PICKS, UNIFORM_PICKS = 4, 3
# `CoeffCtxGF128::mulConst` in libOTe's CoeffCtx.h. With sums alone, the 128 bit positions would be
# so many binary problems with their noise in the same places, which is far easier to solve.
MULTIPLIER = 4234123421

_REACH = TAPS + 1
_PICKS = REGULAR_PICKS + UNIFORM_PICKS

Draws = NDArray[np.uint32]


class Code:
    """The map from `2 * size` elements to `size`."""

    def __init__(self, size: int) -> None:
        self.size = size
        stream = Prg(CODE_SEED)
        # Bit k of `taps[turn, j]` says whether entry j adds in entry j - TAPS + k. The last few
        # rows are for the first entries again, into which the last ones wrap around. libOTe
        # reuses random bytes from row to row; here every tap has its own bit.
        self.taps = np.empty((2, size + _REACH), np.uint32)
        stream.fill(self.taps)
        self.taps[:, size:] &= np.uint32((1 << TAPS) - 1) >> np.arange(_REACH, dtype=np.uint32)
        draws = np.empty((size, _PICKS), np.uint32)
        stream.fill(draws)
        _scale(draws)
        self.picks = draws.view(np.int32)

    def compress(self, vector: Words) -> Words:
        """The image of a vector, which is written over its first half."""
        first, margin = vector[: self.size], np.zeros((_REACH, 2), np.uint64)
        padded = np.concatenate([margin, vector[self.size :], margin])
        # The first turn wraps around and the second spreads that, so each entry depends on all.
        # With one turn, two rows whose last picks cancel would depend on a fifth of the vector.
        for taps in self.taps:
            _convolve(padded, taps)
        add_entries(padded[_REACH:-_REACH], self.picks, first)
        return first


@kernel("u4[:, ::1]")
def _scale(picks: Draws) -> None:
    """Turn random words into places: one in each equal stretch, and the others anywhere."""
    size, shift = np.uint64(len(picks)), np.uint64(32)
    stretch = size // np.uint64(REGULAR_PICKS)
    for row in range(len(picks)):
        for pick in range(REGULAR_PICKS):
            picks[row, pick] = (picks[row, pick] * stretch >> shift) + np.uint64(pick) * stretch
        for pick in range(REGULAR_PICKS, _PICKS):
            picks[row, pick] = picks[row, pick] * size >> shift


@kernel("u8[:, ::1], u4[::1]")
def _convolve(padded: Words, taps: Draws) -> None:
    """In order, each entry adds the one `_REACH` before it, is multiplied, and adds its taps."""
    size, one = len(taps) - _REACH, np.uint64(1)
    for step in range(len(taps)):
        back, own = np.uint64(step), np.uint64(_REACH + (step if step < size else step - size))
        low, high = padded[own, 0], padded[own, 1]
        if step >= _REACH:  # the first entries are multiplied when the last ones reach them
            lower, upper = low ^ padded[back, 0], high ^ padded[back, 1]
            low, high, over = lower, upper, np.uint64(0)  # the multiplier is odd
            for power in range(1, 32):
                if MULTIPLIER >> power & 1:
                    up, down = np.uint64(power), np.uint64(64 - power)
                    low ^= lower << up
                    high ^= upper << up | lower >> down
                    over ^= upper >> down
            low ^= over ^ over << one ^ over << np.uint64(2) ^ over << np.uint64(7)
        chosen = np.uint64(taps[back])
        for tap in range(TAPS):
            mask = -(chosen >> np.uint64(tap) & one)
            low ^= padded[back + np.uint64(tap + 1), 0] & mask
            high ^= padded[back + np.uint64(tap + 1), 1] & mask
        padded[own, 0], padded[own, 1] = low, high
