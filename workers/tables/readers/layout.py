"""Finds the table in a grid of cells: its header and its columns."""

import re
from collections.abc import Sequence

import pyarrow as pa

from fedwarren.workers.arrays import matches, texts, whole
from fedwarren.workers.protocols.dataset import PADDING, column_key
from fedwarren.workers.tables.missing import LIKE_A_MARKER, NO_NUMBER, USUAL_MISSING
from fedwarren.workers.tables.numerals import DecimalMark, find_mark
from fedwarren.workers.tables.raw_table import unreadable
from fedwarren.workers.tables.readers.rows import blank
from fedwarren.workers.tables.source import DatasetSource
from fedwarren.workers.tables.text import is_text, tidy

# How many rows are searched for the header.
HEAD_ROWS = 100
# What pandas calls an index that had no name.
SAVED_INDEX = r"|Unnamed: 0(\.\d+)?|__index_level_\d+__"

_MARK_SAMPLE_CELLS = 20_000
_NUMBER = re.compile(r"[-+]?(\d[\d.,]*|\.\d+)([eE][-+]?\d+)?")

Row = Sequence[str]


def find_header(
    origin: str, head: Sequence[Row], source: DatasetSource, expected: Sequence[str]
) -> tuple[int, list[str]]:
    """The header's row number, 0 if there is none, and the names, from the top rows of a grid."""
    if source.names:
        return source.header_row or 0, source.names
    rows = [[cell.strip(PADDING) for cell in row] for row in head]
    if source.header_row:
        if source.header_row > len(rows) or not any(rows[source.header_row - 1]):
            problem = f"row {source.header_row} is empty. `header_row` counts from 1."
            raise unreadable(origin, problem)
        return source.header_row, rows[source.header_row - 1]
    if not any(map(any, rows)):
        raise unreadable(origin, "it is empty. Export it again, with a header and rows.")
    at = _first_wide_row(rows)
    renamed = {column_key(old): column_key(new) for old, new in source.rename.items()}
    for place, row in enumerate(rows if expected else []):
        keys = {renamed.get(key, key) for key in map(column_key, row)}
        if keys.issuperset(map(column_key, expected)) and 2 * sum(map(bool, row)) >= len(rows[at]):
            at = place
            break
    else:
        at += _is_header(rows, at + 1, source) and not rows[at][0] and all(rows[at + 1])
    if _is_header(rows, at + 1, source) and rows[at + 1] != rows[at]:
        raise unreadable(
            origin,
            f"rows {at + 1} and {at + 2} both look like headers. "
            f"Set `header_row` to {at + 2}, with `names` if need be, or remove that row.",
        )
    if _is_data(rows[at], rows[at + 1 : at + 6]):
        raise unreadable(
            origin,
            f"row {at + 1} holds numbers where the header should be. If the table has no header, "
            f"set `names`; if these are its names, set `header_row` to {at + 1}.",
        )
    if len(rows[at]) == 1 and len(_numbers(re.split(r"[^\w.]+", rows[at][0]))) > 2:
        problem = f"row {at + 1} looks like values that have not been split into columns."
        raise unreadable(origin, f"{problem} Set `separator`, and `names` if there is no header.")
    return at + 1, rows[at]


def _first_wide_row(rows: Sequence[Row]) -> int:
    """The first row that fills most of the table's columns, as no title does."""
    filled = [{at for at, cell in enumerate(row) if cell} for row in rows]
    used = set().union(*filled)
    # The first column may be a saved index, which has no name.
    needed = used - {min(used)} or used
    wide = [at for at, cells in enumerate(filled) if 2 * len(cells & needed) >= len(needed)]
    first = wide[0] if wide else next(at for at, cells in enumerate(filled) if cells)
    # Notes or group names can be wide too, but they leave gaps that the header below fills.
    for at in wide[:5]:
        if needed <= filled[at]:
            below = rows[at + 1 : at + 2]
            is_header = not _numbers(rows[at]) and any(map(_numbers, below))
            return at if is_header else first
    return first


def _is_header(rows: Sequence[Row], at: int, source: DatasetSource) -> bool:
    """Whether a row has no number, and words over two or more columns of numbers."""
    if at + 1 >= len(rows) or _numbers(rows[at]):
        return False
    markers = {"", *USUAL_MISSING, *NO_NUMBER, *(source.missing or []), *source.also_missing}
    columns = zip(rows[at], *filter(any, rows[at + 1 : at + 6]), strict=False)
    words = {word for word, *cells in columns if cells and len(_numbers(cells)) == len(cells)}
    return int((~matches(texts(list(words - markers)), rf"{LIKE_A_MARKER}|\PL*")).sum()) > 1


def _numbers(row: Row) -> list[str]:
    return [cell for cell in row if _NUMBER.fullmatch(cell)]


def _is_data(row: Row, below: Sequence[Row]) -> bool:
    """Whether a row looks like values. Names go to the other parties, so values must not pass.

    Names may be numbers if they are years or serial numbers, or if a word heads some numbers.
    """
    numbers = _numbers(row)
    if all(re.fullmatch(r"(19|20)\d\d(0[1-9]|1[0-2])?", number) for number in numbers):
        return False
    for name, *cells in zip(row, *filter(any, below), strict=False):
        is_word = name[:1].isalpha() and name not in USUAL_MISSING
        if is_word and cells and len(_numbers(cells)) == len(cells):
            return False
    serials = [str(at) for at in range(len(numbers) + 1)]
    return len(numbers) < 3 or numbers not in (serials[:-1], serials[1:])


def is_named(name: str) -> bool:
    return not re.fullmatch(SAVED_INDEX, name)


def named_columns(origin: str, names: Row, table: pa.Table) -> pa.Table:
    """The grid's columns under their names, less a saved index and empty unnamed columns."""
    padded = [*names, *[""] * (table.num_columns - len(names))]
    kept: list[int] = []
    for at, name in enumerate(padded):
        if is_named(name):
            kept.append(at)
        elif kept and not name and at < table.num_columns and not blank(table.column(at)).all():
            raise unreadable(
                origin,
                f"column {at + 1} has values but no name. Name it, "
                "or check the dataset's `header_row`, `separator` and `names`.",
            )
    return table.select(kept).rename_columns([padded[at] for at in kept])


def mark_sample_rows(columns: int) -> int:
    return max(20, _MARK_SAMPLE_CELLS // max(columns, 1))


def decimal_mark(table: pa.Table, source: DatasetSource, separator: str = "") -> DecimalMark:
    """The dataset's `decimal`, else what the text in the table's first rows shows."""
    if source.decimal:
        return DecimalMark(source.decimal, is_given=True)
    top = table.slice(0, mark_sample_rows(table.num_columns))
    pieces = [whole(column).cast(pa.large_string()) for column in top.columns if is_text(column)]
    sample = tidy(pa.concat_arrays([texts([]), *pieces]))
    usual = find_mark(sample)
    # Without semicolons, a list such as `1,2` is too little to turn `1.234` into thousands.
    if usual == "," and separator != ";" and matches(sample, r"-?\d+\.\d{3}").any():
        return DecimalMark(trusts_point=False)
    return DecimalMark(usual, trusts_point=separator in ("", ",", " "))
