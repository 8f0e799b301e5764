"""The hash that turns correlated or short keys into independent pads.

It is TMMO, H(x, t) = P(P(x) ^ t) ^ P(x) with P a fixed-key AES, from Guo, Katz, Wang and Yu,
"Efficient and Secure Multiparty Computation from Fixed-Key Block Ciphers" (2020).
"""

from typing import Any

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from numpy.typing import NDArray

from workers.mpc.prg import Words

# A tweak is (position, batch), with the block number above bit 40 of both halves. So all three
# can be read back from it, and numpy can add the block number to a flat array.
_BLOCK_SHIFT = np.uint64(40)


class TweakedHash:
    """One direction's hash. Its sender and receiver take tweaks in step, so none is used twice."""

    def __init__(self, public_key: bytes) -> None:
        self._encrypt = Cipher(algorithms.AES128(public_key), modes.ECB()).encryptor().update_into
        self._batches = 0

    def fresh_tweaks(self, positions: NDArray[np.integer[Any]]) -> Words:
        """Unused tweaks, [key, 2], for the keys at these positions of a new batch."""
        self._batches += 1
        tweaks = np.empty((positions.size, 2), np.uint64)
        tweaks[:, 0] = positions
        tweaks[:, 1] = self._batches
        return tweaks

    def stretch(self, keys: Words, tweaks: Words, blocks: int) -> Words:
        """The first `blocks` 128-bit blocks of each key's pad, shaped [block, key, 2]."""
        numbers = np.arange(blocks, dtype=np.uint64)[:, None] << _BLOCK_SHIFT
        permuted = self._permute(keys).reshape(1, -1)
        tweaked = permuted ^ tweaks.reshape(1, -1)
        pads = self._permute(tweaked ^ numbers if blocks > 1 else tweaked)
        pads ^= permuted
        return pads.reshape(blocks, -1, 2)

    def block(self, keys: Words, tweaks: Words, numbers: NDArray[np.integer[Any]]) -> Words:
        """One block of each key's pad, the same as `stretch` gives, shaped [key, 2]."""
        numbered = tweaks ^ (numbers.astype(np.uint64) << _BLOCK_SHIFT).repeat(2).reshape(-1, 2)
        pads: Words = self.stretch(keys, numbered, 1)[0]
        return pads

    def _permute(self, blocks: Words) -> Words:
        permuted = np.empty(blocks.size + 2, np.uint64)  # the library wants a spare block
        self._encrypt(blocks.reshape(-1).view(np.uint8).data, permuted.view(np.uint8).data)
        return permuted[:-2].reshape(blocks.shape)
