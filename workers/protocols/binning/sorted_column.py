"""A party's sorted values, for as many features at a time as memory allows."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.workers.mpc.parameters import MOST_SORTED_VALUES
from fedwarren.workers.mpc.prg import Words
from fedwarren.workers.protocols.binning.bins import (
    MOST_PLAIN_CELLS,
    FeatureBins,
    Features,
    Floats,
    Ints,
)

T = TypeVar("T")

# By `column_key`, the values of some columns as they were read, and in order.
HeadStart = dict[str, tuple[Floats, Floats]]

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


def sorting_meanwhile(
    talk: Callable[[], T], dataset: Features, keys: Sequence[str], done: HeadStart
) -> T:
    """Run `talk`, which mostly waits for peers, and sort as many columns as there is time for."""
    # The large arrays are made on this thread, whose freed memory later steps reuse.
    with ThreadPoolExecutor(1, "talk") as pool:
        talking = pool.submit(talk)
        for key in keys if dataset.rows * len(keys) <= MOST_PLAIN_CELLS else []:
            if talking.done():
                break
            with suppress(FedwarrenError):  # It is raised again in its turn.
                numbers = dataset.numbers(key)
                done[key] = numbers, np.sort(numbers)
    return talking.result()


def sort_in_batches(
    dataset: Features,
    features: Sequence[FeatureBins],
    most_rows: int,
    presorted: dict[str, Floats] | None = None,
) -> Iterator[tuple[slice, list[SortedColumn]]]:
    """Each batch's place among the features, and its columns, which the next batch overwrites.

    The batches follow from `most_rows`, the public row count of the largest party, and not from
    gaps or ties, so they are the same at every party and show nothing.
    """
    batches = -(-len(features) // max(1, MOST_SORTED_VALUES // max(most_rows, 1)))
    size = -(-len(features) // batches)
    buffers: list[Floats] = []
    for start in range(0, len(features), size):
        batch, spare, buffers = slice(start, start + size), buffers, []
        for feature in features[batch]:
            if presorted and feature.name in presorted:
                buffers.append(presorted.pop(feature.name))
            else:
                buffers.append(spare.pop() if spare else np.empty(dataset.rows))
                buffers[-1][:] = dataset.numbers(feature.name)
                buffers[-1].sort()
        yield batch, list(map(_ordinary, features[batch], buffers))


def _ordinary(feature: FeatureBins, in_order: Floats) -> SortedColumn:
    """Close up the sorted values over the missing and the special ones."""
    values = in_order[: np.searchsorted(in_order, np.nan)]
    for special in map(float, feature.special):
        start, stop = (np.searchsorted(values, special, side) for side in ("left", "right"))
        size = len(values) - (stop - start)
        values[start:size] = values[stop:]
        values = values[:size]
    return SortedColumn(values)
