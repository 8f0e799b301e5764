"""The merge of neighbouring bins with the highest IV whose event rates have a given shape.

Dynamic programming finds it exactly. A merged bin is a pair of boundaries (start, stop). For each
such bin the table holds the best IV of all the bins up to it, on each slope that it could lie on
and, where that limit binds, for each number of bins. Sorting the bins that stop at a boundary by
event rate lets every bin that starts there find its best predecessor in one look-up.
"""

from typing import NamedTuple

import numpy as np

from fedwarren.workers.mpc.parameters import BIN_COST, UNITS_PER_IV
from fedwarren.workers.protocols.binning.bins import Floats, Ints, Mass
from fedwarren.workers.protocols.binning.labels import EVENT, NON_EVENT
from fedwarren.workers.protocols.binning.statistics import event_rates, woe_and_iv

_MOST_TABLE_ENTRIES = 100_000_000


class TooLarge(Exception):
    """The merge would take too much memory or time."""


class Limits(NamedTuple):
    """What each merged bin must satisfy, and the totals that its IV is measured against."""

    fewest_rows: float
    most_bins: int
    all_events: float
    all_non_events: float


class Slope(NamedTuple):
    """A stretch over which the event rate never falls, or never rises."""

    rises: bool
    # The slopes that the bin before may lie on, as places in the shape's list.
    after: tuple[int, ...]


_MONOTONIC = [Slope(True, (0,)), Slope(False, (1,))]
# The simpler slopes come first, and so win a tie.
_SHAPES = {
    "ascending": [Slope(True, (0,))],
    "descending": [Slope(False, (0,))],
    "monotonic": _MONOTONIC,
    "peak": [Slope(True, (0,)), Slope(False, (0, 1))],
    "valley": [Slope(False, (0,)), Slope(True, (0, 1))],
    "best": [*_MONOTONIC, Slope(False, (0, 2)), Slope(True, (1, 3))],
}


def best_boundaries(shape: str, fine: Mass, limits: Limits) -> Ints:
    """Where the merged bins start."""
    starts = _Search(_SHAPES[shape], fine, limits, counts_bins=False).run()
    if len(starts) > limits.most_bins:
        starts = _Search(_SHAPES[shape], fine, limits, counts_bins=True).run()
    return np.array(starts)


class _Search:
    def __init__(self, slopes: list[Slope], fine: Mass, limits: Limits, counts_bins: bool) -> None:
        self.slopes, self.limits, self.size = slopes, limits, len(fine)
        # Layer k is for k + 1 bins. If bins are not counted, one layer serves for any number.
        self.layers, self.step = (limits.most_bins, 1) if counts_bins else (1, 0)
        columns = [fine[:, EVENT], fine[:, NON_EVENT], fine.sum(axis=1)]
        self.before = np.pad(np.cumsum(columns, axis=1), ((0, 0), (1, 0)))
        entries = self.size * (self.size + 1) // 2
        if entries * len(slopes) * self.layers > _MOST_TABLE_ENTRIES:
            raise TooLarge
        self.best = np.full((entries, len(slopes), self.layers), -np.inf)

    def run(self) -> list[int]:
        for start in range(self.size):
            self._extend(start)
        # [slope, layer, start of the last bin]
        endings = self._ending_at(self.size).transpose(1, 2, 0)
        if endings.max() == -np.inf:
            return [0]
        slope, layer, start = map(int, np.unravel_index(endings.argmax(), endings.shape))
        starts, stop = [start], self.size
        while start:
            layer -= self.step
            slope, earlier = self._predecessor(self.slopes[slope], layer, start, stop)
            start, stop = earlier, start
            starts.append(start)
        return starts[::-1]

    def _extend(self, start: int) -> None:
        """Fill in every bin that starts at a boundary."""
        events, non_events, rows = self.before[:, start + 1 :] - self.before[:, start, None]
        allowed = np.flatnonzero((rows >= self.limits.fewest_rows) & (events + non_events > 0))
        if not len(allowed):
            return
        events, non_events, stops = events[allowed], non_events[allowed], allowed + start + 1
        iv = woe_and_iv(events, non_events, self.limits.all_events, self.limits.all_non_events)[1]
        gain = np.rint(iv * UNITS_PER_IV) - BIN_COST
        places = stops * (stops - 1) // 2 + start
        if start == 0:
            self.best[places, :, 0] = gain[:, None]
            return

        rates, earlier_rates = events / (events + non_events), self._rates_ending_at(start)
        earlier = self._ending_at(start)[:, :, : self.layers - self.step]
        possible = np.flatnonzero(earlier.max(axis=(1, 2), initial=-np.inf) > -np.inf)
        order = possible[np.argsort(earlier_rates[possible])]
        # [slope, layer, bin], with an impossible bin at each end for a rate that nothing fits.
        ranked = np.full((*earlier.shape[1:], len(order) + 2), -np.inf)
        ranked[:, :, 1:-1] = earlier[order].transpose(1, 2, 0)
        at_most = np.searchsorted(earlier_rates[order], rates, "right")
        at_least = len(order) - np.searchsorted(earlier_rates[order], rates)

        reached = np.empty((*earlier.shape[1:], len(rates)))
        for index, slope in enumerate(self.slopes):
            candidates = np.maximum(ranked[slope.after[0]], ranked[slope.after[-1]])
            best_so_far = np.maximum.accumulate(candidates[:, :: 1 if slope.rises else -1], axis=1)
            reached[index] = best_so_far.take(at_most if slope.rises else at_least, axis=1)
        self.best[places, :, self.step :] = (reached + gain).transpose(2, 0, 1)

    def _predecessor(self, slope: Slope, layer: int, start: int, stop: int) -> tuple[int, int]:
        """The slope and start of the best bin before (start, stop)."""
        rate, earlier_rates = self._rates_ending_at(stop)[start], self._rates_ending_at(start)
        fits = earlier_rates <= rate if slope.rises else earlier_rates >= rate
        values = np.where(fits, self._ending_at(start)[:, slope.after, layer].T, -np.inf)
        choice, earlier = np.unravel_index(values.argmax(), values.shape)
        return slope.after[choice], int(earlier)

    def _ending_at(self, stop: int) -> Floats:
        """[start, slope, layer] for the bins that stop at a boundary."""
        first = stop * (stop - 1) // 2
        return self.best[first : first + stop]

    def _rates_ending_at(self, stop: int) -> Floats:
        events, non_events, _ = self.before[:, stop, None] - self.before[:, :stop]
        return event_rates(events, non_events)
