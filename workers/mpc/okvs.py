"""An oblivious key-value store: a table that gives each key's value, and hides what the keys are.

A key is a row of four words from a freshly salted hash, and a value a row of two words. A key
names three of the table's sparse entries and any of its 64 dense ones, whose XOR is the value. The
table is drawn uniformly from all that satisfy these equations. So if the values look uniformly
random then so does the table, whatever the keys are, and its size follows from their number alone.

This is the store of Raghuraman and Rindal, "Blazing Fast PSI from Improved OKVS and Subfield VOLE"
(2022), with weight 3 and a binary dense part. Decoding is linear over XOR.
"""

import math

import numpy as np
from numpy.typing import NDArray

from fedwarren.workers.mpc.digests import three_places
from fedwarren.workers.mpc.gf128 import LinearMap, add_entries
from fedwarren.workers.mpc.kernels import kernel
from fedwarren.workers.mpc.prg import Words, random_words

CHOICES = 3
# The authors need 40 and a few more. A whole word costs no more time.
DENSE = 64
# Peeling leaves a handful of equations at most or, if it stalls, a large share of them.
_LARGEST_CORE = 4096

Places = NDArray[np.int32]


class Unencodable(Exception):
    """The keys fit no table. For distinct keys the chance of that is under 2**-40."""


def table_size(count: int, tables: int = 1) -> int:
    """The entries for `count` keys: the fit to measured failures in the authors' volePSI.

    Its line, in `PaxosParam::init`, gives 40 bits of security to so many tables together at
    `growth` sparse entries a key. For large counts it would near the peeling threshold of 1.222,
    so it is held at 1.23.
    """
    count, log_weight = max(count, 1), math.log2(CHOICES)
    offset = 0.093 * log_weight**3 - 1.01 * log_weight**2 + 2.925 * log_weight - 0.133
    growth = 1.223 + (40 + math.log2(tables) + 9.2) / 2 ** (0.555 * math.log2(count) + offset)
    return math.ceil(count * max(growth, 1.23)) + DENSE


def encode(keys: Words, values: Words, size: int) -> Words:
    """A table, [size, 2], from which `decode` gets these values for these keys."""
    # Solving overwrites one entry for each key. The rest stay random.
    table = random_words((size, 2))
    places, masks = _equations(keys, table)
    order, pivots = np.empty(len(keys), np.int32), np.empty(len(table) + 1, np.int32)
    peeled = _peel(places, np.zeros((len(table), 2), np.int32), order, pivots)
    if peeled < len(keys):
        core = np.delete(np.arange(len(keys)), order[:peeled])
        _solve_core(table, places[core], masks[core], values[core])
    order = order[:peeled]
    sums = values ^ _dense_sums(table, masks)
    _substitute(table, places.take(order, axis=0), sums.take(order, axis=0), pivots)
    return table


def decode(table: Words, keys: Words) -> Words:
    """Each key's value. Nothing shows whether a key was one of those encoded."""
    places, masks = _equations(keys, table)
    values = _dense_sums(table, masks)
    add_entries(table, places, values)
    return values


def _equations(keys: Words, table: Words) -> tuple[Places, Words]:
    """Each key's three sparse entries, and a bit for each dense one. The dense come last."""
    return three_places(keys, len(table) - DENSE), keys[:, 0].copy()


def _dense_sums(table: Words, masks: Words) -> Words:
    return LinearMap(table[-DENSE:])(masks[:, None])


def _solve_core(table: Words, places: Places, masks: Words, values: Words) -> None:
    """Gaussian elimination, for the rare few equations that peeling leaves."""
    if len(places) > _LARGEST_CORE:
        raise Unencodable
    sparse, renumbered = np.unique(places, return_inverse=True)
    entries = np.concatenate([np.arange(len(table) - DENSE, len(table)), sparse])
    # An equation is a number with a bit for each of `entries`, filed under its highest bit.
    echelon: dict[int, tuple[int, Words]] = {}
    for own, mask, value in zip(renumbered.tolist(), masks.tolist(), values, strict=True):
        bits, total = mask | sum(1 << DENSE + place for place in own), value.copy()
        while earlier := echelon.get(bits.bit_length() - 1):
            bits ^= earlier[0]
            total ^= earlier[1]
        if not bits:
            raise Unencodable
        echelon[bits.bit_length() - 1] = bits, total
    for pivot, (bits, total) in sorted(echelon.items()):
        others = entries[[bit for bit in range(pivot) if bits >> bit & 1]]
        table[entries[pivot]] = total ^ np.bitwise_xor.reduce(table[others])


@kernel("i4[:, ::1], i4[:, ::1], i4[::1], i4[::1]")
def _peel(places: Places, users: Places, order: Places, pivots: Places) -> int:
    """Set aside, again and again, an equation that alone uses some entry: its pivot."""
    # For each entry: how many of the remaining equations use it, and the XOR of their numbers.
    for key in range(len(places)):
        for choice in range(CHOICES):
            users[places[key, choice], 0] += 1
            users[places[key, choice], 1] ^= key
    # `pivots` is also the queue of entries with one user, which stays ahead of the results.
    queued = visited = peeled = 0
    for entry in range(len(users)):
        pivots[queued] = entry
        queued += users[entry, 0] == 1
    while visited < queued:
        entry = pivots[visited]
        visited += 1
        if users[entry, 0] == 1:
            key = users[entry, 1]
            order[peeled], pivots[peeled] = key, entry
            peeled += 1
            for choice in range(CHOICES):
                place = places[key, choice]
                users[place, 0] -= 1
                users[place, 1] ^= key
                pivots[queued] = place
                queued += users[place, 0] == 1
    return peeled


@kernel("u8[:, ::1], i4[:, ::1], u8[:, ::1], i4[::1]")
def _substitute(table: Words, places: Places, sums: Words, pivots: Places) -> None:
    """Meet the peeled equations, last first. No equation met earlier uses a later one's pivot."""
    for step in range(len(places) - 1, -1, -1):
        for word in range(2):
            error = sums[step, word]
            for choice in range(CHOICES):
                error ^= table[places[step, choice], word]
            table[pivots[step], word] ^= error
