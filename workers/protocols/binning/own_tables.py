"""The `own_features` and `own_periods` tables. Making them sends nothing."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from fedwarren.workers.protocols.binning.bins import Codes, Floats
from fedwarren.workers.protocols.binning.counted_bins import CountedBins, weighed
from fedwarren.workers.protocols.binning.labels import (
    EVENT,
    NON_EVENT,
    OUTCOMES,
    count_outcomes,
    weigh_outcomes,
)
from fedwarren.workers.protocols.binning.statistics import information_value, stability
from fedwarren.workers.protocols.binning.tables import Row, to_table
from fedwarren.workers.protocols.dataset import Categories

OWN_FEATURES = pa.schema(
    {"feature": pa.string()} | dict.fromkeys(["iv", "stability", "difference"], pa.float64())
)
OWN_PERIODS = pa.schema(
    {"feature": pa.string(), "period": pa.string(), "count": pa.int64()}
    | dict.fromkeys(["event_rate", "iv", "stability"], pa.float64())
)


def own_features(tallies: Sequence[CountedBins]) -> pa.Table:
    """Each feature's measures on what this party counted."""
    rows = []
    for tally in tallies:
        own, later = tally.own.sum(axis=1), tally.own_compared
        rows.append(
            {
                "feature": tally.bins.name,
                "iv": information_value(weighed(tally.own, tally.own_weighted)),
                "stability": None if later is None else stability(own, later),
                "difference": stability(own, tally.pooled.sum(axis=1) - own),
            }
        )
    return to_table(rows, OWN_FEATURES)


def own_periods(
    tallies: Sequence[CountedBins], periods: Categories, outcomes: Codes, weights: Floats | None
) -> pa.Table:
    """Each feature's measures in each period. Rows with no period come last."""
    names = [*periods.values, None]
    places = periods.codes % len(names)
    rows: list[Row] = []
    for tally in tallies:
        numbers = tally.bins.numbers
        cells = places * len(numbers) + tally.codes - numbers.start
        every, shape = range(len(names) * len(numbers)), (len(names), len(numbers), OUTCOMES)
        counts = count_outcomes(every, cells, outcomes).reshape(shape)
        sums = None if weights is None else weigh_outcomes(every, cells, outcomes, weights)
        whole = counts.sum(axis=(0, 2))
        for place in np.flatnonzero(counts.any(axis=(1, 2))):
            mass = weighed(counts[place], None if sums is None else sums.reshape(shape)[place])
            events, non_events = mass[:, EVENT].sum(), mass[:, NON_EVENT].sum()
            rows.append(
                {
                    "feature": tally.bins.name,
                    "period": names[place],
                    "count": counts[place].sum(),
                    "event_rate": events / (events + non_events) if events + non_events else None,
                    "iv": information_value(mass),
                    "stability": stability(whole, counts[place].sum(axis=1)),
                }
            )
    return to_table(rows, OWN_PERIODS)
