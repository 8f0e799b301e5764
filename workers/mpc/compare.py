"""Secure comparison, as the carry out of the sum of the two parties' numbers.

A run of digits *generates* a carry if its sum overflows, and *propagates* one if its sum is all
ones. Shares of these two bits are bits 0 and 1 of a byte. A *circuit* finds the last carry in a few
steps of table look-ups, one trip each. A chain takes the digits one by one and sends least; a tree
takes them all at once and waits least.
"""

import functools
import math
from dataclasses import dataclass

import numpy as np

from fedwarren.workers.mpc import ring
from fedwarren.workers.mpc.ot import Session
from fedwarren.workers.mpc.parameters import COMPARISON_OTS, OT_COST, TRIP_COST
from fedwarren.workers.mpc.prg import Bits, Bytes, Words
from fedwarren.workers.mpc.truth_table import Choices, Ints, TruthTable


def less_than(session: Session, own: Words, bits: int) -> Bits:
    """Compare the first party's unsigned numbers with the second's: a few of 64 bits in 4 trips.

    Inputs: each party gives its own numbers, in one shape. Only their low `bits` count.
    Learns: each gets a share of whether the first party's number is less, and sees the shape.
    Follows: see `_carries`. A number is less than another if its complement plus that one carries.
    """
    return _carries(session, ~own if session.channel.is_first else own, bits)


def is_negative(session: Session, shares: Words, bits: int) -> Bits:
    """Find the sign of shared numbers in the ring of `bits` bits.

    Inputs: each party gives its additive shares.
    Learns: each gets a share of the top bit of the sum, and sees the shape.
    Follows: DReLU in Rathee et al., "CrypTFlow2" (2020): the two top bits and the carry into them.
    """
    word, place = divmod(bits - 1, 64)
    top: Bits = (shares[..., word] >> np.uint64(place)) & np.uint64(1) != 0
    return top ^ _carries(session, shares, bits - 1)


def comparison_cost(count: float, bits: int) -> float:
    """What it costs to compare so many numbers at once, in the units of `TRIP_COST`."""
    return min(circuit.cost(count) for circuit in _circuits(bits))


@dataclass(frozen=True)
class _Step:
    """Look-ups that go together. Each takes a digit, then the results of `fan_in` earlier ones."""

    table: TruthTable
    lookups: int
    fan_in: int = 0
    # The digits lie side by side from this bit. Any bits below bit 0 are zeros.
    start: int = 0
    width: int = 0

    def inputs(self, numbers: Words, shares: Bytes) -> Bytes:
        """One party's bits for each look-up, [look-up, number]."""
        inputs = np.zeros((self.lookups, len(numbers)), np.uint8)
        for digit in range(self.lookups if self.width else 0):
            shifted = ring.shift_left(numbers, -self.start - digit * self.width, 1)
            inputs[digit] = shifted[:, 0].astype(np.uint8) & (1 << self.width) - 1
        # From the top down, so that the lowest look-up is the one that may get too few.
        for below in range(self.fan_in):
            results = shares[::-1][below :: self.fan_in]
            inputs[::-1][: len(results)] |= results << self.width + 2 * (self.fan_in - 1 - below)
        return inputs

    def unread(self, inputs: Bytes) -> Bytes | np.uint8:
        """The receiver's share of a join's highest carry, which it adds without a look-up."""
        return np.uint8(0) if self.width else inputs >> np.uint8(2 * self.fan_in - 2) & np.uint8(1)


class _Circuit:
    def __init__(self, steps: list[_Step]) -> None:
        self.steps = steps
        self._each = sum(s.lookups * (s.table.bytes + OT_COST * s.table.transfers) for s in steps)
        self.batch = COMPARISON_OTS // max(step.lookups * step.table.transfers for step in steps)

    def cost(self, count: float) -> float:
        return count * self._each + math.ceil(count / self.batch) * TRIP_COST * (
            len(self.steps) + 1
        )


def _carries(session: Session, own: Words, bits: int) -> Bits:
    """Find whether the low `bits` bits of the parties' numbers carry when they are added.

    Inputs: each party gives its own numbers, in one shape.
    Learns: each gets a share of each carry, and sees the shape, which alone decides the circuit.
    Follows: the millionaires' protocol of "CrypTFlow2", with a `TruthTable` for every gate. As in
        that table's paper, the parties swap roles at each step: a sender knows its shares before
        it sends, so its next choices travel with its tables.
    """
    flat = own.reshape(-1, own.shape[-1])
    carries = np.empty(len(flat), np.bool_)
    circuit = min(_circuits(bits), key=lambda circuit: circuit.cost(len(flat)))
    for start in range(0, len(flat), circuit.batch):
        batch = slice(start, start + circuit.batch)
        carries[batch] = _run(session, circuit.steps, flat[batch])
    return carries.reshape(own.shape[:-1])


def _run(session: Session, steps: list[_Step], own: Words) -> Bits:
    # Each party sends for one half while it receives for the other, so that both work at once.
    halves = np.zeros((2, -(-len(own) // 2), own.shape[1]), np.uint64)
    halves.reshape(-1, own.shape[1])[: len(own)] = own
    shares: list[Bytes] = [np.empty((0, 0), np.uint8)] * 2
    sending = int(session.channel.is_first)

    def choose(step: _Step, half: int) -> Choices:
        session.reserve(step.table.transfers * step.lookups * halves.shape[1])
        return step.table.choose(session, step.inputs(halves[half], shares[half]))

    def offer(step: _Step) -> tuple[Bytes, Bytes]:
        count = step.table.transfers * step.lookups * halves.shape[1]
        return session.send_random(count, step.table.bytes)

    choices, pads = choose(steps[0], 1 - sending), offer(steps[0])
    for step, following in zip(steps, [*steps[1:], None], strict=True):
        sealed, shares[sending] = step.table.seal(
            pads, step.inputs(halves[sending], shares[sending])
        )
        next_choices = choose(following, sending) if following else choices
        session.channel.send("compare/tables", sealed)
        pads = offer(following) if following else pads
        sealed = session.channel.receive("compare/tables", np.uint8, sealed.shape)
        shares[1 - sending] = step.table.open(choices, sealed) ^ step.unread(choices.inputs)
        choices, sending = next_choices, 1 - sending
    return np.concatenate(shares, axis=None)[: len(own)].view(np.bool_)


@functools.cache
def _circuits(bits: int) -> list[_Circuit]:
    chains = [_chain(bits, width) for width in (3, 4)]
    trees = [
        _tree(bits, width, depth)
        for width in range(3, min(bits, 7))
        for depth in range(1, 9)
        if 2 ** (depth - 1) < -(-bits // width) <= 4**depth
    ]
    return [_Circuit(steps) for steps in chains + trees]


def _chain(bits: int, width: int) -> list[_Step]:
    # The lowest digit has no carry to take in, so it may be a bit wider.
    lowest = bits - max(0, -(-(bits - 1) // width) - 1) * width
    links = [_Step(_adder(width, True), 1, 1, at, width) for at in range(lowest, bits, width)]
    return [_Step(_adder(lowest, False), 1, width=lowest), *links]


def _tree(bits: int, width: int, depth: int) -> list[_Step]:
    count = -(-bits // width)
    steps = [_Step(_leaf(width), count, start=bits - count * width, width=width)]
    for left in range(depth, 0, -1):
        fan_in = next(fan_in for fan_in in (2, 3, 4) if fan_in**left >= count)
        count = -(-count // fan_in)
        steps.append(_Step(_join(fan_in, is_last=left == 1), count, fan_in))
    return steps


@functools.cache
def _adder(width: int, takes_carry: bool) -> TruthTable:
    """The carry out of two digits, above each of which may be a share of a carry into them."""
    digit = (1 << width) - 1

    def carry(own: Ints, theirs: Ints) -> Ints:
        total: Ints = (own & digit) + (theirs & digit) + ((own ^ theirs) >> width & 1)
        return total >> width

    return TruthTable(carry, [(1 << width + takes_carry) - 1])


@functools.cache
def _leaf(width: int) -> TruthTable:
    """Whether two digits generate a carry, and whether they propagate one."""
    digit = (1 << width) - 1

    def both(own: Ints, theirs: Ints) -> Ints:
        total: Ints = own + theirs
        return np.where(total == digit, 2, total >> width)

    return TruthTable(both, [digit, digit])


@functools.cache
def _join(fan_in: int, is_last: bool) -> TruthTable:
    """The same for a run of digits, from shares of it for each of its parts, lowest first."""

    def both(own: Ints, theirs: Ints) -> Ints:
        parts = own ^ theirs
        generates, propagates = parts & 1, parts & 2
        for _ in range(1, fan_in):
            parts = parts >> 2
            generates, propagates = (parts ^ parts >> 1 & generates) & 1, propagates & parts
        return generates | propagates

    every = (1 << 2 * fan_in) - 1
    reads = [every & ~2 & ~(1 << 2 * fan_in - 2), every & 0b10101010]
    return TruthTable(both, reads[:1] if is_last else reads)
