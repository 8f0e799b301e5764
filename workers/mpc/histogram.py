"""Counting one party's marked rows into another party's bins.

The *owner* knows each row's bin in several columns, and the *chooser* which rows are marked. The
counts are the product of the marks and a 0/1 matrix with a *counter* for each bin. A row costs one
byte a counter: bytes are summed over batches too short to overflow, and only the sums widened.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fedwarren.workers.mpc.kernels import kernel
from fedwarren.workers.mpc.ot import Session
from fedwarren.workers.mpc.parameters import HISTOGRAM_LANES, HISTOGRAM_STRIP, SEED_BYTES
from fedwarren.workers.mpc.prg import Bits, Bytes, Words

# Shares modulo 2**32.
Shares = NDArray[np.uint32]
Progress = Callable[[float], None]

# A batch's count then has a top bit of 0, which `_widen` relies on.
_BATCH_ROWS = 127
_BLOCK_BYTES = 16


class _Strip(NamedTuple):
    """Columns whose counters travel together. A column's last bin has none: it holds the rest."""

    columns: slice
    # Where each column's counters start, and where the last one's end.
    starts: NDArray[np.int64]

    @property
    def blocks(self) -> int:
        return -(-int(self.starts[-1]) // _BLOCK_BYTES)


class _Rows(NamedTuple):
    """The rows in messages of one size. A message interleaves one batch for each lane."""

    lanes: int
    step: int
    padded: int

    @classmethod
    def of(cls, rows: int) -> "_Rows":
        lanes = min(HISTOGRAM_LANES, -(-rows // _BATCH_ROWS))
        step = lanes * _BATCH_ROWS
        return cls(lanes, step, -(-rows // step) * step)


def offer_bins(
    session: Session, bins: Sequence[NDArray[Any]], sizes: Sequence[int], progress: Progress
) -> list[Shares]:
    """The owner's side. `bins[c]` has each row's bin in column c, from 0 to below `sizes[c]`.

    Inputs: the owner gives the bins, and the chooser its marks. Both know the sizes and rows.
    Learns: each gets shares of the marked rows in each bin of each column, and nothing else. What
        is sent, and when, follows from the sizes and rows alone.
    Follows: one correlated OT a row, as in the products of Gilboa, "Two Party RSA Key Generation"
        (1999), and Asharov, Lindell, Schneider and Zohner (2013); then `_widen`.
    """
    rows = _Rows.of(len(bins[0]))
    zero_keys, one_keys = map(_as_secrets, session.send_random(rows.padded, SEED_BYTES))
    shares = []
    for strip in _strips(sizes):
        # Rows of padding are never marked, so their bins do not matter.
        codes = np.zeros((len(strip.starts) - 1, rows.padded), np.uint16)
        for target, column in zip(codes, bins[strip.columns], strict=True):
            target[: len(column)] = column
        sums = []
        for start in range(0, rows.padded if strip.blocks else 0, rows.step):
            here = slice(start, start + rows.step)
            pads = session.sender_hash.stretch(strip.blocks, zero_keys[here], one_keys[here])
            zero, one = pads.view(np.uint8)
            correction = np.subtract(zero, one, out=one)
            _add_ones(codes, start, strip.starts, correction)
            session.channel.send("histogram/rows", correction)
            sums.append(-_add_batches(zero, rows.lanes))
            progress(_done(strip, sizes, here.stop / rows.padded))
        shares += _by_column(strip, _widen(session, sums, is_chooser=False), 0)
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
    shares = []
    for strip in _strips(sizes):
        sums = []
        for start in range(0, rows.padded if strip.blocks else 0, rows.step):
            here = slice(start, start + rows.step)
            [pads] = session.receiver_hash.stretch(strip.blocks, keys[here]).view(np.uint8)
            correction = session.channel.receive("histogram/rows", np.uint8, pads.shape)
            correction *= factors[here]
            pads += correction
            sums.append(_add_batches(pads, rows.lanes))
            progress(_done(strip, sizes, here.stop / rows.padded))
        shares += _by_column(strip, _widen(session, sums, is_chooser=True), int(marks.sum()))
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


def _add_batches(counters: Bytes, lanes: int) -> Bytes:
    """From [block, row, byte] to [block, lane, byte], modulo 256."""
    by_batch = counters.reshape(len(counters), _BATCH_ROWS, lanes * _BLOCK_BYTES)
    sums: Bytes = by_batch.sum(axis=1, dtype=np.uint8)
    return sums.reshape(len(counters), lanes, _BLOCK_BYTES)


def _widen(session: Session, sums: list[Bytes], is_chooser: bool) -> Shares:
    """Add up the batches' counts, in a ring that holds any total.

    Two bytes that share a count under 128 add up to 256 more than it exactly if either has its top
    bit set. With those bits a and b, that is a + b - ab, and the product is one correlated OT.

    Inputs: each gives its shares of the batches' counts, modulo 256.
    Learns: each gets shares of each counter's total, and nothing else.
    Follows: zero extension with a known top bit, from Rathee et al., "SiRnn: A Math Library for
        Secure RNN Inference" (2021).
    """
    if not sums:
        return np.empty(0, np.uint32)
    own = np.concatenate(sums, axis=1)
    top = (own >= 128).ravel()
    if is_chooser:
        both = session.receive_random(top, 4).view(np.uint32).ravel()
        both += top * session.channel.receive("histogram/widen", np.uint32, both.shape)
    else:
        zero, one = (pad.view(np.uint32).ravel() for pad in session.send_random(top.size, 4))
        session.channel.send("histogram/widen", zero - one + top)
        both = -zero
    wide = own + ((both - top) << np.uint32(8)).reshape(own.shape)
    totals: Shares = wide.sum(axis=1, dtype=np.uint32).ravel()
    return totals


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
            counters[counter >> 4, row, counter & 15] += wanted == counter
