"""AES with a public key, as the random permutation that hashes are built from.

The permutation is AES-128's decryption. It is run in CBC mode, and the chaining is then undone,
because OpenSSL gives that mode the processor's widest instructions: up to three times ECB's speed.
"""

from collections.abc import Callable

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from fedwarren.workers.mpc.prg import Prg, Words

_ZERO_BLOCK = bytes(16)
_CBC = modes.CBC(_ZERO_BLOCK)

# Writes its first argument's blocks, permuted, into its second, which needs a spare block. Each
# comes XORed with the source block before it. Callers undo that in the loop that reads it.
Permute = Callable[[memoryview, memoryview], None]


def next_permutations(key_stream: Prg, count: int) -> list[Permute]:
    """Permutations under the stream's next keys."""
    keys = np.empty(count, "V16")
    key_stream.fill(keys)
    return [_permutation(key) for key in keys.tolist()]


def _permutation(key: bytes) -> Permute:
    decrypt = Cipher(algorithms.AES128(key), _CBC).decryptor().update_into

    def permute(source: memoryview, target: memoryview) -> None:
        decrypt(_ZERO_BLOCK, target)  # or the first block would be chained to the last call's
        decrypt(source, target)

    return permute


def bytes_of(words: Words) -> memoryview:
    return words.reshape(-1).data.cast("B")
