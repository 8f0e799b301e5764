"""Readers, one to a format. Each is imported only when a dataset needs it."""

from collections.abc import Sequence
from pathlib import Path

from fedwarren.workers.tables.raw_table import RawTable, unreadable
from fedwarren.workers.tables.source import DatasetSource

_PARQUET, _ZIP, _OLD_EXCEL = b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
# Files of SAS, Stata and SPSS. Stata's have had a mark only since its version 13.
_STATISTICAL: dict[str, bytes | tuple[bytes, ...]] = {
    "sas7bdat": bytes(12) + b"\xc2\xea\x81\x60",
    "xport": b"HEADER RECORD*******LIB",
    "dta": (
        b"<stata_dta>",
        *(bytes([version, order, 1]) for version in range(104, 116) for order in (1, 2)),
    ),
    "sav": (b"$FL2", b"$FL3"),
}


def read_source(source: DatasetSource, expected: Sequence[str] = ()) -> RawTable:
    if source.path is None:
        from fedwarren.workers.tables.readers.query import read_query

        return read_query(source)
    try:
        return _read_file(source.path, source, expected)
    except OSError as error:
        problem = f"it cannot be opened ({error.strerror}). Check the path and its permissions."
        raise unreadable(source.path, problem) from None


def _read_file(path: Path, source: DatasetSource, expected: Sequence[str]) -> RawTable:
    """Read a file by its first bytes, since exports often have the wrong extension."""
    start = _PARQUET if path.is_dir() else _first_bytes(path)
    if start.startswith(_PARQUET) or path.suffix.lower() == ".parquet":
        from fedwarren.workers.tables.readers.parquet import read_parquet

        return read_parquet(path, source)
    if start.startswith((_ZIP, _OLD_EXCEL)):
        from fedwarren.workers.tables.readers.workbook import read_workbook

        return read_workbook(path, source, expected)
    for form, marks in _STATISTICAL.items():
        if start.startswith(marks):
            from fedwarren.workers.tables.readers.statistical import read_statistical

            return read_statistical(path, source, form)
    from fedwarren.workers.tables.readers.delimited import read_delimited

    return read_delimited(path, source, expected)


def _first_bytes(path: Path) -> bytes:
    if path.exists() and not path.is_file():
        raise unreadable(path, "it is a pipe or a device. Save the table to a file.")
    with path.open("rb") as file:
        return file.read(32)
