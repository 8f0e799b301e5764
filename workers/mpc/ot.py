"""Random oblivious transfers, in both directions, between two parties."""

import hashlib

import numpy as np

from fedwarren.workers.mpc.base_ot import exchange_base_ots
from fedwarren.workers.mpc.channel import Channel
from fedwarren.workers.mpc.prg import SEED_BYTES, Bits, Bytes, Words, random_bits
from fedwarren.workers.mpc.softspoken import BASE_OTS, TREES, ExtensionReceiver, ExtensionSender
from fedwarren.workers.mpc.tweaked_hash import TweakedHash

# Transfers in one message. Both parties must agree on it. More would fall out of the cache.
CHUNK = 61_952
_DOMAIN = b"fedwarren1/tmmo"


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
        if channel.session is None:
            channel.session = cls(channel)
        return channel.session

    def receive_random(self, choices: Bits, size: int) -> Bytes:
        """The chosen pad of each transfer, [transfer, size]. This sends, and waits for nothing."""
        choices = choices.reshape(-1)
        pads = np.empty((choices.size, size), np.uint8)
        for start in range(0, choices.size, CHUNK):
            corrections, blocks = self._receiver.extend(choices[start : start + CHUNK])
            self.channel.send("ot/extend", corrections)
            _hash_into([pads[start : start + CHUNK]], self.receiver_hash, blocks)
        return pads

    def send_random(self, count: int, size: int) -> tuple[Bytes, Bytes]:
        """Both pads of each transfer, [transfer, size]. This waits for `receive_random`."""
        zero, one = np.empty((2, count, size), np.uint8)
        deltas = np.tile(self._sender.delta, (min(count, CHUNK), 1))
        for start in range(0, count, CHUNK):
            length = min(CHUNK, count - start)
            corrections = self.channel.receive("ot/extend", np.uint64, (TREES, -(-length // 64)))
            blocks = self._sender.extend(corrections, length)
            pads = [zero[start : start + CHUNK], one[start : start + CHUNK]]
            _hash_into(pads, self.sender_hash, blocks, blocks ^ deltas[:length])
        return zero, one


def _hash_for(receivers_sums: Bytes, senders_sums: Bytes) -> TweakedHash:
    """Each direction of each session gets its own AES keys, which neither party can choose."""
    said = receivers_sums.tobytes() + senders_sums.tobytes()
    return TweakedHash(hashlib.blake2b(said, digest_size=SEED_BYTES, person=_DOMAIN).digest())


def _hash_into(sides: list[Bytes], hasher: TweakedHash, *secrets: Words) -> None:
    count, size = sides[0].shape
    blocks = -(-size // 16)
    for pads, by_block in zip(sides, hasher.stretch(blocks, *secrets), strict=True):
        by_pad = np.ascontiguousarray(by_block.view("V16").swapaxes(0, 1))
        # Copying whole items is several times faster than copying their bytes.
        pads.view(f"V{size}")[:, 0] = np.ndarray(count, f"V{size}", by_pad, strides=(16 * blocks,))
