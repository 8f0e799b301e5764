"""A dataset as a policy offers it: with the listed columns, and no sign of any other."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fedwarren.jobs.errors import FedwarrenError, Reason
from fedwarren.jobs.errors.service import COLUMN_REFUSED
from fedwarren.workers.protocols.dataset import Categories, Dataset, Kind, column_key
from fedwarren.workers.protocols.units import Unit


class OfferedColumns:
    """Implements `Dataset`. A refusal is the same whether or not the table has the column."""

    def __init__(self, dataset: Dataset, columns: Sequence[str]) -> None:
        self._dataset = dataset
        self._keys = set(map(column_key, columns))

    @property
    def rows(self) -> int:
        return self._dataset.rows

    @property
    def columns(self) -> list[str]:
        return [name for name in self._dataset.columns if column_key(name) in self._keys]

    @property
    def origin(self) -> str:
        return self._dataset.origin

    @property
    def id_format(self) -> str:
        return self._dataset.id_format

    def error(self, reason: Reason, column: str, row: int, problem: str) -> FedwarrenError:
        return self._dataset.error(reason, self._offered(column), row, problem)

    def kind(self, column: str) -> Kind:
        return self._dataset.kind(self._offered(column))

    def numbers(self, column: str) -> NDArray[np.float64]:
        return self._dataset.numbers(self._offered(column))

    def unit(self, column: str) -> Unit:
        return self._dataset.unit(self._offered(column))

    def categories(self, column: str) -> Categories:
        return self._dataset.categories(self._offered(column))

    def labels(self, column: str) -> pa.Array:
        return self._dataset.labels(self._offered(column))

    def ids(self, columns: Sequence[str]) -> pa.LargeStringArray:
        return self._dataset.ids([self._offered(column) for column in columns])

    def listed_ids(self, ids: Sequence[Sequence[str]]) -> pa.LargeStringArray:
        return self._dataset.listed_ids(ids)

    def people(self, columns: Sequence[str]) -> NDArray[np.int32] | None:
        """Only the policy names these columns, so they need not be offered."""
        return self._dataset.people(columns)

    def lacks_id(self, columns: Sequence[str]) -> NDArray[np.bool_]:
        """Only the policy names these columns, so they need not be offered."""
        return self._dataset.lacks_id(columns)

    def id_column(self, column: str) -> pa.ChunkedArray:
        return self._dataset.id_column(self._offered(column))

    def take(self, rows: NDArray[np.int64], ids: Sequence[str]) -> pa.Table:
        offered = [self._offered(column) for column in ids]
        return self._dataset.take(rows, offered).select(self.columns)

    def _offered(self, column: str) -> str:
        if column_key(column) not in self._keys:
            raise FedwarrenError(COLUMN_REFUSED, column=column)
        return column
