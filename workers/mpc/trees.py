"""Many random blocks that two parties share, but for one in each tree, from a few transfers.

Inputs: the sender gives its delta, and the receiver a position in each tree. Both give their
    blocks of correlated OTs under that delta, in which the receiver chose `path_bits`.
Learns: the sender gets each tree's leaves. The receiver gets the same, except that at its position
    it gets leaf ^ delta. The sender sees nothing, and the receiver nothing of delta.
Follows: the correlated GGM tree of Guo et al., "Half-Tree" (2023), figures 3 and 4. A node x has
    the children H(x) and x ^ H(x), so every level adds up to delta. H(x) is P(s(x)) ^ s(x), with
    s(a, b) = (a ^ b, a).

A level's new right children are appended to the nodes, so bit i of a position is its turn at level
i. A last level may split only the first few nodes. The receiver whose node stays whole chooses 0,
and is told a sum that it knew. The first level is the first transfer's blocks: nothing is sent.
The paper draws that level afresh and sends it under the block. Ours is the case where the two are
equal, which serves since a block is uniform, and used once.

The receiver lacks one node of each tree on a level. So each level has its own P for every
`BLOCKS_PER_KEY` trees; see tweaked_hash.py for why.
"""

import numpy as np
from numpy.typing import NDArray

from fedwarren.workers.mpc.channel import Channel
from fedwarren.workers.mpc.kernels import kernel
from fedwarren.workers.mpc.parameters import BLOCKS_PER_KEY
from fedwarren.workers.mpc.permutation import bytes_of, next_permutations
from fedwarren.workers.mpc.prg import Bits, Prg, Words

Positions = NDArray[np.int64]


def depth_for(size: int) -> int:
    """The transfers that a tree of two leaves or more takes."""
    return (size - 1).bit_length()


def path_bits(positions: Positions, size: int) -> Bits:
    """What the receiver chooses, [tree, level]."""
    bits: Bits = (positions[:, None] >> np.arange(depth_for(size))) & 1 != 0
    return bits


class Trees:
    """One direction's trees. Its two ends grow the same shapes, in the same order.

    `transfers` is [tree, level, 2], and leaves are [position, tree, 2].
    """

    def __init__(self, public_seed: bytes) -> None:
        self._key_stream = Prg(public_seed)

    def send(self, channel: Channel, delta: Words, transfers: Words, size: int) -> Words:
        leaves = _first_level(transfers, delta, size)
        sums = _by_level(transfers)
        for level, level_sums in enumerate(sums, start=1):
            self._split(leaves, level, level_sums)
        if len(sums):
            channel.send("ot/levels", sums)
        return leaves

    def receive(self, channel: Channel, positions: Positions, transfers: Words, size: int) -> Words:
        leaves = _first_level(transfers, np.zeros(2, np.uint64), size)
        sums = _by_level(transfers)
        if len(sums):
            sums ^= channel.receive("ot/levels", np.uint64, sums.shape)
        for level, level_sums in enumerate(sums, start=1):
            # The children of the node that is off by delta are junk. The level's sum mends both.
            self._split(leaves, level, level_sums)
            _mend(leaves, positions, 1 << level, level_sums)
        return leaves

    def _split(self, nodes: Words, level: int, sums: Words) -> None:
        """Grow a level in place, and XOR each tree's new right children into its sum."""
        size, trees, _ = nodes.shape
        lines, parents = nodes.reshape(size, -1), min(1 << level, size - (1 << level))
        mixed, permuted = np.empty((2, 2 * BLOCKS_PER_KEY + 8), np.uint64)
        mixed[:2] = 0  # what the first block is chained to
        mixed_bytes, permuted_bytes = bytes_of(mixed[2:]), bytes_of(permuted)
        permutations = next_permutations(self._key_stream, -(-trees // BLOCKS_PER_KEY))
        for left, permute in zip(range(0, trees, BLOCKS_PER_KEY), permutations, strict=True):
            width = min(BLOCKS_PER_KEY, trees - left)
            own_sums, step = sums[left : left + width].reshape(-1), BLOCKS_PER_KEY // width
            for top in range(0, parents, step):
                tile = (top, min(step, parents - top), 2 * left, 2 * width)
                _mix(lines, tile, mixed)
                permute(mixed_bytes[: 16 * tile[1] * width], permuted_bytes)
                _branch(lines, tile, mixed, permuted, 1 << level, own_sums)


def _first_level(transfers: Words, delta: Words, size: int) -> Words:
    nodes = np.empty((size, len(transfers), 2), np.uint64)
    nodes[1] = transfers[:, 0]
    nodes[0] = nodes[1] ^ np.tile(delta, (len(transfers), 1))
    return nodes


def _by_level(transfers: Words) -> Words:
    """A copy of the blocks of every level but the first, [level, tree, 2]."""
    return transfers.view("V16")[:, 1:].swapaxes(0, 1).copy().view(np.uint64)


@kernel("u8[:, ::1], UniTuple(i8, 4), u8[::1]")
def _mix(lines: Words, tile: tuple[int, int, int, int], mixed: Words) -> None:
    top, height, left, width = tile
    for row in range(height):
        line, target = lines[top + row, left:], mixed[2 + row * width :]
        for block in range(width // 2):
            first, second = line[2 * block], line[2 * block + 1]
            target[2 * block], target[2 * block + 1] = first ^ second, first


@kernel("u8[:, ::1], UniTuple(i8, 4), u8[::1], u8[::1], i8, u8[::1]")
def _branch(
    lines: Words,
    tile: tuple[int, int, int, int],
    mixed: Words,
    permuted: Words,
    count: int,
    sums: Words,
) -> None:
    top, height, left, width = tile
    for row in range(height):
        lefts, rights = lines[top + row, left:], lines[count + top + row, left:]
        inputs, outputs = mixed[row * width :], permuted[row * width :]
        for word in range(width):
            hashed = outputs[word] ^ inputs[word] ^ inputs[word + 2]
            right = lefts[word] ^ hashed
            lefts[word], rights[word] = hashed, right
            sums[word] ^= right


@kernel("u8[:, :, ::1], i8[::1], i8, u8[:, ::1]")
def _mend(nodes: Words, positions: Positions, count: int, errors: Words) -> None:
    for tree in range(len(positions)):
        parent = positions[tree] & (count - 1)
        if parent + count < len(nodes):
            for word in range(2):
                nodes[parent, tree, word] ^= errors[tree, word]
                nodes[parent + count, tree, word] ^= errors[tree, word]
