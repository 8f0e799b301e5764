"""Products of shared values. Bits are XOR-shared, and numbers additively."""

from dataclasses import dataclass

import numpy as np

from fedwarren.workers.mpc import ring
from fedwarren.workers.mpc.channel import Channel
from fedwarren.workers.mpc.ot import Session
from fedwarren.workers.mpc.prg import Bits, Bytes, Words, random_bits


@dataclass(frozen=True, repr=False)
class Triples:
    """Shares of random bits a, b[lane] and c[lane] = a & b[lane], packed eight to a byte."""

    a: Bytes
    b: Bytes
    c: Bytes

    def __getitem__(self, part: slice) -> "Triples":
        return Triples(self.a[part], self.b[:, part], self.c[:, part])


def request_triples(session: Session, size: int) -> tuple[Bits, Bytes]:
    """Start on `size` bytes of triples, without waiting. Pass the result to `finish_triples`."""
    a = random_bits(8 * size)
    return a, session.receive_random(a, 1)[:, 0]


def finish_triples(session: Session, request: tuple[Bits, Bytes], lanes: int) -> Triples:
    """Make AND triples whose lanes share their first factor, from one OT in each direction.

    Inputs: none but randomness.
    Learns: each party gets its shares, and nothing of the other's.
    Follows: Asharov, Lindell, Schneider and Zohner (2013), section 5.1, with a bit of the pad
        for each lane.
    """
    a, chosen = request
    zero, one = (pad[:, 0] for pad in session.send_random(a.size, 1))

    def by_lane(pads: Bytes) -> Bytes:
        return np.stack([np.packbits(pads & (1 << lane)) for lane in range(lanes)])

    packed_a, b = np.packbits(a), by_lane(zero ^ one)
    return Triples(packed_a, b, (packed_a & b) ^ by_lane(zero ^ chosen))


def and_packed(channel: Channel, x: Bytes, y: Bytes, triples: Triples) -> Bytes:
    """AND packed bits x with each lane of y, in one trip.

    Inputs: each party gives its shares of x, y and unused triples.
    Learns: each gets shares of the products. Both see x ^ a and y ^ b, which are uniform.
    Follows: Beaver, "Efficient Multiparty Protocols Using Circuit Randomization" (1991).
    """
    masked = np.vstack([x ^ triples.a, y ^ triples.b])
    opened = masked ^ channel.exchange("and/masked", masked)
    d, e = opened[0], opened[1:]
    product: Bytes = triples.c ^ (d & triples.b) ^ (e & triples.a)
    return product ^ (d & e) if channel.is_first else product


def and_bits(session: Session, x: Bits, y: Bits) -> Bits:
    """AND shared bits, in two trips.

    Inputs: each party gives its shares of x and y, in one shape.
    Learns: each gets shares of x & y, and sees the shape.
    Follows: see `finish_triples` and `and_packed`.
    """
    packed_x, packed_y = np.packbits(x), np.packbits(y)
    triples = finish_triples(session, request_triples(session, packed_x.size), lanes=1)
    product = and_packed(session.channel, packed_x, packed_y[None], triples)
    return np.unpackbits(product, count=x.size).view(np.bool_).reshape(x.shape)


def select(session: Session, bit: Bits, values: Words) -> Words:
    """Multiply shared numbers by a shared bit, in two trips.

    Inputs: each party gives its shares of the bits and of the values, whose leading axes are
        those of the bits: one bit may select many numbers.
    Learns: each gets fresh shares of the values where the bit is 1 and of 0 elsewhere, and
        sees only uniform masks.
    Follows: the multiplexer of Rathee et al., "SIRNN" (2021), from two correlated OTs.
    """
    if not values.size:
        return values
    size = values.nbytes // bit.size
    chosen = session.receive_random(bit, size).view(np.uint64).reshape(values.shape)
    pads = session.send_random(bit.size, size)
    zero, one = (pad.view(np.uint64).reshape(values.shape) for pad in pads)
    own_bit = -bit.astype(np.uint64).reshape(bit.shape + (1,) * (values.ndim - bit.ndim))
    # What our values contribute if the peer's share of the bit is 0, and if it is 1.
    if_zero, if_one = values & own_bit, values & ~own_bit
    kept = ring.subtract(if_zero, zero)
    correction = ring.subtract(ring.subtract(if_one, kept), one)
    correction = session.channel.exchange("select/correction", correction)
    return ring.add(kept, ring.add(chosen, correction & own_bit))


def open_bits(channel: Channel, shares: Bits) -> Bits:
    """Show shared bits to both parties.

    Inputs: each party gives its shares, fresh from a gate or a comparison.
    Learns: both get the bits.
    """
    theirs = channel.exchange("open/bits", np.packbits(shares))
    return shares ^ np.unpackbits(theirs, count=shares.size).view(np.bool_).reshape(shares.shape)
