"""The hash that turns correlated or short secrets into independent pads.

It is TMMO, H(x, t) = P(P(x) ^ t) ^ P(x) with P an AES whose key is public, from Guo, Katz, Wang and
Yu, "Efficient and Secure Multiparty Computation from Fixed-Key Block Ciphers" (2020).

H(x, t) ^ t is P(y) ^ y for y = P(x) ^ t. So one guess at y is a guess at every hash under that P,
and a hit gives x, which in OT extension gives delta and with it all pads. Hence, as in libOTe's
SoftSpokenOT, P's key comes from a public stream and is replaced after `BLOCKS_PER_KEY` blocks. A
guess then succeeds with probability about BLOCKS_PER_KEY / 2**128, however long the session is.
"""

from itertools import product

import numpy as np

from fedwarren.workers.mpc.kernels import kernel
from fedwarren.workers.mpc.parameters import BLOCKS_PER_KEY
from fedwarren.workers.mpc.permutation import bytes_of, next_permutations
from fedwarren.workers.mpc.prg import Prg, Words


class TweakedHash:
    """One direction's hash. Its two ends hash batches of the same shapes, in the same order.

    A batch is `count` pads of `blocks` 128-bit blocks. It is cut into tiles of at most
    `BLOCKS_PER_KEY` blocks, and each tile takes the stream's next key. A block's tweak is its
    number in its tile, so no key meets a tweak twice.
    """

    def __init__(self, public_seed: bytes) -> None:
        self._key_stream = Prg(public_seed)

    def stretch(self, blocks: int, *sides: Words) -> Words:
        """Hash a whole batch of secrets, [count, 2], into pads: [side, block, count, 2].

        Several sides, such as an OT's two secrets, share their keys and tweaks.
        """
        count, height = sides[0].size // 2, min(blocks, BLOCKS_PER_KEY)
        width = BLOCKS_PER_KEY // height
        pads = np.empty((len(sides), blocks, 2 * count), np.uint64)
        permuted, tweaked, outer = np.empty((3, 2 * BLOCKS_PER_KEY + 8), np.uint64)
        tweaked[:2] = 0  # what the first block is chained to
        permuted_bytes, tweaked_bytes, outer_bytes = map(bytes_of, (permuted, tweaked[2:], outer))
        secrets_and_pads = list(zip((side.reshape(-1) for side in sides), pads, strict=True))
        corners = list(product(range(0, blocks, height), range(0, count, width)))
        # Keys are set up faster in one go than between tiles, which empty the cache.
        permutations = next_permutations(self._key_stream, len(corners))
        for (top, left), permute in zip(corners, permutations, strict=True):
            rows, columns = min(height, blocks - top), min(width, count - left)
            for secrets, own_pads in secrets_and_pads:
                tile = secrets[2 * left : 2 * (left + columns)]
                permute(tile.data.cast("B"), permuted_bytes)
                _add_tweaks(tile, permuted, rows, width, tweaked)
                permute(tweaked_bytes[: 16 * rows * columns], outer_bytes)
                _feed_forward(tweaked, outer, rows, columns, width, own_pads, top, left)
        return pads.reshape(len(sides), blocks, count, 2)


@kernel("i8, i8")
def _tweak(first: int, word: int) -> np.uint64:
    return np.uint64(0 if word & 1 else first + (word >> 1))


@kernel("u8[::1], u8[::1], i8, i8, u8[::1]")
def _add_tweaks(secrets: Words, permuted: Words, rows: int, width: int, tweaked: Words) -> None:
    """Write P(x) ^ t for each row's tweaks, from the second block of `tweaked` on."""
    for row in range(rows):
        line = tweaked[2 + row * secrets.size :]
        line[0], line[1] = permuted[0] ^ _tweak(row * width, 0), permuted[1]
        for word in range(secrets.size - 2):
            line[word + 2] = permuted[word + 2] ^ secrets[word] ^ _tweak(row * width + 1, word)


@kernel("u8[::1], u8[::1], i8, i8, i8, u8[:, ::1], i8, i8")
def _feed_forward(
    tweaked: Words,
    outer: Words,
    rows: int,
    columns: int,
    width: int,
    pads: Words,
    top: int,
    left: int,
) -> None:
    for row in range(rows):
        inputs, outputs = tweaked[2 * row * columns :], outer[2 * row * columns :]
        target = pads[top + row, 2 * left :]
        for word in range(2 * columns):
            inner = inputs[word + 2] ^ _tweak(row * width, word)
            target[word] = outputs[word] ^ inputs[word] ^ inner
