"""The hash that turns correlated or short secrets into independent pads.

It is TMMO, H(x, t) = P(P(x) ^ t) ^ P(x) with P an AES whose key is public, from Guo, Katz, Wang and
Yu, "Efficient and Secure Multiparty Computation from Fixed-Key Block Ciphers" (2020).

H(x, t) ^ t is P(y) ^ y for y = P(x) ^ t. So one guess at y is a guess at every hash under that P,
and a hit gives x, which in OT extension gives delta and with it all pads. Hence, as in libOTe's
SoftSpokenOT, P's key comes from a public stream and is replaced after `BLOCKS_PER_KEY` blocks. A
guess then succeeds with probability about BLOCKS_PER_KEY / 2**128, however long the session is.
"""

from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from numpy.typing import NDArray

from fedwarren.workers.mpc.kernels import kernel
from fedwarren.workers.mpc.parameters import BLOCKS_PER_KEY
from fedwarren.workers.mpc.prg import Prg, Words

_ECB = modes.ECB()

Indices = NDArray[np.int64]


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
        count = sides[0].size // 2
        height, width, aes_keys = self._next_tiles(count, blocks)
        pads = np.empty((len(sides), blocks, 2 * count), np.uint64)
        # AES wants a spare block in what it writes to.
        permuted, tweaked, outer = np.empty((3, 2 * BLOCKS_PER_KEY + 8), np.uint64)
        permuted_bytes, tweaked_bytes, outer_bytes = map(_bytes, (permuted, tweaked, outer))
        secrets_and_pads = list(zip(map(_bytes, sides), pads, strict=True))
        corners = product(range(0, blocks, height), range(0, count, width))
        # Keys are set up faster in one go than between tiles, which empty the cache.
        permutations = list(map(_permutation, aes_keys.flat))
        for (top, left), permute in zip(corners, permutations, strict=True):
            rows, columns = min(height, blocks - top), min(width, count - left)
            for secrets, own_pads in secrets_and_pads:
                permute(secrets[16 * left : 16 * (left + columns)], permuted_bytes)
                _add_tweaks(permuted, rows, columns, width, tweaked)
                permute(tweaked_bytes[: 16 * rows * columns], outer_bytes)
                _feed_forward(outer, permuted, rows, columns, own_pads, top, left)
        return pads.reshape(len(sides), blocks, count, 2)

    def pick(
        self, count: int, blocks: int, secrets: Words, positions: Indices, numbers: Indices
    ) -> Words:
        """Of what `stretch` gives, only block `numbers[i]` of pad `positions[i]`: [i, 2]."""
        height, width, aes_keys = self._next_tiles(count, blocks)
        (bands, rows), (columns, places) = np.divmod(numbers, height), np.divmod(positions, width)
        tiles = bands * aes_keys.shape[1] + columns
        order = np.argsort(tiles)
        ends = (16 * np.bincount(tiles, minlength=aes_keys.size).cumsum()).tolist()
        # Every key is set up, used or not, so that the time taken doesn't follow the positions.
        runs = list(zip(map(_permutation, aes_keys.flat), [0, *ends], ends, strict=False))

        def permute_runs(source: Words) -> Words:
            target = np.empty((len(source) + 1, 2), np.uint64)
            source_bytes, target_bytes = _bytes(source), _bytes(target)
            for permute, start, end in runs:
                permute(source_bytes[start:end], target_bytes[start:])
            return target[:-1]

        permuted = permute_runs(secrets.reshape(-1, 2).take(order, axis=0))
        tweaked = permuted.copy()
        tweaked[:, 0] ^= (rows * width + places)[order].astype(np.uint64)
        pads = np.empty_like(permuted)
        pads.view("V16")[order] = (permute_runs(tweaked) ^ permuted).view("V16")
        return pads

    def _next_tiles(self, count: int, blocks: int) -> tuple[int, int, NDArray[np.void]]:
        """A tile's height in blocks and width in pads, and an unused AES key for each tile."""
        height = min(blocks, BLOCKS_PER_KEY)
        width = BLOCKS_PER_KEY // height
        aes_keys = np.empty((-(-blocks // height), -(-count // width)), "V16")
        self._key_stream.fill(aes_keys)
        return height, width, aes_keys


def _permutation(aes_key: np.void) -> Callable[[Any, Any], int]:
    return Cipher(algorithms.AES128(aes_key.tobytes()), _ECB).encryptor().update_into


def _bytes(words: Words) -> memoryview:
    return words.reshape(-1).data.cast("B")


@kernel("u8[::1], i8, i8, i8, u8[::1]")
def _add_tweaks(permuted: Words, rows: int, columns: int, width: int, tweaked: Words) -> None:
    for row in range(rows):
        line = tweaked[2 * row * columns :]
        for column in range(columns):
            line[2 * column] = permuted[2 * column] ^ np.uint64(row * width + column)
            line[2 * column + 1] = permuted[2 * column + 1]


@kernel("u8[::1], u8[::1], i8, i8, u8[:, ::1], i8, i8")
def _feed_forward(
    outer: Words, permuted: Words, rows: int, columns: int, pads: Words, top: int, left: int
) -> None:
    for row in range(rows):
        line, target = outer[2 * row * columns :], pads[top + row, 2 * left :]
        for word in range(2 * columns):
            target[word] = line[word] ^ permuted[word]
