"""Finding the smallest of each list with few comparisons, asked in few rounds.

Nothing here is secret. Each list is kept as a row of *parts*, each wholly below the next. A part
that must still be divided has a sample of it ranked in one round, and the rest compared with a few
of the sample in another, as in Floyd and Rivest, "Expected Time Bounds for Selection" (1975).
"""

from collections.abc import Callable, Sequence

import numpy as np

from fedwarren.workers.mpc.network import Places
from fedwarren.workers.mpc.prg import Bits

# Whether each of some items is less than each of some others, by their places in all the lists.
IsLess = Callable[[Places, Places], Bits]


def arrange(is_less: IsLess, lists: int, count: int, cuts: Sequence[int], spare: int) -> Places:
    """Order each list of distinct items so that, for each cut, that many smallest come first.

    `spare` comparisons are worth making to save a round. The result is [list, place].
    """
    order = np.arange(lists * count)
    starts_part = np.arange(lists * count + 1) % count == 0
    wanted = np.add.outer(order[::count], np.unique(cuts)).ravel()
    while len(wanted := wanted[~starts_part[wanted]]):
        edges = np.flatnonzero(starts_part)
        found, firsts, many = np.unique(edges.searchsorted(wanted), True, return_counts=True)
        starts, sizes = edges[found - 1], edges[found] - edges[found - 1]
        part, within = _spread(sizes)
        places = starts[part] + within
        lowest, highest = wanted[firsts] - starts, wanted[firsts + many - 1] - starts
        classes = _divide(is_less, order[places], sizes, lowest, highest, spare)
        classes += 2 * starts[part]
        by_class = np.argsort(classes, kind="stable")
        order[places] = order[places[by_class]]
        starts_part[places[1:]] |= np.diff(classes[by_class]) != 0
    return order.reshape(lists, count) % count


def _divide(
    is_less: IsLess, items: Places, sizes: Places, lowest: Places, highest: Places, spare: int
) -> Places:
    """For the items of parts that lie end to end: twice the pivots below each, plus 1 for a pivot.

    A part's cuts lie from `lowest` to `highest`. Its sample is its first items.
    """
    starts = sizes.cumsum() - sizes
    samples, pivots = _plan(sizes, spare)
    part, within = _spread(samples)
    sampled, first_sampled = starts[part] + within, samples.cumsum() - samples
    later, earlier = _spread(within)
    earlier += first_sampled[part[later]]
    larger = np.where(is_less(items[sampled[earlier]], items[sampled[later]]), later, earlier)
    ranks = np.bincount(larger, minlength=len(sampled))
    by_rank = sampled[np.argsort(first_sampled[part] + ranks, kind="stable")]

    # A part that is all sample is sorted by now: each of its items counts as a pivot.
    is_pivot = (samples == sizes)[part]
    low, high = _window(sizes, samples, lowest, highest)
    pivots = np.where(samples == sizes, 0, np.minimum(pivots, high - low + 1))
    # Pivots span the window. A lone one is as near to the middle as the window allows, so that
    # the cuts are likely to fall on its smaller side.
    owner, number = _spread(pivots)
    first = first_sampled + np.where(pivots == 1, np.clip(samples // 2, low, high), low)
    chosen = first[owner] + number * (high - low)[owner] // np.maximum(pivots[owner] - 1, 1)
    is_pivot[chosen] = True
    classes = np.zeros(len(items), np.int64)
    below = is_pivot.cumsum() - is_pivot
    classes[by_rank] = 2 * (below - below[first_sampled[part]]) + is_pivot

    if len(chosen):
        pivot, rest = _spread((sizes - samples)[owner])
        rest += (starts + samples)[owner[pivot]]
        is_above = is_less(items[by_rank[chosen[pivot]]], items[rest])
        classes += 2 * np.bincount(rest[is_above], minlength=len(items))
    return classes


def _plan(sizes: Places, spare: int) -> tuple[Places, Places]:
    """How many of each part to rank, and with how many of those to compare the rest.

    The factors here and in `_window` were tuned by simulation. They bear only on the cost.
    """
    each = spare / sizes.sum()
    samples = np.sqrt(sizes * (0.1 + 1.3 * each)).astype(np.int64) | 1
    is_small = sizes <= 3 + 4 * each
    return np.where(is_small, sizes, samples), np.full(len(sizes), max(1, int(2 * each)))


def _window(
    sizes: Places, samples: Places, lowest: Places, highest: Places
) -> tuple[Places, Places]:
    """Two ranks in each sample between which its part's cuts are likely to lie."""
    shares = np.stack([lowest, highest]) / sizes
    margins = 0.7 * np.sqrt(samples * shares * (1 - shares))
    low, high = samples * shares + np.stack([-margins[0], margins[1]])
    window = np.clip(np.rint([low - 1, high]), 0, samples - 1).astype(np.int64)
    return window[0], window[1]


def _spread(counts: Places) -> tuple[Places, Places]:
    """Each (i, j) with j below `counts[i]`, in order."""
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, np.arange(len(owners)) - (counts.cumsum() - counts)[owners]
