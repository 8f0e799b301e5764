"""A party's bins for its own columns, on the common people. Nothing here is sent."""

from functools import lru_cache

import numpy as np

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.vertical_binning import TOO_MANY_CATEGORIES
from fedwarren.jobs.spec.bin_fields import MAX_BINS
from fedwarren.jobs.spec.vertical_binning import VerticalBinningJob
from fedwarren.workers.protocols.binning.bins import Codes, FeatureBins, Floats, Ints
from fedwarren.workers.protocols.binning.floor import apply_floor
from fedwarren.workers.protocols.binning.quantiles import own_cuts
from fedwarren.workers.protocols.binning.rules import with_categories
from fedwarren.workers.protocols.binning.sorted_column import sort_in_batches
from fedwarren.workers.protocols.dataset import Categories, Dataset


class CommonRows:
    """A dataset's features, for the common people in the order of their ids."""

    def __init__(self, dataset: Dataset, rows: Ints) -> None:
        self.rows = len(rows)
        self._rows = rows
        # A column is read to find its bins, and then at once to fill them.
        self._numbers = lru_cache(1)(lambda column: dataset.numbers(column).take(rows))
        self._categories = lru_cache(1)(dataset.categories)

    def numbers(self, column: str) -> Floats:
        return self._numbers(column)

    def categories(self, column: str) -> Categories:
        codes, values = self._categories(column)
        return Categories(codes.take(self._rows), values)


def bin_column(
    job: VerticalBinningJob, common: CommonRows, feature: FeatureBins, floor: int
) -> tuple[FeatureBins, Codes]:
    """The feature with its cuts or categories, and each row's bin number."""
    find = _with_categories if feature.cuts is None else _with_cuts
    feature = find(job, common, feature, floor)
    return feature, feature.assign(common)


def _with_cuts(
    job: VerticalBinningJob, common: CommonRows, feature: FeatureBins, floor: int
) -> FeatureBins:
    [(_, [column])] = sort_in_batches(common, [feature], common.rows)
    if (given := job.rule_for(feature.name).cuts) is None:
        cuts = own_cuts(column, job.bins_for(feature.name), floor)
    else:
        cuts = np.unique(given) + 0.0
        cuts = cuts[apply_floor(column.up_to(cuts), column.size, floor)]
    return feature.model_copy(update={"cuts": cuts.tolist()})


def _with_categories(
    job: VerticalBinningJob, common: CommonRows, feature: FeatureBins, floor: int
) -> FeatureBins:
    codes, values = common.categories(feature.name)
    frequent = [values[at] for at in np.flatnonzero(np.bincount(codes + 1)[1:] >= floor)]
    named = [name for name, at in zip(frequent, feature.bins_of(frequent), strict=True) if at >= 0]
    feature = with_categories(feature, named, job.rule_for(feature.name))
    if feature.other > MAX_BINS:
        raise FedwarrenError(TOO_MANY_CATEGORIES, column=feature.name)
    return feature
