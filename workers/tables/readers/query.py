"""The rows of a SQL query, fetched once, in a transaction that cannot write."""

from typing import Any

import pyarrow as pa
import sqlalchemy as sa

from fedwarren.jobs.errors.data import UNREADABLE_TABLE
from fedwarren.workers.tables.floats import from_decimals
from fedwarren.workers.tables.raw_table import RawTable, check_size, table_checksum
from fedwarren.workers.tables.readers.frame import from_objects
from fedwarren.workers.tables.readers.layout import decimal_mark
from fedwarren.workers.tables.readers.rows import without_empty_rows
from fedwarren.workers.tables.results.formats import read_typed_csv
from fedwarren.workers.tables.source import DatasetSource
from fedwarren.workers.tables.sql import describe, parse_url, transaction

_BATCH_ROWS = 20_000
_POSTGRES_NUMERIC = 1700
# By PostgreSQL's type numbers. Other types are read as the text that it prints for them.
_POSTGRES_TYPES = {
    16: pa.bool_(),
    20: pa.int64(),
    21: pa.int16(),
    23: pa.int32(),
    700: pa.float64(),
    701: pa.float64(),
}


def read_query(source: DatasetSource) -> RawTable:
    url = parse_url(source.url or "")
    origin = f"The query on {describe(url)}"
    query = (source.query or "").strip().rstrip(";")
    with transaction(url, UNREADABLE_TABLE, writes=False) as connection:
        table = fetch(connection, query, origin)
    return without_empty_rows(
        RawTable(
            origin,
            table.column_names,
            table.num_rows,
            table.column,
            lambda: table_checksum(table),
            {"format": "sql", "database": url.get_backend_name()},
            decimal_mark(table, source),
        )
    )


def fetch(connection: sa.Connection, query: str, origin: str) -> pa.Table:
    """Run a query as it stands, so that `%` and `:` in it are not taken for parameters."""
    cursor = connection.connection.cursor()
    try:
        is_postgres = connection.dialect.driver == "psycopg"
        return (_copy if is_postgres else _fetch_rows)(cursor, query, origin)
    finally:
        cursor.close()


def _fetch_rows(cursor: Any, query: str, origin: str) -> pa.Table:
    cursor.execute(query)
    names = [column[0] for column in cursor.description or []]
    check_size(origin, columns=len(names))
    pieces: list[list[pa.Array]] = [[] for _ in names]
    rows = 0
    while batch := cursor.fetchmany(_BATCH_ROWS):
        check_size(origin, rows := rows + len(batch))
        for column, values in zip(pieces, zip(*batch, strict=True), strict=True):
            column.append(from_objects(values))
    return pa.Table.from_arrays([_joined(column) for column in pieces], names)


def _joined(pieces: list[pa.Array]) -> pa.ChunkedArray:
    """Batches of a column in one type. SQLite lets each cell have its own."""
    tables = [pa.table([piece], ["cells"]) for piece in pieces or [pa.nulls(0)]]
    try:
        return pa.concat_tables(tables, promote_options="permissive").column(0)
    except (pa.ArrowInvalid, pa.ArrowTypeError):
        return pa.chunked_array([piece.cast(pa.string()) for piece in pieces])


def _copy(cursor: Any, query: str, origin: str) -> pa.Table:
    """PostgreSQL's COPY, which spares Python from making an object of every cell."""
    cursor.execute("SET LOCAL extra_float_digits = 3; SET LOCAL datestyle = ISO")
    cursor.execute("SET LOCAL client_encoding = UTF8")
    cursor.execute(f"SELECT * FROM ({query}\n) AS source LIMIT 0")
    names = [column.name for column in cursor.description]
    types = {
        str(at): _POSTGRES_TYPES.get(column.type_code, pa.string())
        for at, column in enumerate(cursor.description)
    }
    is_decimal = [column.type_code == _POSTGRES_NUMERIC for column in cursor.description]
    data = bytearray(",".join(types).encode() + b"\n")
    with cursor.copy(f"COPY ({query}\n) TO STDOUT (FORMAT csv)") as copy:
        for rows, row in enumerate(copy, 1):
            data += row
            if rows % _BATCH_ROWS == 0:
                check_size(origin, rows)
    table = read_typed_csv(pa.BufferReader(data), types)
    columns = [
        from_decimals(each) if is_decimal[at] else each for at, each in enumerate(table.columns)
    ]
    return pa.Table.from_arrays(columns, names)
