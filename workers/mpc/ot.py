"""Oblivious transfers, in both directions, between two parties."""

import hashlib
from collections.abc import Iterator

import numpy as np

from fedwarren.workers.mpc.base_ot import exchange_base_ots
from fedwarren.workers.mpc.channel import Channel
from fedwarren.workers.mpc.kernels import kernel
from fedwarren.workers.mpc.parameters import (
    BASE_OTS,
    LPN_CODE_DOMAIN,
    MOST_OTS_AHEAD,
    OT_HASH_DOMAIN,
    OTS_PER_MESSAGE,
    SEED_BYTES,
    SILENT_FROM,
    TREE_HASH_DOMAIN,
)
from fedwarren.workers.mpc.prg import Bits, Bytes, Words, random_bits
from fedwarren.workers.mpc.side_session import SideSession
from fedwarren.workers.mpc.silent import OTS_PER_ROUND, SEED_OTS, Stock, Transfers
from fedwarren.workers.mpc.softspoken import TREES, ExtensionReceiver, ExtensionSender
from fedwarren.workers.mpc.trees import Trees
from fedwarren.workers.mpc.tweaked_hash import TweakedHash


class Session:
    """A source of OTs over one channel: silent ones as far as reserved, and else SoftSpokenOT's.

    Inputs: the receiver gives a choice bit for each transfer.
    Learns: the sender gets two random pads a transfer and nothing of the choice; the receiver
        gets the chosen pad and nothing of the other. Both see how many there are.
    Follows: the random OT of Asharov, Lindell, Schneider and Zohner, "More Efficient Oblivious
        Transfer and Extensions for Faster Secure Computation" (2013). A silent transfer's random
        choice becomes the wanted one as in Beaver, "Precomputing Oblivious Transfer" (1995).
    """

    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        choices = random_bits(BASE_OTS)
        key_pairs, chosen_keys = exchange_base_ots(channel, choices)
        self._receiver = ExtensionReceiver(key_pairs)
        channel.send("ot/trees", self._receiver.level_sums)
        # The side session's base OTs share this trip.
        side_choices = random_bits(BASE_OTS)
        corrections, chosen = self._receiver.extend(side_choices)
        channel.send("ot/side", corrections)
        level_sums = channel.receive("ot/trees", np.uint8, self._receiver.level_sums.shape)
        corrections = channel.receive("ot/side", np.uint64, corrections.shape)
        self._sender = ExtensionSender(choices, chosen_keys, level_sums)
        self.delta = self._sender.delta
        # Each direction of each session gets its own public keys, which neither party can choose.
        theirs, ours = level_sums.tobytes(), self._receiver.level_sums.tobytes()
        self._transcripts = theirs + ours, ours + theirs
        self.sender_hash, self.receiver_hash = map(TweakedHash, self._seeds(OT_HASH_DOMAIN))
        self.sender_trees, self.receiver_trees = map(Trees, self._seeds(TREE_HASH_DOMAIN))
        offered = self._sender.extend(corrections, BASE_OTS)
        self.side = SideSession(side_choices, chosen, (offered, offered ^ self.delta), self._seeds)
        self._to_send: Stock | None = None
        self._to_receive: Stock | None = None
        self._reserved = 0

    @classmethod
    def on(cls, channel: Channel) -> "Session":
        """The channel's session, which is set up the first time that both parties ask for it."""
        return channel.once(cls)

    def reserve(self, count: int) -> None:
        """Make the next `count` transfers in each direction silent, if by now that pays.

        Both parties call it at the same point, with no transfer half done. Refilling takes a trip.
        """
        self._reserved += count
        if self._reserved < SILENT_FROM:
            return
        if self._to_send is None or self._to_receive is None:
            self._to_send, self._to_receive = self._start_stocks()
        # A session that has used many will use more, so it refills for longer each time.
        wanted = max(count, min(self._reserved // 4, MOST_OTS_AHEAD))
        to_send, to_receive = (
            -((len(stock) - wanted) // OTS_PER_ROUND) if len(stock) < count else 0
            for stock in (self._to_send, self._to_receive)
        )
        for _ in range(to_send):
            self._to_send.send_round(self.channel, self.delta)
        for _ in range(to_receive):
            self._to_receive.receive_round(self.channel)

    def receive_random(self, choices: Bits, size: int) -> Bytes:
        """The chosen pad of each transfer, [transfer, size]. This sends, and waits for nothing."""
        pads = np.empty((choices.size, size), np.uint8)
        for part, blocks in self._receive(choices.reshape(-1)):
            _hash_into([pads[part]], self.receiver_hash, blocks)
        return pads

    def send_random(self, count: int, size: int) -> tuple[Bytes, Bytes]:
        """Both pads of each transfer, [transfer, size]. This waits for `receive_random`."""
        zero, one = np.empty((2, count, size), np.uint8)
        deltas = np.tile(self.delta, (min(count, OTS_PER_MESSAGE), 1))
        for part, blocks in self._send(count):
            others = blocks ^ deltas[: len(blocks)]
            _hash_into([zero[part], one[part]], self.sender_hash, blocks, others)
        return zero, one

    def receive_correlated(self, choices: Bits) -> Words:
        """The sender's blocks, XOR its delta where the choice is 1: [*choices.shape, 2]."""
        return _gathered(self._receive(choices.reshape(-1)), choices.shape)

    def send_correlated(self, *shape: int) -> Words:
        """The blocks for choice 0, [*shape, 2]. This waits for `receive_correlated`."""
        return _gathered(self._send(int(np.prod(shape))), shape)

    def _receive(self, choices: Bits) -> Iterator[tuple[slice, Words]]:
        start = 0
        while len(wanted := choices[start : start + OTS_PER_MESSAGE]):
            if self._to_receive:
                taken = self._to_receive.take(len(wanted))
                assert taken.bits is not None
                self.channel.send("ot/choices", np.packbits(wanted[: len(taken)] ^ taken.bits))
                blocks = taken.blocks
            else:
                corrections, blocks = self._receiver.extend(wanted)
                self.channel.send("ot/extend", corrections)
            yield slice(start, start + len(blocks)), blocks
            start += len(blocks)

    def _send(self, count: int) -> Iterator[tuple[slice, Words]]:
        start = 0
        while length := min(OTS_PER_MESSAGE, count - start):
            if self._to_send:
                blocks = self._to_send.take(length).blocks
                flips = self.channel.receive("ot/choices", np.uint8, (-(-len(blocks) // 8),))
                _flip(blocks.reshape(-1), np.unpackbits(flips), self.delta)
            else:
                corrections = self.channel.receive(
                    "ot/extend", np.uint64, (TREES, -(-length // 64))
                )
                blocks = self._sender.extend(corrections, length)
            yield slice(start, start + len(blocks)), blocks
            start += len(blocks)

    def _start_stocks(self) -> tuple[Stock, Stock]:
        choices = random_bits(SEED_OTS)
        received = Transfers(self.receive_correlated(choices), choices)
        sent = Transfers(self.send_correlated(SEED_OTS), None)
        sending, receiving = self._seeds(LPN_CODE_DOMAIN)
        to_send = Stock(sent, self.sender_trees, sending)
        return to_send, Stock(received, self.receiver_trees, receiving)

    def _seeds(self, domain: bytes) -> list[bytes]:
        """A public seed for the direction in which we send, and one for the other."""
        return [
            hashlib.blake2b(said, digest_size=SEED_BYTES, person=domain).digest()
            for said in self._transcripts
        ]


def _gathered(parts: Iterator[tuple[slice, Words]], shape: tuple[int, ...]) -> Words:
    gathered = np.empty((*shape, 2), np.uint64)
    for part, blocks in parts:
        gathered.reshape(-1, 2)[part] = blocks
    return gathered


def _hash_into(sides: list[Bytes], hasher: TweakedHash, *secrets: Words) -> None:
    count, size = sides[0].shape
    blocks = -(-size // 16)
    for pads, by_block in zip(sides, hasher.stretch(blocks, *secrets), strict=True):
        by_pad = np.ascontiguousarray(by_block.view("V16").swapaxes(0, 1))
        # Copying whole items is several times faster than copying their bytes.
        pads.view(f"V{size}")[:, 0] = np.ndarray(count, f"V{size}", by_pad, strides=(16 * blocks,))


@kernel("u8[::1], u1[::1], u8[::1]")
def _flip(words: Words, flips: Bytes, delta: Words) -> None:
    low, high = delta[0], delta[1]
    for block in range(words.size // 2):
        mask = np.uint64(0) - np.uint64(flips[block])
        words[2 * block] ^= low & mask
        words[2 * block + 1] ^= high & mask
