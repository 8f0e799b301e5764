"""Sorting texts by code point, which is the order of their UTF-8 bytes."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fedwarren.workers.arrays import from_numpy, to_numpy
from fedwarren.workers.mpc.text_bytes import text_bytes


def text_order(texts: pa.LargeStringArray) -> NDArray[np.int64]:
    """The row numbers in sorted order.

    Sorting numbers is several times faster than sorting texts. So this sorts on the eight bytes
    after the prefix that all share, and compares whole texts only where those tie.
    """
    if not len(texts):
        return np.empty(0, np.int64)
    keys = text_bytes(texts, _shared_bytes(texts), 8)[0].view(">u8")[:, 0].astype(np.uint64)
    order = np.argsort(keys)
    keys = keys[order]
    same = keys[1:] == keys[:-1]
    tied = np.flatnonzero(np.append(same, False) | np.append(False, same))
    rows = order[tied]
    order[tied] = rows[to_numpy(pc.sort_indices(texts.take(from_numpy(rows))), np.int64)]
    return order


def _shared_bytes(texts: pa.LargeStringArray) -> int:
    lowest, highest = (end.encode() for end in pc.min_max(texts).as_py().values())
    return next((at for at, byte in enumerate(lowest) if byte != highest[at]), len(lowest))
