"""Files of SAS, Stata and SPSS."""

import re
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyreadstat

from fedwarren.workers.tables.numerals import DecimalMark
from fedwarren.workers.tables.raw_table import RawTable, check_size, table_checksum, unreadable
from fedwarren.workers.tables.readers.frame import cell_text, from_objects
from fedwarren.workers.tables.readers.rows import without_empty_rows
from fedwarren.workers.tables.source import DatasetSource

# The formats that show a whole number with zeros in front: Z6. in SAS, %06.0f in Stata, N6 in SPSS.
_PADDED = re.compile(r"[ZN](\d+)(?:\.0?)?|%0(\d+)\.0[fg]")


def read_statistical(path: Path, source: DatasetSource, form: str) -> RawTable:
    read = getattr(pyreadstat, f"read_{form}")
    # It asks iconv, which writes with hyphens what Python writes as euc_kr.
    options = {
        "encoding": source.encoding and source.encoding.replace("_", "-"),
        "output_format": "dict",
    }
    try:
        _, about = read(path, metadataonly=True, **options)
        check_size(path, about.number_rows or 0, about.number_columns)
        cells, about = read(path, **options)
    except (
        pyreadstat.ReadstatError,
        pyreadstat.PyreadstatError,
        ValueError,
        OverflowError,
    ) as error:
        problem = f"it is cut off, damaged or in another encoding than it says ({error})."
        raise unreadable(path, f"{problem} Export it again, or set `encoding`.") from None
    names = about.column_names
    table = pa.Table.from_arrays([_column(cells.pop(name), name, about) for name in names], names)
    return without_empty_rows(
        RawTable(
            str(path),
            names,
            table.num_rows,
            table.column,
            lambda: table_checksum(table),
            {"format": form, "encoding": about.file_encoding},
            DecimalMark(source.decimal, source.decimal is not None),
        )
    )


def _column(values: Any, name: str, about: Any) -> pa.Array:
    if padded := _PADDED.fullmatch(about.original_variable_types.get(name) or ""):
        width = int(padded[1] or padded[2])
        values = [None if value is None else cell_text(value).zfill(width) for value in values]
    cells = from_objects(values)
    is_single = about.readstat_variable_types[name] == "float" and pa.types.is_floating(cells.type)
    return cells.cast(pa.float32()) if is_single else cells
