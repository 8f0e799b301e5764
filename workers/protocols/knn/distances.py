"""A party's part of the distances from queries to every training row. Nothing here is sent."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from fedwarren.workers.mpc.kernels import kernel
from fedwarren.workers.mpc.parameters import BLOCK_PAIRS
from fedwarren.workers.protocols.knn.features import Floats, Rows, Space

_TILE = 512  # training rows that stay in the cache while every query visits them


def blocks(count: int, rows: int) -> Iterator[slice]:
    """Cut `count` queries into blocks whose distances to `rows` rows take bounded memory."""
    step = max(1, BLOCK_PAIRS // rows)
    for start in range(0, count, step):
        yield slice(start, min(start + step, count))


def partial_distances(space: Space, queries: Rows, fraction_bits: int) -> Floats:
    """Sums of squared (or absolute) differences in whole units of 2**-fraction_bits.

    The shape is [query, term, row], and a distance is the sum of its terms. Unscaled columns get
    a second term for what the first cannot hold, so that whole numbers give exact distances.
    A query is infinitely far from itself, and so is a row whose distance overflows.

    Follows: claim 3 of CN114358311A.
    """
    distances = np.empty((len(queries), 1 if space.scaled else 2, len(space.train)))
    _accumulate(
        (space.train.numbers, space.queries.numbers, space.weights),
        (space.train.codes, space.queries.codes),
        queries,
        space.manhattan,
        2.0**fraction_bits,
        distances,
    )
    [members] = np.nonzero(space.own_rows[queries] >= 0)
    distances[members, 0, space.own_rows[queries[members]]] = np.inf
    return distances


def nearest_rows(distances: Floats, count: int) -> Rows:
    """For each query, the `count` nearest rows in order, ties going to the lower row."""
    nearest = np.empty((len(distances), count), np.int64)
    for query, terms in enumerate(distances):
        farthest = np.partition(terms[0], count - 1)[count - 1]
        rows = np.flatnonzero(terms[0] <= farthest)
        nearest[query] = rows[np.lexsort(terms[::-1, rows])[:count]]
    return nearest


@kernel(
    "Tuple((f8[:, ::1], f8[:, ::1], f8[::1])), UniTuple(i4[:, ::1], 2), "
    "i8[::1], b1, f8, f8[:, :, ::1]"
)
def _accumulate(
    numbers: tuple[Floats, Floats, Floats],
    codes: tuple[NDArray[np.int32], NDArray[np.int32]],
    queries: Rows,
    manhattan: bool,
    unit: float,
    distances: Floats,
) -> None:
    train, asked, weights = numbers
    train_codes, asked_codes = codes
    compensated = distances.shape[1] == 2
    for start in range(0, train.shape[1], _TILE):
        stop = min(start + _TILE, train.shape[1])
        for index, query in enumerate(queries):
            total, error = distances[index, 0, start:stop], distances[index, -1, start:stop]
            for row in range(total.size):
                total[row] = error[row] = 0

            for column in range(train_codes.shape[0]):
                # Between 0/1 indicators, each side that has a category differs in one place.
                row_codes, code = train_codes[column, start:stop], asked_codes[column, query]
                weight = weights[train.shape[0] + column]
                step = weight if manhattan else weight * weight
                for row in range(total.size):
                    places = (row_codes[row] != code) * ((row_codes[row] >= 0) + (code >= 0))
                    total[row] += places * step

            for column in range(train.shape[0]):
                values, value = train[column, start:stop], asked[column, query]
                weight = weights[column]
                if not compensated:
                    for row in range(total.size):
                        gap = abs((values[row] - value) * weight)
                        total[row] += gap if manhattan else gap * gap
                    continue
                for row in range(total.size):
                    gap = abs(values[row] - value) * weight
                    # Dekker's product and Knuth's sum, which give what rounding lost.
                    split = gap * 134217729.0
                    high = split - (split - gap)
                    low = gap - high
                    term = gap if manhattan else gap * gap
                    lost = 0.0 if manhattan else high * high - term + 2 * high * low + low * low
                    before = total[row]
                    after = before + term
                    added = after - before
                    error[row] += before - (after - added) + (term - added) + lost
                    total[row] = after

            if compensated:
                for row in range(total.size):
                    # Round the first term down, so that the second is never negative.
                    rounded = total[row] + error[row]
                    rest = error[row] - (rounded - total[row])
                    lower = rounded * (1 - 2.0**-53) if rest < 0 else rounded
                    rest = np.floor((rest + (rounded - lower)) * unit)
                    total[row], error[row] = lower, rest if rest < np.inf else 0.0
            else:
                for row in range(total.size):
                    # Keep 40 significant bits, so that sums which differ by rounding alone tie.
                    split = total[row] * 8193.0
                    total[row] = split - (split - total[row])
            for row in range(total.size):
                whole = np.rint(total[row] * unit)
                total[row] = whole if whole < np.inf else np.inf  # NaN too
