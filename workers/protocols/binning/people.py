"""Counting a party's people, who may have several rows each, as far as its floor."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fedwarren.workers.protocols.binning.bins import Codes, Ints

Flags = NDArray[np.bool_]

PERSON_BITS = 32


@dataclass(frozen=True, repr=False)
class People:
    """The people of one dataset who count toward the floor."""

    floor: int
    # Each row's person, or None if every row is another.
    numbers: NDArray[np.int32] | None
    # The rows that count: those with a label, if the job has one.
    is_counted: Flags

    @cached_property
    def rows_enough(self) -> int:
        """So many rows hold the floor of people, whichever rows they are."""
        if self.numbers is None:
            return self.floor
        rows_each = np.sort(np.bincount(self.numbers[self.is_counted]))[::-1]
        return max(self.floor, int(rows_each[: self.floor - 1].sum()) + 1)

    def count_by(self, codes: Codes, parts: int) -> "Headcount":
        """The people in each of so many parts. `codes` gives each row's, or -1 for none."""
        rows = np.bincount(codes[self.is_counted].astype(np.intp) + 1, minlength=parts + 1)
        return Headcount(self, codes, np.roll(rows, -1))


class Headcount:
    """How many people some parts of a column hold. No answer is above the floor.

    `codes` gives each row's part, and `rows` the counted rows in each. The last part has code -1.
    """

    def __init__(self, people: People, codes: Codes, rows: Ints) -> None:
        self.floor, self.rows = people.floor, rows
        # Most parts plainly reach the floor. Only the others need their people looked up.
        is_unsure = (rows > 0) & (rows < people.rows_enough) & (people.numbers is not None)
        self._sizes = np.minimum(rows, self.floor)
        pairs = np.empty(0, np.int64)
        if people.numbers is not None and is_unsure.any():
            chosen = np.flatnonzero(is_unsure[codes] & people.is_counted)
            parts = codes[chosen].astype(np.int64) % len(rows)
            pairs = np.sort(parts << PERSON_BITS | people.numbers[chosen])
            pairs = pairs[np.append(True, pairs[1:] != pairs[:-1])]
            found = np.bincount(pairs >> PERSON_BITS, minlength=len(rows))
            self._sizes[is_unsure] = found[is_unsure]
        self._starts = np.append(0, np.cumsum(self._sizes))
        # Each part's people, part after part. Those not looked up get numbers that nobody has.
        self._members = -1 - np.arange(self._starts[-1])
        self._members[is_unsure.repeat(self._sizes)] = pairs & (1 << PERSON_BITS) - 1

    @property
    def has_floor(self) -> Flags:
        """Whether each part holds the floor by itself."""
        return self._sizes >= self.floor

    def between(self, start: int, stop: int) -> int:
        return self._distinct(self._members[self._starts[start] : self._starts[stop]])

    def among(self, is_chosen: Flags) -> int:
        return self._distinct(self._members[is_chosen.repeat(self._sizes)])

    def _distinct(self, members: Ints) -> int:
        size = self.floor
        while (found := len(set(members[:size].tolist()))) < self.floor and size < len(members):
            size *= 4
        return min(found, self.floor)
