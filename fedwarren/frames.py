"""DataFrames on their way to the code that reads tables."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.service import BAD_USAGE
from fedwarren.workers.tables.readers.frame import read_frame


def in_plain_types(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame with sparse columns dense, and intervals, periods and the like as their text."""
    plain = frame.copy(deep=False)
    for at, dtype in enumerate(frame.dtypes):
        inner = dtype.categories.dtype if isinstance(dtype, pd.CategoricalDtype) else dtype
        if isinstance(dtype, pd.SparseDtype):
            plain.isetitem(at, frame.iloc[:, at].to_numpy())
        elif isinstance(inner, pd.IntervalDtype | pd.PeriodDtype) or inner.kind == "c":
            plain.isetitem(at, frame.iloc[:, at].astype(str).array)
    return plain


def save_frame(frame: pd.DataFrame, path: Path, origin: str) -> None:
    """Write the columns, for a party's process to read."""
    stored = read_frame(in_plain_types(frame))
    table = pa.Table.from_arrays([stored.read(at) for at in range(frame.shape[1])], stored.names)
    try:
        pq.write_table(table, path, compression="none", use_dictionary=False)
    except pa.ArrowNotImplementedError as error:
        detail = f"{origin} has a column that is neither numbers nor text. Drop it. ({error})"
        raise FedwarrenError(BAD_USAGE, detail) from None
    except OSError as error:
        detail = f"Cannot write to {path.parent}: {error}. Set TMPDIR to a folder with room."
        raise FedwarrenError(BAD_USAGE, detail) from None
