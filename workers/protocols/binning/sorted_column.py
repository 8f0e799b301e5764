"""A party's sorted values, held in bounded memory while the search narrows in on them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np

from workers.mpc.prg import Bits, Words
from workers.protocols.binning.bins import FeatureBins, Features, Floats, Ints

# Columns past this many bytes are sorted again when they are asked about. It changes no message.
MEMORY_BYTES = 1_150_000_000
# What is left to search of such a column is kept once it is this small a part of the whole.
_KEPT_PART = 6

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
class Runs:
    """Sorted values: all of them, or one from each of some runs of equal values."""

    values: Floats
    size: int
    # Zero, then the position after each listed run. None if `values` is the whole column.
    ends: Ints | None = None

    def keys_at(self, positions: Ints) -> Words:
        """The keys at these positions, which may lie off either end."""
        keys = np.where(positions < 0, BEFORE_ALL, AFTER_ALL)
        inside = (positions >= 0) & (positions < self.size)
        index = positions[inside]
        if self.ends is not None:
            index = np.searchsorted(self.ends, index, "right") - 1
        keys[inside] = to_keys(self.values[index])
        return keys

    def below(self, values: Floats) -> Ints:
        return self._count(values, "left")

    def up_to(self, values: Floats) -> Ints:
        return self._count(values, "right")

    def _count(self, values: Floats, side: Literal["left", "right"]) -> Ints:
        index = np.searchsorted(self.values, values, side)
        return index if self.ends is None else self.ends[index]


Windows = Callable[[Runs], tuple[Ints, Ints]]


class SortedColumn:
    """One feature's present values, less the special ones."""

    def __init__(self, sort: Callable[[], Floats], room: int) -> None:
        self._sort = sort
        values = sort()
        self.size = len(values)
        runs = _listed(values, _ends_a_run(values), most=self.size // 4) or Runs(values, self.size)
        held = runs.values.nbytes if runs.ends is None else 2 * runs.ends.nbytes
        fits = held <= room or not self.size
        self._kept = runs if fits else None
        self.nbytes = held if fits else 0

    def runs(self, windows: Windows | None = None) -> Runs:
        """The values. Giving `windows` of positions promises to ask only about those from now on,
        and about the runs next to them."""
        if self._kept is not None:
            return self._kept
        whole = Runs(self._sort(), self.size)
        if windows is not None:
            wanted = _near(whole, *windows(whole)) & _ends_a_run(whole.values)
            self._kept = _listed(whole.values, wanted, most=self.size // _KEPT_PART)
        return whole


def sort_columns(dataset: Features, features: Sequence[FeatureBins]) -> list[SortedColumn]:
    columns = []
    room = MEMORY_BYTES
    for feature in features:
        columns.append(SortedColumn(partial(_sorted_values, dataset, feature), room))
        room -= columns[-1].nbytes
    return columns


def _sorted_values(dataset: Features, feature: FeatureBins) -> Floats:
    values = dataset.numbers(feature.name).copy()
    for special in feature.special:
        values[values == float(special)] = np.nan
    values.sort()
    return values[: np.searchsorted(values, np.nan)]


def _ends_a_run(values: Floats) -> Bits:
    is_last = np.ones(len(values), np.bool_)
    np.not_equal(values[:-1], values[1:], out=is_last[:-1])
    return is_last


def _listed(values: Floats, wanted: Bits, most: int) -> Runs | None:
    """The runs whose last value is wanted, unless there are too many."""
    if np.count_nonzero(wanted) > most:
        return None
    lasts = np.flatnonzero(wanted)
    return Runs(values[lasts], len(values), np.append(0, lasts + 1))


def _near(whole: Runs, starts: Ints, stops: Ints) -> Bits:
    """Mark the windows, the runs that cross their edges, and one more run on each side."""
    for _ in range(2):
        starts = whole.below(whole.values.take(starts - 1, mode="clip"))
        stops = whole.up_to(whole.values.take(stops, mode="clip"))
    is_near = np.zeros(whole.size, np.bool_)
    for start, stop in zip(starts, stops, strict=True):
        is_near[start:stop] = True
    return is_near
