"""Binning's tables, with the party whose column each feature is. Nothing here is sent."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.binning import TOO_MUCH_TO_MERGE
from fedwarren.jobs.spec.vertical_binning import VerticalBinningJob
from fedwarren.workers.arrays import texts
from fedwarren.workers.protocols.binning.bins import Ints
from fedwarren.workers.protocols.binning.counted_bins import CountedBins
from fedwarren.workers.protocols.binning.labels import EVENT, NON_EVENT
from fedwarren.workers.protocols.binning.merging import coarsen
from fedwarren.workers.protocols.binning.tables import Description, make_tables
from fedwarren.workers.protocols.vertical_binning.counting import HeldFeature
from fedwarren.workers.protocols.vertical_binning.opening import as_counts, bins_in_use

ONE_CLASS = "one_class: its counts have no events, or no non-events"


class Feature:
    """One feature's final bins.

    No counts make this fail, since an owner would learn from the failure what the labels were.
    """

    def __init__(
        self, owner: str, column: HeldFeature, counts: Ints | None, is_noisy: bool
    ) -> None:
        """Without `counts` it has only the owner's rows."""
        self.owner, self._is_noisy, self._is_own = owner, is_noisy, column.rows is not None
        rows = np.zeros(len(column.events), np.int64) if column.rows is None else column.rows
        own = as_counts(np.zeros_like(rows), rows)
        self.tally = CountedBins(
            column.bins,
            codes=np.empty(0, np.int8),
            own_rows=rows,
            moved_codes=None,
            moved_rows=0,
            own=own,
            pooled=own if counts is None else counts,
            is_exact=not is_noisy,
        )
        self.has_woe = bool(self.tally.pooled[:, [EVENT, NON_EVENT]].any(axis=0).all())
        self.is_too_large_to_merge = False

    def describe(self, job: VerticalBinningJob) -> Description:
        if self.has_woe:
            try:
                self.tally = coarsen(job, self.tally)
            except FedwarrenError as error:
                if error.reason is not TOO_MUCH_TO_MERGE:
                    raise
                self.is_too_large_to_merge = True
        # Leaving out an empty bin would say that it is empty.
        always = set(bins_in_use(self.tally.bins)) if self._is_noisy else set()
        description = Description(self.tally, self.has_woe, True, always)
        for row in description.bins:
            counts = self.tally.pooled[row["bin"] - self.tally.bins.numbers.start].tolist()
            row |= {"events": counts[EVENT], "non_events": counts[NON_EVENT]}
            if not (self._is_own or job.publish_cuts):
                row |= dict.fromkeys(["lower", "upper", "value"])
        return description


def label_tables(
    features: Sequence[Feature], described: Sequence[Description], reasons: Sequence[str | None]
) -> dict[str, pa.Table]:
    tables = make_tables(described, reasons)
    owners = {
        "bins": [f.owner for f, each in zip(features, described, strict=True) for _ in each.bins],
        "features": [feature.owner for feature in features],
    }
    return {
        name: tables[name].add_column(0, "party", texts(parties).cast(pa.string()))
        for name, parties in owners.items()
    }


def own_bins_table(described: Sequence[Description]) -> pa.Table:
    """A party's own bins, with the true number of people in each."""
    tables = make_tables(described, [None] * len(described))
    meanings = tables["bins"].select(["feature", "bin", "kind", "lower", "upper", "value"])
    return meanings.append_column("count", tables["own_bins"]["count"])
