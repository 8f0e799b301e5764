"""CSV and its relatives. Arrow splits the cells, and they stay text until a column is asked for.

In a large file, columns of decimals go straight to floats instead. Their text is several times
larger and seldom wanted, so it is read again if it is.
"""

import csv
import io
import re
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.csv

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.data import TABLE_CHANGED
from fedwarren.workers.arrays import Cells, text_buffers, whole
from fedwarren.workers.tables.numerals import SAMPLE, DecimalMark, only_numbers, read_plain
from fedwarren.workers.tables.raw_table import MAX_ROWS, RawTable, check_size, too_large, unreadable
from fedwarren.workers.tables.readers.decoding import read_bytes, to_utf8
from fedwarren.workers.tables.readers.layout import (
    HEAD_ROWS,
    decimal_mark,
    find_header,
    is_named,
    mark_sample_rows,
    named_columns,
)
from fedwarren.workers.tables.readers.rows import blank, data_rows
from fedwarren.workers.tables.source import DatasetSource
from fedwarren.workers.tables.text import holds, is_text

MAX_LINE_BYTES = 4 * 2**20

LARGE_FILE_BYTES = 16 * 2**20

_SEPARATORS = [",", ";", "\t", "|"]
_SAMPLE_LINES = 40
_SAMPLE_BYTES = 1 << 14
# The first line with which Excel can be told the separator.
_HINT = re.compile(rb'"?sep=([ -~\t])"?[\r\n]')

# A long cell says nothing of the separator, and may hold many of each.
_LONG_CELL = re.compile(rb'"[^"]*(?:"|$)|[^,;\t|"\r\n]{200,}')

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))


@dataclass(frozen=True)
class _Text:
    """A file's text, and a slow reading of it that counts rows as a spreadsheet would."""

    path: Path
    data: bytes
    separator: str

    @property
    def checksum(self) -> str:
        return f"{len(self.data)}:{zlib.crc32(self.data)}"

    def lines(self) -> Iterator[str]:
        return io.TextIOWrapper(io.BytesIO(self.data), "utf-8", newline="")

    def rows(self, lines: Iterator[str] | None = None, strict: bool = False) -> Iterator[list[str]]:
        lines = lines or self.lines()
        if self.separator == " ":
            lines = (line.strip() + "\n" for line in lines)
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=strict)
        count = 0
        try:
            for row in reader:
                count += 1
                yield row
        except csv.Error:
            raise unreadable(
                self.path,
                f"row {count + 1} has a quote that is not closed, or a cell of over "
                f"{csv.field_size_limit():,} characters. If the file is cut off, copy it again.",
            ) from None

    def offset_after(self, rows: int) -> int:
        """Where the first `rows` rows end, in bytes."""
        sizes: list[int] = []

        def measured() -> Iterator[str]:
            for line in self.lines():
                sizes.append(len(line.encode()))
                yield line

        for _ in islice(self.rows(measured()), rows):
            pass
        return sum(sizes)


def read_delimited(path: Path, source: DatasetSource, expected: Sequence[str]) -> RawTable:
    text, encoding = _load(path, source)
    head = list(islice(text.rows(), (source.header_row or 0) + HEAD_ROWS))
    check_size(path, columns=max(map(len, head), default=0))
    if _HINT.match(text.data):
        head[0] = []
    header_row, names = find_header(str(path), head, source, expected)
    width = _width(names, head[header_row:])
    if len(text.data) > MAX_ROWS * width:
        check_size(path, rows=text.data.count(b"\n") - header_row)
    top = _top(text, header_row, width, mark_sample_rows(sum(map(is_named, names))))
    # The text of the first column is always needed, and a saved index may come before it.
    first = int(width > len(names) or not is_named(names[0]))
    table = _split(text, header_row, width, [] if top is None else _decimals(top, first))
    if width > len(names) and not source.names and _has_row_names(table):
        names = ["", *names]
    table = named_columns(str(path), names, table)
    check_size(path, rows=table.num_rows)
    mark = decimal_mark(
        table if top is None else named_columns(str(path), names, top), source, text.separator
    )
    checksum = text.checksum
    is_cut_off = text.data.endswith(text.separator.encode()) and _lacks_only_last_cell(table)
    facts = {
        "format": "csv",
        "encoding": encoding,
        "separator": text.separator,
        "decimal": mark.usual or ".",
        "header_row": header_row or None,
    }
    del text, top  # so that the floats do not add to them
    cells = [column if is_text(column) else None for column in table.columns]
    floats = [
        None if is_text(column) or not mark.reads_plainly else only_numbers(column)
        for column in table.columns
    ]

    def read(column: int) -> Cells:
        if cells[column] is None:
            if not path.is_file() or (again := _load(path, source)[0]).checksum != checksum:
                raise FedwarrenError(TABLE_CHANGED, f"{path} changed while it was being read.")
            cells[:] = named_columns(str(path), names, _split(again, header_row, width)).columns
        return cells[column]

    def row_number(position: int) -> int:
        # Only errors need this, so the text isn't kept for it.
        rows = enumerate(_load(path, source)[0].rows() if path.exists() else [], 1)
        numbers = (number for number, row in rows if number > header_row and len(row) == width)
        return next(islice(numbers, position, None), header_row + position + 1)

    raw = data_rows(
        RawTable(
            str(path),
            table.column_names,
            table.num_rows,
            read,
            lambda: checksum,
            facts,
            mark,
            row_number,
            floats=floats.__getitem__,
        )
    )
    if is_cut_off:
        row = row_number(table.num_rows - 1)
        problem = f"it stops before the last value of row {row}, so it looks cut off."
        raise unreadable(
            path, f"{problem} Copy it again, or if it is whole, end it with a new line."
        )
    return raw


def _load(path: Path, source: DatasetSource) -> tuple[_Text, str]:
    data, encoding = to_utf8(path, read_bytes(path), source.encoding)
    if len(data) > MAX_LINE_BYTES and not re.search(rb"[\r\n]", data[:MAX_LINE_BYTES]):
        raise too_large(path, f"{MAX_LINE_BYTES >> 20} MiB in a row. Check that it is a table")
    return _Text(path, data, source.separator or _separator(path, data, source)), encoding


def _separator(path: Path, data: bytes, source: DatasetSource) -> str:
    if hint := _HINT.match(data):
        return hint[1].decode()
    top = data[: 1 << 20].splitlines()[(source.header_row or 1) - 1 :][: 2 * HEAD_ROWS]
    top = _LONG_CELL.sub(
        lambda cell: cell[0] if len(cell[0]) < 200 else b"x", b"\n".join(top)
    ).split(b"\n")
    lines = [line for line in top if line.strip()][:_SAMPLE_LINES]
    widest = max(lines, key=len, default=b"")
    check_size(path, columns=max(widest.count(each.encode()) for each in _SEPARATORS))
    sample = b"\n".join(lines[: max(2, _SAMPLE_BYTES // (len(widest) + 1))])
    # With nothing to choose from, the detector is not worth its import of a tenth of a second.
    if not any(each.encode() in sample for each in _SEPARATORS if each != ","):
        return ","
    from clevercsv import Detector
    from clevercsv import Error as DetectorError

    try:
        # The detector refuses NULs, with which fixed-width exports pad their text.
        text = sample.replace(b"\0", b"").decode(errors="ignore")
        dialect = Detector().detect(text, delimiters=_SEPARATORS)
    except DetectorError:
        dialect = None
    if dialect is None:
        raise unreadable(path, "its separator is unclear. Set `separator`.")
    # A table of one column has no separator.
    return dialect.delimiter or ","


def _width(names: list[str], body: list[list[str]]) -> int:
    """The number of fields in a row, which a separator at the end of each makes one too many."""
    named = max(at for at, name in enumerate(names) if name) + 1
    widths = Counter(len(row) for row in body if any(row))
    usual = widths.most_common(1)[0][0] if widths else len(names)
    return usual if named <= usual <= len(names) + 1 else len(names)


def _has_row_names(table: pa.Table) -> bool:
    """Whether a field more than the header has is the row's name, which R puts first."""
    first = table.column(0)
    return not blank(table.columns[-1]).all() and len(first.unique()) == len(first)


def _top(text: _Text, header_row: int, width: int, rows: int) -> pa.Table | None:
    """Enough of a large file's first rows to show how it spells numbers, if Arrow can split it."""
    if len(text.data) < LARGE_FILE_BYTES or (body := _body(text, header_row)) is None:
        return None
    try:
        with pyarrow.csv.open_csv(*_arguments(body, text.separator, width, True)) as blocks:
            top = pa.Table.from_batches([blocks.read_next_batch()])
    except (pa.ArrowInvalid, StopIteration):
        return None
    return top if top.num_rows >= max(rows, SAMPLE) or len(body) <= MAX_LINE_BYTES else None


def _decimals(top: pa.Table, after: int) -> list[int]:
    """The later columns that start with bare decimals."""
    return [
        at
        for at, column in enumerate(top.columns)
        if at > after and holds(column, b".") and read_plain(column, DecimalMark()) is not None
    ]


def _body(text: _Text, header_row: int) -> pa.Buffer | None:
    """The text below the header, unless Arrow would split it wrongly."""
    start = text.offset_after(header_row)
    # Arrow takes neither runs of spaces as one separator, nor a space before an opening quote.
    is_padded = text.data.find(b'"', start) >= 0 and f'{text.separator} "'.encode() in text.data
    return None if text.separator == " " or is_padded else pa.py_buffer(text.data)[start:]


def _split(text: _Text, header_row: int, width: int, decimals: Sequence[int] = ()) -> pa.Table:
    """The cells below the header: text, or floats in those columns if all of them can be."""
    has_quotes = text.data.find(b'"', text.offset_after(header_row)) >= 0
    table = None
    if (body := _body(text, header_row)) is not None:
        if decimals:
            table = _parse(body, text.separator, width, has_quotes, decimals)
        if table is None:
            table = _parse(body, text.separator, width, has_quotes)
    if table is None:
        table = _parse(pa.py_buffer(_rewritten(text, header_row, width)), ",", width, True)
    if table is None:
        raise too_large(text.path, f"{MAX_LINE_BYTES >> 20} MiB in a row")
    # A quote left open swallows the rows after it, or shows that the last was cut off.
    if has_quotes and (_ends_in_open_quote(text) or any(map(_has_line_break, table.columns))):
        for _ in text.rows(strict=True):
            pass
    return table


def _parse(
    data: pa.Buffer, separator: str, width: int, has_quotes: bool, decimals: Sequence[int] = ()
) -> pa.Table | None:
    """The cells, or None if some row has another width or one of the decimals is none."""
    try:
        return pyarrow.csv.read_csv(*_arguments(data, separator, width, has_quotes, decimals))
    except pa.ArrowInvalid:
        return None


def _arguments(
    data: pa.Buffer, separator: str, width: int, has_quotes: bool, decimals: Sequence[int] = ()
) -> tuple[Any, ...]:
    types = {str(at): pa.string() for at in range(width)}
    types |= {str(at): pa.float64() for at in decimals}
    return (
        pa.BufferReader(data if data.size else b"\n"),
        # With threads, split blocks pile up before they are converted, which doubles the memory.
        pyarrow.csv.ReadOptions(
            column_names=list(types), block_size=MAX_LINE_BYTES, use_threads=False
        ),
        pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=has_quotes),
        pyarrow.csv.ConvertOptions(
            column_types=types, null_values=[""], strings_can_be_null=True, check_utf8=False
        ),
    )


def _rewritten(text: _Text, header_row: int, width: int) -> bytes:
    """The rows below the header as plain CSV. Raises for one that lacks fields or has too many."""
    out = io.StringIO()
    writer = csv.writer(out)
    for number, row in islice(enumerate(text.rows(), 1), header_row, None):
        if len(row) == width:
            writer.writerow(row)
        elif "".join(row).strip():
            raise unreadable(
                text.path,
                f"row {number} has {len(row)} fields, where {width} were expected. "
                "If the file is cut off, copy it again. Otherwise correct or remove the row, "
                f"or set `separator` (now {text.separator!r}), `header_row` or `names`.",
            )
    return out.getvalue().encode()


def _lacks_only_last_cell(table: pa.Table) -> bool:
    """Whether the last row has values, and the one gap of a last column long enough to tell."""
    has_values = any(column[-1].is_valid for column in table.columns if len(column) > 10)
    return has_values and table.columns[-1].null_count == 1 and not table.columns[-1][-1].is_valid


def _ends_in_open_quote(text: _Text) -> bool:
    return text.data[text.data.rfind(b"\n") + 1 :].count(b'"') % 2 == 1


def _has_line_break(column: pa.ChunkedArray) -> bool:
    if not is_text(column):
        return False
    data = text_buffers(whole(column.cast(pa.large_string())))[1]
    return bool(data.min(initial=255) <= ord("\r") and ((data == 10) | (data == 13)).any())
