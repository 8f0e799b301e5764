"""A fixed, public order of compare-and-swaps that finds the k smallest of a list.

It is the odd-even merge sort of Batcher, "Sorting Networks and their Applications" (1968), with
every merge cut off at k, as in Cong, Geelen, Kang and Park, "Revisiting Oblivious Top-k Selection
with Applications to Secure k-NN Classification" (2024).
"""

import functools

import numpy as np
from numpy.typing import NDArray

Places = NDArray[np.int64]
# Two places. The first gets the smaller of their values.
Comparator = tuple[int, int]


@functools.lru_cache(maxsize=64)
def network(count: int, k: int) -> tuple[list[tuple[Places, Places]], Places]:
    """Layers of comparators that share no place, and where the k smallest end up, in order."""
    comparators: list[Comparator] = []
    winners = _sort(list(range(count)), k, comparators)
    layers: dict[int, list[Comparator]] = {}
    depths = [0] * count
    for lower, upper in _needed(comparators, winners):
        depths[lower] = depths[upper] = max(depths[lower], depths[upper]) + 1
        layers.setdefault(depths[lower], []).append((lower, upper))
    pairs = [np.array(layer) for layer in layers.values()]
    return [(each[:, 0], each[:, 1]) for each in pairs], np.array(winners)


def _sort(places: list[int], k: int, comparators: list[Comparator]) -> list[int]:
    if len(places) < 2:
        return places
    # Merges waste least on runs whose length is a power of two.
    run = 1 << k.bit_length() - 1
    half = len(places) // 2 if len(places) <= k else -(-len(places) // run) // 2 * run
    first, second = (_sort(part, k, comparators) for part in (places[:half], places[half:]))
    return _merge(first, second, k, comparators)


def _merge(first: list[int], second: list[int], k: int, comparators: list[Comparator]) -> list[int]:
    first, second = first[:k], second[:k]
    if not (first and second):
        return first + second
    if len(first) == len(second) == 1:
        comparators.append((first[0], second[0]))
        return (first + second)[:k]
    evens = _merge(first[::2], second[::2], k // 2 + 1, comparators)
    odds = _merge(first[1::2], second[1::2], k // 2, comparators)
    pairs = list(zip(odds, evens[1:], strict=False))
    comparators += pairs
    middle = [place for pair in pairs for place in pair]
    return [evens[0], *middle, *odds[len(pairs) :], *evens[len(pairs) + 1 :]][:k]


def _needed(comparators: list[Comparator], winners: list[int]) -> list[Comparator]:
    """Those that the winners depend on."""
    places, needed = set(winners), []
    for comparator in reversed(comparators):
        if not places.isdisjoint(comparator):
            needed.append(comparator)
            places.update(comparator)
    return needed[::-1]
