"""Fetching entries of the peer's tables into shares, without showing which.

Inputs: for each transfer the sender gives N entries, and the receiver the number of one.
Learns: both get additive shares of each field of that entry. The sender sees nothing of the
    choice. The receiver sees the chosen entry under a fresh mask and the rest under pads that it
    cannot compute. Both see N, the widths and the number of transfers.
Follows: Naor and Pinkas, "Oblivious Transfer and Polynomial Evaluation" (1999). Entries lie in a
    grid, (i, j) is padded by F(R_i, j) ^ F(C_j, i), and R_i and C_j come from log N OTs.

The receiver calls `request`, the sender `respond`, and the receiver `collect`. Only the last two
wait, so parties may fetch from each other at once.

A *line* is a row or a column of the grid. The receiver makes one OT for each bit of its choice.
Those of the low bits give it the key of one column, and the rest the key of one row. A line's key
stretches into a pad for each place along it. An entry is sent under its row's pad and its column's,
so only the entry where the receiver's two lines cross can be opened. Each `_all_` function below is
the sender's side of a step, and the `_one_` function beside it is the receiver's.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from fedwarren.workers.mpc import ring
from fedwarren.workers.mpc.kernels import kernel
from fedwarren.workers.mpc.ot import Session
from fedwarren.workers.mpc.parameters import FETCH_WORDS_PER_MESSAGE, SEED_BYTES
from fedwarren.workers.mpc.prg import Bytes, Words, random_words
from fedwarren.workers.mpc.tweaked_hash import TweakedHash

Indices = NDArray[np.int64]


class Fields:
    """The widths, in bits, of the numbers that make up an entry."""

    def __init__(self, widths: Sequence[int]) -> None:
        self._places = list(zip(accumulate(widths, initial=0), widths, strict=False))
        self.bytes = -(-sum(widths) // 8)
        self.words = ring.words_for(sum(widths))
        # Set at the highest bit of each field.
        self.top_bits = ring.constant(sum(1 << end - 1 for end in accumulate(widths)), self.words)

    def pack(self, numbers: Sequence[Words]) -> Words:
        """Join one number for each field, each of which fits, into entries."""
        entries = numbers[0]
        if entries.shape[-1] != self.words:
            entries = ring.shift_left(entries, 0, self.words)
        for number, (start, _) in zip(numbers[1:], self._places[1:], strict=True):
            entries = entries | ring.shift_left(number, start, self.words)
        return entries

    def unpack(self, entries: Words) -> list[Words]:
        return [
            ring.truncate(ring.shift_left(entries, -start, ring.words_for(width)), width)
            for start, width in self._places
        ]


@dataclass(frozen=True, repr=False)
class Tables:
    """What the sender offers. Transfers share entries, so each names its own without a copy.

    Transfer t's entry v is `entries[starts[t] + slots[v, views[t]]]`.
    """

    entries: Words
    # [entry, view]. A view is a list of offsets; in KNN, the rows of one bucket.
    slots: NDArray[np.int32]
    # For each transfer, where its offsets count from (in KNN, its query's first row), and its view.
    starts: Indices
    views: Indices


@dataclass(frozen=True, repr=False)
class Request:
    """What the receiver keeps between `request` and `collect`."""

    size: int
    choices: Indices
    keys: Words


def request(session: Session, choices: Indices, size: int) -> Request:
    """Choose one of `size` entries in each transfer."""
    grid = _Grid(size)
    bits = grid.column_bits + grid.row_bits
    choice_bits = (choices >> np.arange(bits)[:, None]) & 1 != 0
    keys = session.receive_random(choice_bits, SEED_BYTES).view(np.uint64)
    return Request(size, choices, keys.reshape(bits, -1, 2))


def respond(session: Session, tables: Tables, fields: Fields) -> list[Words]:
    """Send every entry, masked and padded, and return the sender's shares of each field."""
    grid, transfers, hasher = _Grid(len(tables.slots)), len(tables.starts), session.sender_hash
    column_bits, row_bits = grid.column_bits, grid.row_bits
    pairs = session.send_random((column_bits + row_bits) * transfers, SEED_BYTES)
    keys = np.stack(pairs).view(np.uint64).reshape(2, column_bits + row_bits, transfers, 2)
    # All of a transfer's entries get one mask. The receiver's share is its entry plus the mask, and
    # the sender's is minus the mask.
    masks = random_words((fields.words, transfers))
    entries_by_word = np.ascontiguousarray(tables.entries.T)

    for part in grid.chunks(transfers, fields):
        column_keys = _all_line_keys(hasher, keys[:, :column_bits, part], grid.columns)
        row_keys = _all_line_keys(hasher, keys[:, column_bits:, part], grid.rows)
        cells = grid.size * (part.stop - part.start)
        # `_seal` may write up to 8 bytes past the end.
        message, carries = np.empty(cells * fields.bytes + 8, np.uint8), np.zeros(cells, np.uint8)
        for word in range(fields.words):
            _seal(
                (entries_by_word[word], tables.slots, tables.starts[part], tables.views[part]),
                (masks[word, part], fields.top_bits[word], carries),
                _all_pads(hasher, column_keys, grid.rows),
                _all_pads(hasher, row_keys, grid.columns),
                message[8 * word * cells :],
                min(8, fields.bytes - 8 * word),
                np.empty(part.stop - part.start, np.uint64),
            )
        session.channel.send("fetch/entries", message[:-8])
    return [ring.subtract(np.zeros_like(mask), mask) for mask in fields.unpack(masks.T)]


def collect(session: Session, asked: Request, fields: Fields) -> list[Words]:
    """Open the chosen entries, and return the receiver's shares of each field."""
    grid, hasher = _Grid(asked.size), session.receiver_hash
    column_bits, shape = grid.column_bits, (grid.rows, grid.columns)
    entries = np.zeros((len(asked.choices), fields.words), np.uint64)

    for part in grid.chunks(len(entries), fields):
        choices = asked.choices[part]
        rows, columns = np.divmod(choices, grid.columns)
        column_keys = _one_line_key(hasher, asked.keys[:column_bits, part], columns)
        row_keys = _one_line_key(hasher, asked.keys[column_bits:, part], rows)
        cells = grid.size * len(choices)
        message = session.channel.receive("fetch/entries", np.uint8, (cells * fields.bytes,))
        for word in range(fields.words):
            sealed = message[8 * word * cells :][: 8 * cells].reshape(grid.size, len(choices), -1)
            chosen = sealed[choices, np.arange(len(choices))]
            entries.view(np.uint8)[part, 8 * word : 8 * word + chosen.shape[1]] = chosen
            entries[part, word] ^= _one_pad(hasher, column_keys, shape[::-1], columns, rows)
            entries[part, word] ^= _one_pad(hasher, row_keys, shape, rows, columns)
    return fields.unpack(entries)


class _Grid:
    """N entries in nearly a square. An entry's low bits give its column, and the rest its row."""

    def __init__(self, size: int) -> None:
        bits = max(2, (size - 1).bit_length())
        self.size = size
        self.column_bits, self.row_bits = bits // 2, bits - bits // 2
        self.columns = 1 << self.column_bits
        self.rows = -(-size // self.columns)

    def chunks(self, transfers: int, fields: Fields) -> Iterator[slice]:
        """The transfers that go in each message."""
        step = max(16, FETCH_WORDS_PER_MESSAGE // (self.size * fields.words))
        for start in range(0, transfers, step):
            yield slice(start, min(start + step, transfers))


def _split_at_each_bit(lines: Indices, bits: int) -> tuple[Indices, Indices]:
    """Each bit of each line's number, and the number without that bit: [bit, line] both."""
    bit = np.arange(bits)[:, None]
    return (lines >> bit) & 1, (lines >> bit + 1 << bit) | (lines & (1 << bit) - 1)


def _all_line_keys(hasher: TweakedHash, keys: Words, lines: int) -> Words:
    """From OT keys [side, bit, transfer], the key of every row or column: [line, transfer]."""
    bits = keys.shape[1]
    pads = hasher.stretch(1 << bits - 1, keys).reshape(-1, *keys.shape)
    sides, blocks = _split_at_each_bit(np.arange(lines), bits)
    line_keys: Words = np.bitwise_xor.reduce(pads[blocks, sides, np.arange(bits)[:, None]])
    return line_keys


def _one_line_key(hasher: TweakedHash, keys: Words, lines: Indices) -> Words:
    """From the chosen OT keys [bit, transfer], the key of each transfer's chosen line."""
    count = keys.size // 2
    sides, blocks = _split_at_each_bit(lines, len(keys))
    positions = sides.reshape(-1) * count + np.arange(count)
    pads = hasher.pick(2 * count, 1 << len(keys) - 1, keys, positions, blocks.reshape(-1))
    line_keys: Words = np.bitwise_xor.reduce(pads.reshape(keys.shape))
    return line_keys


def _all_pads(hasher: TweakedHash, line_keys: Words, length: int) -> Words:
    """A word for each place on each line: [place // 2, line, transfer, place % 2]."""
    return hasher.stretch(-(-length // 2), line_keys).reshape(-1, *line_keys.shape)


def _one_pad(
    hasher: TweakedHash, line_keys: Words, shape: tuple[int, int], lines: Indices, places: Indices
) -> Words:
    """The word of `_all_pads` at each transfer's line and place. `shape` counts both of those."""
    transfers = np.arange(len(lines))
    count, blocks = shape[0] * len(lines), -(-shape[1] // 2)
    pads = hasher.pick(count, blocks, line_keys, lines * len(lines) + transfers, places // 2)
    return pads[transfers, places % 2]


@kernel(
    "Tuple((u8[::1], i4[:, ::1], i8[::1], i8[::1])), Tuple((u8[::1], u8, u1[::1])), "
    "u8[:, :, :, ::1], u8[:, :, :, ::1], u1[::1], i8, u8[::1]"
)
def _seal(
    tables: tuple[Words, NDArray[np.int32], Indices, Indices],
    masking: tuple[Words, np.uint64, Bytes],
    column_pads: Words,
    row_pads: Words,
    message: Bytes,
    width: int,
    scratch: Words,
) -> None:
    """Mask and pad one word of every entry, and write `width` bytes of it, as [entry, transfer].

    `carries` takes the additions' carries on to the call for the next word.
    """
    entries, slots, starts, views = tables
    masks, top_bits, carries = masking
    columns, transfers = column_pads.shape[1], starts.size
    # Three short loops over a slot's transfers run faster than one that does it all: they look the
    # entries up, mask and pad them, and write them out.
    for slot in range(slots.shape[0]):
        positions = slots[slot]
        for transfer in range(transfers):
            place = starts[transfer] + positions[np.uint64(views[transfer])]
            scratch[transfer] = entries[np.uint64(place)]

        row, column = slot // columns, slot % columns
        along_row, column_parity = row_pads[column // 2, row], np.uint64(column % 2)
        along_column, row_parity = column_pads[row // 2, column], np.uint64(row % 2)
        carry = carries[slot * transfers :]
        for transfer in range(transfers):
            # Adding without each field's top bit keeps a carry from crossing into the next field.
            left, right = scratch[transfer] & ~top_bits, masks[transfer] & ~top_bits
            total = left + right + carry[transfer]
            carry[transfer] = ((left & right) | ((left | right) & ~total)) >> np.uint64(63)
            total ^= (scratch[transfer] ^ masks[transfer]) & top_bits
            pad = along_row[transfer, column_parity] ^ along_column[transfer, row_parity]
            scratch[transfer] = total ^ pad

        for transfer in range(transfers):
            # All eight bytes make one store. The next entry overwrites those beyond the width.
            start, sealed = np.uint64((slot * transfers + transfer) * width), scratch[transfer]
            for byte in range(8):
                message[start + np.uint64(byte)] = sealed >> np.uint64(8 * byte)
