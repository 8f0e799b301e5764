"""Texts as rows of bytes, for hashing and sorting them without a Python object for each."""

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fedwarren.workers.arrays import text_buffers


def text_bytes(
    texts: pa.LargeStringArray, skip: int, width: int
) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
    """The `width` UTF-8 bytes of each text after its first `skip`, padded with zeros.

    Also returns how many bytes each text has after the first `skip`, which none may lack.
    """
    offsets, data = text_buffers(texts)
    lengths = np.diff(offsets) - skip

    padded = np.concatenate([data, np.zeros(width, np.uint8)])
    # Copying whole items is several times faster than copying their bytes.
    windows = np.ndarray(len(data) + 1, f"V{width}", padded, strides=(1,))
    rows = windows[offsets[:-1] + skip].view(np.uint8).reshape(-1, width)
    first_bytes = np.tri(width + 1, width, -1, np.uint8) * np.uint8(255)
    rows &= first_bytes.take(lengths, axis=0, mode="clip")
    return rows, lengths
