"""Reading features more than once, without reading them again where memory allows."""

import time
from collections.abc import Callable
from typing import Any, TypeVar

from fedwarren.workers.protocols.binning.bins import MOST_PLAIN_CELLS, Floats
from fedwarren.workers.protocols.dataset import Categories, Dataset, Kind

T = TypeVar("T")


class Reader:
    """A dataset's features. It also times the reading, which happens in every phase."""

    def __init__(self, dataset: Dataset, features: int) -> None:
        self._dataset = dataset
        self._keeps = dataset.rows * features <= MOST_PLAIN_CELLS
        self._kept: dict[tuple[str, str], Any] = {}
        self.rows = dataset.rows
        self.seconds = 0.0

    def kind(self, column: str) -> Kind:
        return self._read(self._dataset.kind, column)

    def numbers(self, column: str) -> Floats:
        return self._read(self._dataset.numbers, column)

    def keep_numbers(self, column: str, values: Floats) -> None:
        """Take a column that has been read already."""
        self._kept["numbers", column] = values

    def categories(self, column: str) -> Categories:
        return self._read(self._dataset.categories, column)

    def _read(self, read: Callable[[str], T], column: str) -> T:
        start = time.perf_counter()
        key = read.__name__, column
        values: T = self._kept[key] if key in self._kept else read(column)
        if self._keeps:
            self._kept[key] = values
        self.seconds += time.perf_counter() - start
        return values
