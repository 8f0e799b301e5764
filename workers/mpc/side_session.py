"""Correlated OTs under a delta of their own, beside a session's and at no further trip.

Inputs: each party gives its ends of `BASE_OTS` of the session's transfers in each direction, with
    random choices, and then as in softspoken.py.
Learns: as there. A party's delta follows from its choices alone, so it says nothing of the
    session's delta, or of any other transfer.
Follows: Roy, "SoftSpokenOT" (2022), whose base OTs are here hashed from extended ones.

Nothing checks a receiver's transfers. If it forges them and is then shown a value that it can
predict, as the seeker in an alignment is, it can work out delta four bits at a time. The other
transfers of a job must not fall with that.
"""

from collections.abc import Callable

import numpy as np

from fedwarren.workers.mpc.channel import Channel
from fedwarren.workers.mpc.parameters import (
    BASE_OTS,
    SEED_BYTES,
    SEED_TREE_DEPTH,
    SIDE_HASH_DOMAIN,
    SIDE_TREE_DOMAIN,
)
from fedwarren.workers.mpc.prg import Bits, Bytes, Words
from fedwarren.workers.mpc.softspoken import TREES, ExtensionReceiver, ExtensionSender
from fedwarren.workers.mpc.trees import Trees
from fedwarren.workers.mpc.tweaked_hash import TweakedHash


class SideSession:
    """Each direction is set up along with its first transfers, so one that is unused is free."""

    def __init__(
        self,
        choices: Bits,
        chosen: Words,
        offered: tuple[Words, Words],
        seeds: Callable[[bytes], list[bytes]],
    ) -> None:
        """`seeds` gives a domain's public seeds: for sending, and for receiving."""
        self.sender_hash, self.receiver_hash = map(TweakedHash, seeds(SIDE_HASH_DOMAIN))
        self.sender_trees, self.receiver_trees = map(Trees, seeds(SIDE_TREE_DOMAIN))
        self._choices, self._chosen_keys = choices, _keys(self.receiver_hash, chosen)[:, 0]
        self._key_pairs = _keys(self.sender_hash, *offered)
        self._sender: ExtensionSender | None = None
        self._receiver: ExtensionReceiver | None = None

    @property
    def delta(self) -> Words:
        """Ask after the first `send_correlated`."""
        assert self._sender is not None
        return self._sender.delta

    def receive_correlated(self, channel: Channel, choices: Bits) -> Words:
        """The sender's blocks, XOR its delta where the choice is 1: [*choices.shape, 2]."""
        if self._receiver is None:
            self._receiver = ExtensionReceiver(self._key_pairs)
            channel.send("side/trees", self._receiver.level_sums)
        corrections, blocks = self._receiver.extend(choices.reshape(-1))
        channel.send("side/extend", corrections)
        return blocks.reshape(*choices.shape, 2)

    def send_correlated(self, channel: Channel, *shape: int) -> Words:
        """The blocks for choice 0, [*shape, 2]. This waits for `receive_correlated`."""
        if self._sender is None:
            sums = channel.receive("side/trees", np.uint8, (SEED_TREE_DEPTH, TREES, 2, SEED_BYTES))
            self._sender = ExtensionSender(self._choices, self._chosen_keys, sums)
        count = int(np.prod(shape))
        corrections = channel.receive("side/extend", np.uint64, (TREES, -(-count // 64)))
        return self._sender.extend(corrections, count).reshape(*shape, 2)


def _keys(hasher: TweakedHash, *sides: Words) -> Bytes:
    """Base OT keys, [transfer, side, 16], which no longer differ by the session's delta."""
    pads = hasher.stretch(1, *sides).view(np.uint8)
    return pads.reshape(len(sides), BASE_OTS, SEED_BYTES).swapaxes(0, 1).copy()
