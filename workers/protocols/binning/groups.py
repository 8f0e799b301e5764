"""The rule by which a party guards its people: it counts them only in whole groups.

A group holds at least the party's floor of people, and is balanced: see `dominance`. Groups of
text are fixed by the data. Groups of numbers are intervals, which a job may divide further but
never redraw. So neither a bin nor the difference between two jobs' counts is of fewer people than
the floor.

Arrays here have an entry for each of a column's parts, and a last one for its missing cells.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fedwarren.workers.protocols.binning.bins import MISSING, Ints
from fedwarren.workers.protocols.binning.dominance import BalancedParts
from fedwarren.workers.protocols.binning.order import Parts
from fedwarren.workers.protocols.binning.people import Headcount
from fedwarren.workers.protocols.guard import Boundary


class Grouping(NamedTuple):
    # The bin in which each part is counted.
    bins: Ints
    # What the ledger must keep before any count leaves.
    added: list[Boundary]


def group(
    parts: Parts,
    rows: Ints,
    people: Headcount,
    balance: BalancedParts,
    other: int,
    kept: Sequence[Boundary],
) -> Grouping:
    """Choose where each part is counted. `other` is the bin of unnamed categories."""
    present = len(parts.bins)
    missing_joins = not (people.has_floor[-1] and balance.between(present, present + 1))
    if people.between(0, present) < people.floor or not balance.between(0, present, missing_joins):
        return Grouping(np.full(present + 1, MISSING), [])
    added: list[Boundary] = []
    if parts.ends is None:
        bins, host = _group_categories(parts.bins, people, balance, other, missing_joins)
    else:
        running = np.cumsum(rows[:-1])
        host = int(np.searchsorted(running, (running[-1] + 1) // 2))  # holds the median value
        # A place lies between two parts that have rows. Place 0 is the column's start.
        held = np.flatnonzero(rows[:-1])
        intervals = _Intervals(
            [*held.tolist(), present], people, balance, host if missing_joins else -1
        )
        bins, added = _group_intervals(parts.bins, parts.ends, held, intervals, kept)
    return Grouping(np.append(bins, bins[host] if missing_joins else MISSING), added)


def _group_categories(
    bins: Ints, people: Headcount, balance: BalancedParts, other: int, missing_joins: bool
) -> tuple[Ints, int]:
    """Each category's bin, and the largest category, which takes in whatever is too small."""
    large = np.flatnonzero(people.has_floor[:-1]).tolist()
    common = [at for at in large if balance.between(at, at + 1)]
    if not common:
        return np.full(len(bins), other), 0
    host, *smaller = sorted(common, key=lambda at: -people.rows[at])
    is_rest = np.append(np.ones(len(bins), np.bool_), False)
    is_rest[common] = False
    is_rest_enough = people.among(is_rest) >= people.floor and balance.among(is_rest)
    is_hosted = is_rest & (not is_rest_enough)
    is_hosted[[host, -1]] = True, missing_joins
    for more in [*smaller, is_rest]:
        if balance.among(is_hosted):
            break
        is_hosted[more] = True
    return np.where(is_hosted[:-1], bins[host], np.where(is_rest[:-1], other, bins)), host


def _group_intervals(
    bins: Ints, ends: list[Boundary], held: Ints, intervals: "_Intervals", kept: Sequence[Boundary]
) -> tuple[Ints, list[Boundary]]:
    # Oldest first, so that which are passed over after the data changes depends on no later job.
    for place in np.searchsorted(held, [bisect_right(ends, end) for end in kept]).tolist():
        intervals.divide(place)

    before, after = bins[held[:-1]], bins[held[1:]]
    changes = np.flatnonzero(before != after)
    is_cut = np.minimum(before, after)[changes] >= 0
    wanted = changes[np.argsort(is_cut, kind="stable")] + 1  # the ends of special values first
    added = [ends[held[place - 1]] for place in wanted.tolist() if intervals.divide(place)]

    # Stand-ins are chosen last, so that the same job counts alike when it runs again.
    starts = np.append(0, changes + 1)
    stand_ins = [intervals.nearest(place) for place in starts.tolist()]
    counted = bins.copy()
    counted[held] = bins[held[starts]].repeat(np.diff([*stand_ins, len(held)]))
    return counted, added


class _Intervals:
    """A column's groups, as the places that bound them.

    `parts` gives the part after each place. The missing cells are counted with `host`, if not -1.
    """

    def __init__(
        self, parts: list[int], people: Headcount, balance: BalancedParts, host: int
    ) -> None:
        self._parts, self._people, self._balance, self._host = parts, people, balance, host
        self._places = [0, len(parts) - 1]

    def divide(self, place: int) -> bool:
        """Make a place a boundary if both sides make a group, and return whether it is new."""
        at = bisect_left(self._places, place)
        if self._places[at] == place or min(self._sides(at, place)) < self._people.floor:
            return False
        for start, stop in pairwise(self._around(at, place)):
            if not self._balance.between(start, stop, start <= self._host < stop):
                return False
        self._places.insert(at, place)
        return True

    def nearest(self, place: int) -> int:
        """The boundary that is nearest in people, or the lower of two as near."""
        at = bisect_left(self._places, place)
        if self._places[at] == place:
            return place
        below, above = self._sides(at, place)
        return self._places[at - 1 if below <= above else at]

    def _sides(self, at: int, place: int) -> tuple[int, int]:
        low, middle, high = self._around(at, place)
        return self._people.between(low, middle), self._people.between(middle, high)

    def _around(self, at: int, place: int) -> list[int]:
        return [self._parts[p] for p in (self._places[at - 1], place, self._places[at])]
