"""Moves values between Python, numpy and Arrow.

pyarrow's own conversions (`array`, `scalar`, `to_numpy`) import pandas, which takes longer than
reading most tables. These work on the buffers instead.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

# An Array or a ChunkedArray.
Cells = Any


def whole(cells: Cells) -> pa.Array:
    """The cells as one array, copied only if they are in several chunks."""
    if not isinstance(cells, pa.ChunkedArray):
        return cells
    if cells.num_chunks == 1:
        return cells.chunk(0)
    return pa.concat_arrays(cells.chunks) if cells.num_chunks else pa.nulls(0, cells.type)


def to_numpy(cells: Cells, dtype: type[np.generic], null: float = 0) -> NDArray[Any]:
    """Numbers or booleans as `dtype`, with `null` in place of nulls. It may be read-only."""
    if not len(cells):
        return np.empty(0, dtype)
    array = whole(cells).cast(pa.from_numpy_dtype(np.uint8 if dtype is np.bool_ else dtype), False)
    if array.null_count:
        array = pc.coalesce(array, from_numpy(np.array([null]).astype(dtype)).cast(array.type)[0])
    values: NDArray[Any] = np.frombuffer(array.buffers()[1], dtype, array.offset + len(array))
    values.flags.writeable = False
    return values[array.offset :]


def flags(cells: Cells) -> NDArray[np.bool_]:
    """Booleans, with False for null."""
    return to_numpy(cells, np.bool_)


def from_numpy(values: NDArray[Any], nulls: NDArray[np.bool_] | None = None) -> pa.Array:
    """Numbers or booleans, null where `nulls` says."""
    data = _bits(values) if values.dtype == bool else pa.py_buffer(np.ascontiguousarray(values))
    valid = _bits(~nulls) if nulls is not None and nulls.any() else None
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [valid, data])


def texts(values: Sequence[str]) -> pa.LargeStringArray:
    encoded = [value.encode() for value in values]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.large_string(), len(values), buffers)


def text_buffers(text: pa.LargeStringArray) -> tuple[NDArray[np.int64], NDArray[np.uint8]]:
    """The UTF-8 bytes of all the values, and before them where each starts and the last ends."""
    _, offsets, data = text.buffers()
    if not len(text) or data is None:
        return np.zeros(len(text) + 1, np.int64), np.empty(0, np.uint8)
    bounds = np.frombuffer(offsets, np.int64, len(text) + 1, 8 * text.offset)
    used = np.frombuffer(data, np.uint8)[bounds[0] : bounds[-1]]
    return bounds - bounds[0] if bounds[0] else bounds, used


def without(cells: Cells, unwanted: Cells) -> Cells:
    """The cells, with null wherever `unwanted` is true."""
    if not pc.any(unwanted).as_py():
        return cells
    return pc.if_else(unwanted, pa.nulls(1, cells.type)[0], cells)


def matches(text: Cells, pattern: str) -> NDArray[np.bool_]:
    """Which values are wholly matched by a regular expression."""
    return flags(pc.match_substring_regex(text, f"^(?:{pattern})$"))


def _bits(values: NDArray[np.bool_]) -> pa.Buffer:
    return pa.py_buffer(np.packbits(values, bitorder="little"))
