"""Tells a table's rows from the lines among them that are nobody: gaps, notes and totals."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fedwarren.workers.arrays import (
    Cells,
    flags,
    from_numpy,
    matches,
    text_buffers,
    texts,
    to_numpy,
)
from fedwarren.workers.tables.numerals import read_numerals
from fedwarren.workers.tables.raw_table import RawTable, unreadable
from fedwarren.workers.tables.text import holds, is_text, tidy

Rows = NDArray[np.int64]

_TOTAL = r"(?i:((grand|sub)[- ]?)?totals?|sum|summe|gesamt|totale|totaal|итого|合计|总计|小计):?"
_SUMMARY = rf"(.* )?{_TOTAL}( .*)?|(?i:average|mean|count):?"
_RULE = "-{2,}|={2,}"


def without_empty_rows(raw: RawTable, is_sheet: bool = False) -> RawTable:
    """The table less its rows with nothing in them.

    With one column, a null is a missing value, except on a sheet, which can't tell the two apart.
    """
    if not raw.names:
        raise unreadable(raw.origin, "it has no column with a name.")
    first = raw.read(0)
    empty = np.flatnonzero(blank(first))
    if len(raw.names) == 1 and len(empty) and not is_sheet:
        cells = first.take(from_numpy(empty))
        empty = (
            empty[to_numpy(pc.binary_length(cells), np.int64) > 0] if is_text(first) else empty[:0]
        )
    return _without(raw, _blank_after_first(raw, empty), "empty_rows")


def data_rows(raw: RawTable, is_sheet: bool = False) -> RawTable:
    """A grid less its empty rows, notes and repeated headers. Totals are refused."""
    raw = without_empty_rows(raw, is_sheet)
    if raw.rows and is_text(raw.read(0)):
        first = tidy(raw.read(0))
        odd = _wordy(first)
        passed = np.union1d(_headers(raw, first, odd), _notes(raw, first, odd))
        _check_no_subtotals(raw, first, odd[~np.isin(odd, passed)])
        raw = _without(raw, passed, "note_rows")
    _check_last_row(raw)
    return raw


def blank(cells: Cells) -> NDArray[np.bool_]:
    if is_text(cells):
        is_blank: NDArray[np.bool_] = to_numpy(pc.binary_length(tidy(cells)), np.int64) == 0
        return is_blank
    return flags(cells.is_null())


def _without(raw: RawTable, rows: Rows, why: str) -> RawTable:
    return raw.only(np.delete(np.arange(raw.rows), rows), why) if len(rows) else raw


def _blank_after_first(raw: RawTable, rows: Rows) -> Rows:
    for column in range(1, len(raw.names)):
        if len(rows):
            rows = rows[blank(raw.read(column).take(from_numpy(rows)))]
    return rows


def _wordy(first: pa.LargeStringArray) -> Rows:
    """The rows whose first cell has a space or ends in no digit. Most ids are spared a look."""
    bounds, data = text_buffers(first)
    if not len(data):
        return np.empty(0, np.int64)
    is_wordy = data.take(bounds[1:] - 1) - np.uint8(ord("0")) > 9
    if holds(first, b" "):
        is_wordy |= flags(pc.match_substring(first, " "))
    return np.flatnonzero(is_wordy)


def _headers(raw: RawTable, first: pa.LargeStringArray, odd: Rows) -> Rows:
    """The rows that repeat the header, as where files were joined, or that underline it."""
    names = tidy(texts(raw.names))
    if raw.names[0][-1:].isdigit():
        odd = np.arange(raw.rows)
    lengths = np.diff(text_buffers(first)[0])[odd]
    odd = odd[np.isin(lengths, np.diff(text_buffers(names)[0]))]
    rows = odd[flags(pc.is_in(pc.utf8_lower(first.take(from_numpy(odd))), pc.utf8_lower(names)))]
    rows = np.union1d(rows, [0]) if re.fullmatch(_RULE, first[0].as_py() or "") else rows
    in_place = np.ones(len(rows), bool)
    for column, name in enumerate(pc.utf8_lower(names)):
        if len(rows):
            cells = pc.utf8_lower(tidy(raw.read(column).take(from_numpy(rows))))
            is_rule = matches(cells, _RULE)
            kept = is_rule | flags(pc.is_in(cells, pc.utf8_lower(names)))
            in_place = (in_place & (is_rule | flags(pc.equal(cells, name))))[kept]
            rows = rows[kept]
    if not in_place.all():
        problem = f"row {raw.row_number(int(rows[in_place.argmin()]))} is a header"
        raise unreadable(raw.origin, f"{problem} with the columns in another order. Correct it.")
    return rows


def _notes(raw: RawTable, first: pa.LargeStringArray, odd: Rows) -> Rows:
    """The rows with only a first cell, which has more words than that of any fuller row."""
    lone = _blank_after_first(raw, odd) if holds(first, b" ") else odd[:0]
    if len(lone) in (0, raw.rows) or len(raw.names) == 1:
        return odd[:0]
    spaces = to_numpy(pc.count_substring(first, " "), np.int64)
    notes: Rows = lone[spaces[lone] > np.delete(spaces, lone).max()]
    return notes


def _check_no_subtotals(raw: RawTable, first: pa.LargeStringArray, odd: Rows) -> None:
    """Refuse a row such as `North total`, if the rows that are not start with ids or numbers."""
    if len(odd) and 2 * len(odd) <= raw.rows:
        totals = odd[matches(first.take(from_numpy(odd)), _SUMMARY)]
        if len(totals):
            raise _totals(raw, int(totals[0]), f"starts with {first[totals[0]].as_py()!r}")


def _check_last_row(raw: RawTable) -> None:
    """Refuse a last row that is called a total, or that has no id and sums a column."""
    last = raw.rows - 1
    for column in range(len(raw.names) if raw.rows > 2 else 0):
        cells = raw.read(column)
        cell = cells[last].as_py()
        if cell in (None, ""):
            continue
        is_total = isinstance(cell, str) and re.fullmatch(_TOTAL, cell.strip())
        if is_total and flags(pc.equal(cells, cells[last])).sum() == 1:
            raise _totals(raw, last, f"starts with {cell!r}")
        if not column or blank(raw.read(0)).sum() > 1:
            return
        values = read_numerals(tidy(cells), raw.decimal).values
        if np.count_nonzero(values > 0) > 2 and np.isclose(np.nansum(values[:-1]), values[-1]):
            raise _totals(raw, last, f"has the sum of '{raw.names[column]}'")


def _totals(raw: RawTable, row: int, sign: str) -> Exception:
    problem = f"row {raw.row_number(row)} {sign}, so it holds totals. Remove it."
    return unreadable(raw.origin, problem)
