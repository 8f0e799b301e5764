"""One sheet of an Excel workbook."""

import hashlib
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from fedwarren.workers.arrays import from_numpy, texts
from fedwarren.workers.protocols.dataset import column_key
from fedwarren.workers.tables.raw_table import RawTable, check_size, too_large, unreadable
from fedwarren.workers.tables.readers.decoding import check_expansion
from fedwarren.workers.tables.readers.frame import cell_text
from fedwarren.workers.tables.readers.layout import (
    HEAD_ROWS,
    decimal_mark,
    find_header,
    named_columns,
)
from fedwarren.workers.tables.readers.rows import data_rows
from fedwarren.workers.tables.readers.sheet_xml import show_as_excel_does
from fedwarren.workers.tables.source import DatasetSource

MAX_WORKBOOK_BYTES = 2**30
# Excel keeps 15 digits of a number and turns the rest into zeros.
_EXACT_BELOW = 1e15


def read_workbook(path: Path, source: DatasetSource, expected: Sequence[str]) -> RawTable:
    sheet, grid, merged = _read_sheet(path, source.sheet)
    origin = f"{path}, sheet '{sheet}'"
    check_size(origin, len(grid), len(grid[0]) if grid else 0)
    top = grid[: (source.header_row or 0) + HEAD_ROWS]
    header_row, names = find_header(
        origin, [list(map(cell_text, row)) for row in top], source, expected
    )
    if source.names and grid and len(names) != len(grid[0]):
        raise unreadable(origin, f"it has {len(grid[0])} columns, but `names` has {len(names)}.")
    show_as_excel_does(path, sheet, origin, grid, header_row)
    for (start, column), (end, _) in merged:
        if header_row <= start < len(grid) and column < len(grid[0]):
            for row in grid[start + 1 : end + 1]:
                row[column] = grid[start][column]
    body = list(zip(*grid[header_row:], strict=True)) or [()] * len(names)
    # Only cells that hold text say anything of the decimal mark.
    typed = [cell for row in top[header_row:] for cell in row if isinstance(cell, str)]
    mark = decimal_mark(pa.table([texts(typed)], ["typed"]), source)
    columns = [_column(values, mark.usual or ".") for values in body]
    table = named_columns(origin, names, pa.Table.from_arrays(columns, [""] * len(columns)))
    checksum = hashlib.sha256(path.read_bytes()).hexdigest()
    raw = RawTable(
        origin,
        table.column_names,
        table.num_rows,
        table.column,
        lambda: checksum,
        {"format": "xlsx", "sheet": sheet, "header_row": header_row or None},
        mark,
        lambda position: header_row + position + 1,
        exact_below=_EXACT_BELOW,
    )
    return data_rows(raw, is_sheet=True)


def _read_sheet(path: Path, wanted: str | None) -> tuple[str, list[list[Any]], list[Any]]:
    """The sheet's name, its cells, and the corners of those that are merged."""
    try:
        _check_unpacked_size(path)
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
            name = _choose_sheet(path, book, wanted)
            sheet = book.get_sheet_by_name(name, load_merged_cells=True)
            merged = []
            with suppress(MergedCellsNotSupported):
                merged = sheet.merged_cell_ranges
            return name, sheet.to_python(skip_empty_area=False), merged
    except (CalamineError, zipfile.BadZipFile) as error:
        if "limit exceeded" in str(error):
            raise too_large(path, f"cells in a sheet ({error}). Clear any stray ones") from None
        problem = f"it is cut off, locked with a password or not a workbook ({error})."
        raise unreadable(path, f"{problem} Save it again as xlsx or CSV.") from None


def _check_unpacked_size(path: Path) -> None:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
        check_expansion(path, path.stat().st_size, unpacked, MAX_WORKBOOK_BYTES)


def _choose_sheet(path: Path, book: CalamineWorkbook, wanted: str | None) -> str:
    """The sheet with that name or number, or else the first that can be seen."""
    sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    if wanted is None:
        found = [each for each in sheets if each.visible == SheetVisibleEnum.Visible]
    else:
        found = [each for each in sheets if column_key(each.name) == column_key(wanted)]
        found += [each for number, each in enumerate(sheets, 1) if str(number) == wanted]
    if not found:
        listed = ", ".join(each.name for each in sheets)
        raise unreadable(path, f"it has no sheet '{wanted}'. Set `sheet` to one of: {listed}.")
    return found[0].name


def _column(values: Sequence[Any], mark: str) -> pa.Array:
    """Numbers if the column has nothing else, and otherwise text, as a CSV would have it."""
    values = [value / timedelta(1) if type(value) is timedelta else value for value in values]
    if all(type(value) in (float, int) or value == "" for value in values):
        numbers = np.array([np.nan if value == "" else value for value in values], np.float64)
        return from_numpy(numbers, np.isnan(numbers))
    return texts([cell_text(value, _EXACT_BELOW, mark) for value in values])
