"""One table into a database, and back."""

import io
from collections.abc import Iterable, Mapping
from typing import Any

import pyarrow as pa
import pyarrow.csv
import sqlalchemy as sa

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.data import RESULTS_TOO_WIDE, UNWRITABLE_RESULTS
from fedwarren.workers.tables.readers.query import fetch
from fedwarren.workers.tables.results.formats import flat, named_type, slices

# Too many columns, and a row that does not fit a page.
_POSTGRES_TOO_WIDE = ("54011", "54000")


def store_table(connection: sa.Connection, name: str, table: pa.Table) -> None:
    """Create the table and fill it, keeping the order of its rows."""
    try:
        _store(connection, name, table)
    except (sa.exc.DBAPIError, connection.dialect.loaded_dbapi.Error) as error:
        cause = getattr(error, "orig", error)
        if getattr(cause, "sqlstate", "") in _POSTGRES_TOO_WIDE or "too many columns" in str(cause):
            raise FedwarrenError(RESULTS_TOO_WIDE) from None
        raise


def _store(connection: sa.Connection, name: str, table: pa.Table) -> None:
    for column in table.column_names:
        # PostgreSQL would cut the name short without a word.
        if len(column.encode()) > connection.dialect.max_identifier_length:
            detail = f"The column name '{column}' is too long for the database. Use `rename`."
            raise FedwarrenError(UNWRITABLE_RESULTS, detail)
    columns = [
        sa.Column(field.name, _sql_type(field.type), key=f"c{at}", quote=True)
        for at, field in enumerate(_storable(table.slice(0, 0)).schema)
    ]
    created = sa.Table(name, sa.MetaData(), *columns)
    created.create(connection)
    batches = (_storable(part) for part in slices(table) if part.num_rows)
    if connection.dialect.driver == "psycopg":
        _copy(connection.connection.cursor(), name, batches)
        return
    insert = created.insert().compile(connection)
    for batch in batches:
        rows = list(zip(*(column.to_pylist() for column in batch.columns), strict=True))
        if insert.positional:
            connection.exec_driver_sql(str(insert), rows)
        else:
            keys = created.columns.keys()
            connection.execute(
                created.insert(), [dict(zip(keys, row, strict=True)) for row in rows]
            )


def load_table(connection: sa.Connection, name: str, types: Mapping[str, str]) -> pa.Table:
    quoted = connection.dialect.identifier_preparer.quote(name)
    order = {"postgresql": " ORDER BY ctid"}.get(connection.dialect.name, "")
    table = fetch(connection, f"SELECT * FROM {quoted}{order}", name)
    return table.cast(pa.schema({column: named_type(kind) for column, kind in types.items()}))


def _copy(cursor: Any, name: str, batches: Iterable[pa.Table]) -> None:
    with cursor, cursor.copy(f"COPY {name} FROM STDIN (FORMAT csv, ENCODING UTF8)") as copy:
        for batch in batches:
            text = io.BytesIO()
            pyarrow.csv.write_csv(batch, text, pyarrow.csv.WriteOptions(include_header=False))
            copy.write(text.getvalue())


def _storable(table: pa.Table) -> pa.Table:
    return pa.Table.from_arrays([*map(_storable_cells, table.columns)], table.column_names)


def _storable_cells(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Numbers and booleans as they are, and the rest as text, which every database keeps whole."""
    cells = flat(cells)
    if pa.types.is_floating(cells.type):
        return cells.cast(pa.float64())
    is_integer = pa.types.is_integer(cells.type) and cells.type != pa.uint64()
    return cells if is_integer or pa.types.is_boolean(cells.type) else cells.cast(pa.large_string())


def _sql_type(kind: pa.DataType) -> sa.types.TypeEngine[Any]:
    if pa.types.is_integer(kind):
        return sa.SmallInteger() if kind in (pa.int8(), pa.int16()) else sa.BigInteger()
    if pa.types.is_floating(kind):
        return sa.Double()
    return sa.Boolean() if pa.types.is_boolean(kind) else sa.Text()
