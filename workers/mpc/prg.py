"""Secret randomness: the operating system's generator, stretched by AES-CTR."""

import os
from typing import Any

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from numpy.typing import NDArray

from fedwarren.workers.mpc.parameters import SEED_BYTES

Words = NDArray[np.uint64]
Bits = NDArray[np.bool_]
Bytes = NDArray[np.uint8]


class Prg:
    """The AES-128-CTR stream of one seed. It only ever moves forward."""

    def __init__(self, seed: bytes) -> None:
        cipher = Cipher(algorithms.AES128(seed), modes.CTR(bytes(16)))
        # xor_into(source, target) writes source ^ stream. Hot loops call it on ready buffers.
        self.xor_into = cipher.encryptor().update_into

    def fill(self, array: NDArray[Any]) -> None:
        """Overwrite a contiguous array with the next bytes of the stream."""
        target = array.reshape(-1, copy=False).view(np.uint8).data
        self.xor_into(bytes(len(target)), target)


def random_words(shape: int | tuple[int, ...]) -> Words:
    words = np.empty(shape, np.uint64)
    Prg(os.urandom(SEED_BYTES)).fill(words)
    return words


def random_bits(count: int) -> Bits:
    packed = random_words(-(-count // 64)).view(np.uint8)
    return np.unpackbits(packed, count=count).view(np.bool_)
