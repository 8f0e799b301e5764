"""Many oblivious pseudorandom functions at once, from one OT extension.

Inputs: the receiver gives one input for each function; the sender gives nothing.
Learns: the receiver gets each function's value at its input, and nothing of the value anywhere
    else. The sender gets the means to evaluate every function anywhere, and nothing of the
    inputs. Both see how many functions there are.
Follows: Kolesnikov, Kumaresan, Rosulek and Trieu, "Efficient Batched Oblivious PRF with
    Applications to Private Set Intersection" (2016), with AES as the code and BLAKE2s as the hash.

With code C and the sender's secret bits s, function j is F(j, x) = H(j, x ^ q[j] ^ (C(x) & s)). The
extension gives the sender q[j] = t[j] ^ (C(r[j]) & s), so the receiver's r[j] ^ t[j] is what H
takes at its input r[j]. At any other input at least 128 bits of s stand in the way.

The paper's H doesn't take x. A sender that chose s = 0 would then know each of the receiver's
values without knowing its input. Nothing checks that the receiver sends codewords, and one that
doesn't can learn s from values that it is shown.

An input is a row of two 64-bit words from a hash. Inputs must differ beyond their lowest two bits.
A value is a column of two 64-bit words.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from numpy.typing import NDArray

from fedwarren.workers.mpc.blake2s import hash_blocks
from fedwarren.workers.mpc.channel import Channel
from fedwarren.workers.mpc.ot import Session
from fedwarren.workers.mpc.parameters import (
    CODE_BITS,
    OPRF_DOMAIN,
    OPRFS_PER_MESSAGE,
    OPRFS_PER_PASS,
    SEED_BYTES,
)
from fedwarren.workers.mpc.prg import Prg, Words, random_bits, random_words
from fedwarren.workers.mpc.transpose import transpose_bits

_CODE_WORDS = CODE_BITS // 64


def receive(channel: Channel, inputs: Words) -> Words:
    """The value of function j at `inputs[j]`, for every j."""
    seeds = Session.on(channel).send_random(CODE_BITS, SEED_BYTES)
    code = _Code(channel.receive("oprf/code", np.uint64, (2,)))
    zero_rows, one_rows = (_stream_rows(side, len(inputs)) for side in seeds)
    values = np.empty((2, len(inputs)), np.uint64)
    for functions, pads, masks in zip(_messages(len(inputs)), zero_rows, one_rows, strict=True):
        masks ^= pads
        masks ^= code.encode(inputs[functions])
        channel.send("oprf/extend", masks)
        numbers = np.arange(functions.start, functions.stop)
        values[:, functions] = _hash(numbers, inputs[functions], pads)
    return values


class Sender:
    """The keys of `count` functions, set up while the peer calls `receive`."""

    def __init__(self, channel: Channel, count: int) -> None:
        secret = random_bits(CODE_BITS)
        seeds = Session.on(channel).receive_random(secret, SEED_BYTES)
        code_key = random_words(2)
        channel.send("oprf/code", code_key)
        self._code = _Code(code_key)
        # Repeated for each row, as numpy is slow to broadcast so short an axis.
        packed = np.packbits(secret, bitorder="little").view(np.uint64)
        self._secret = np.tile(packed, (OPRFS_PER_MESSAGE, 1))
        self._keys = np.empty((count, _CODE_WORDS), np.uint64)
        for functions, pads in zip(_messages(count), _stream_rows(seeds, count), strict=True):
            masks = channel.receive("oprf/extend", np.uint64, pads.shape)
            masks &= self._secret[: len(masks)]
            np.bitwise_xor(pads, masks, out=self._keys[functions])

    def evaluate(self, functions: NDArray[np.int32], inputs: Words) -> Words:
        """The value of function `functions[i, c]` at `inputs[i]`, as [word, c, i]."""
        values = np.empty((2, functions.shape[1], len(inputs)), np.uint64)
        for batch in _messages(len(inputs)):
            selected = self._code.encode(inputs[batch])
            selected &= self._secret[: len(selected)]
            for column, chosen in enumerate(functions[batch].T):
                rows = self._keys.take(chosen, axis=0)
                rows ^= selected
                values[:, column, batch] = _hash(chosen, inputs[batch], rows)
        return values


class _Code:
    """The pseudorandom code: AES of an input with 0, 1, 2 and 3 added to its lowest bits."""

    _BLOCKS = CODE_BITS // 128

    def __init__(self, key: Words) -> None:
        self._cipher = Cipher(algorithms.AES128(key.tobytes()), modes.ECB()).encryptor()
        self._counters = np.zeros((OPRFS_PER_MESSAGE, _CODE_WORDS), np.uint64)
        self._counters[:, ::2] = np.arange(self._BLOCKS)
        # AES wants spare room.
        self._buffer = np.empty((OPRFS_PER_MESSAGE + 1, _CODE_WORDS), np.uint64)

    def encode(self, inputs: Words) -> Words:
        """The codewords, which the next call overwrites."""
        blocks = inputs.repeat(self._BLOCKS, axis=0).reshape(-1, _CODE_WORDS)
        blocks ^= self._counters[: len(blocks)]
        self._cipher.update_into(blocks.data.cast("B"), self._buffer.data.cast("B"))
        return self._buffer[: len(blocks)]


def _messages(count: int) -> list[slice]:
    return [
        slice(start, min(start + OPRFS_PER_MESSAGE, count))
        for start in range(0, count, OPRFS_PER_MESSAGE)
    ]


def _stream_rows(seeds: NDArray[np.uint8], count: int) -> Iterator[Words]:
    """Row j holds bit j of every seed's stream. The rows come a message at a time."""
    streams = [Prg(seed.tobytes()).xor_into for seed in seeds]
    columns = np.empty((CODE_BITS, -(-min(count, OPRFS_PER_PASS) // 64)), np.uint64)
    targets: Sequence[memoryview] = [column.data for column in columns.view(np.uint8)]
    zeros = bytes(len(targets[0]))
    for start in range(0, count, OPRFS_PER_PASS):
        for stream, target in zip(streams, targets, strict=True):
            stream(zeros, target)
        rows = transpose_bits(columns)
        for message in _messages(min(OPRFS_PER_PASS, count - start)):
            yield rows[message]


def _hash(functions: NDArray[np.integer], inputs: Words, rows: Words) -> Words:
    """H, which overwrites `rows`. They fill a block of BLAKE2s, so the inputs are XORed in."""
    for word in range(2):
        rows[:, word] ^= inputs[:, word]
    return hash_blocks(rows.view(np.uint8), functions.astype(np.uint64), OPRF_DOMAIN, 2)
