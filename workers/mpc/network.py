"""A fixed, public network of switches that can put a list into any order.

It is that of Waksman, "A Permutation Network" (1968), for any size as in Beauquier and Darrot, "On
Arbitrary Size Waksman Networks and their Vulnerability" (2002). Switches join neighbouring places;
then the even places and the odd ones each go through a network of their own; then switches join
neighbours again, except for the last two places of an even number.
"""

import functools

import numpy as np
from numpy.typing import NDArray

from fedwarren.workers.mpc.kernels import kernel
from fedwarren.workers.mpc.prg import Bits

Places = NDArray[np.int64]
# The lower and upper places of switches that share none.
Layer = tuple[Places, Places]


@functools.lru_cache(maxsize=16)
def network(count: int) -> list[Layer]:
    """The layers for at least two places."""
    places, inward, outward = np.arange(count), [], []
    for depth in range((count - 1).bit_length()):
        gap = 1 << depth
        lower = places[places & gap == 0]
        inward.append((lower[lower + gap < count], gap))
        outward.append((lower[lower + 2 * gap < count], gap))
    return [(lower, lower + gap) for lower, gap in inward + outward[-2::-1]]


def route(targets: Places) -> Bits:
    """Which switches to cross, [switch, list], so that place i goes to `targets[list, i]`."""
    lists, count = targets.shape
    depths = (count - 1).bit_length()
    # Whether the switch at each lower place is crossed, inward and outward.
    crossed = np.zeros((lists, 2, depths, count), np.bool_)
    _route(targets.copy(), np.empty(count, np.int64), np.empty(count, np.int64), crossed)
    by_layer = [*crossed[:, 0].swapaxes(0, 1), *crossed[:, 1].swapaxes(0, 1)[-2::-1]]
    settings = [at[:, lower].T for at, (lower, _) in zip(by_layer, network(count), strict=True)]
    return np.concatenate(settings)


@kernel("i8[:, ::1], i8[::1], i8[::1], b1[:, :, :, ::1]")
def _route(all_targets: Places, sources: Places, sides: Places, crossed: Bits) -> None:
    count = len(sources)
    for number in range(len(all_targets)):
        targets = all_targets[number]
        for depth in range(crossed.shape[2]):
            gap = 1 << depth
            for place in range(count):
                sources[targets[place]], sides[place] = place, -1
            # Two records that share a switch, at either end, take different sides. Each network's
            # last place has no switch on its way out, so its chain is followed first.
            for start in range(count - 1, -1, -1):
                target, side = start, start & gap
                while target < count and sides[sources[target]] < 0:
                    place = sources[target]
                    sides[place] = side
                    if place ^ gap >= count:
                        break
                    sides[place ^ gap] = side ^ gap
                    target = targets[place ^ gap] ^ gap
            for place in range(count):
                side, target = sides[place], targets[place]
                crossed[number, 0, depth, place] = side != place & gap
                crossed[number, 1, depth, target] = side != target & gap
                sources[place & ~gap | side] = target & ~gap | side
            for place in range(count):
                targets[place] = sources[place]
