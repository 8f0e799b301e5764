"""A party's sorted values, for as many features at a time as memory allows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fedwarren.workers.mpc.parameters import MOST_SORTED_VALUES
from fedwarren.workers.mpc.prg import Words
from fedwarren.workers.protocols.binning.bins import FeatureBins, Features, Floats, Ints

_SIGN = np.uint64(1 << 63)
BEFORE_ALL = np.uint64(0)
AFTER_ALL = ~BEFORE_ALL


def to_keys(values: Floats) -> Words:
    """Bit patterns in the order of the values, with -0 as 0."""
    pattern = (values + 0.0).view(np.uint64)
    return np.where(pattern < _SIGN, pattern | _SIGN, ~pattern)


def to_values(keys: Words) -> Floats:
    return np.where(keys < _SIGN, ~keys, keys ^ _SIGN).view(np.float64)


@dataclass(frozen=True, repr=False)
class SortedColumn:
    """One feature's present values, less the special ones."""

    values: Floats

    @property
    def size(self) -> int:
        return len(self.values)

    def keys_at(self, positions: Ints) -> Words:
        """The keys at these positions, which may lie off either end."""
        keys = np.where(positions < 0, BEFORE_ALL, AFTER_ALL)
        inside = (positions >= 0) & (positions < self.size)
        keys[inside] = to_keys(self.values[positions[inside]])
        return keys

    def below(self, values: Floats) -> Ints:
        return np.searchsorted(self.values, values, "left")

    def up_to(self, values: Floats) -> Ints:
        return np.searchsorted(self.values, values, "right")


def sort_in_batches(
    dataset: Features, features: Sequence[FeatureBins], most_rows: int
) -> Iterator[tuple[slice, list[SortedColumn]]]:
    """Each batch's place among the features, and its columns, which the next batch overwrites.

    The batches follow from `most_rows`, the public row count of the largest party, and not from
    gaps or ties, so they are the same at every party and show nothing.
    """
    batches = -(-len(features) // max(1, MOST_SORTED_VALUES // max(most_rows, 1)))
    size = -(-len(features) // batches)
    buffers = [np.empty(dataset.rows) for _ in range(size)]
    for start in range(0, len(features), size):
        batch = slice(start, start + size)
        pairs = zip(features[batch], buffers, strict=False)
        yield batch, [_sort(dataset, feature, buffer) for feature, buffer in pairs]


def _sort(dataset: Features, feature: FeatureBins, buffer: Floats) -> SortedColumn:
    buffer[:] = dataset.numbers(feature.name)
    for special in feature.special:
        buffer[buffer == float(special)] = np.nan
    buffer.sort()
    return SortedColumn(buffer[: np.searchsorted(buffer, np.nan)])
