"""Stored numbers as the floats that their digits would give in a CSV."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fedwarren.workers.arrays import Cells, from_numpy, matches, to_numpy
from fedwarren.workers.tables.numerals import SAMPLE

_BLOCK = 1 << 14
_TICKS_A_DAY = {"s": 86_400, "ms": 86_400e3, "us": 86_400e6, "ns": 86_400e9}


def from_singles(singles: NDArray[np.float32]) -> NDArray[np.float64]:
    """32-bit floats as the shortest decimals that give them, so that 0.1 is 0.1.

    Going by way of text would take twenty times as long. Among multiples of the first power of
    ten above the floats' spacing, at most one gives the float. If none does, the next digit will.
    """
    places = np.floor((150 - np.arange(256)) * np.log10(2))
    scales = np.where((places >= 0) & (places < 12), 10.0**places, np.nan)
    scales[0] = 1
    values = np.empty(len(singles))
    with np.errstate(invalid="ignore"):
        for start in range(0, len(singles), _BLOCK):
            block = singles[start : start + _BLOCK]
            scale = scales.take(block.view(np.uint32) >> 23 & 255)
            scaled = block * scale
            short = np.rint(scaled) / scale
            longer = np.rint(scaled * 10) / (scale * 10)
            values[start : start + _BLOCK] = np.where(
                short.astype(np.float32) == block, short, longer
            )
    rest = np.flatnonzero((values.astype(np.float32) != singles) & ~np.isnan(singles))
    spelt = from_numpy(singles[rest]).cast(pa.string())
    values[rest] = to_numpy(spelt.cast(pa.float64()), np.float64)
    return values


def from_decimals(text: Cells) -> Cells:
    """A database's exact decimals as numbers, unless they are too long for an integer.

    They go by way of their digits, as Arrow's own cast can miss the nearest float.
    """
    for part in (text.slice(0, SAMPLE), text):
        if matches(part, r"-?\d+(\.0*)?").sum() + part.null_count < len(part):
            return text.cast(pa.float64())
    digits = pc.replace_substring_regex(text, r"\.0*$", "")
    return digits if matches(digits, r"-?\d{19,}").any() else digits.cast(pa.int64())


def from_durations(cells: Cells) -> Cells:
    """Durations in days."""
    days = to_numpy(cells.cast(pa.int64()), np.float64, np.nan) / _TICKS_A_DAY[cells.type.unit]
    return from_numpy(days, np.isnan(days))
