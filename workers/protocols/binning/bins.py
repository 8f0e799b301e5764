"""A job's bins, and the one way that rows are put into them."""

import math
from collections.abc import Callable, Container, Mapping, Sequence
from typing import Annotated, Any, Literal, Protocol, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pydantic import BaseModel, PlainSerializer, ValidationError, model_serializer

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.binning import CUTS_UNPUBLISHED, NO_BINS, NO_WOE, NONE_SELECTED
from fedwarren.jobs.errors.scorecard import NO_POINTS
from fedwarren.workers.arrays import from_numpy
from fedwarren.workers.protocols.dataset import Categories, Dataset, category_key, twin

MISSING = -1

Encoding = Literal["bin", "woe", "points"]
Codes = NDArray[np.signedinteger[Any]]
Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
# Rows, or their weight.
Mass = NDArray[Any]

# JSON has no infinity, and -inf can be a cut.
Cut = Annotated[float, PlainSerializer(lambda cut: cut if math.isfinite(cut) else str(cut))]

# Rows handled at a time, so that every pass over them finds them in the processor's cache.
BLOCK_ROWS = 1 << 16
# A table with more cells than this is not held in memory as floats.
MOST_PLAIN_CELLS = 50_000_000
# Up to this many cuts, comparing every value with each beats a binary search.
_FEW_CUTS = 100


class Features(Protocol):
    """The part of a `Dataset` that binning a feature needs."""

    @property
    def rows(self) -> int: ...

    def numbers(self, column: str) -> Floats: ...

    def categories(self, column: str) -> Categories: ...


def as_number(text: str) -> float | None:
    """The number that a cell spells, if any."""
    try:
        number = float(text)
    except ValueError:
        return None
    return None if math.isnan(number) else number


def renumber(codes: Codes, numbers: Ints, dtype: np.dtype[Any]) -> Codes:
    """Each row's new number. The last of `numbers` is for code -1."""
    if np.array_equal(numbers, np.append(np.arange(len(numbers) - 1), -1)):
        return codes.astype(dtype, copy=False)
    return _look_up(numbers.astype(dtype), codes)


def _look_up(table: NDArray[Any], codes: Codes) -> NDArray[Any]:
    entries = np.empty(len(codes), table.dtype)
    for start in range(0, len(codes), BLOCK_ROWS):
        entries[start : start + BLOCK_ROWS] = table.take(codes[start : start + BLOCK_ROWS])
    return entries


class FeatureBins(BaseModel, frozen=True, defer_build=True):
    """One feature's bins: ranges if it has `cuts`, and otherwise categories."""

    name: str
    holds_numbers: bool = True
    cuts: list[Cut] | None = None
    # The bin of each named category, and of all the rest.
    categories: dict[str, int] = {}
    other: int = 0
    # The bin of each special value, in the job's order. Stored bins may give one MISSING.
    special: dict[str, int] = {}
    # The bin of missing values.
    missing: int = MISSING
    # For every bin that the `bins` table lists. The values are None if the job had no label.
    woe: dict[int, float | None] = {}
    # For each of `numbers`, if the feature is in a scorecard's model.
    points: dict[int, float] = {}

    @model_serializer(mode="wrap")
    def _less_unused(self, dump: Callable[[Self], dict[str, Any]]) -> dict[str, Any]:
        """Version 1 lacks these fields, and is written as it was."""
        unused = [("missing", MISSING), ("points", {})]
        return {name: value for name, value in dump(self).items() if (name, value) not in unused}

    @property
    def numbers(self) -> range:
        """Every bin number that a row could get, listed or not."""
        last = self.other if self.cuts is None else len(self.cuts)
        return range(MISSING - len(self.special), last + 1)

    def assign(self, dataset: Features) -> Codes:
        """Each row's bin number."""
        if self.cuts is None:
            codes, values = dataset.categories(self.name)
            # A missing cell has code -1, which picks the last entry.
            return np.array([*self.bins_of(values), self.missing], self.code_type)[codes]
        return self.bins_of_numbers(dataset.numbers(self.name))

    def bins_of_numbers(self, values: Floats) -> Codes:
        """The bin of each value of a feature that has `cuts`."""
        bins = np.zeros(len(values), self.code_type)
        cuts = np.array(self.cuts)
        for start in range(0, len(values), BLOCK_ROWS):
            self._place(values[start : start + BLOCK_ROWS], cuts, bins[start : start + BLOCK_ROWS])
        return bins

    def bins_of(self, categories: Sequence[str]) -> list[int]:
        """The bin of each value of a categorical feature."""
        key = as_number if self.holds_numbers else category_key
        special = {key(value): number for value, number in self.special.items()}
        named = {category_key(value): number for value, number in self.categories.items()}
        # Whether 1.0 is read as 1 depends on the rest of its column, which may differ by table.
        named = {twin(value): number for value, number in named.items()} | named
        return [special.get(key(c), named.get(category_key(c), self.other)) for c in categories]

    def look_up(self, table: NDArray[Any], codes: Codes) -> NDArray[Any]:
        """Each row's entry in a table that has one for each of `numbers`."""
        # Rolled, so that the negative bins index from the end.
        return _look_up(np.roll(table, self.numbers.start), codes)

    def woe_table(self) -> Floats:
        """The WOE of each of `numbers`, with 0 for a bin that is not listed."""
        if None in self.woe.values():
            raise FedwarrenError(NO_WOE)
        return np.array([self.woe.get(number, 0.0) for number in self.numbers])

    def points_table(self) -> Floats:
        if not self.points:
            raise FedwarrenError(NO_POINTS)
        return np.array([self.points[number] for number in self.numbers])

    @property
    def best_points(self) -> float:
        return max(self.points[number] for number in self.woe)

    def table(self, encoding: Encoding) -> Floats:
        """The WOE or the points of each of `numbers`."""
        return self.points_table() if encoding == "points" else self.woe_table()

    def encode(self, codes: Codes, encoding: Encoding, is_packed: bool = False) -> pa.Array:
        """A column of the `binned` table. Packed, WOE is held as places in a list of its values."""
        if encoding == "bin":
            return from_numpy(codes)
        if not is_packed:
            return from_numpy(self.look_up(self.table(encoding), codes))
        distinct, places = np.unique(self.table(encoding), return_inverse=True)
        rows = self.look_up(places.astype(np.min_scalar_type(-len(distinct))), codes)
        return pa.DictionaryArray.from_arrays(from_numpy(rows), from_numpy(distinct))

    def count_unlisted(self, codes: Codes) -> int:
        """How many rows fall in a bin that held none of the job's rows."""
        is_unlisted = np.array([number not in self.woe for number in self.numbers])
        return int(np.count_nonzero(self.look_up(is_unlisted, codes)))

    @property
    def code_type(self) -> np.dtype[Any]:
        return np.min_scalar_type(min(self.numbers.start, -self.numbers.stop))

    def _place(self, values: Floats, cuts: Floats, bins: Codes) -> None:
        if len(cuts) <= _FEW_CUTS:
            for cut in cuts:
                bins += (values > cut).view(np.int8)
        else:
            bins[:] = np.searchsorted(cuts, values)
        for value, number in self.special.items():
            bins[values == float(value)] = number
        bins[np.isnan(values)] = self.missing


class Bins(BaseModel, frozen=True, defer_build=True):
    """A finished job's bins, as run.json keeps them under `model`."""

    # Version 1 was made from cells read in another way, and is applied to cells read in that way.
    version: Literal[1, 2] = 2
    id: str | None = None
    # How the job's own `binned` table is encoded.
    encode: Encoding = "bin"
    features: list[FeatureBins]

    @classmethod
    def from_run(cls, run: Mapping[str, Any]) -> Self:
        """Read the bins from a job's run.json, or from its outcome's facts."""
        if "model" in run and run["model"] is None:
            raise FedwarrenError(CUTS_UNPUBLISHED)
        try:
            return cls.model_validate(run.get("model"))
        except ValidationError:
            raise FedwarrenError(NO_BINS) from None

    def encoded_as(self, encoding: Encoding, names: Container[str] | None = None) -> Self:
        """The bins of these features, or of all. Only those in a model have points."""
        features = [each for each in self.features if names is None or each.name in names]
        if encoding == "points":
            features = [each for each in features if each.points]
            if not features:
                raise FedwarrenError(NO_POINTS)
        if not features:
            raise FedwarrenError(NONE_SELECTED)
        return self.model_copy(update={"encode": encoding, "features": features})

    def assign(self, dataset: Dataset) -> list[Codes]:
        """Each feature's bin numbers for the dataset's rows."""
        return [feature.assign(dataset) for feature in self.features]

    def binned(self, dataset: Dataset, codes: Sequence[Codes]) -> pa.Table:
        """The `binned` table of a dataset, from its bin numbers."""
        is_packed = dataset.rows * len(codes) > MOST_PLAIN_CELLS
        columns = {self.id: dataset.id_column(self.id)} if self.id else {}
        for feature, numbers in zip(self.features, codes, strict=True):
            columns[feature.name] = feature.encode(numbers, self.encode, is_packed)
        return pa.table(columns)
