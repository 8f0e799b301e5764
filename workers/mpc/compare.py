"""Secure comparison."""

import numpy as np

from fedwarren.workers.mpc import ring
from fedwarren.workers.mpc.channel import Channel
from fedwarren.workers.mpc.gates import Triples, and_packed, finish_triples, request_triples
from fedwarren.workers.mpc.ot import Session
from fedwarren.workers.mpc.parameters import COMPARED_BITS
from fedwarren.workers.mpc.prg import Bits, Bytes, Words, random_bits

# A leaf's table is 32 bits: for each digit the receiver might have, whether the sender's digit
# is less (low half) and whether it is equal (high half).
_TABLES = np.array([(0xFFFE << digit) & 0xFFFF | 0x10000 << digit for digit in range(16)], "u4")
_DIGITS_WITH_BIT = np.array([0xAAAAAAAA, 0xCCCCCCCC, 0xF0F0F0F0, 0xFF00FF00], "u4")[:, None, None]


def less_than(session: Session, own: Words, bits: int) -> Bits:
    """Compare the first party's unsigned numbers with the second's, in 2 + log2(bits / 4) trips.

    Inputs: each party gives its own numbers, in one shape. Only their low `bits` count.
    Learns: each gets a share of whether the first party's number is less, and sees the shape.
    Follows: the millionaires' protocol of Rathee et al., "CrypTFlow2" (2020), with 4-bit leaves.
    """
    flat = own.reshape(-1, own.shape[-1])
    less = np.empty(len(flat), np.bool_)
    step = COMPARED_BITS // bits
    for start in range(0, len(flat), step):
        less[start : start + step] = _compare_batch(session, flat[start : start + step], bits)
    return less.reshape(own.shape[:-1])


def is_negative(session: Session, shares: Words, bits: int) -> Bits:
    """Find the sign of shared numbers in the ring of `bits` bits.

    Inputs: each party gives its additive shares.
    Learns: each gets a share of the top bit of the sum, and sees the shape.
    Follows: DReLU in "CrypTFlow2": the two top bits and the carry into them, which is a
        comparison of one share with the other's complement.
    """
    word, place = divmod(bits - 1, 64)
    top: Bits = (shares[..., word] >> np.uint64(place)) & np.uint64(1) != 0
    return top ^ less_than(session, ~shares if session.channel.is_first else shares, bits - 1)


def _compare_batch(session: Session, own: Words, bits: int) -> Bits:
    channel = session.channel
    # Each party sends the tables of half the batch, so that both work at once. The second
    # party's half is complemented, which turns "sender less" into "first party less".
    half = 8 * -(-len(own) // 16)
    numbers = np.zeros((2 * half, own.shape[1]), np.uint64)
    numbers[: len(own)] = own
    numbers[half:] = ~numbers[half:]
    order = 1 if channel.is_first else -1
    sent, received = (_digits(part, bits) for part in (numbers[:half], numbers[half:])[::order])
    leaves = len(sent)

    choices = received & np.array([1, 2, 4, 8], np.uint8)[:, None, None] != 0
    chosen = session.receive_random(choices, 4).view(np.uint32).reshape(choices.shape)
    request = request_triples(session, (leaves - 1) * half // 4)
    pads = session.send_random(choices.size, 4)
    zero, one = (pad.view(np.uint32).reshape(choices.shape) for pad in pads)
    triples = finish_triples(session, request, lanes=2)

    # A 1-of-16 OT from four OTs (Naor and Pinkas 1999): each entry has its own bits of each pad.
    kept = random_bits(2 * sent.size).reshape(2, leaves, half)
    one ^= zero
    one &= _DIGITS_WITH_BIT
    one ^= zero
    tables = _TABLES.take(sent) ^ np.bitwise_xor.reduce(one)
    tables ^= kept[0] * np.uint32(0x0000FFFF) | kept[1] * np.uint32(0xFFFF0000)
    entries = (
        channel.exchange("compare/tables", tables) ^ np.bitwise_xor.reduce(chosen)
    ) >> received
    got = np.stack([entries & 1 != 0, entries & 0x10000 != 0])

    shares = np.concatenate([np.packbits(part, axis=-1) for part in (kept, got)[::order]], axis=-1)
    return np.unpackbits(_join_leaves(channel, shares, triples), count=len(own)).view(np.bool_)


def _digits(numbers: Words, bits: int) -> Bytes:
    """The hexadecimal digits of each number, [digit, number], lowest first."""
    octets = ring.truncate(numbers, bits).view(np.uint8).T
    digits = np.empty((2 * len(octets), len(numbers)), np.uint8)
    digits[0::2], digits[1::2] = octets & 15, octets >> 4
    return digits[: -(-bits // 4)]


def _join_leaves(channel: Channel, shares: Bytes, triples: Triples) -> Bytes:
    """Reduce packed shares of [less or equal, digit, number] to one "less" for each number."""
    used = 0
    while shares.shape[1] > 1:
        paired = shares.shape[1] // 2 * 2
        low, high = shares[:, 0:paired:2], shares[:, 1:paired:2]
        size = low[0].size
        # Where the higher digits are equal, the lower ones decide.
        fresh = triples[used : used + size]
        joined = and_packed(channel, high[1].reshape(size), low.reshape(2, size), fresh)
        joined = joined.reshape(low.shape)
        joined[0] ^= high[0]
        shares = np.concatenate([joined, shares[:, paired:]], axis=1)
        used += size
    less: Bytes = shares[0, 0]
    return less
