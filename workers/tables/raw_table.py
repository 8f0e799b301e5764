"""A table as a reader hands it over: named columns of cells that nobody has interpreted yet."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.data import TABLE_TOO_LARGE, UNREADABLE_TABLE
from fedwarren.jobs.spec.fields import MAX_COLUMNS
from fedwarren.workers.arrays import Cells, from_numpy
from fedwarren.workers.tables.numerals import DecimalMark

MAX_ROWS = 100_000_000


@dataclass(frozen=True)
class RawTable:
    # What errors call the table.
    origin: str
    names: list[str]
    rows: int
    read: Callable[[int], Cells]
    checksum: Callable[[], str]
    facts: dict[str, Any]
    decimal: DecimalMark = field(default_factory=DecimalMark)
    # The number by which the owner finds a row, from its position here.
    row_number: Callable[[int], int] = lambda position: position + 1
    # Whether a column is known to hold some number without reading it.
    has_numbers: Callable[[int], bool] = lambda column: False
    # A column of text as floats, with NaN for empty cells, if the reader found only bare numbers.
    floats: Callable[[int], NDArray[np.float64] | None] = lambda column: None
    # If so, its columns are worth keeping once interpreted. If not, memory matters more.
    in_memory: bool = True
    # From this size up, a float may be a longer id that was rounded.
    exact_below: float = 2.0**53

    def only(self, rows: NDArray[np.int64], why: str) -> "RawTable":
        """Some of the rows. The facts count the others under the name `why`."""
        if len(rows) == self.rows:
            return self
        wanted = from_numpy(rows)
        return replace(
            self,
            rows=len(rows),
            read=lambda column: self.read(column).take(wanted),
            floats=lambda column: None if (every := self.floats(column)) is None else every[rows],
            row_number=lambda position: self.row_number(int(rows[position])),
            facts={**self.facts, why: self.rows - len(rows)},
        )


def unreadable(origin: object, problem: str) -> FedwarrenError:
    return FedwarrenError(UNREADABLE_TABLE, f"{origin}: {problem}")


def too_large(origin: object, limit: str) -> FedwarrenError:
    return FedwarrenError(TABLE_TOO_LARGE, f"{origin}: it is over the limit of {limit}.")


def check_size(origin: object, rows: int = 0, columns: int = 0) -> None:
    if rows > MAX_ROWS:
        raise too_large(origin, f"{MAX_ROWS:,} rows. Use a sample of them")
    if columns > MAX_COLUMNS:
        raise too_large(origin, f"{MAX_COLUMNS:,} columns. Leave some out")


def table_checksum(table: pa.Table) -> str:
    """A digest of a table's names, cells and order of rows."""
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return hashlib.sha256(sink.getvalue()).hexdigest()
