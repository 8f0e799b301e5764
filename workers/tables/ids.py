"""Ids as text that has never been through a float."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fedwarren.jobs.errors.data import DAMAGED_ID
from fedwarren.workers.arrays import (
    Cells,
    from_numpy,
    matches,
    text_buffers,
    texts,
    to_numpy,
    whole,
    without,
)
from fedwarren.workers.protocols.dataset import ID_SEPARATOR
from fedwarren.workers.tables.column import Complain
from fedwarren.workers.tables.text import holds, is_text, tidy, unwrapped

_ROUNDED = "was saved as a number, which may have lost digits. Export the ids as text."
# E-mail addresses, UUIDs and digests.
_CASELESS = (
    r"[^@\s]+@[^@\s]+\.[^@\s]+|(?i:\{?[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}\}?|(0x)?[\da-f]{32,})"
)
_SHORTEST_DIGEST = 32
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_HASHED_BYTES = 64
_HASH_BLOCK = 1 << 15


def id_cells(cells: Cells, exact_below: float, complain: Complain) -> Cells:
    """Integers if the cells are whole numbers, else tidy text."""
    if pa.types.is_integer(cells.type):
        return cells
    if not pa.types.is_floating(cells.type):
        text = unwrapped(tidy(cells))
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


def compared_text(cells: Cells, id_format: str | None, markers: pa.Array) -> pa.LargeStringArray:
    """A column of `id_cells` in the form in which it is compared, with null where it is no id."""
    text = tidy(cells) if pa.types.is_integer(cells.type) else cells
    bounds, data = text_buffers(text)
    lengths, longest_marker = np.diff(bounds), np.diff(text_buffers(markers)[0]).max()
    are_digits = (
        lengths.all() and data.min(initial=255) >= ord("0") and data.max(initial=0) <= ord("9")
    )
    if not are_digits and (lengths <= longest_marker).any():
        text = without(text, pc.is_in(text, markers))
    if id_format and id_format.startswith("phone:"):
        from fedwarren.workers.tables.phones import international

        return international(text, id_format.removeprefix("phone:"))
    if id_format == "text" or are_digits:
        return text
    if not (id_format or holds(text, b"@") or lengths.max(initial=0) >= _SHORTEST_DIGEST):
        return text
    is_ascii = data.max(initial=0) < 128
    # By way of capitals, so that a final sigma is any other.
    lower = pc.ascii_lower(text) if is_ascii else pc.utf8_lower(pc.utf8_upper(text))
    if id_format or lower.equals(text):
        return lower
    return pc.if_else(from_numpy(matches(text, _CASELESS)), lower, text)


def check_not_rounded(text: Cells, complain: Complain) -> None:
    if (
        is_text(text)
        and holds(text, b"+")
        and (rounded := matches(text, r"\d([.,]\d+)?[eE]\+\d+")).any()
    ):
        row = int(rounded.argmax())
        raise complain(DAMAGED_ID, row, f"the id {text[row]} {_ROUNDED}")


def joined(parts: list[pa.LargeStringArray]) -> pa.LargeStringArray:
    """The columns of an id as one text."""
    if len(parts) == 1:
        return parts[0]
    return pc.binary_join_element_wise(*parts, texts([ID_SEPARATOR])[0])


def number_people(parts: list[Cells]) -> NDArray[np.int32] | None:
    """A number for each row's id, from integers or `compared_text`, or None if no id repeats."""
    if not parts:
        return None
    if len(parts) == 1 and pa.types.is_integer(parts[0].type):
        ids = whole(parts[0])
        keys = np.sort(to_numpy(ids, np.int64))
    else:
        text = [part.cast(pa.large_string()) for part in parts]
        ids = joined([whole(pc.coalesce(part, texts([""])[0])) for part in text])
        keys = np.sort(_hashes(ids))
    if (keys[1:] != keys[:-1]).all():
        return None
    return to_numpy(ids.dictionary_encode(null_encoding="encode").indices, np.int32)


def last_of_each(people: NDArray[np.int32], order: NDArray[np.int64]) -> NDArray[np.int64]:
    """Of each person's rows, the one that comes last in `order`, in the table's order."""
    _, places = np.unique(people[order[::-1]], return_index=True)
    return np.sort(order[::-1][places])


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
