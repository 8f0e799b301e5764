"""Transposing a matrix of bits."""

import numpy as np

from fedwarren.workers.mpc.kernels import kernel
from fedwarren.workers.mpc.prg import Words

_TILE = 32  # words of each of 64 rows: 16 KiB, which stays in the first-level cache


def transpose_bits(rows: Words) -> Words:
    """Turn [64 r, w] words into [64 w, r], where bit j of word i of a row is column 64 i + j."""
    columns = np.empty((64 * rows.shape[1], rows.shape[0] // 64), np.uint64)
    _transpose(rows, columns, np.zeros(64 * _TILE, np.uint64))
    return columns


@kernel("u8[:, ::1], u8[:, ::1], u8[::1]")
def _transpose(rows: Words, columns: Words, tile: Words) -> None:
    # Eklundh's block swaps, on many 64 x 64 blocks side by side so that the loops vectorise.
    for start in range(0, rows.shape[1], _TILE):
        width = min(_TILE, rows.shape[1] - start)
        for band in range(columns.shape[1]):
            for row in range(64):
                for word in range(width):
                    source = rows[np.uint64(64 * band + row), np.uint64(start + word)]
                    tile[np.uint64(row * _TILE + word)] = source
            shift = np.uint64(32)
            mask = np.uint64(0xFFFFFFFF)
            while shift:
                run = np.int64(shift) * _TILE
                for first in range(0, 64 * _TILE, 2 * run):
                    for offset in range(run):
                        upper = np.uint64(first + offset)
                        lower = np.uint64(first + offset + run)
                        above, below = tile[upper], tile[lower]
                        swap = ((above >> shift) ^ below) & mask
                        tile[upper] = above ^ (swap << shift)
                        tile[lower] = below ^ swap
                shift >>= np.uint64(1)
                mask ^= mask << shift
            for word in range(width):
                for row in range(64):
                    target = np.uint64(64 * (start + word) + row)
                    columns[target, np.uint64(band)] = tile[np.uint64(row * _TILE + word)]
