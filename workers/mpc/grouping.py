"""Into groups of what size `keep_smallest` cuts its lists. It follows from public sizes alone.

Costs are estimates, in the units of `TRIP_COST`.
"""

import functools

from fedwarren.workers.mpc.compare import comparison_cost
from fedwarren.workers.mpc.parameters import (
    GROUP_SIZES,
    OT_COST,
    PAD_COST,
    ROUND_SHARES,
    SEED_BYTES,
    TRIP_COST,
)


def group_size(lists: int, count: int, k: int, key_bits: int, record_bits: int) -> int:
    """The cheapest size: 1 for no groups, or `count` for a knock-out of the whole list."""

    @functools.cache
    def cheapest(length: int) -> tuple[float, int]:
        if length == 1:
            return 0, 1
        options = [(_pick(lists, length, key_bits, record_bits) + 2 * TRIP_COST, 1)]
        if k == 1:
            options.append((_knock_out(lists, length, key_bits, record_bits), length))
        for size in GROUP_SIZES:
            if (groups := -(-length // size)) > k:
                cost = _knock_out(lists * groups, size, key_bits, key_bits)
                cost += _pick(lists, groups, key_bits, key_bits + 2 * groups.bit_length())
                cost += _fetch(lists, groups, k, size * record_bits)
                options.append((cost + cheapest(k * size)[0], size))
        return min(options)

    return cheapest(count)[1]


def _knock_out(lists: int, count: int, key_bits: int, moved_bits: int) -> float:
    cost = 0.0
    while half := count // 2:
        matches, count = lists * half, count - half
        cost += comparison_cost(matches, key_bits)
        cost += 2 * matches * (OT_COST + moved_bits / 8) + 2 * TRIP_COST
    return cost


def _pick(lists: int, count: int, key_bits: int, moved_bits: int) -> float:
    depth, records = count.bit_length(), lists * count
    shuffle = 2 * records * (depth - 1) * (OT_COST + (moved_bits + depth) / 8) + 4 * TRIP_COST
    rounds = (comparison_cost(records * share, key_bits + depth) for share in ROUND_SHARES)
    return shuffle + sum(cost + TRIP_COST for cost in rounds)


def _fetch(lists: int, rows: int, k: int, row_bits: int) -> float:
    table = rows * row_bits / 8 * (1 + k * PAD_COST)
    trees = k * rows.bit_length() * (OT_COST + SEED_BYTES)
    return 2 * lists * (table + trees) + 3 * TRIP_COST
