"""The model's columns on one party's own rows. Nothing here is sent."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from fedwarren.workers.protocols.binning.bins import Codes, Floats
from fedwarren.workers.protocols.binning.counted_bins import CountedBins
from fedwarren.workers.protocols.binning.labels import EVENT, UNLABELLED
from fedwarren.workers.protocols.binning.tables import to_table
from fedwarren.workers.protocols.scorecard.columns import Columns, Rows
from fedwarren.workers.protocols.scorecard.newton import Regression
from fedwarren.workers.protocols.scorecard.pooling import EXACT

OWN_CORRELATIONS = pa.schema(
    {"feature": pa.string(), "other": pa.string(), "correlation": pa.float64()}
)
# The fit stops within this share of a standard error, which an AUC does not feel.
_CLOSE_ENOUGH = 2.0**-12


class Alone:
    """The same regression, had this party fitted it on its own labelled rows."""

    def __init__(
        self, tallies: Sequence[CountedBins], outcomes: Codes, weights: Floats | None
    ) -> None:
        self._columns = columns = Columns(tallies)
        self._covariances = np.zeros((len(columns.names),) * 2)
        self._fitted: tuple[list[int], Floats] | None = None
        is_labelled = outcomes != UNLABELLED
        own = np.ones(is_labelled.sum()) if weights is None else weights[is_labelled]
        if not own.any():
            return
        rows = Rows(columns, [tally.codes[is_labelled] for tally in tallies], own / own.mean())
        every = list(range(len(columns.names)))
        observed = rows.totals(every, (outcomes[is_labelled] == EVENT) * 1.0)
        events, non_events = observed[0], rows.weights[outcomes[is_labelled] != EVENT].sum()
        log_odds = np.log(events / non_events) if events and non_events else 0
        steps = np.full(len(every), _CLOSE_ENOUGH * np.sqrt(events * non_events / len(own)))
        regression = Regression(rows.sums, observed, steps, columns.largest, log_odds)
        left_out = regression.collinear(every[1:], EXACT.collinear)
        varies = np.array([left_out.get(column, 0) is not None for column in every])
        self._covariances = regression.covariances * np.outer(varies, varies)
        kept = [column for column in every if column not in left_out]
        if events and non_events:
            # Where the classes are separated, the last coefficients still rank the rows.
            self._fitted = kept, regression.fit(kept).coefficients if kept[1:] else np.zeros(1)

    def log_odds(self, codes: Sequence[Codes]) -> Floats | None:
        """For any rows, given their bins. None if the party's own rows lack a class."""
        if self._fitted is None:
            return None
        return Rows(self._columns, codes, np.ones(len(codes[0]))).log_odds(*self._fitted)

    def correlations(self) -> pa.Table:
        """Of each pair of WOE columns, and null if either is constant here."""
        names, covariances = self._columns.names, self._covariances
        rows = []
        for first in range(1, len(names)):
            for second in range(first + 1, len(names)):
                scale = np.sqrt(covariances[first, first] * covariances[second, second])
                value = covariances[first, second] / scale if scale else None
                rows.append({"feature": names[first], "other": names[second], "correlation": value})
        return to_table(rows, OWN_CORRELATIONS)
