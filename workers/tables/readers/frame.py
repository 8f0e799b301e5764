"""Tables that are already Python objects."""

from collections.abc import Sequence
from datetime import datetime, time
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from fedwarren.workers.tables.raw_table import RawTable, table_checksum

if TYPE_CHECKING:
    import pandas as pd


def read_frame(frame: "pd.DataFrame") -> RawTable:
    names = [str(name) for name in frame.columns]
    columns = [
        column.where(column.notna(), None) if column.dtype == object else column
        for _, column in frame.items()
    ]
    table = pa.Table.from_arrays([from_objects(column) for column in columns], names)
    return RawTable(
        "The DataFrame",
        names,
        len(frame),
        table.column,
        lambda: table_checksum(table),
        {"format": "frame"},
    )


def from_objects(values: "Sequence[Any] | pd.Series[Any]") -> pa.Array:
    """A column in its values' own type if they share one, else as text."""
    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowInvalid, pa.ArrowTypeError, OverflowError):
        return pa.array([cell_text(value) for value in values], pa.string())


def cell_text(value: Any, exact_below: float = 2.0**53, mark: str = ".") -> str:
    """A value as a CSV would have it. A float too large to be an exact id keeps its exponent."""
    if isinstance(value, float):
        if value.is_integer() and abs(value) < exact_below:
            return str(int(value))
        text = f"{value:.16e}" if value.is_integer() else str(value)
        # With a fourth decimal, the mark can't be taken for a thousands separator.
        return (f"{text}0" if text[-4:-3] == "." else text).replace(".", mark)
    if isinstance(value, datetime) and value.time() == time():
        return str(value.date())
    return "" if value is None else str(value)
