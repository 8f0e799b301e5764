"""One table as a file, and back."""

import gzip
import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from fedwarren.workers.arrays import Cells, texts
from fedwarren.workers.tables.text import is_text

_SLICE_CELLS = 1 << 20
# A spreadsheet may run text that starts like this, so it gets an apostrophe in front. So does
# text that has apostrophes there already, which lets a reader take exactly one off again.
_FORMULA = r"'*([\t\r\n]|[\s\pZ]*[-=+@\x{ff0d}\x{ff1d}\x{ff0b}\x{ff20}])"
_NEGATIVE_NUMBER = r"^-(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_RESTORED = re.compile(
    r"null|bool|u?int(8|16|32|64)|float|double|(large_)?string|date32\[day]|timestamp\[[mun]?s]"
)


def write_parquet(table: pa.Table, file: BinaryIO) -> None:
    # Bin numbers pack as well by their differences as with a dictionary, in half the time.
    narrow = [field.name for field in table.schema if field.type in (pa.int8(), pa.int16())]
    pq.write_table(
        table,
        file,
        use_dictionary=[field.name for field in table.schema if pa.types.is_dictionary(field.type)],
        column_encoding=dict.fromkeys(narrow, "DELTA_BINARY_PACKED"),
        # Without a count of nulls, fastparquet takes whole numbers for floats.
        write_statistics=[field.name for field in table.schema if not is_text(field)],
        write_batch_size=16_384,
    )


def write_csv(table: pa.Table, file: BinaryIO, separator: str = ",") -> None:
    names = _guard(texts(table.column_names)).to_pylist()
    for number, part in enumerate(slices(table)):
        columns = [_guard(flat(column)) for column in part.columns]
        options = pyarrow.csv.WriteOptions(include_header=not number, delimiter=separator)
        pyarrow.csv.write_csv(pa.Table.from_arrays(columns, names), file, options)


def slices(table: pa.Table) -> Iterator[pa.Table]:
    """The table in one or more pieces that are small enough to convert."""
    rows = max(1000, _SLICE_CELLS // max(table.num_columns, 1))
    return (table.slice(start, rows) for start in range(0, max(table.num_rows, 1), rows))


def _write_gzipped_csv(table: pa.Table, file: BinaryIO) -> None:
    with gzip.GzipFile("", "wb", 1, file) as packed:
        write_csv(table, packed)  # type: ignore[arg-type]


WRITERS: dict[str, Callable[[pa.Table, BinaryIO], None]] = {
    "parquet": write_parquet,
    "csv": write_csv,
    "tsv": partial(write_csv, separator="\t"),
    "csv.gz": _write_gzipped_csv,
}


def read_table(path: Path, types: Mapping[str, str]) -> pa.Table:
    """A table that a writer here wrote, given the names and types of its columns."""
    if path.suffix == ".parquet":
        with pq.ParquetFile(path) as file:
            return file.read()
    names = _guard(texts(list(types))).to_pylist()
    table = read_typed_csv(path, dict(zip(names, map(named_type, types.values()), strict=True)))
    if table.column_names != names:
        raise ValueError(f"the columns of {path.name} have been changed")
    return pa.Table.from_arrays([_unguard(column) for column in table.columns], list(types))


def read_typed_csv(source: Path | pa.NativeFile, types: Mapping[str, pa.DataType]) -> pa.Table:
    """CSV that a program wrote, in which nothing is null and `""` is empty text."""
    return pyarrow.csv.read_csv(
        source,
        pyarrow.csv.ReadOptions(block_size=1 << 22),
        pyarrow.csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False),
        pyarrow.csv.ConvertOptions(
            column_types=types,
            null_values=[""],
            true_values=["true", "t"],
            false_values=["false", "f"],
            strings_can_be_null=True,
            quoted_strings_can_be_null=False,
        ),
    )


def named_type(name: str) -> pa.DataType:
    """The Arrow type with this name, if CSV and SQL can both give it back, and otherwise text."""
    return pa.type_for_alias(name) if _RESTORED.fullmatch(name) else pa.string()


def flat(cells: Cells) -> Cells:
    """Cells in a type that CSV and SQL can hold."""
    kind = cells.type
    if pa.types.is_dictionary(kind):
        return flat(cells.cast(kind.value_type))
    if is_text(cells) or pa.types.is_primitive(kind) or pa.types.is_decimal(kind):
        return cells
    spelt = [value.hex() if isinstance(value, bytes) else value for value in cells.to_pylist()]
    return pa.array([None if value is None else str(value) for value in spelt], pa.string())


def _guard(cells: Cells) -> Cells:
    if not is_text(cells) or not pc.any(pc.match_substring_regex(cells, f"^{_FORMULA}")).as_py():
        return cells
    guarded = pc.replace_substring_regex(cells, f"^({_FORMULA})", r"'\1", max_replacements=1)
    return pc.if_else(pc.match_substring_regex(cells, _NEGATIVE_NUMBER), cells, guarded)


def _unguard(cells: Cells) -> Cells:
    if not is_text(cells):
        return cells
    return pc.replace_substring_regex(cells, f"^'({_FORMULA})", r"\1", max_replacements=1)
