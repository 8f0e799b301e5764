"""Products of shared values. Bits are XOR-shared, and numbers additively."""

import numpy as np
from numpy.typing import NDArray

from fedwarren.workers.mpc.channel import Channel
from fedwarren.workers.mpc.fields import Fields
from fedwarren.workers.mpc.ot import Session
from fedwarren.workers.mpc.prg import Bits, Words


def and_bits(session: Session, x: Bits, y: Bits) -> Bits:
    """AND shared bits, in two trips.

    Inputs: each party gives its shares of x and y, in one shape.
    Learns: each gets shares of x & y, and sees the shape.
    Follows: see `select`. XOR shares are additive shares in the ring of one bit.
    """
    product: Bits = select(session, x, y[..., None].astype(np.uint64), Fields([1]))[..., 0] & 1 != 0
    return product


def select(session: Session, bit: Bits, values: Words, fields: Fields) -> Words:
    """Multiply shared entries by a shared bit each, in two trips.

    Inputs: each party gives its shares of the bits and of the entries, packed as `fields`.
    Learns: each gets fresh shares of the entries where the bit is 1 and of 0 elsewhere, and
        sees only uniform masks.
    Follows: the multiplexer of Rathee et al., "SIRNN" (2021), from two correlated OTs.
    """
    session.reserve(bit.size)
    chosen = session.receive_random(bit, 8 * fields.words).view(np.uint64).reshape(values.shape)
    pads = session.send_random(bit.size, 8 * fields.words)
    zero, one = (pad.view(np.uint64).reshape(values.shape) for pad in pads)
    own_bit = -bit[..., None].astype(np.uint64)
    # What our values contribute if the peer's share of the bit is 0, and if it is 1.
    if_zero, if_one = values & own_bit, values & ~own_bit
    kept = fields.subtract(if_zero, zero)
    correction = fields.subtract(if_one, fields.add(kept, one))
    correction = exchange_entries(
        session.channel, "select/correction", correction, fields, bit.size
    )
    return fields.add(kept, fields.add(chosen, correction.reshape(values.shape) & own_bit))


def exchange_entries(channel: Channel, tag: str, own: Words, fields: Fields, count: int) -> Words:
    """Swap our entries for `count` of the peer's, sending only the bytes that `fields` fill."""
    size = -(-fields.bits // 8)

    def filled(entries: Words) -> NDArray[np.void]:
        # Copying whole items is several times faster than copying their bytes.
        return entries.reshape(-1, fields.words).view(np.uint8)[:, :size].view(f"V{size}")

    theirs = np.zeros((count, fields.words), np.uint64)
    if own.size:
        channel.send(tag, filled(np.ascontiguousarray(own)).copy().view(np.uint8))
    if count:
        filled(theirs)[:] = channel.receive(tag, np.uint8, (count, size)).view(f"V{size}")
    return theirs


def open_bits(channel: Channel, shares: Bits) -> Bits:
    """Show shared bits to both parties.

    Inputs: each party gives its shares, fresh from a gate or a comparison.
    Learns: both get the bits.
    """
    theirs = channel.exchange("open/bits", np.packbits(shares))
    return shares ^ np.unpackbits(theirs, count=shares.size).view(np.bool_).reshape(shares.shape)
