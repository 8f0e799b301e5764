"""Random oblivious transfers, in both directions, between two parties."""

import hashlib

import numpy as np

from fedwarren.workers.mpc.base_ot import exchange_base_ots
from fedwarren.workers.mpc.channel import Channel
from fedwarren.workers.mpc.parameters import BASE_OTS, OT_HASH_DOMAIN, OTS_PER_MESSAGE, SEED_BYTES
from fedwarren.workers.mpc.prg import Bits, Bytes, Words, random_bits
from fedwarren.workers.mpc.softspoken import TREES, ExtensionReceiver, ExtensionSender
from fedwarren.workers.mpc.tweaked_hash import TweakedHash


class Session:
    """A source of random OTs over one channel.

    Inputs: the receiver gives a choice bit for each transfer.
    Learns: the sender gets two random pads a transfer and nothing of the choice; the receiver
        gets the chosen pad and nothing of the other. Both see how many there are.
    Follows: the random OT of Asharov, Lindell, Schneider and Zohner, "More Efficient Oblivious
        Transfer and Extensions for Faster Secure Computation" (2013), over SoftSpokenOT.
    """

    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        choices = random_bits(BASE_OTS)
        key_pairs, chosen_keys = exchange_base_ots(channel, choices)
        self._receiver = ExtensionReceiver(key_pairs)
        level_sums = channel.exchange("ot/trees", self._receiver.level_sums)
        self._sender = ExtensionSender(choices, chosen_keys, level_sums)
        self.sender_hash = _hash_for(level_sums, self._receiver.level_sums)
        self.receiver_hash = _hash_for(self._receiver.level_sums, level_sums)

    @classmethod
    def on(cls, channel: Channel) -> "Session":
        """The channel's session, which is set up the first time that both parties ask for it."""
        return channel.once(cls)

    def receive_random(self, choices: Bits, size: int) -> Bytes:
        """The chosen pad of each transfer, [transfer, size]. This sends, and waits for nothing."""
        choices = choices.reshape(-1)
        pads = np.empty((choices.size, size), np.uint8)
        for start in range(0, choices.size, OTS_PER_MESSAGE):
            corrections, blocks = self._receiver.extend(choices[start : start + OTS_PER_MESSAGE])
            self.channel.send("ot/extend", corrections)
            _hash_into([pads[start : start + OTS_PER_MESSAGE]], self.receiver_hash, blocks)
        return pads

    def send_random(self, count: int, size: int) -> tuple[Bytes, Bytes]:
        """Both pads of each transfer, [transfer, size]. This waits for `receive_random`."""
        zero, one = np.empty((2, count, size), np.uint8)
        deltas = np.tile(self._sender.delta, (min(count, OTS_PER_MESSAGE), 1))
        for start in range(0, count, OTS_PER_MESSAGE):
            length = min(OTS_PER_MESSAGE, count - start)
            corrections = self.channel.receive("ot/extend", np.uint64, (TREES, -(-length // 64)))
            blocks = self._sender.extend(corrections, length)
            pads = [zero[start : start + OTS_PER_MESSAGE], one[start : start + OTS_PER_MESSAGE]]
            _hash_into(pads, self.sender_hash, blocks, blocks ^ deltas[:length])
        return zero, one


def _hash_for(receivers_sums: Bytes, senders_sums: Bytes) -> TweakedHash:
    """Each direction of each session gets its own AES keys, which neither party can choose."""
    said = receivers_sums.tobytes() + senders_sums.tobytes()
    return TweakedHash(
        hashlib.blake2b(said, digest_size=SEED_BYTES, person=OT_HASH_DOMAIN).digest()
    )


def _hash_into(sides: list[Bytes], hasher: TweakedHash, *secrets: Words) -> None:
    count, size = sides[0].shape
    blocks = -(-size // 16)
    for pads, by_block in zip(sides, hasher.stretch(blocks, *secrets), strict=True):
        by_pad = np.ascontiguousarray(by_block.view("V16").swapaxes(0, 1))
        # Copying whole items is several times faster than copying their bytes.
        pads.view(f"V{size}")[:, 0] = np.ndarray(count, f"V{size}", by_pad, strides=(16 * blocks,))
