"""Where one party counts its rows, as the manual states it. It shares no product code."""

import bisect
from collections import Counter, defaultdict


def holders(cells, people):
    """Each value's people. `people` has None for a row that does not count toward the floor."""
    found = defaultdict(set)
    for cell, person in zip(cells, people, strict=True):
        found[cell] |= {person} - {None}
    return found


def counted_bins(cells, people, bin_of, other, floor, ledger):
    """The bin in which each row is counted. `ledger` lists the values that end earlier groups."""
    if floor == 1:
        return list(map(bin_of, cells))
    held = holders(cells, people)
    missing = held.pop(None, set())
    values = sorted(held)

    def count(some):
        found = set()
        for value in some:
            found |= held[value]
            if len(found) >= floor:
                return floor
        return len(found)

    if count(values) < floor:
        return [-1] * len(cells)
    if isinstance(values[0], str):
        common = [value for value in values if len(held[value]) >= floor]
        rare = [value for value in values if len(held[value]) < floor]
        rows = Counter(c for c, person in zip(cells, people, strict=True) if person is not None)
        host = max(common, key=rows.get, default=rare and rare[0])
        place = {value: bin_of(value) for value in common}
        place |= dict.fromkeys(rare, other if count(rare) >= floor else bin_of(host))
    else:
        place = _intervals(values, count, bin_of, floor, ledger)
        present = sorted(cell for cell in cells if cell is not None)
        host = present[(len(present) - 1) // 2]
    place[None] = -1 if len(missing) >= floor else place[host]
    return [place[cell] for cell in cells]


def _intervals(values, count, bin_of, floor, ledger):
    boundaries = {0, len(values)}

    def around(gap):
        return max(b for b in boundaries if b <= gap), min(b for b in boundaries if b >= gap)

    def sides(gap):
        low, high = around(gap)
        return count(values[low:gap]), count(values[gap:high])

    for value in ledger:
        if min(sides(gap := bisect.bisect_right(values, value))) >= floor:
            boundaries.add(gap)
    bins = list(map(bin_of, values))
    edges = [gap for gap in range(1, len(values)) if bins[gap - 1] != bins[gap]]
    special = [gap for gap in edges if bins[gap - 1] < -1 or bins[gap] < -1]
    for gap in special + edges:
        if min(sides(gap)) >= floor:
            boundaries.add(gap)
            ledger.append(values[gap - 1])
    place = {}
    for gap in [0, *edges]:
        below, above = sides(gap)
        place |= dict.fromkeys(values[around(gap)[below > above] :], bins[gap])
    return place
