"""Small functions of both parties' bits, looked up in a table into shares.

Inputs: for each look-up, the sender and the receiver each give up to eight bits.
Learns: each gets an XOR share of the function's outputs. The sender's is a random mask of its own
    choice, and it sees nothing of the receiver's bits. The receiver sees one entry for each output
    under that mask. Every other entry is under a bit of a pad that it didn't choose, and no bit of
    a pad covers two entries.
Follows: the SP-LUT of Dessouky et al., "Pushing the Communication Barrier in Secure Computation
    using Lookup Tables" (2017), on the 1-of-N OT from log N OTs of Naor and Pinkas (1999).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fedwarren.workers.mpc.kernels import kernel
from fedwarren.workers.mpc.ot import Session
from fedwarren.workers.mpc.prg import Bytes, random_words

Ints = NDArray[np.integer]


@dataclass(frozen=True, repr=False)
class Choices:
    """What the receiver keeps between `choose` and `open`."""

    inputs: Bytes
    pads: Bytes


class TruthTable:
    """`function(sender's bits, receiver's bits)`, whose value has a bit for each output.

    Output i depends on the receiver's bits in the mask `reads[i]`, and has an entry for each of
    their values. The receiver calls `choose`, the sender `seal`, and the receiver `open`.
    """

    def __init__(self, function: Callable[[Ints, Ints], Ints], reads: Sequence[int]) -> None:
        every = np.arange(256, dtype=np.uint8)
        entries = [(output, read & every) for output, read in enumerate(reads)]
        # For each entry, its output and the receiver's bits that lead to it.
        outputs, choices = np.array(
            [(output, choice) for output, found in entries for choice in np.unique(found)], np.uint8
        ).T
        self._places = np.stack(
            [
                np.argmax((outputs == i) & (choices == found[:, None]), axis=1)
                for i, found in entries
            ]
        )
        # One OT for each bit that is read.
        bits = np.uint8(1) << every[:8]
        self._bits = bits[bits & np.bitwise_or.reduce(choices) != 0, None]
        self.transfers, self.bytes = len(self._bits), -(-len(outputs) // 8)

        def packed(by_entry: Ints) -> Bytes:
            return np.ascontiguousarray(np.packbits(by_entry, axis=-1, bitorder="little"))

        self._tables = packed(function(np.arange(256)[:, None], choices.astype(int)) >> outputs & 1)
        self._masks = packed(every[: 1 << len(reads), None] >> outputs & 1)
        # The entries that each OT's first pad covers, and those that its second does.
        is_read = np.array(reads, np.uint8)[outputs] & self._bits
        self._covers = packed(np.stack([is_read & ~choices, is_read & choices]))

    def choose(self, session: Session, inputs: Bytes) -> Choices:
        """Ask for an entry in each look-up. This sends, and waits for nothing."""
        pads = session.receive_random(inputs.reshape(-1) & self._bits != 0, self.bytes)
        return Choices(inputs, pads)

    def seal(self, pads: tuple[Bytes, Bytes], inputs: Bytes) -> tuple[Bytes, Bytes]:
        """From `Session.send_random`'s pads, the tables to send and the sender's shares."""
        random = random_words(-(-inputs.size // 8)).view(np.uint8)[: inputs.size]
        shares = random & np.uint8(len(self._masks) - 1)
        sealed = self._tables.take(inputs.reshape(-1), axis=0) ^ self._masks.take(shares, axis=0)
        for side, covers in zip(pads, self._covers, strict=True):
            _add_pads(sealed, side, covers)
        return sealed, shares.reshape(inputs.shape)

    def open(self, choices: Choices, sealed: Bytes) -> Bytes:
        """The receiver's shares. This overwrites `sealed`."""
        _add_pads(sealed, choices.pads, self._covers[0] | self._covers[1])
        shares = np.zeros(choices.inputs.size, np.uint8)
        _read_entries(sealed, self._places, choices.inputs.reshape(-1), shares)
        return shares.reshape(choices.inputs.shape)


def _add_pads(tables: Bytes, pads: Bytes, covers: Bytes) -> None:
    """XOR into [look-up, byte] the covering part of each pad, [OT and look-up, byte]."""
    _xor_covered(tables.reshape(-1), pads.reshape(len(covers), -1), np.tile(covers, 256))


@kernel("u1[::1], u1[:, ::1], u1[:, ::1]")
def _xor_covered(tables: Bytes, pads: Bytes, covers: Bytes) -> None:
    # `covers` repeats for many look-ups, so that the inner loop is long enough to vectorize.
    for start in range(0, tables.size, covers.shape[1]):
        target = tables[start : start + covers.shape[1]]
        for transfer in range(len(pads)):
            pad, cover = pads[transfer, start:], covers[transfer]
            for byte in range(target.size):
                target[byte] ^= pad[byte] & cover[byte]


@kernel("u1[:, ::1], i8[:, ::1], u1[::1], u1[::1]")
def _read_entries(tables: Bytes, places: Ints, inputs: Bytes, shares: Bytes) -> None:
    for output in range(len(places)):
        for lookup in range(len(tables)):
            place = places[output, inputs[lookup]]
            shares[lookup] |= (tables[lookup, place >> 3] >> (place & 7) & 1) << output
