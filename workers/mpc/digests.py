"""What is derived from digests: rows of four words from a freshly salted hash.

The first two words stand for what was hashed. The last two are four draws of 32 bits: three for a
store's entries, and one for a piece of the set.
"""

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from numpy.typing import NDArray

from fedwarren.workers.mpc.blake2s import hash_blocks
from fedwarren.workers.mpc.kernels import kernel
from fedwarren.workers.mpc.prg import Words

_BATCH = 8192


def three_places(digests: Words, size: int) -> NDArray[np.int32]:
    """Three different numbers below `size` for each digest."""
    places = np.empty((len(digests), 3), np.int32)
    _draw_places(digests.view(np.uint32), size, places)
    return places


def piece_numbers(digests: Words, pieces: int) -> NDArray[np.uint16]:
    """A number below `pieces` for each digest, independent of its places."""
    return (digests.view(np.uint32)[:, 7] * np.uint64(pieces) >> np.uint64(32)).astype(np.uint16)


def encrypt_digests(key: bytes, digests: Words) -> Words:
    """AES of the first two words of each."""
    blocks = np.empty((len(digests) + 1, 2), np.uint64)  # AES wants a spare block
    cipher = Cipher(algorithms.AES128(key), modes.ECB()).encryptor()
    cipher.update_into(digests.view("V16")[:, 0].copy().view(np.uint8).data, blocks.data.cast("B"))
    return blocks[:-1]


def hash_pairs(digests: Words, values: Words, person: bytes, hashes: Words) -> None:
    """Hash each digest with its value of two words, into `hashes[:, row]`, which may be itself."""
    words = len(hashes)
    blocks, salts = np.zeros((_BATCH, 8), np.uint64), np.zeros(_BATCH, np.uint64)
    # Copying whole items is several times faster than copying their words.
    first, second = blocks.view("V32")[:, 0], blocks.view("V16")[:, 2]
    for start in range(0, len(digests), _BATCH):
        batch, size = slice(start, start + _BATCH), min(_BATCH, len(digests) - start)
        first[:size] = digests[batch].view("V32")[:, 0]
        second[:size] = values[batch].view("V16")[:, 0]
        hashes[:, batch] = hash_blocks(blocks[:size].view(np.uint8), salts[:size], person, words)


@kernel("u4[:, ::1], i8, i4[:, ::1]")
def _draw_places(draws: NDArray[np.uint32], size: int, places: NDArray[np.int32]) -> None:
    for row in range(len(draws)):
        first = draws[row, 4] * size >> 32
        second = draws[row, 5] * (size - 1) >> 32
        third = draws[row, 6] * (size - 2) >> 32
        second += second >= first
        third += third >= min(first, second)
        third += third >= max(first, second)
        places[row, 0], places[row, 1], places[row, 2] = first, second, third
