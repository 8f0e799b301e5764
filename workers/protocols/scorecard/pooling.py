"""Adding up the parties' sums for the fit, rounded to what it needs."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fedwarren.jobs.errors.service import ZERO_WEIGHT_REFUSED
from fedwarren.jobs.spec.disclosure import Disclosure
from fedwarren.workers.mpc import parameters
from fedwarren.workers.mpc.pool import Pool
from fedwarren.workers.protocols.binning.bins import Codes, Floats
from fedwarren.workers.protocols.binning.counted_bins import CountedBins
from fedwarren.workers.protocols.binning.labels import EVENT, UNLABELLED
from fedwarren.workers.protocols.binning.weights import class_weights, require_varied_weights
from fedwarren.workers.protocols.scorecard.columns import Columns, Rows, Sums
from fedwarren.workers.protocols.steps import Context

# More than the logarithm of any ratio of two weights.
_MOST_OFFSET = 1000


class Precision(NamedTuple):
    # Xᵀp is rounded to this share of its sampling error, and XᵀWX to this share of its size.
    expected: float
    information: float
    # A column is collinear if others leave under this share of its variance, times √columns.
    collinear: float


GUARDED, EXACT = Precision(*parameters.GUARDED_FIT), Precision(*parameters.EXACT_FIT)


class PooledSums:
    """The sums over all parties' labelled rows, each in the bins in which it was counted.

    Inputs: each party gives its total weight, and the steps to which it will round Xᵀp. These
        follow from its own counts alone, so no partner can make them finer.
    Learns: everyone gets the sums of those.
    Follows: see `Pool.add`.
    """

    def __init__(
        self,
        context: Context,
        columns: Columns,
        tallies: Sequence[CountedBins],
        outcomes: Codes,
        weights: Floats | None,
    ) -> None:
        self._pool, self._largest = Pool(context.parties), columns.largest
        self.precision = EXACT if Disclosure.SMALL_BINS in context.allowed else GUARDED
        is_labelled = outcomes != UNLABELLED
        outcomes = outcomes[is_labelled]
        own, offset = np.ones(len(outcomes)), 0.0
        if weights is not None:
            own, offset = _blind_weights(context, weights[is_labelled], outcomes)
            own = own / columns.mean_weight
        codes = [tally.counted_codes[is_labelled] for tally in tallies]
        self._rows = Rows(columns, codes, own, offset, lambda: context.progress("fit", 0))

        rows, events, total = max(len(own), 1), int((outcomes == EVENT).sum()), float(own.sum())
        variance, mean = max(events * (rows - events) / rows, 1), total / rows
        squares = self._rows.totals(range(len(columns.names)), np.ones(len(own)), 2)
        sizes = np.sqrt(squares / (total or 1))
        self._expected_steps = _power_of_two(self.precision.expected * variance**0.5 * mean * sizes)
        self._information_steps = _power_of_two(
            self.precision.information * variance * mean * np.outer(sizes, sizes)
        )
        self._total = float(self._pool.add("scorecard/weight", np.array([math.ceil(total)]))[0])
        # Rounding moves each pooled entry of Xᵀp by at most half of this.
        self.steps = self._add("scorecard/steps", self._expected_steps, self._largest)

    def sums(self, columns: Sequence[int], coefficients: Floats) -> Sums:
        """Add up one step's sums.

        Inputs: each party gives its own `Sums` at these public coefficients, rounded.
        Learns: everyone gets their totals. They hold no label, but show how features go together.
        Follows: Wu, Jiang, Kim and Ohno-Machado, "Grid Binary Logistic Regression" (2012), with
            each party's part masked; see `Pool.add`.
        """
        own, largest = self._rows.sums(columns, coefficients), self._largest[columns]
        upper = np.triu_indices(len(columns))

        def packed(cost: float, expected: Floats, information: Floats) -> Floats:
            return np.concatenate([[cost], expected, information[upper]])

        steps = Sums(self._expected_steps[0], self._expected_steps, self._information_steps)
        grid = packed(*steps.of(columns))
        most_cost = float(np.abs(coefficients) @ largest) + _MOST_OFFSET
        most = packed(most_cost, largest, np.outer(largest, largest))
        pooled = self._add("scorecard/sums", np.rint(packed(*own) / grid) * grid, most)
        information = np.empty_like(own.information)
        information[upper] = information.T[upper] = pooled[1 + len(columns) :]
        return Sums(float(pooled[0]), pooled[1 : 1 + len(columns)], information)

    def _add(self, tag: str, own: Floats, most_for_a_row: Floats) -> Floats:
        unit = _power_of_two(np.ldexp(self._total * most_for_a_row, -parameters.REAL_SUM_BITS))
        return self._pool.add(tag, np.rint(own / unit).astype(np.int64)) * unit


def _blind_weights(context: Context, weights: Floats, outcomes: Codes) -> tuple[Floats, float]:
    """Weights that do not depend on the rows' labels, and the offset that makes up for that.

    If a row's weight is its class's, any weighted sum that rests on one person shows their label.
    So every row gets the events' weight, and the log-odds are moved by the ratio of the two. That
    estimates the same coefficients. Where all allow it, the weights are used as they are.

    Follows: prior correction, in King and Zeng, "Logistic Regression in Rare Events Data" (2001).
    """
    by_class = class_weights(weights, outcomes)
    is_allowed = context.allowed & {Disclosure.SMALL_BINS, Disclosure.VARIED_WEIGHTS}
    if is_allowed or by_class is None or len(set(by_class)) < 2:
        return weights, 0
    non_event, event = by_class
    if not non_event or not event:
        require_varied_weights(context, ZERO_WEIGHT_REFUSED)
    return np.full(len(weights), event), math.log(non_event) - math.log(event)


def _power_of_two(steps: Floats) -> Floats:
    """The one at or below each step. With any others, a total could be parted into its terms."""
    return np.ldexp(0.5, np.frexp(np.maximum(steps, 2.0**-200))[1])
