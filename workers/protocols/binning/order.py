"""A party's column in parts: pieces so fine that no bin and no earlier job divides one."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fedwarren.jobs.errors import Fault, FedwarrenError
from fedwarren.workers.protocols.binning.bins import Codes, FeatureBins, Floats, Ints
from fedwarren.workers.protocols.binning.reader import Reader
from fedwarren.workers.protocols.dataset import Kind
from fedwarren.workers.protocols.guard import Boundary

# Sorts after every spelling of a number, so a boundary with it lies after the value itself.
EVERY_SPELLING = "\U0010ffff"


class Parts(NamedTuple):
    # Each row's part, or -1 if its cell is missing.
    codes: Codes
    # The bin of each part.
    bins: Ints
    # Where each part ends, in rising order. None for text, which has no order.
    ends: list[Boundary] | None


def split(feature: FeatureBins, dataset: Reader, kept: Sequence[Boundary]) -> Parts:
    """Split a column at the ends of the job's bins, and at the boundaries that the ledger `kept`.

    Whether it has an order is the party's own affair. If the job could say, one job that calls a
    column categorical and one that doesn't would group the same people in two ways.
    """
    if feature.cuts is not None and all(spelling == EVERY_SPELLING for _, spelling in kept):
        return _split_at_values(feature, dataset, [value for value, _ in kept])
    codes, spellings = dataset.categories(feature.name)
    numbers = _numbers(dataset, feature.name)
    if numbers is None:
        return Parts(codes, np.array(feature.bins_of(spellings), np.int64), None)

    values = np.empty(len(spellings) + 1)
    values[codes] = numbers
    values = values[:-1]
    bins = feature.bins_of(spellings) if feature.cuts is None else feature.bins_of_numbers(values)
    order = np.argsort(values, kind="stable")  # the spellings are sorted already
    in_order = values[order]
    is_last = np.append(in_order[1:] != in_order[:-1], True).tolist()
    ends = [
        (value, EVERY_SPELLING if last else spellings[at])
        for value, at, last in zip(in_order.tolist(), order.tolist(), is_last, strict=False)
    ]
    places = np.append(np.argsort(order), -1).astype(np.int32)
    return Parts(places[codes], np.array(bins, np.int64)[order], ends)


def _split_at_values(feature: FeatureBins, dataset: Reader, kept: list[float]) -> Parts:
    """The quick way, for ranges: no spelling is read, and there are few parts."""
    special = np.array([float(value) for value in feature.special])
    with np.errstate(over="ignore"):
        before_special = np.nextafter(special, -np.inf)
    cuts = sorted({*(feature.cuts or []), *kept, *special.tolist(), *before_special.tolist()})
    codes = FeatureBins(name=feature.name, cuts=cuts).assign(dataset)
    ends = [*cuts, np.inf]
    bins = feature.bins_of_numbers(np.array(ends)).astype(np.int64)
    return Parts(codes, bins, [(end, EVERY_SPELLING) for end in ends])


def _numbers(dataset: Reader, column: str) -> Floats | None:
    """The column's values, if some job could bin it by ranges."""
    if dataset.kind(column) not in (Kind.NUMERIC, Kind.EMPTY):
        return None
    try:
        return dataset.numbers(column)
    except FedwarrenError as error:
        if error.reason.fault is not Fault.BAD_INPUT:
            raise
        return None
