"""Counting one party's marked rows into another party's bins.

The *owner* knows each row's bin in several columns, and the *chooser* which rows are marked. The
counts are the product of the marks and a 0/1 matrix with a *counter* for each bin. A row costs half
a byte a counter. So little holds only the count of a *batch* of 7 rows. Those counts are widened to
bytes, which hold the count of a *run* of 18 batches, and those to 32 bits. Widening sends its bytes
the other way, where the line is idle.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fedwarren.workers.mpc.kernels import kernel
from fedwarren.workers.mpc.ot import Session
from fedwarren.workers.mpc.parameters import (
    HISTOGRAM_LANES,
    HISTOGRAM_STRIP,
    MOST_OTS_AHEAD,
    SEED_BYTES,
)
from fedwarren.workers.mpc.prg import Bits, Bytes, Words

# Shares modulo 2**32.
Shares = NDArray[np.uint32]
Progress = Callable[[float], None]

# Each count then has a top bit of 0, which widening relies on.
_BATCH_ROWS, _RUN_BATCHES = 7, 18
_RUN_ROWS = _BATCH_ROWS * _RUN_BATCHES
# Byte b of a block holds counter b in its low half, and counter b + 16 in its high half.
_BLOCK_BYTES, _BLOCK_COUNTERS = 16, 32


class _Strip(NamedTuple):
    """Columns whose counters travel together. A column's last bin has none: it holds the rest."""

    columns: slice
    # Where each column's counters start, and where the last one's end.
    starts: NDArray[np.int64]

    @property
    def blocks(self) -> int:
        return -(-int(self.starts[-1]) // _BLOCK_COUNTERS)


class _Rows(NamedTuple):
    """The rows in messages of one size. A message interleaves one run for each lane."""

    lanes: int
    step: int
    padded: int

    @classmethod
    def of(cls, rows: int) -> "_Rows":
        lanes = min(HISTOGRAM_LANES, -(-rows // _RUN_ROWS))
        step = lanes * _RUN_ROWS
        return cls(lanes, step, -(-rows // step) * step)


def offer_bins(
    session: Session, bins: Sequence[NDArray[Any]], sizes: Sequence[int], progress: Progress
) -> list[Shares]:
    """The owner's side. `bins[c]` has each row's bin in column c, from 0 to below `sizes[c]`.

    Inputs: the owner gives the bins, and the chooser its marks. Both know the sizes and rows.
    Learns: each gets shares of the marked rows in each bin of each column, and nothing else. What
        is sent, and when, follows from the sizes and rows alone.
    Follows: one correlated OT a row, as in the products of Gilboa, "Two Party RSA Key Generation"
        (1999), and Asharov, Lindell, Schneider and Zohner (2013); then `_count`.
    """
    rows = _Rows.of(len(bins[0]))
    zero_keys, one_keys = map(_as_secrets, session.send_random(rows.padded, SEED_BYTES))

    def send(strip: _Strip, codes: NDArray[np.uint16], here: slice) -> Bytes:
        pads = session.sender_hash.stretch(strip.blocks, zero_keys[here], one_keys[here])
        zero, one = pads.view(np.uint8)
        correction = np.subtract(zero, one, out=one)
        _add_ones(codes, here.start, strip.starts, correction)
        session.channel.send("histogram/rows", correction)
        progress(_done(strip, sizes, here.stop / rows.padded))
        return -_add_up(zero, _BATCH_ROWS)

    shares = []
    for strip in _strips(sizes):
        # Rows of padding are never marked, so their bins do not matter.
        codes = np.zeros((len(strip.starts) - 1, rows.padded), np.uint16)
        for target, column in zip(codes, bins[strip.columns], strict=True):
            target[: len(column)] = column
        counters = _count(session, rows, strip, partial(send, strip, codes), is_owner=True)
        shares += _by_column(strip, counters, 0)
    return shares


def count_marked(
    session: Session, marks: Bits, sizes: Sequence[int], progress: Progress
) -> list[Shares]:
    """The chooser's side. Inputs, Learns and Follows are those of `offer_bins`."""
    rows = _Rows.of(len(marks))
    choices = np.pad(marks, (0, rows.padded - len(marks)))
    keys = _as_secrets(session.receive_random(choices, SEED_BYTES))
    # Multiplying, where a branch would make the time taken follow the marks.
    factors = choices.view(np.uint8).repeat(_BLOCK_BYTES).reshape(-1, _BLOCK_BYTES)

    def receive(strip: _Strip, here: slice) -> Bytes:
        [pads] = session.receiver_hash.stretch(strip.blocks, keys[here]).view(np.uint8)
        correction = session.channel.receive("histogram/rows", np.uint8, pads.shape)
        correction *= factors[here]
        pads += correction
        progress(_done(strip, sizes, here.stop / rows.padded))
        return _add_up(pads, _BATCH_ROWS)

    shares = []
    for strip in _strips(sizes):
        counters = _count(session, rows, strip, partial(receive, strip), is_owner=False)
        shares += _by_column(strip, counters, int(marks.sum()))
    return shares


def _strips(sizes: Sequence[int]) -> Iterator[_Strip]:
    first, starts = 0, [0]
    for column, size in enumerate(sizes):
        if starts[-1] and starts[-1] + size - 1 > HISTOGRAM_STRIP:
            yield _Strip(slice(first, column), np.array(starts))
            first, starts = column, [0]
        starts.append(starts[-1] + size - 1)
    yield _Strip(slice(first, len(sizes)), np.array(starts))


def _done(strip: _Strip, sizes: Sequence[int], of_rows: float) -> float:
    return (int(strip.columns.start) + of_rows * (len(strip.starts) - 1)) / len(sizes)


def _as_secrets(keys: Bytes) -> Words:
    return keys.view(np.uint64)


def _add_up(counters: Bytes, terms: int) -> Bytes:
    """From [block, terms * lane, byte] to [block, lane, byte], modulo 256."""
    blocks, _, width = counters.shape
    sums: Bytes = counters.reshape(blocks, terms, -1).sum(axis=1, dtype=np.uint8)
    return sums.reshape(blocks, -1, width)


def _count(
    session: Session, rows: _Rows, strip: _Strip, batches: Callable[[slice], Bytes], is_owner: bool
) -> Shares:
    """Add up the batches' counts, in a ring that holds any total.

    Two shares of a number whose top bit is 0 overflow exactly if either has its own top bit set.
    The owner waits only once for a span of messages, and a span's runs are widened with the next.

    Inputs: `batches` passes one message of rows, and gives shares of its batches' packed counts.
    Learns: each gets shares of each counter's total, and nothing else.
    Follows: zero extension and truncation with a known top bit, from Rathee et al., "SiRnn: A Math
        Library for Secure RNN Inference" (2021).
    """
    totals = np.zeros((strip.blocks, _BLOCK_COUNTERS), np.uint32)
    if not strip.blocks:
        return totals.ravel()
    messages = [slice(start, start + rows.step) for start in range(0, rows.padded, rows.step)]
    transfers = totals.size * rows.step // _BATCH_ROWS
    length = max(1, MOST_OTS_AHEAD // transfers)
    runs: list[Bytes] = []
    for first in range(0, len(messages) + length, length):
        span = messages[first : first + length]
        session.reserve(len(span) * transfers + sum(run.size for run in runs))
        wide = [(run, _start_or(session, run >= 128, np.uint32, is_owner)) for run in runs]
        narrow = []
        for packed in map(batches, span):
            halves: Bytes = np.concatenate([packed & 15, packed >> 4], axis=2)
            narrow.append((halves, _start_or(session, halves >= 8, np.uint8, is_owner)))
        for run, carry in wide:
            totals += (run - (carry() << 8)).sum(axis=1, dtype=np.uint32)
        runs = [_add_up(_as_bytes(halves, carry()), _RUN_BATCHES) for halves, carry in narrow]
    return totals.ravel()


def _as_bytes(halves: Bytes, carries: Bytes) -> Bytes:
    """Shares of the counts modulo 256. What overflows a low half belongs to the high one."""
    counts: Bytes = halves - carries * np.uint8(16)
    counts[..., _BLOCK_BYTES:] += carries[..., :_BLOCK_BYTES]
    return counts


def _start_or(
    session: Session, bits: Bits, kind: type[np.unsignedinteger], is_owner: bool
) -> Callable[[], NDArray[Any]]:
    """Start on the OR of two parties' bits. The owner waits only when it calls what is returned.

    Inputs: each gives its bits, in one shape.
    Learns: each gets additive shares of the ORs, as numbers of this kind, and nothing else.
    Follows: a + b - ab, where the product is one correlated OT.
    """
    own, size, channel = bits.view(np.uint8), np.dtype(kind).itemsize, session.channel
    if is_owner:
        pad = session.receive_random(bits, size).view(kind).reshape(bits.shape)
        return lambda: own - pad - own * channel.receive("histogram/or", kind, bits.shape)
    zero, one = (pad.view(kind).reshape(bits.shape) for pad in session.send_random(bits.size, size))
    channel.send("histogram/or", zero - one + own)
    return lambda: own + zero


def _by_column(strip: _Strip, counters: Shares, marked: int) -> list[Shares]:
    """Each column's shares, with its last bin's. `marked` is a share of all the marked rows."""
    columns = np.split(counters, strip.starts[1:])[:-1]
    return [
        np.append(each, marked - each.sum(dtype=np.int64)).astype(np.uint32) for each in columns
    ]


@kernel("u2[:, ::1], i8, i8[::1], u1[:, :, ::1]")
def _add_ones(
    codes: NDArray[np.uint16], start: int, starts: NDArray[np.int64], counters: Bytes
) -> None:
    """Add 1 to the counter of each row's bin in each column."""
    for column in range(codes.shape[0]):
        first, last = starts[column], starts[column + 1] - 1
        for row in range(counters.shape[1] if first <= last else 0):
            wanted = first + codes[column, start + row]
            counter = min(wanted, last)
            counters[counter >> 5, row, counter & 15] += (wanted == counter) << (counter >> 2 & 4)
