"""OT extension: any number of correlated OTs from 128 base OTs, at four bytes each.

Inputs: the receiver gives a choice bit c a transfer. The sender has one secret 128-bit delta.
Learns: the sender gets a random block q a transfer, and the receiver q ^ c * delta. The sender
    sees the choices only under a stream whose seed it lacks; the receiver sees nothing of delta.
Follows: Roy, "SoftSpokenOT" (2022), semi-honest, with the repetition code and k = 4. With k = 1
    it is IKNP, which sends four times as much.
"""

import hashlib
import os

import numpy as np

from fedwarren.workers.mpc.kernels import kernel
from fedwarren.workers.mpc.parameters import BASE_OTS, SEED_BYTES, SEED_TREE_DEPTH, SEED_TREE_DOMAIN
from fedwarren.workers.mpc.prg import Bits, Bytes, Prg, Words
from fedwarren.workers.mpc.transpose import transpose_bits

TREES = BASE_OTS // SEED_TREE_DEPTH
LEAVES = 1 << SEED_TREE_DEPTH


class ExtensionReceiver:
    """Holds every leaf of 32 seed trees."""

    def __init__(self, key_pairs: Bytes) -> None:
        nodes = np.frombuffer(os.urandom(TREES * SEED_BYTES), np.uint8).reshape(TREES, 1, -1)
        # For the sender: each level's XOR of left children and of right, under the base OT keys.
        self.level_sums = key_pairs.reshape(SEED_TREE_DEPTH, TREES, 2, SEED_BYTES).copy()
        for level in range(SEED_TREE_DEPTH):
            children = _children(nodes)
            self.level_sums[level] ^= np.bitwise_xor.reduce(children, axis=2)
            nodes = children.reshape(TREES, -1, SEED_BYTES)
        self._streams = _streams(nodes)

    def extend(self, choices: Bits) -> tuple[Words, Words]:
        """Return the corrections to send, and a block for each choice."""
        packed = np.zeros(-(-choices.size // 64), np.uint64)
        packed.view(np.uint8)[: -(-choices.size // 8)] = np.packbits(choices, bitorder="little")
        rows, totals = _expand(self._streams, packed.size)
        return totals ^ packed, transpose_bits(rows)[: choices.size]


class ExtensionSender:
    """Holds all but one leaf of each tree. The missing leaves' numbers spell delta."""

    def __init__(self, base_choices: Bits, chosen_keys: Bytes, level_sums: Bytes) -> None:
        trees = np.arange(TREES)
        sides = base_choices.reshape(SEED_TREE_DEPTH, TREES).astype(np.intp)
        keys = chosen_keys.reshape(SEED_TREE_DEPTH, TREES, SEED_BYTES)
        missing = np.zeros(TREES, np.intp)
        nodes = np.zeros((TREES, 1, SEED_BYTES), np.uint8)
        for level, side in enumerate(sides):
            # The missing node's children are junk. The level's sum mends the one on our side.
            children = _children(nodes)
            known = np.bitwise_xor.reduce(children[trees, side], axis=1)
            children[trees, side, missing] ^= known ^ level_sums[level, trees, side] ^ keys[level]
            missing |= (1 - side) << level
            nodes = children.reshape(TREES, -1, SEED_BYTES)
        # Renumbered so that the missing leaf is leaf 0, which no row includes.
        self._streams = _streams(nodes[trees[:, None], np.arange(LEAVES) ^ missing[:, None]])
        delta_bits = (1 - sides).T.astype(np.uint8)
        self._delta_masks = -delta_bits.astype(np.uint64)[:, :, None]
        self.delta = np.packbits(delta_bits.reshape(-1), bitorder="little").view(np.uint64)

    def extend(self, corrections: Words, count: int) -> Words:
        """Return the block that the receiver gets for choice 0, for each of `count` transfers."""
        rows, _ = _expand(self._streams, corrections.shape[1])
        by_tree = rows.reshape(TREES, SEED_TREE_DEPTH, -1)
        by_tree ^= corrections[:, None, :] & self._delta_masks
        return transpose_bits(rows)[:count]


def _children(nodes: Bytes) -> Bytes:
    """Expand [tree, node, 16] to [tree, side, node, 16], as in a GGM tree."""
    digests = b"".join(
        hashlib.blake2b(
            node.tobytes(), digest_size=2 * SEED_BYTES, person=SEED_TREE_DOMAIN
        ).digest()
        for node in nodes.reshape(-1, SEED_BYTES)
    )
    return np.frombuffer(digests, np.uint8).reshape(TREES, -1, 2, SEED_BYTES).swapaxes(1, 2).copy()


def _streams(leaves: Bytes) -> list[list[Prg]]:
    return [[Prg(leaf.tobytes()) for leaf in tree] for tree in leaves]


def _expand(streams: list[list[Prg]], words: int) -> tuple[Words, Words]:
    """For each tree, the XOR of the leaves' streams that have each bit set, and of them all."""
    rows = np.empty((TREES, SEED_TREE_DEPTH, words), np.uint64)
    totals = np.empty((TREES, words), np.uint64)
    leaves = np.empty((LEAVES, words), np.uint64)
    targets = [leaf.data for leaf in leaves.view(np.uint8)]
    zeros = bytes(8 * words)
    for tree, tree_streams in enumerate(streams):
        for stream, target in zip(tree_streams, targets, strict=True):
            stream.xor_into(zeros, target)
        _fold(leaves, rows[tree], totals[tree])
    return rows.reshape(BASE_OTS, words), totals


@kernel("u8[:, ::1], u8[:, ::1], u8[::1]")
def _fold(leaves: Words, rows: Words, total: Words) -> None:
    # From the top bit down: the upper half gives that bit's row, and is folded into the lower.
    for bit in range(len(rows) - 1, -1, -1):
        row = rows[bit]
        for word in range(row.size):
            row[word] = 0
        for leaf in range(1 << bit):
            lower, upper = leaves[leaf], leaves[leaf + (1 << bit)]
            for word in range(row.size):
                value = upper[word]
                row[word] ^= value
                lower[word] ^= value
    for word in range(total.size):
        total[word] = leaves[0, word]
