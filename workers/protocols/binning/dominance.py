"""Keeping one person's many rows from giving their label away.

Events count rows, so twelve rows of one person stand out among nine people with one each. A group
is *balanced* if the others sway its events enough to cover that: the squares of its people's rows
add up to half the floor times the largest square. The floor of people with equal rows always are.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from fedwarren.workers.protocols.binning.bins import Codes, Floats, Ints
from fedwarren.workers.protocols.binning.people import PERSON_BITS, Flags, People
from fedwarren.workers.protocols.dataset import Dataset

# A tenth of a party's people must be able to balance anyone, or these many floors if that is
# fewer or more. Otherwise one busy customer would make one group of the whole table.
_CROWD_SHARE, _CROWD_FLOORS = 0.1, (10, 100)


class Owners:
    """Whose label each row shows. A person's rows beyond a limit are spare, and show nobody's."""

    def __init__(self, people: People, dataset: Dataset, id: Sequence[str]) -> None:
        self.floor, self.is_own = people.floor, people.is_counted
        self.spare: Ints = np.empty(0, np.int64)
        # Each row's person, and the most rows of their own that anyone has.
        self.numbers, self.most = self.spare, 1
        if people.numbers is None or not self.is_own.any():
            return
        self.numbers = people.numbers.astype(np.int64)
        rows_each = self._rows_each()
        if rows_each.max() > _row_limit(rows_each, self.floor):
            # Rows with no id pass for one person at the floor, but they do not share a label.
            is_nameless = dataset.lacks_id(id)
            self.numbers[is_nameless] = self.numbers.max() + 1 + np.arange(is_nameless.sum())
            rows_each = self._rows_each()
        self.most = _row_limit(rows_each, self.floor)
        if rows_each.max() > self.most:
            rows = np.flatnonzero(self.is_own & (rows_each > self.most)[self.numbers])
            rows = rows[np.argsort(self.numbers[rows], kind="stable")]
            whose = self.numbers[rows]
            self.spare = rows[np.arange(len(rows)) - np.searchsorted(whose, whose) >= self.most]
            self.is_own = self.is_own.copy()
            self.is_own[self.spare] = False

    def lenders(self, outcomes: Codes) -> Ints:
        """For each spare row, a row of somebody with none, from which to take its outcome."""
        own = np.flatnonzero(self.is_own & ~np.isin(self.numbers, self.numbers[self.spare]))
        own = own[np.argsort(outcomes[own], kind="stable")]
        # Any run of these is spread evenly over 0 to 1, so each person's rows get the usual mix.
        golden_steps = np.arange(1, len(self.spare) + 1) * (5**0.5 - 1) / 2 % 1
        lenders: Ints = own[(golden_steps * len(own)).astype(np.intp)]
        return lenders

    def _rows_each(self) -> Ints:
        return np.bincount(self.numbers[self.is_own], minlength=self.numbers.max() + 1)


def _row_limit(rows_each: Ints, floor: int) -> int:
    """The most rows that a crowd of these people balances, or twice the median if that is more."""
    rows_each = rows_each[rows_each > 0]
    fewest, most = (floors * floor for floors in _CROWD_FLOORS)
    crowd = min(max(_CROWD_SHARE * len(rows_each), fewest), most, len(rows_each))
    people = np.bincount(rows_each)
    limits = np.arange(len(people), dtype=np.float64)
    # The sum of the squares, if nobody had more rows than each limit.
    squares = np.cumsum(people * limits**2) + (len(rows_each) - np.cumsum(people)) * limits**2
    balanced = np.flatnonzero(_is_balanced(squares * crowd / len(rows_each), limits, floor))
    return int(min(max(balanced[-1], 2 * np.median(rows_each)), limits[-1]))


def _is_balanced(squares: Floats | int, most: Floats | int, floor: int) -> Flags:
    return np.asarray(2 * squares >= floor * most**2)


class BalancedParts:
    """Which unions of a column's parts are balanced, given that they hold the floor of people.

    `codes` gives each row's part, and `rows` the owned rows in each. The last part has code -1.
    """

    def __init__(self, owners: Owners, codes: Codes, rows: Ints) -> None:
        self._owners, self._codes, self._rows = owners, codes, rows
        self._running = np.append(0, np.cumsum(rows))

    def between(self, start: int, stop: int, with_missing: bool = False) -> bool:
        missing = len(self._rows) - 1
        return self._holds([(start, stop), *[(missing, missing + 1)] * with_missing])

    def among(self, is_chosen: Flags) -> bool:
        edges = np.flatnonzero(np.diff(is_chosen, prepend=False, append=False))
        return self._holds(edges.reshape(-1, 2).tolist())

    def _holds(self, spans: Sequence[Sequence[int]]) -> bool:
        floor, most = self._owners.floor, self._owners.most
        # Each row adds at least one to the squares, so most groups need nobody looked up.
        rows = sum(int(self._running[stop] - self._running[start]) for start, stop in spans)
        if most == 1 or not rows or _is_balanced(rows, most, floor):
            return True
        members = [self._members[self._running[a] : self._running[b]] for a, b in spans]
        rows_each = np.unique(np.concatenate(members), return_counts=True)[1]
        return bool(_is_balanced(int(rows_each @ rows_each), int(rows_each.max()), floor))

    @cached_property
    def _members(self) -> Ints:
        """The person of each owned row, part after part."""
        chosen = np.flatnonzero(self._owners.is_own)
        parts = self._codes[chosen].astype(np.int64) % len(self._rows)
        pairs = np.sort(parts << PERSON_BITS | self._owners.numbers[chosen])
        return pairs & (1 << PERSON_BITS) - 1
