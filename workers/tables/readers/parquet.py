"""Parquet, as one file or a folder of parts, read a column at a time."""

import re
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.data import TABLE_CHANGED
from fedwarren.workers.arrays import Cells, from_numpy, texts
from fedwarren.workers.tables.numerals import DecimalMark
from fedwarren.workers.tables.raw_table import RawTable, check_size, unreadable
from fedwarren.workers.tables.readers.layout import SAVED_INDEX
from fedwarren.workers.tables.readers.rows import without_empty_rows
from fedwarren.workers.tables.source import DatasetSource

_HELD_OPEN = 64
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
# These keep the files of deleted and replaced rows, and only their logs say which are current.
_LOGS = {"Delta Lake": "_delta_log", "Hudi": ".hoodie", "Iceberg": "metadata/*.metadata.json*"}
# Arrow cannot pick rows from views.
_UNVIEWED = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}


class _Part:
    """One file. Opening it takes time for each column, but a folder may have thousands."""

    def __init__(self, path: Path, folders: tuple[str, ...] = (), hold_open: bool = True) -> None:
        self.path = path
        self._stamp = self._stamp_now()
        with self._reading():
            file = pq.ParquetFile(path)
            self.metadata, self.schema = file.metadata, file.schema_arrow
            indexes = (self.schema.pandas_metadata or {}).get("index_columns", [])
        self._file = file if hold_open else None
        if len(set(self.schema.names)) < len(self.schema):
            name = Counter(self.schema.names).most_common(1)[0][0]
            raise unreadable(path, f"the column name '{name}' is repeated. Give each its own.")
        # Folders named `column=value` hold a column that the files themselves lack.
        pairs = [unquote(folder).partition("=") for folder in folders if "=" in folder]
        self.types = dict(zip(self.schema.names, self.schema.types, strict=True))
        self.constants = {name: value for name, _, value in pairs if name not in self.types}
        # pandas keeps an index of consecutive ids in the footer alone.
        self._ranges = {
            str(index["name"]): range(index["start"], index["stop"], index["step"])
            for index in indexes
            if isinstance(index, dict) and index["name"] not in (None, *self.types)
        }
        self.names = [*self._ranges, *self.schema.names, *self.constants]
        leaves = range(self.metadata.num_columns)
        self._leaves = {self.metadata.schema.column(at).path: at for at in leaves}

    def read(self, name: str) -> pa.ChunkedArray:
        if (ids := self._ranges.get(name)) is not None:
            if len(ids) != self.metadata.num_rows:
                raise unreadable(self.path, f"its index '{name}' is stale. Save it as a column.")
            return pa.chunked_array([from_numpy(np.arange(ids.start, ids.stop, ids.step))])
        if name in self.constants:
            value = texts([self.constants[name].replace(_HIVE_NULL, "")])[0]
            return pa.chunked_array([pa.repeat(value, self.metadata.num_rows)])
        with self._reading():
            file = self._file or pq.ParquetFile(self.path, metadata=self.metadata)
            cells = file.read([name], use_threads=False).column(name)
            if len(cells) != self.metadata.num_rows:
                raise ValueError(f"the column '{name}' lacks rows")
        return cells.cast(_UNVIEWED[cells.type]) if cells.type in _UNVIEWED else cells

    def statistics(self, name: str) -> Iterator[pq.Statistics | None]:
        for group in range(self.metadata.num_row_groups):
            leaf = self._leaves.get(name)
            yield None if leaf is None else self.metadata.row_group(group).column(leaf).statistics

    def holds_numbers(self, name: str) -> bool:
        kind = self.types.get(name, pa.null())
        return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind))

    def is_full(self, name: str) -> bool:
        """Whether the footer shows that a column of numbers has no nulls."""
        return self.holds_numbers(name) and all(
            found is not None and found.null_count == 0 for found in self.statistics(name)
        )

    def checksum(self) -> int:
        total = 0
        with self._reading(), self.path.open("rb", buffering=0) as file:
            while block := file.read(1 << 18):
                total = zlib.crc32(block, total)
        return total

    def _stamp_now(self) -> tuple[int, int] | None:
        found = self.path.stat() if self.path.exists() else None
        return found and (found.st_size, found.st_mtime_ns)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except MemoryError:
            raise
        except (pa.ArrowException, OSError, ValueError) as error:
            problem = f"it is cut off, damaged or not Parquet ({error}). Export it again."
            raise unreadable(self.path, problem) from None
        finally:
            if self._stamp_now() != self._stamp:
                raise FedwarrenError(TABLE_CHANGED, f"{self.path} changed while it was being read.")


def read_parquet(path: Path, source: DatasetSource) -> RawTable:
    parts = _parts(path) if path.is_dir() else [_Part(path)]
    names = [name for name in parts[0].names if not re.fullmatch(SAVED_INDEX, name)]
    rows = sum(part.metadata.num_rows for part in parts)
    check_size(path, rows, len(names))
    for part in parts:
        if odd := set(part.names) ^ set(parts[0].names):
            problem = f"only one of it and {parts[0].path} has the column '{min(odd)}'."
            raise unreadable(part.path, f"{problem} Keep one table to a folder.")

    def read(column: int) -> Cells:
        pieces = [pa.table([part.read(names[column])], ["cells"]) for part in parts]
        try:
            return pa.concat_tables(pieces, promote_options="permissive").column(0)
        except (pa.ArrowInvalid, pa.ArrowTypeError):
            problem = f"its files give the column '{names[column]}' different types."
            raise unreadable(path, f"{problem} Export them again with one schema.") from None

    def has_numbers(column: int) -> bool:
        name = names[column]
        return all(part.holds_numbers(name) for part in parts) and any(
            found is not None and found.has_min_max and found.min <= found.max
            for part in parts
            for found in part.statistics(name)
        )

    raw = RawTable(
        str(path),
        names,
        rows,
        read,
        lambda: str([(part.checksum(), part.constants) for part in parts]),
        {"format": "parquet", "files": len(parts)},
        DecimalMark(source.decimal, source.decimal is not None),
        has_numbers=has_numbers,
        in_memory=False,
    )
    is_full = any(all(part.is_full(name) for part in parts) for name in names)
    return raw if is_full else without_empty_rows(raw)


def _parts(folder: Path) -> list[_Part]:
    """The files of a folder, less the markers that Spark and others leave, with 2 before 10."""
    _check_no_log(folder)
    inside = [path.relative_to(folder) for path in folder.rglob("*") if path.is_file()]
    wanted = [path for path in inside if not any(step[0] in "._" for step in path.parts)]
    if not wanted:
        raise unreadable(folder, "the folder has no Parquet files.")
    wanted.sort(key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path)))
    return [
        _Part(folder / path, path.parts[:-1], at < _HELD_OPEN) for at, path in enumerate(wanted)
    ]


def _check_no_log(folder: Path) -> None:
    for kind, log in _LOGS.items():
        is_part = any(any(above.glob(log)) for above in folder.resolve().parents)
        if is_part or any(folder.rglob(log)):
            problem = f"it holds files of a {kind} table, among which are rows since deleted."
            raise unreadable(
                folder, f"{problem} Export the table as plain Parquet, or use a query."
            )
