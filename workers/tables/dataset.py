"""The `Dataset` that protocols read, over any raw table."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fedwarren.jobs.errors import MAX_COLUMN_NAME, FedwarrenError, Reason
from fedwarren.jobs.errors.data import (
    EMPTY_ID,
    MISSING_COLUMN,
    NOT_A_PHONE,
    REPEATED_ID,
    UNUSABLE_COLUMN,
)
from fedwarren.jobs.spec.documents import suggestion
from fedwarren.workers.arrays import Cells, flags, from_numpy, texts
from fedwarren.workers.protocols.dataset import ID_SEPARATOR, Categories, Kind, column_key
from fedwarren.workers.protocols.units import Unit
from fedwarren.workers.tables import ids as id_text
from fedwarren.workers.tables.column import Column, Complain, Reading
from fedwarren.workers.tables.floats import from_decimals, from_durations
from fedwarren.workers.tables.missing import FIRST_MISSING, Missing
from fedwarren.workers.tables.raw_table import RawTable, unreadable
from fedwarren.workers.tables.source import Meaning
from fedwarren.workers.tables.text import check_accents_compose, is_text, tidy

_NAMES_SHOWN = 12
_KEYS_THAT_NAME = {
    "csv": "`rename`, `separator`, `header_row` or `names`",
    "xlsx": "`rename`, `sheet`, `header_row` or `names`",
}


class TableDataset:
    """Implements `workers.protocols.dataset.Dataset`, which documents the methods."""

    def __init__(self, raw: RawTable, keys: Meaning, for_first_bins: bool = False) -> None:
        check_accents_compose()
        self._raw = raw
        self._keys = keys
        markers = FIRST_MISSING if for_first_bins and keys.missing is None else keys.missing
        self._missing = Missing(markers, keys.also_missing, raw.decimal)
        self._reading = Reading(self._missing, raw.decimal, for_first_bins)
        self._names = _final_names(raw, keys.rename)
        self._positions = {column_key(name): at for at, name in enumerate(self._names)}
        self._kept: dict[int, Column] = {}
        self._kinds: dict[int, Kind] = {}
        self._units: dict[int, Unit] = {}

    @property
    def rows(self) -> int:
        return self._raw.rows

    @property
    def columns(self) -> list[str]:
        return list(self._names)

    @property
    def origin(self) -> str:
        return self._raw.origin

    @property
    def id_format(self) -> str:
        return (self._keys.id_format or "").partition(":")[0]

    @property
    def facts(self) -> dict[str, Any]:
        """How the table was read, for run.json."""
        return {**self._raw.facts, "rows": self.rows, "columns": len(self._names)}

    def checksum(self) -> str:
        """Of the input as it was read. That of a query's rows is a SHA-256."""
        return self._raw.checksum()

    @cached_property
    def fingerprint(self) -> str:
        """Equal for copies of the same input, read in the same way, wherever they are kept."""
        way = [self.facts, self._names, self._keys.model_dump(include=set(Meaning.model_fields))]
        return hashlib.sha256(json.dumps([self.checksum(), way]).encode()).hexdigest()[:32]

    def kind(self, column: str) -> Kind:
        at = self._find(column)
        if at not in self._kinds:
            is_known = not len(self._missing.numbers) and self._raw.has_numbers(at)
            self._kinds[at] = Kind.NUMERIC if is_known else self._as_numbers(at).kind
        return self._kinds[at]

    def numbers(self, column: str) -> NDArray[np.float64]:
        return self._as_numbers(self._find(column)).numbers()

    def unit(self, column: str) -> Unit:
        at = self._find(column)
        if at not in self._units:
            self._units[at] = Unit() if self._raw.has_numbers(at) else self._as_numbers(at).unit()
        return self._units[at]

    def categories(self, column: str) -> Categories:
        return self._column(self._find(column)).categories()

    def labels(self, column: str) -> pa.Array:
        return self._column(self._find(column)).labels()

    def error(self, reason: Reason, column: str, row: int, problem: str) -> FedwarrenError:
        return self._complain(self._find(column))(reason, row, problem)

    def ids(self, columns: Sequence[str]) -> pa.LargeStringArray:
        ids = self._present_ids(columns)
        if repeat := id_text.first_repeat(ids):
            first, again = repeat
            shown = ids[again].as_py().replace(ID_SEPARATOR, ", ")[:80]
            problem = (
                f"ids repeat: {shown!r} is also in row {self._raw.row_number(first)}. Keep one "
                "row for each, or set the dataset's `duplicates` to first, last or latest:COLUMN."
            )
            raise self.error(REPEATED_ID, columns[0], again, problem)
        return ids

    def listed_ids(self, ids: Sequence[Sequence[str]]) -> pa.LargeStringArray:
        parts = [tidy(texts(part)) for part in zip(*ids, strict=True)] or [texts([])]
        return id_text.joined([self._or_as_spelt(part, at) for at, part in enumerate(parts)])

    def people(self, columns: Sequence[str]) -> NDArray[np.int32] | None:
        parts = [self._id_cells(self._find(column)) for column in columns]
        if self.id_format != "phone":
            if all(pa.types.is_integer(part.type) for part in parts):
                return id_text.number_people(parts)
            # Ids that differ in any case spare us asking which of them ignore it.
            lower = [
                id_text.compared_text(part, "any_case", self._missing.blanks) for part in parts
            ]
            if id_text.number_people(lower) is None:
                return None
        return id_text.number_people([self._compare(part, at) for at, part in enumerate(parts)])

    def lacks_id(self, columns: Sequence[str]) -> NDArray[np.bool_]:
        cells = (self._id_cells(self._find(column)) for column in columns)
        parts = [self._compare(part, at) for at, part in enumerate(cells)]
        return flags(id_text.joined(parts).is_null())

    def one_row_each(self, columns: Sequence[str]) -> "TableDataset":
        """The dataset less the rows that `empty_ids` and `duplicates` drop, for aligning ids."""
        dataset = self
        if self._keys.empty_ids and columns:
            has_id = flags(id_text.joined(self._compared(columns)).is_valid())
            dataset = self._only(np.flatnonzero(has_id), "empty_ids")
        if self._keys.duplicates and columns:
            order = dataset._oldest_first(self._keys.duplicates)
            if (people := id_text.number_people([dataset._present_ids(columns)])) is not None:
                dataset = dataset._only(id_text.last_of_each(people, order), "duplicates")
        return dataset

    def id_column(self, column: str) -> pa.ChunkedArray:
        cells = self._id_cells(self._find(column))
        return cells if isinstance(cells, pa.ChunkedArray) else pa.chunked_array([cells])

    def take(self, rows: NDArray[np.int64], ids: Sequence[str]) -> pa.Table:
        id_positions = {self._find(column) for column in ids}
        wanted = from_numpy(rows)
        columns = []
        for at in range(len(self._names)):
            cells = self._id_cells(at) if at in id_positions else self._raw.read(at)
            if at not in id_positions and self._raw.facts["format"] in ("csv", "xlsx"):
                cells = self._column(at).for_output()
            columns.append(cells.take(wanted))
        return pa.Table.from_arrays(columns, self._names)

    def _present_ids(self, columns: Sequence[str]) -> pa.LargeStringArray:
        parts = self._compared(columns)
        for column, part in zip(columns, parts, strict=True):
            if part.null_count:
                raise self._no_id(column, part)
        return id_text.joined(parts)

    def _compared(self, columns: Sequence[str]) -> list[pa.LargeStringArray]:
        parts = []
        for place, at in enumerate(map(self._find, columns)):
            cells = self._id_cells(at)
            id_text.check_not_rounded(cells, self._complain(at))
            parts.append(self._compare(cells, place))
        return parts

    def _compare(self, cells: Cells, place: int) -> pa.LargeStringArray:
        """Of an id's several columns, only the first is a phone number."""
        id_format = None if place and self.id_format == "phone" else self._keys.id_format
        return id_text.compared_text(cells, id_format, self._missing.blanks)

    def _or_as_spelt(self, text: pa.LargeStringArray, place: int) -> pa.LargeStringArray:
        return pc.coalesce(self._compare(text, place), text)

    def _no_id(self, column: str, compared: pa.LargeStringArray) -> FedwarrenError:
        row = int(flags(compared.is_null()).argmax())
        cell = str(self.id_column(column)[row].as_py() or "")
        fix = f"({compared.null_count:,} in all). Correct it, or set `empty_ids: drop`."
        if cell not in self._missing.blanks.to_pylist():
            return self.error(NOT_A_PHONE, column, row, f"{cell[:80]!r} is no phone number {fix}")
        marker = f": {cell!r} is among the markers of `missing`" if cell else ""
        return self.error(EMPTY_ID, column, row, f"the id is empty{marker} {fix}")

    def _oldest_first(self, duplicates: str) -> NDArray[np.int64]:
        """The rows in such an order that the last of each person's is the one to keep."""
        rule, _, column = duplicates.partition(":")
        if rule != "latest":
            return np.arange(self.rows)[:: -1 if rule == "first" else 1]
        try:
            return self._column(self._find(column)).order()
        except FedwarrenError as error:
            error.column = "(that of `duplicates`)"  # The policy may not offer it.
            raise

    def _only(self, rows: NDArray[np.int64], why: str) -> "TableDataset":
        return (
            self if len(rows) == self.rows else TableDataset(self._raw.only(rows, why), self._keys)
        )

    def _find(self, column: str) -> int:
        if (at := self._positions.get(column_key(column))) is not None:
            return at
        listed = ", ".join(self._names[:_NAMES_SHOWN]) + ", …" * (len(self._names) > _NAMES_SHOWN)
        keys = _KEYS_THAT_NAME.get(self._raw.facts["format"], "`rename`")
        raise FedwarrenError(
            MISSING_COLUMN,
            f"{self._raw.origin} has no column '{column}'.{suggestion(column, self._names)} "
            f"It has: {listed}. Check the name, or set the dataset's {keys}.",
            column=column,
        )

    def _as_numbers(self, at: int) -> Column:
        """The column, for what does not depend on how its numbers are spelt."""
        if (values := self._raw.floats(at)) is None:
            return self._column(at)
        return Column(from_numpy(values), self._reading, self._complain(at))

    def _column(self, at: int) -> Column:
        if at in self._kept:
            return self._kept[at]
        column = Column(self._cells(at), self._reading, self._complain(at))
        if self._raw.in_memory:
            self._kept[at] = column
        return column

    def _id_cells(self, at: int) -> Cells:
        return id_text.id_cells(self._cells(at), self._raw.exact_below, self._complain(at))

    def _cells(self, at: int) -> Cells:
        cells = self._raw.read(at)
        try:
            return _simplest(cells)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            problem = f"its type, {cells.type}, is neither numbers nor text. Leave the column out."
            raise self._complain(at)(UNUSABLE_COLUMN, 0, problem) from None

    def _complain(self, at: int) -> Complain:
        # Kept columns hold this. If it held the dataset, the cycle would keep it all past its job.
        return partial(_error, self._raw, self._names[at])


def _error(raw: RawTable, name: str, reason: Reason, row: int, problem: str) -> FedwarrenError:
    place = f"{raw.origin}, column '{name}', row {raw.row_number(row)}"
    return FedwarrenError(reason, f"{place}: {problem}", column=name)


def _final_names(raw: RawTable, rename: Mapping[str, str]) -> list[str]:
    new_names = {column_key(old): new for old, new in rename.items()}
    names = [new_names.get(column_key(name), name) for name in tidy(texts(raw.names)).to_pylist()]
    seen: dict[str, int] = {}
    for at, name in enumerate(names):
        if len(name) > MAX_COLUMN_NAME:
            problem = f"the name of column {at + 1} is over {MAX_COLUMN_NAME} characters long."
            raise unreadable(raw.origin, f"{problem} Shorten it, or set `separator`.")
        if (first := seen.setdefault(column_key(name), at)) != at:
            raise unreadable(
                raw.origin,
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
    if pa.types.is_duration(kind):
        return from_durations(cells)
    if kind == pa.uuid():
        return texts([str(value or "") for value in cells.to_pylist()])
    if pa.types.is_float16(kind):
        return cells.cast(pa.float32())
    if is_text(cells) or (pa.types.is_primitive(kind) and not pa.types.is_null(kind)):
        return cells
    return cells.cast(pa.large_string())
