"""The model's columns, and the sums over some rows that a step of Newton's method needs."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fedwarren.workers.mpc.kernels import kernel
from fedwarren.workers.protocols.binning.bins import Codes, Floats
from fedwarren.workers.protocols.binning.counted_bins import CountedBins
from fedwarren.workers.protocols.binning.labels import EVENT, NON_EVENT

_BLOCK_CELLS = 1 << 17
_FEWEST_BLOCK_ROWS = 2048


class Sums(NamedTuple):
    """Weighted sums over rows, at given coefficients. No label enters them."""

    # Of log(1 + e^z), where z is a row's log-odds.
    cost: float
    # Xᵀp and XᵀWX.
    expected: Floats
    information: Floats

    def of(self, columns: Sequence[int]) -> "Sums":
        return Sums(self.cost, self.expected[columns], self.information[np.ix_(columns, columns)])


class Columns:
    """What all parties know of the columns. Column 0 is the intercept's.

    The others are WOE with pooled mean 0 and variance 1, and weights are scaled to a mean of 1,
    so that one rounding suits any table. No feature's WOE may be constant.
    """

    def __init__(self, tallies: Sequence[CountedBins]) -> None:
        self.names = ["(intercept)", *(tally.bins.name for tally in tallies)]
        self.first_bins = [tally.bins.numbers.start for tally in tallies]
        classes = [t.pooled if t.weighted is None else t.weighted for t in tallies]
        rows = tallies[0].pooled[:, [NON_EVENT, EVENT]].sum()
        non_events, events = (classes[0][:, outcome].sum() for outcome in (NON_EVENT, EVENT))
        self.mean_weight = float((non_events + events) / rows)
        self.log_odds = float(np.log(events / non_events))

        # Each feature's value in each of its bins.
        self.values: list[Floats] = []
        # It turns these columns' coefficients into those of the WOE columns.
        self.to_woe = np.eye(len(self.names))
        observed = [events]
        for column, (tally, counts) in enumerate(zip(tallies, classes, strict=True), 1):
            woe, mass = tally.bins.woe_table(), counts[:, NON_EVENT] + counts[:, EVENT]
            mean = np.average(woe, weights=mass)
            deviation = np.sqrt(np.average((woe - mean) ** 2, weights=mass))
            self.values.append((woe - mean) / deviation)
            self.to_woe[[0, column], column] = -mean / deviation, 1 / deviation
            observed.append(self.values[-1] @ counts[:, EVENT])
        # Xᵀy, which the bins' counts give.
        self.observed = np.array(observed) / self.mean_weight
        self.largest = np.array([1, *(np.abs(values).max() for values in self.values)])


class Rows:
    """Some of one party's rows. `offset` is added to every row's log-odds."""

    def __init__(
        self,
        columns: Columns,
        codes: Sequence[Codes],
        weights: Floats,
        offset: float = 0,
        progress: Callable[[], None] = lambda: None,
    ) -> None:
        # Rolled, so that the negative bins index from the end.
        self._values = list(map(np.roll, columns.values, columns.first_bins))
        self._codes, self._offset, self._progress = codes, offset, progress
        self.weights = weights

    def sums(self, columns: Sequence[int], coefficients: Floats) -> Sums:
        cost, expected = 0.0, np.zeros(len(columns))
        information = np.zeros((len(columns), len(columns)))
        for rows, block in self._blocks(columns):
            weights, log_odds = self.weights[rows], coefficients @ block + self._offset
            small = np.exp(-np.abs(log_odds))
            cost += weights @ (np.maximum(log_odds, 0) + np.log1p(small))
            expected += block @ (weights * np.where(log_odds > 0, 1, small) / (1 + small))
            block *= np.sqrt(weights * small) / (1 + small)
            information += block @ block.T
        return Sums(float(cost), expected, information)

    def totals(self, columns: Sequence[int], factors: Floats, power: int = 1) -> Floats:
        """The sum of each column's values to a power, times the rows' weights and factors."""
        totals = np.zeros(len(columns))
        for rows, block in self._blocks(columns):
            totals += block**power @ (self.weights[rows] * factors[rows])
        return totals

    def log_odds(self, columns: Sequence[int], coefficients: Floats) -> Floats:
        """Rows with the same bins get exactly the same, which a matrix product does not promise."""
        total = np.full(len(self.weights), coefficients[0])
        for column, coefficient in zip(columns[1:], coefficients[1:], strict=True):
            total += (coefficient * self._values[column - 1])[self._codes[column - 1]]
        return total

    def _blocks(self, columns: Sequence[int]) -> Iterator[tuple[slice, Floats]]:
        step = max(_BLOCK_CELLS // len(columns), _FEWEST_BLOCK_ROWS)
        for start in range(0, len(self.weights), step):
            self._progress()
            rows = slice(start, start + step)
            block = np.empty((len(columns), len(self.weights[rows])))
            block[0] = 1
            for values, column in zip(block[1:], columns[1:], strict=True):
                _look_up(self._values[column - 1], self._codes[column - 1][rows], values)
            yield rows, block


@kernel("f8[::1], i1[::1], f8[::1]")
def _look_up(table: Floats, codes: Codes, values: Floats) -> None:
    for row in range(codes.size):
        values[row] = table[codes[row]]
