"""The inner loops of fetch.py, over one run of slots.

Leaves and their hashes lie as [slot, table, third, bucket], and rows as [slot, table, place]. In
each third, the row at a place has the bucket that is the slot's turn further on, wrapping round.
Additions are those of `Fields.add`.
"""

import numpy as np
from numpy.typing import NDArray

from fedwarren.workers.mpc.kernels import kernel
from fedwarren.workers.mpc.prg import Words

Indices = NDArray[np.int64]


@kernel("u8[::1], i8[:, ::1], u8[::1], u8[:, :, :, ::1]")
def join_leaves(leaves: Words, turns: Indices, delta: Words, joined: Words) -> None:
    """Delta XOR each row's three leaves."""
    slots, tables, width, _ = joined.shape
    flat, thirds = joined.ravel(), turns.shape[1]
    low, high = delta[0], delta[1]
    for row in range(flat.size // 2):
        flat[2 * row], flat[2 * row + 1] = low, high
    for line in range(slots * tables):
        for third in range(thirds):
            turn, first = turns[line // tables, third], (line * thirds + third) * width
            for place, bucket, count in ((0, turn, width - turn), (width - turn, 0, turn)):
                at, start = np.uint64(2 * (line * width + place)), np.uint64(2 * (first + bucket))
                for word in range(np.uint64(2 * count)):
                    flat[at + word] ^= leaves[start + word]


@kernel("u8[:, ::1], u8[:, ::1], i8[:, ::1], u8[::1], u8[::1], u8[:, :, :, ::1], u8[:, ::1]")
def add_hashes(
    hashes: Words,
    covers: Words,
    turns: Indices,
    top_bits: Words,
    carries: Words,
    pads: Words,
    totals: Words,
) -> None:
    """Add each leaf's hash to its bucket's total, and to its row's cover to make the pad."""
    words, slots, tables, width = pads.shape
    rows, thirds, buckets = pads.reshape(words, -1), turns.shape[1], totals.shape[1]
    for word in range(words):
        for row in range(rows.shape[1]):
            rows[word, row] = covers[word >> 1, 2 * row + (word & 1)]
    for line in range(slots * tables):
        if line % tables == 0:
            _add(totals, 0, hashes, line // tables * buckets, buckets, top_bits, carries)
        for third in range(thirds):
            turn, first = turns[line // tables, third], (line * thirds + third) * width
            for place, bucket, count in ((0, turn, width - turn), (width - turn, 0, turn)):
                _add(rows, line * width + place, hashes, first + bucket, count, top_bits, carries)


@kernel("u8[:, ::1], i8, u8[:, ::1], i8, i8, u8[::1], u8[::1]")
def _add(
    totals: Words, at: int, hashes: Words, start: int, count: int, top_bits: Words, carries: Words
) -> None:
    two, first = np.uint64(2), np.uint64(at)
    if len(totals) == 1:  # the usual case, and twice as fast without carries
        top, offset = top_bits[0], np.uint64(2 * start)
        for index in range(np.uint64(count)):
            x, y = totals[0, first + index], hashes[0, offset + two * index]
            totals[0, first + index] = ((x & ~top) + (y & ~top)) ^ ((x ^ y) & top)
        return
    for word in range(len(totals)):
        block, offset = word >> 1, np.uint64(2 * start + (word & 1))
        top, is_above_another = top_bits[word], np.uint64(word > 0)
        for index in range(np.uint64(count)):
            x, y = totals[word, first + index], hashes[block, offset + two * index]
            left, right = x & ~top, y & ~top
            total = left + right + (carries[index] & is_above_another)
            carries[index] = ((left & right) | ((left | right) & ~total)) >> np.uint64(63)
            totals[word, first + index] = total ^ ((x ^ y) & top)


@kernel("u8[:, :, ::1], i8, u8[:, :, :, ::1], u8[::1], i8, u8[::1]")
def seal(
    entries: Words, first_slot: int, pads: Words, top_bits: Words, bits: int, message: Words
) -> None:
    """Write each row's entry plus its pad in `bits` bits. The message needs a spare word."""
    words, slots, tables, width = pads.shape
    one, last_bits = np.uint64(1), np.uint64(bits - 64 * (words - 1))
    at = held = filled = np.uint64(0)
    for slot in range(slots):
        for table in range(tables):
            for place in range(width):
                row, carry = np.uint64((first_slot + slot) * width + place), np.uint64(0)
                for word in range(words):
                    x = entries[table, row, word] if row < entries.shape[1] else np.uint64(0)
                    y, top = pads[word, slot, table, place], top_bits[word]
                    left, right = x & ~top, y & ~top
                    total = left + right + carry
                    carry = ((left & right) | ((left | right) & ~total)) >> np.uint64(63)
                    size = last_bits if word == words - 1 else np.uint64(64)
                    value = (total ^ ((x ^ y) & top)) & (~np.uint64(0) >> np.uint64(64) - size)

                    message[at] = held = held | value << filled
                    if filled + size >= 64:
                        held, at = value >> one >> np.uint64(63) - filled, at + one
                    filled = (filled + size) & np.uint64(63)
    message[at] = held


@kernel("u8[::1], i8, i8, u8[:, :, :, ::1], i8[:, ::1], u8[:, :, ::1], u8[:, :, ::1]")
def pick(
    message: Words,
    bits: int,
    first_slot: int,
    pads: Words,
    rows: Indices,
    padded: Words,
    own_pads: Words,
) -> None:
    """For each named row in this run, copy out what `seal` wrote, and the row's pad."""
    words, slots, tables, width = pads.shape
    for table in range(tables):
        for bucket in range(rows.shape[1]):
            row = rows[table, bucket] - first_slot * width
            if 0 <= row < slots * width:
                slot, place = divmod(row, width)
                at, skipped = divmod(((slot * tables + table) * width + place) * bits, 64)
                for word in range(words):
                    # Bits beyond the entry lie above every field, so they do no harm.
                    above = message[min(at + word + 1, message.size - 1)] << np.uint64(1)
                    value = message[at + word] >> np.uint64(skipped)
                    padded[table, bucket, word] = value | above << np.uint64(63 - skipped)
                    own_pads[table, bucket, word] = pads[word, slot, table, place]
