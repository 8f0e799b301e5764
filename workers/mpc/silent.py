"""Silent OT: random correlated OTs for about one bit each, from a few that are at hand.

Inputs: each side gives its blocks of `SEED_OTS` correlated OTs with random choices.
Learns: the sender gets a block q a transfer, and the receiver a random bit c and q ^ c * delta.
    Only trees' sums cross, from sender to receiver.
Follows: Yang, Weng, Lan, Zhang and Wang, "Ferret" (2020), semi-honest with regular noise. Each
    tree puts one error in the bits, and a public code adds ten of the seed's transfers to each
    leaf. Under LPN the bits look random. A round's first outputs seed the next and serve no other.
"""

from collections import deque
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fedwarren.workers.mpc.channel import Channel
from fedwarren.workers.mpc.kernels import kernel
from fedwarren.workers.mpc.parameters import LPN_SECRETS, LPN_TREE_DEPTH, LPN_TREES
from fedwarren.workers.mpc.prg import Bits, Bytes, Prg, Words
from fedwarren.workers.mpc.trees import Trees

_LEAVES = 1 << LPN_TREE_DEPTH
SEED_OTS = LPN_SECRETS + LPN_TREES * LPN_TREE_DEPTH
OTS_PER_ROUND = LPN_TREES * _LEAVES - SEED_OTS
# Outputs encoded in one go, so that their part of the code stays in the cache beside the secrets.
_TILE = 16_384
# The secrets in each row of the code, as in the paper. Known here, the loops over them unroll.
_TERMS = 10


@dataclass(frozen=True, repr=False)
class Transfers:
    """Correlated OTs: [transfer, 2] blocks and, at the receiver alone, their choice bits."""

    blocks: Words
    bits: Bits | None

    def __len__(self) -> int:
        return len(self.blocks)

    def __getitem__(self, part: slice) -> "Transfers":
        return Transfers(self.blocks[part], None if self.bits is None else self.bits[part])


class Stock:
    """One end of one direction. Both ends add rounds and take transfers in the same order."""

    def __init__(self, seed: Transfers, trees: Trees, code_seed: bytes) -> None:
        self._seed, self._trees, self._code = seed, trees, Prg(code_seed)
        # Each round's secrets, and its unused leaves. They are encoded only when taken.
        self._rounds: deque[tuple[Transfers, Transfers]] = deque()

    def __len__(self) -> int:
        return sum(len(leaves) for _, leaves in self._rounds)

    def send_round(self, channel: Channel, delta: Words) -> None:
        paths = self._seed.blocks[LPN_SECRETS:].reshape(LPN_TREES, LPN_TREE_DEPTH, 2)
        leaves = self._trees.send(channel, delta, paths, _LEAVES)
        self._add(Transfers(leaves.reshape(-1, 2), None))

    def receive_round(self, channel: Channel) -> None:
        paths = self._seed[LPN_SECRETS:]
        assert paths.bits is not None
        positions = paths.bits.reshape(LPN_TREES, -1) @ (1 << np.arange(LPN_TREE_DEPTH))
        blocks = paths.blocks.reshape(LPN_TREES, LPN_TREE_DEPTH, 2)
        leaves = self._trees.receive(channel, positions, blocks, _LEAVES)
        errors = np.zeros((_LEAVES, LPN_TREES), np.bool_)
        errors[positions, np.arange(LPN_TREES)] = True
        self._add(Transfers(leaves.reshape(-1, 2), errors.reshape(-1)))

    def take(self, most: int) -> Transfers:
        """The next transfers, as far as the oldest round has them."""
        secrets, leaves = self._rounds.popleft()
        if len(leaves) > most:
            self._rounds.appendleft((secrets, leaves[most:]))
        return self._encode(secrets, leaves[:most])

    def _add(self, leaves: Transfers) -> None:
        secrets = self._seed[:LPN_SECRETS]
        seed = self._encode(secrets, leaves[:SEED_OTS])
        # A copy, so that the round's memory is freed as soon as it is used up.
        self._seed = Transfers(seed.blocks.copy(), seed.bits)
        self._rounds.append((secrets, leaves[SEED_OTS:]))

    def _encode(self, secrets: Transfers, leaves: Transfers) -> Transfers:
        """Add the code's next rows to the leaves, in place. Any 16 bits number a secret."""
        terms = np.empty((_TILE, _TERMS), np.uint16)
        for start in range(0, len(leaves), _TILE):
            rows = terms[: len(leaves) - start]
            self._code.fill(rows)
            _add_blocks(rows, secrets.blocks, leaves.blocks[start:])
            if leaves.bits is not None and secrets.bits is not None:
                _add_bits(rows, secrets.bits.view(np.uint8), leaves.bits[start:].view(np.uint8))
        return leaves


@kernel("u2[:, ::1], u8[:, ::1], u8[:, ::1]")
def _add_blocks(terms: NDArray[np.uint16], secrets: Words, blocks: Words) -> None:
    for row in range(len(terms)):
        low, high = blocks[row, 0], blocks[row, 1]
        for term in range(_TERMS):
            low ^= secrets[terms[row, term], 0]
            high ^= secrets[terms[row, term], 1]
        blocks[row, 0], blocks[row, 1] = low, high


@kernel("u2[:, ::1], u1[::1], u1[::1]")
def _add_bits(terms: NDArray[np.uint16], secrets: Bytes, bits: Bytes) -> None:
    for row in range(len(terms)):
        bit = bits[row]
        for term in range(_TERMS):
            bit ^= secrets[terms[row, term]]
        bits[row] = bit
