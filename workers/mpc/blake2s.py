"""BLAKE2s (RFC 7693) of millions of short messages, side by side in the processor's vectors."""

import hashlib

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fedwarren.workers.arrays import from_numpy
from fedwarren.workers.mpc.kernels import kernel
from fedwarren.workers.mpc.text_bytes import text_bytes

BLOCK_BYTES = 64
_LANES = 256  # so that the working state stays in the first-level cache
_BATCH = 8192

_IV = np.frombuffer(
    bytes.fromhex("6a09e667 bb67ae85 3c6ef372 a54ff53a 510e527f 9b05688c 1f83d9ab 5be0cd19"), ">u4"
).astype(np.uint32)
_PLAIN_32_BYTE_DIGEST = 0x01010020
_STATE_WORDS = "048c 159d 26ae 37bf 05af 16bc 278d 349e"
_MESSAGE_WORDS = (
    "0123456789abcdef ea489fd61c02b753 b8c052fdae367194 7931dcbe265a40f8 905724afe1bc683d "
    "2c6a0b834d75fe19 c51fed4a0763928b db7ec13950f4862a 6fe9b308c2d714a5 a2847615fb9e3cd0"
)
# A row for each of the 80 mixing steps: the four state words and two message words that it uses.
_SCHEDULE = np.array(
    [
        [int(digit, 16) for digit in state + message[2 * step : 2 * step + 2]]
        for message in _MESSAGE_WORDS.split()
        for step, state in enumerate(_STATE_WORDS.split())
    ],
    np.uint8,
)


def hash_blocks(
    blocks: NDArray[np.uint8],
    salts: NDArray[np.uint64],
    person: bytes,
    words: int,
    lengths: NDArray[np.int64] | None = None,
) -> NDArray[np.uint64]:
    """Hash each 64-byte row, or its first `lengths[row]` bytes where the rest are zero.

    Each row has its own salt, and all share the 8-byte personalisation. Column `row` of the
    result holds the first `words` little-endian 64-bit words of that row's digest.
    """
    start = _IV ^ np.array([_PLAIN_32_BYTE_DIGEST, *[0] * 5, *np.frombuffer(person, "<u4")], "u4")
    if lengths is None:
        lengths = np.full(len(blocks), BLOCK_BYTES)
    digests = np.empty((words, len(blocks)), np.uint64)
    state, message = _scratch()
    _compress(blocks.view(np.uint32), lengths, salts, start, state, message, digests)
    digests[2:3] ^= salts  # the start is fed forward, and there it differs from row to row
    return digests


def hash_texts(texts: pa.LargeStringArray, salt: bytes, person: bytes) -> NDArray[np.uint64]:
    """Hash the UTF-8 bytes of each text into a row of four little-endian 64-bit words."""
    digests = np.empty((len(texts), 4), np.uint64)
    salts = np.repeat(np.frombuffer(salt, "<u8"), _BATCH)
    for start in range(0, len(texts), _BATCH):
        batch, rows = texts[start : start + _BATCH], digests[start : start + _BATCH]
        blocks, lengths = text_bytes(batch, 0, BLOCK_BYTES)
        rows[:] = hash_blocks(blocks, salts[: len(batch)], person, 4, lengths).T
        long = np.flatnonzero(lengths > BLOCK_BYTES)
        if long.size:
            hashes = [
                hashlib.blake2s(text, salt=salt, person=person).digest()
                for text in batch.take(from_numpy(long)).view(pa.large_binary()).to_pylist()
            ]
            rows[long] = np.frombuffer(b"".join(hashes), "<u8").reshape(-1, 4)
    return digests


def _scratch() -> NDArray[np.uint32]:
    """Room for the state and message. Vectors that straddle cache lines are a quarter slower."""
    spare = np.empty(2 * 16 * _LANES + 16, np.uint32)
    return spare[-spare.ctypes.data % 64 // 4 :][: 2 * 16 * _LANES].reshape(2, 16, _LANES)


@kernel(
    "uint32[:, ::1], int64[::1], uint64[::1], uint32[::1], "
    "uint32[:, ::1], uint32[:, ::1], uint64[:, ::1]"
)
def _compress(
    blocks: NDArray[np.uint32],
    lengths: NDArray[np.int64],
    salts: NDArray[np.uint64],
    start: NDArray[np.uint32],
    state: NDArray[np.uint32],
    message: NDArray[np.uint32],
    digests: NDArray[np.uint64],
) -> None:
    for first in range(0, len(blocks), _LANES):
        lanes = min(_LANES, len(blocks) - first)
        for word in range(8):
            for lane in range(_LANES):
                state[word, lane] = start[word]
                state[word + 8, lane] = _IV[word]
        for lane in range(lanes):
            row = np.uint64(first + lane)
            for word in range(16):
                message[word, lane] = blocks[row, word]
            state[4, lane] ^= salts[row]
            state[5, lane] ^= salts[row] >> 32
            state[12, lane] ^= lengths[row]
            state[14, lane] ^= 0xFFFFFFFF  # the last block

        for step in range(len(_SCHEDULE)):
            i, j, k = _SCHEDULE[step, 0], _SCHEDULE[step, 1], _SCHEDULE[step, 2]
            m, x, y = _SCHEDULE[step, 3], _SCHEDULE[step, 4], _SCHEDULE[step, 5]
            for lane in range(_LANES):
                # Numba widens every result to 64 bits; the casts keep the vectors at 32.
                a = np.uint32(state[i, lane] + state[j, lane] + message[x, lane])
                d = np.uint32(state[m, lane] ^ a)
                d = np.uint32(d >> 16 | d << 16)
                c = np.uint32(state[k, lane] + d)
                b = np.uint32(state[j, lane] ^ c)
                b = np.uint32(b >> 12 | b << 20)
                a = np.uint32(a + b + message[y, lane])
                d = np.uint32(d ^ a)
                d = np.uint32(d >> 8 | d << 24)
                c = np.uint32(c + d)
                b = np.uint32(b ^ c)
                state[i, lane], state[j, lane] = a, b >> 7 | b << 25
                state[k, lane], state[m, lane] = c, d

        for word in range(len(digests)):
            low, high = 2 * word, 2 * word + 1
            for lane in range(lanes):
                row = np.uint64(first + lane)
                lower = np.uint64(start[low] ^ state[low, lane] ^ state[low + 8, lane])
                upper = np.uint64(start[high] ^ state[high, lane] ^ state[high + 8, lane])
                digests[word, row] = upper << 32 | lower
