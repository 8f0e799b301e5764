"""Ids as text that has never been through a float."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from jobs.reasons.data import DAMAGED_ID, EMPTY_ID
from workers.arrays import Cells, from_numpy, matches, text_buffers, texts, to_numpy, whole
from workers.protocols.dataset import ID_SEPARATOR
from workers.tables.column import Complain
from workers.tables.text import tidy

_ROUNDED = "was saved as a number, which may have lost digits. Export the ids as text."
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_HASHED_BYTES = 64
_HASH_BLOCK = 1 << 15


def id_cells(cells: Cells, exact_below: float, complain: Complain) -> Cells:
    """Integers if the cells are whole numbers, else tidy text."""
    if pa.types.is_integer(cells.type):
        return cells
    if not pa.types.is_floating(cells.type):
        text = tidy(cells)
        if not _are_whole_floats(text):
            return text
        return tidy(id_cells(text.cast(pa.float64()), exact_below, complain))
    values = to_numpy(cells, np.float64, np.nan)
    rounded = np.abs(values) >= (exact_below if cells.type == pa.float64() else 2**24)
    if rounded.any():
        row = int(rounded.argmax())
        raise complain(DAMAGED_ID, row, f"the id {values[row]:.6g} {_ROUNDED}")
    absent = np.isnan(values)
    if ((values == np.trunc(values)) | absent).all():
        return from_numpy(np.where(absent, 0, values).astype(np.int64), absent)
    return tidy(from_numpy(values, absent))


def _are_whole_floats(text: pa.LargeStringArray) -> bool:
    """Whether the ids all end in `.0`, as they do once a program has held them as floats."""
    return text.null_count < len(text) and all(
        matches(part, r"(0|-?[1-9]\d*)\.0").sum() + part.null_count == len(part)
        for part in (text.slice(0, 16), text)
    )


def checked_text(cells: Cells, complain: Complain) -> pa.LargeStringArray:
    """One column of `id_cells` as text, none of it empty or rounded."""
    text = tidy(cells) if pa.types.is_integer(cells.type) else cells
    empty = to_numpy(pc.binary_length(text), np.int64) == 0
    if empty.any():
        problem = f"the id is empty ({empty.sum():,} in all). Fill it in, or remove the row."
        raise complain(EMPTY_ID, int(empty.argmax()), problem)
    if (text_buffers(text)[1] == ord("+")).any():
        rounded = matches(text, r"\d([.,]\d+)?[eE]\+\d+")
        if rounded.any():
            row = int(rounded.argmax())
            raise complain(DAMAGED_ID, row, f"the id {text[row]} {_ROUNDED}")
    return text


def joined(parts: list[pa.LargeStringArray]) -> pa.LargeStringArray:
    """The columns of an id as one text."""
    if len(parts) == 1:
        return parts[0]
    return pc.binary_join_element_wise(*parts, texts([ID_SEPARATOR])[0])


def number_people(parts: list[Cells]) -> NDArray[np.int32] | None:
    """A number for each row's id, from its columns' `id_cells`, or None if no id repeats."""
    if not parts:
        return None
    if len(parts) == 1 and pa.types.is_integer(parts[0].type):
        ids = whole(parts[0])
        keys = np.sort(to_numpy(ids, np.int64))
    else:
        ids = joined([pc.coalesce(tidy(part), texts([""])[0]) for part in parts])
        keys = np.sort(_hashes(ids))
    if (keys[1:] != keys[:-1]).all():
        return None
    return to_numpy(ids.dictionary_encode(null_encoding="encode").indices, np.int32)


def first_repeat(ids: pa.LargeStringArray) -> tuple[int, int] | None:
    """The positions of the first id to come again: where it first stood, and where it repeats."""
    hashes = _hashes(ids)
    hashes.sort()
    if (hashes[1:] != hashes[:-1]).all():
        return None
    # Until some id repeats, each is numbered by its own position.
    codes = to_numpy(ids.dictionary_encode().indices, np.int32)
    again = np.flatnonzero(codes != np.arange(len(ids)))
    return (int(codes[again[0]]), int(again[0])) if len(again) else None


def _hashes(ids: pa.LargeStringArray) -> NDArray[np.uint64]:
    """A quick hash of each id's end. Sorting these is several times faster than a hash table."""
    bounds, data = text_buffers(ids)
    padded = np.concatenate([np.zeros(_HASHED_BYTES, np.uint8), data])
    words: NDArray[np.uint64] = np.ndarray(len(padded) - 7, "<u8", padded, strides=(1,))
    lengths = np.diff(bounds)
    hashes = lengths.astype(np.uint64)
    for start in range(0, len(ids), _HASH_BLOCK):
        block = slice(start, start + _HASH_BLOCK)
        mixed, length, ends = hashes[block], lengths[block], bounds[1:][block] + _HASHED_BYTES
        for back in range(8, min(length.max(), _HASHED_BYTES) + 8, 8):
            foreign_bits = (8 * np.maximum(back - length, 0)).view(np.uint64)
            # Words before a shorter id's start must leave its hash as it is.
            word = (words[ends - back] >> foreign_bits) * _MIXER
            word ^= word >> np.uint64(32)
            mixed += word * (_MIXER + np.uint64(back << 32))
    return hashes
