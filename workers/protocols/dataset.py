"""What a protocol may ask of a party's table, wherever it is kept."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fedwarren.jobs.errors import FedwarrenError, Reason
from fedwarren.jobs.spec.fields import column_key as column_key
from fedwarren.workers.protocols.units import Unit

# Joins the columns of an id. It sorts before any text, so ids sort column by column.
ID_SEPARATOR = "\x00"
# What `str.strip` removes, and the invisible padding that exports and web pages leave.
PADDING = (
    "\0\t\n\v\f\r\x1c\x1d\x1e\x1f \x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007"
    "\u2008\u2009\u200a\u200b\u2028\u2029\u202f\u205f\u3000\ufeff"
)
# Words that mean the same in any letter case, and what they count as. Only the first pair make a
# column one of booleans; a label may use either.
TRUE_FALSE = {"true": 1, "false": 0}
YES_NO = {"yes": 1, "no": 0}


def spell(number: float) -> str:
    """The one spelling of a number as a category."""
    return str(int(number)) if number.is_integer() and abs(number) < 1e21 else repr(number)


def twin(value: str) -> str:
    """The other spelling of a whole number, 1.0 for 1 and 1 for 1.0. Any other value is its own."""
    if not re.fullmatch(r"-?(0|[1-9]\d*)(\.0)?", value):
        return value
    return value.removesuffix(".0") if "." in value else f"{value}.0"


def category_key(value: str) -> str:
    """The form in which categories are matched.

    A column of nothing but booleans is read in lower case, and one with other values as it is
    spelt. The same feature may be one at one party, or in one table, and the other in the next.
    """
    return value.lower() if value.lower() in TRUE_FALSE else value


def are_booleans(values: Iterable[str]) -> bool:
    return all(value.lower() in TRUE_FALSE for value in values)


def id_text(parts: Sequence[str]) -> str:
    """An id written in a job, as `Dataset.ids` would give it."""
    return ID_SEPARATOR.join(unicodedata.normalize("NFC", part).strip() for part in parts)


class Kind(StrEnum):
    """What a column's present values are."""

    NUMERIC = "numeric"
    TEXT = "text"
    DATE = "date"
    MIXED = "mixed"  # mostly numbers but not all, or numbers in two units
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

    @property
    def origin(self) -> str:
        """What this party's own errors call the table."""

    @property
    def id_format(self) -> str:
        """How ids are compared: `text`, `any_case`, `phone`, or empty for the default."""

    def error(self, reason: Reason, column: str, row: int, problem: str) -> FedwarrenError:
        """An error whose detail names the file, the column and the row at this position."""

    def kind(self, column: str) -> Kind: ...

    def numbers(self, column: str) -> NDArray[np.float64]:
        """The values, with NaN for missing. Raises, naming the row, if any is not a number."""

    def unit(self, column: str) -> Unit:
        """The currency or per cent in which a column of numbers is written, if any."""

    def categories(self, column: str) -> Categories:
        """The values as trimmed text. 1.0 is '1', but codes such as 06.10 keep their spelling."""

    def labels(self, column: str) -> pa.Array:
        """The values as int64, float64, bool or text, whichever they all are; null for missing."""

    def ids(self, columns: Sequence[str]) -> pa.LargeStringArray:
        """Each row's id as it is compared. Raises, naming the rows, if one is empty or repeats."""

    def listed_ids(self, ids: Sequence[Sequence[str]]) -> pa.LargeStringArray:
        """Ids written in a job, as `ids` would give them."""

    def people(self, columns: Sequence[str]) -> NDArray[np.int32] | None:
        """A number for each row's id, or None if no id repeats. Empty ids are all one person."""

    def lacks_id(self, columns: Sequence[str]) -> NDArray[np.bool_]:
        """Whether each row's id counts as empty."""

    def id_column(self, column: str) -> pa.ChunkedArray:
        """An id column for a result table, unchecked: integers if stored so, else trimmed text."""

    def take(self, rows: NDArray[np.int64], ids: Sequence[str]) -> pa.Table:
        """Whole rows for a result table, as the party gave them, with `ids` from `id_column`."""
