"""Finding where a pooled rank, or a cut that no one announced, falls in a party's own column.

Each function works on many features at once. Its lists have an entry for each feature, and each
entry is an array with an element for each rank or cut.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fedwarren.workers.mpc.parameters import (
    FEW_PIECES,
    LAST_SPLITS,
    MANY_SEARCHES,
    PATTERN_PIECES,
    POSITION_PIECES,
)
from fedwarren.workers.mpc.pool import Pool
from fedwarren.workers.mpc.prg import Bits, Words
from fedwarren.workers.protocols.binning.bins import Ints
from fedwarren.workers.protocols.binning.sorted_column import (
    BEFORE_ALL,
    SortedColumn,
    to_keys,
    to_values,
)


class Bracket(NamedTuple):
    """How many of a party's values lie below, and up to, the pooled value at each rank."""

    below: Ints
    up_to: Ints


def bracket_by_positions(
    pool: Pool,
    columns: Sequence[SortedColumn],
    ranks: list[Ints],
    totals: Ints,
    fewest_rows: int,
) -> list[Bracket]:
    """Split the `rank` smallest values of each pooled column between two parties.

    Inputs: each gives its sorted columns. The ranks, pooled sizes and row counts are public.
    Learns: each gets its own bracket. Every outcome that is opened follows from the two brackets.
    Follows: the reference positions of CN112100678B, repeated as the search of Aggarwal, Mishra
        and Pinkas, "Secure Computation of the kth-Ranked Element" (2004).
    """
    is_first = pool.channel.is_first
    own_sizes = np.array([column.size for column in columns])
    first_sizes = own_sizes if is_first else totals - own_sizes
    lengths = [len(rank) for rank in ranks]
    rank = np.concatenate(ranks)

    def is_enough(probes: Ints) -> Bits:
        # The first party has given enough if its next value is above the second party's last.
        positions = probes if is_first else rank[:, None] - 1 - probes
        return pool.first_is_less(~_keys_at(columns, lengths, positions))

    low = np.maximum(rank - np.repeat(totals - first_sizes, lengths), 0)
    high = np.minimum(rank, np.repeat(first_sizes, lengths))
    *pieces, splits = _plan_steps(len(rank), fewest_rows, POSITION_PIECES, LAST_SPLITS)
    pool.expect(len(rank) * (sum(pieces) - len(pieces) + 4 * splits), 64)
    low, high = _narrow(is_enough, low, high, pieces)
    given = np.minimum(low[:, None] + np.arange(splits), high[:, None])
    return _settle(pool, columns, lengths, given if is_first else rank[:, None] - given)


def _settle(
    pool: Pool, columns: Sequence[SortedColumn], lengths: list[int], splits: Ints
) -> list[Bracket]:
    """Choose among the last few splits, and widen it to the run of equal values there.

    Inputs: each of two parties gives its last value taken and its next one, at each split.
    Learns: both get how those compare. That follows from the two brackets: so near the rank, two
        values are never both below the one sought, or both above it.
    Follows: see `Pool.first_is_less`.
    """
    is_first = pool.channel.is_first
    last, following = (_keys_at(columns, lengths, at) for at in (splits - 1, splits))
    ties = np.hstack([last, ~last, last if is_first else following])
    outcomes = pool.first_is_less(np.hstack([ties, ~(following if is_first else last)[:, :-1]]))
    *compared, is_enough = np.split(outcomes, splits.shape[1] * np.arange(1, 4), axis=1)

    chosen = np.arange(len(splits)), np.count_nonzero(~is_enough, axis=1)
    second_ahead, first_ahead, following_is_larger = (each[chosen] for each in compared)
    last, following = last[chosen], following[chosen]
    # Ties went to the first party, so only the second can hold the value without having given it.
    holds = ~second_ahead if is_first else ~(first_ahead & following_is_larger)
    value = to_values(last if is_first else np.where(first_ahead, following, last))
    return [
        Bracket(np.where(held, column.below(at), split), np.where(held, column.up_to(at), split))
        for column, held, at, split in _by_column(columns, lengths, holds, value, splits[chosen])
    ]


def bracket_by_counts(
    pool: Pool, columns: Sequence[SortedColumn], ranks: list[Ints], pooled_rows: int
) -> list[Bracket]:
    """Find the value at each rank of each pooled column, among any number of parties.

    Inputs: each gives its sorted columns. The ranks and the row count are public.
    Learns: everyone gets the values, and every outcome that is opened follows from them. No count
        is seen.
    Follows: the multi-party search of Aggarwal, Mishra and Pinkas (2004), over the bit pattern.
    """
    lengths = [len(rank) for rank in ranks]
    rank = np.concatenate(ranks)

    def is_enough(probes: Words) -> Bits:
        parts = _by_column(columns, lengths, to_values(probes))
        counts = [column.up_to(at) for column, at in parts]
        return pool.reaches("binning/probe", np.concatenate(counts), rank[:, None], pooled_rows)

    low, high = (to_keys(np.full(len(rank), end)) for end in (-np.inf, np.inf))
    pieces = _plan_steps(len(rank), (1 << 64) - 1, PATTERN_PIECES, PATTERN_PIECES)
    pool.expect(len(rank) * (sum(pieces) - len(pieces)), pooled_rows.bit_length())
    value = to_values(_narrow(is_enough, low, high, pieces)[0])
    return [
        Bracket(column.below(at), column.up_to(at))
        for column, at in _by_column(columns, lengths, value)
    ]


def locate_hidden_cuts(
    pool: Pool, columns: Sequence[SortedColumn], lasts: list[Words], most_rows: int
) -> list[Ints]:
    """Count the values of another dataset up to cuts that were never announced.

    Inputs: each of two parties gives the other dataset's sorted columns, and for each cut the key
        of its last value that the cut closes. The cut is the larger of the two.
    Learns: both get each party's counts. Every outcome that is opened follows from those, and
        none tells who holds the cut.
    Follows: the same search, with one reference value fixed.
    """
    lengths = [len(last) for last in lasts]
    last = np.concatenate(lasts)
    own = slice(None, len(last)) if pool.channel.is_first else slice(len(last), None)

    def is_above(probes: Ints) -> Bits:
        # The first half of the list searches the first party's column, and the rest the second's.
        values = _keys_at(columns, lengths, probes[own])
        keys = np.broadcast_to(np.tile(last, 2)[:, None], probes.shape).copy()
        keys[own] = np.where(values > last[:, None], values, BEFORE_ALL)
        keys[: len(last)] = ~keys[: len(last)]
        return pool.first_is_less(keys)

    # Past its end a column gives AFTER_ALL, so each search may span the larger party's rows.
    low = np.zeros(2 * len(last), np.int64)
    pieces = _plan_steps(len(low), most_rows, POSITION_PIECES, POSITION_PIECES)
    counts = _narrow(is_above, low, low + most_rows, pieces)[0][own]
    return np.split(counts, np.cumsum(lengths)[:-1])


def _plan_steps(searches: int, widest: int, most_pieces: int, most_at_last: int) -> list[int]:
    """The pieces that each step splits a window into, so that the last leaves one number.

    They follow from the number of searches and `widest`, a bound on a window's high - low.
    """
    if searches > MANY_SEARCHES:
        most_pieces, most_at_last = FEW_PIECES, 2
    count = next(count for count in range(65) if most_pieces**count * most_at_last > widest)
    pieces = next(each for each in range(2, most_pieces + 1) if each**count * most_at_last > widest)
    return [*[pieces] * count, max(2, widest // pieces**count + 1)]


def _narrow(test: Callable[[Any], Bits], low: Any, high: Any, steps: list[int]) -> tuple[Any, Any]:
    """Close each window [low, high] in on its first number that passes a test, as `high` does."""
    each = np.arange(len(low))
    for pieces in steps:
        span = (high - low)[:, None]
        offsets = (span // pieces + 1) * np.arange(1, pieces, dtype=low.dtype) - 1
        probes = low[:, None] + np.minimum(offsets, span)
        failures = np.count_nonzero(~test(probes), axis=1)
        low = np.column_stack([low, probes + 1])[each, failures]
        high = np.column_stack([probes, high])[each, failures]
    return low, high


def _by_column(
    columns: Sequence[SortedColumn], lengths: list[int], *arrays: NDArray[Any]
) -> Iterator[tuple[SortedColumn, *tuple[Any, ...]]]:
    """Each column with its own stretch of every array."""
    for column, length, stop in zip(columns, lengths, accumulate(lengths), strict=True):
        yield column, *(array[stop - length : stop] for array in arrays)


def _keys_at(columns: Sequence[SortedColumn], lengths: list[int], positions: Ints) -> Words:
    parts = _by_column(columns, lengths, positions)
    return np.concatenate([column.keys_at(at) for column, at in parts])
