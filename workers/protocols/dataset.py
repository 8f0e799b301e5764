"""What a protocol may ask of a party's table, wherever it is kept."""

import unicodedata
from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from jobs.spec import column_key as column_key

# Joins the columns of an id. It sorts before any text, so ids sort column by column.
ID_SEPARATOR = "\x00"


def category_key(value: str) -> str:
    """The form in which categories are matched.

    A column of nothing but booleans is read in lower case, and one with other values as it is
    spelt. The same feature may be one at one party, or in one table, and the other in the next.
    """
    return value.lower() if value.lower() in ("true", "false") else value


def id_text(parts: Sequence[str]) -> str:
    """An id written in a job, as `Dataset.ids` would give it."""
    return ID_SEPARATOR.join(unicodedata.normalize("NFC", part).strip() for part in parts)


class Kind(StrEnum):
    """What a column's present values are."""

    NUMERIC = "numeric"
    TEXT = "text"
    DATE = "date"
    MIXED = "mixed"  # over half are numbers, but not all
    EMPTY = "empty"


class Categories(NamedTuple):
    """A column as positions in its sorted distinct values, with -1 for missing."""

    codes: NDArray[np.int32]
    values: list[str]


class Dataset(Protocol):
    """A table, read a column at a time.

    Columns are named in any spelling with the same `column_key`. A name that matches none raises
    `MISSING_COLUMN`. Arrays may be read-only.
    """

    @property
    def rows(self) -> int: ...

    @property
    def columns(self) -> list[str]:
        """The names as the table spells them, trimmed, in its order."""

    def kind(self, column: str) -> Kind: ...

    def numbers(self, column: str) -> NDArray[np.float64]:
        """The values, with NaN for missing. Raises, naming the row, if any is not a number."""

    def categories(self, column: str) -> Categories:
        """The values as trimmed text. Equal numbers have one spelling: 1.0 and 1 are '1'."""

    def labels(self, column: str) -> pa.Array:
        """The values as int64, float64, bool or text, whichever they all are; null for missing."""

    def ids(self, columns: Sequence[str]) -> pa.LargeStringArray:
        """Each row's id as text. Raises, naming the rows, if one is empty or repeats."""

    def people(self, columns: Sequence[str]) -> NDArray[np.int32] | None:
        """A number for each row's id, or None if no id repeats. Empty ids are all one person."""

    def id_column(self, column: str) -> pa.ChunkedArray:
        """An id column for a result table, unchecked: integers if stored so, else trimmed text."""

    def take(self, rows: NDArray[np.int64], ids: Sequence[str]) -> pa.Table:
        """Whole rows for a result table, with the columns `ids` as `id_column` gives them."""
