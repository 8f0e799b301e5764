"""Several numbers packed into one entry, each in a ring of its own."""

from collections.abc import Sequence
from itertools import accumulate

from fedwarren.workers.mpc import ring
from fedwarren.workers.mpc.prg import Words


class Fields:
    """The widths, in bits, of the numbers that make up an entry."""

    def __init__(self, widths: Sequence[int]) -> None:
        self._places = list(zip(accumulate(widths, initial=0), widths, strict=False))
        self.bits = sum(widths)
        self.words = ring.words_for(sum(widths))
        # Set at the highest bit of each field.
        top_bits = sum(1 << end - 1 for end in accumulate(widths))
        self.top_bits = ring.constant(top_bits, self.words).copy()

    def pack(self, numbers: Sequence[Words]) -> Words:
        """Join one number for each field, each of which fits, into entries."""
        entries = numbers[0]
        if entries.shape[-1] != self.words:
            entries = ring.shift_left(entries, 0, self.words)
        for number, (start, _) in zip(numbers[1:], self._places[1:], strict=True):
            entries = entries | ring.shift_left(number, start, self.words)
        return entries

    def unpack(self, entries: Words) -> list[Words]:
        return [
            ring.truncate(ring.shift_left(entries, -start, ring.words_for(width)), width)
            for start, width in self._places
        ]

    def add(self, x: Words, y: Words) -> Words:
        """Adding without each field's top bit keeps a carry from crossing into the next field."""
        return ring.add(x & ~self.top_bits, y & ~self.top_bits) ^ ((x ^ y) & self.top_bits)

    def subtract(self, x: Words, y: Words) -> Words:
        return ~self.add(~x, y)
