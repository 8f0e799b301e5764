"""The `Dataset` that protocols read, over any stored table."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from jobs.documents import suggestion
from jobs.errors import FedwarrenError, Reason
from jobs.reasons.data import MISSING_COLUMN, REPEATED_ID, UNUSABLE_COLUMN
from jobs.spec import MAX_COLUMN_NAME
from workers.arrays import Cells, from_numpy, texts
from workers.protocols.dataset import ID_SEPARATOR, Categories, Kind, column_key
from workers.tables.column import Column, Complain, Missing
from workers.tables.ids import checked_text, first_repeat, id_cells, joined, number_people
from workers.tables.numerals import from_decimals
from workers.tables.stored import Stored, unreadable
from workers.tables.text import is_text, tidy

_NAMES_SHOWN = 12
_KEYS_THAT_NAME = {
    "csv": "`rename`, `separator`, `header_row` or `names`",
    "xlsx": "`rename`, `sheet`, `header_row` or `names`",
}


class TableDataset:
    """Implements `workers.protocols.dataset.Dataset`, which documents the methods."""

    def __init__(
        self,
        stored: Stored,
        missing: Sequence[str] | None = None,
        rename: Mapping[str, str] | None = None,
    ) -> None:
        self._stored = stored
        self._missing = Missing(missing, stored.decimal)
        self._names = _final_names(stored, rename or {})
        self._positions = {column_key(name): at for at, name in enumerate(self._names)}
        self._kept: dict[int, Column] = {}
        self._kinds: dict[int, Kind] = {}

    @property
    def rows(self) -> int:
        return self._stored.rows

    @property
    def columns(self) -> list[str]:
        return list(self._names)

    @property
    def facts(self) -> dict[str, Any]:
        """How the table was read, for run.json."""
        return {**self._stored.facts, "rows": self.rows, "columns": len(self._names)}

    @cached_property
    def fingerprint(self) -> str:
        """Equal for copies of the same input, read in the same way, wherever they are kept."""
        way = [self.facts, self._names, self._missing.words.to_pylist()]
        return hashlib.sha256(json.dumps([self._stored.checksum(), way]).encode()).hexdigest()[:32]

    def kind(self, column: str) -> Kind:
        at = self._find(column)
        if at not in self._kinds:
            is_known = not len(self._missing.numbers) and self._stored.has_numbers(at)
            self._kinds[at] = Kind.NUMERIC if is_known else self._column(at).kind
        return self._kinds[at]

    def numbers(self, column: str) -> NDArray[np.float64]:
        return self._column(self._find(column)).numbers()

    def categories(self, column: str) -> Categories:
        return self._column(self._find(column)).categories()

    def labels(self, column: str) -> pa.Array:
        return self._column(self._find(column)).labels()

    def ids(self, columns: Sequence[str]) -> pa.LargeStringArray:
        positions = [self._find(column) for column in columns]
        parts = [checked_text(self._id_cells(at), self._complain(at)) for at in positions]
        ids = joined(parts)
        if repeat := first_repeat(ids):
            first, again = repeat
            shown = ids[again].as_py().replace(ID_SEPARATOR, ", ")[:80]
            problem = (
                f"ids repeat: {shown!r} is also in row {self._stored.row_number(first)}. "
                "Keep one row for each id."
            )
            raise self._complain(positions[0])(REPEATED_ID, again, problem)
        return ids

    def people(self, columns: Sequence[str]) -> NDArray[np.int32] | None:
        return number_people([self._id_cells(self._find(column)) for column in columns])

    def id_column(self, column: str) -> pa.ChunkedArray:
        cells = self._id_cells(self._find(column))
        return cells if isinstance(cells, pa.ChunkedArray) else pa.chunked_array([cells])

    def take(self, rows: NDArray[np.int64], ids: Sequence[str]) -> pa.Table:
        id_positions = {self._find(column) for column in ids}
        wanted = from_numpy(rows)
        columns = []
        for at in range(len(self._names)):
            cells = self._id_cells(at) if at in id_positions else self._stored.read(at)
            if at not in id_positions and self._stored.facts["format"] in ("csv", "xlsx"):
                cells = self._column(at).for_output()
            columns.append(cells.take(wanted))
        return pa.Table.from_arrays(columns, self._names)

    def _find(self, column: str) -> int:
        if (at := self._positions.get(column_key(column))) is not None:
            return at
        listed = ", ".join(self._names[:_NAMES_SHOWN]) + ", …" * (len(self._names) > _NAMES_SHOWN)
        keys = _KEYS_THAT_NAME.get(self._stored.facts["format"], "`rename`")
        raise FedwarrenError(
            MISSING_COLUMN,
            f"{self._stored.origin} has no column '{column}'.{suggestion(column, self._names)} "
            f"It has: {listed}. Check the name, or set the dataset's {keys}.",
            column=column,
        )

    def _column(self, at: int) -> Column:
        if at in self._kept:
            return self._kept[at]
        column = Column(self._cells(at), self._missing, self._stored.decimal, self._complain(at))
        if self._stored.in_memory:
            self._kept[at] = column
        return column

    def _id_cells(self, at: int) -> Cells:
        return id_cells(self._cells(at), self._stored.exact_below, self._complain(at))

    def _cells(self, at: int) -> Cells:
        cells = self._stored.read(at)
        try:
            return _simplest(cells)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            problem = f"its type, {cells.type}, is neither numbers nor text. Leave the column out."
            raise self._complain(at)(UNUSABLE_COLUMN, 0, problem) from None

    def _complain(self, at: int) -> Complain:
        # Kept columns hold this. If it held the dataset, the cycle would keep it all past its job.
        return partial(_error, self._stored, self._names[at])


def _error(stored: Stored, name: str, reason: Reason, row: int, problem: str) -> FedwarrenError:
    place = f"{stored.origin}, column '{name}', row {stored.row_number(row)}"
    return FedwarrenError(reason, f"{place}: {problem}", column=name)


def _final_names(stored: Stored, rename: Mapping[str, str]) -> list[str]:
    new_names = {column_key(old): new for old, new in rename.items()}
    names = [
        new_names.get(column_key(name), name) for name in tidy(texts(stored.names)).to_pylist()
    ]
    seen: dict[str, int] = {}
    for at, name in enumerate(names):
        if len(name) > MAX_COLUMN_NAME:
            problem = f"the name of column {at + 1} is over {MAX_COLUMN_NAME} characters long."
            raise unreadable(stored.origin, f"{problem} Shorten it, or set `separator`.")
        if (first := seen.setdefault(column_key(name), at)) != at:
            raise unreadable(
                stored.origin,
                f"the column name '{name}' is repeated (columns {first + 1} and {at + 1}). "
                "Give each its own name, or set `names` if the table has no header.",
            )
    return names


def _simplest(cells: Cells) -> Cells:
    """Cells of any Arrow type as text, integers, floats, booleans or moments in time."""
    kind = cells.type
    if pa.types.is_dictionary(kind):
        return _simplest(cells.cast(kind.value_type))
    if pa.types.is_decimal(kind):
        return from_decimals(cells.cast(pa.large_string()))
    if kind == pa.uuid():
        return texts([str(value or "") for value in cells.to_pylist()])
    if pa.types.is_float16(kind):
        return cells.cast(pa.float32())
    if is_text(cells) or (pa.types.is_primitive(kind) and not pa.types.is_null(kind)):
        return cells
    return cells.cast(pa.large_string())
