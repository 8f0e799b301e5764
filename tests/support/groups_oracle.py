"""Where one party counts its rows, as the manual states it. It shares no product code."""

import bisect
from collections import Counter, defaultdict


def holders(cells, people):
    """Each value's people, once a row. `people` has None for a row that the floor ignores."""
    found = defaultdict(list)
    for cell, person in zip(cells, people, strict=True):
        own = found[cell]
        if person is not None:
            own.append(person)
    return found


def counted_bins(cells, people, bin_of, other, floor, ledger, is_labelled):
    """The bin in which each row is counted. `ledger` lists the values that end earlier groups.

    It is for tables in which nobody has spare rows.
    """
    if floor == 1:
        return list(map(bin_of, cells))
    rows = holders(cells, people)
    values = sorted(rows.keys() - {None})
    ids_repeat = is_labelled and len(set(people) - {None}) < len(people) - people.count(None)

    def count(some):
        found = set()
        for value in some:
            found.update(rows[value])
            if len(found) >= floor:
                return floor
        return len(found)

    def is_balanced(some):
        each = Counter()
        for value in some if ids_repeat else []:
            each.update(rows[value])
        squares = [number**2 for number in each.values()]
        return sum(squares) >= floor / 2 * max(squares, default=0)

    def is_group(some, guests=()):
        return count(some) >= floor and is_balanced([*some, *guests])

    guests = [] if is_group([None]) else [None]
    if not is_group(values, guests):
        return [-1] * len(cells)
    if isinstance(values[0], str):
        common = [value for value in values if is_group([value])]
        rare = [value for value in values if value not in common]
        common.sort(key=lambda value: -len(rows[value]))
        place = dict.fromkeys(values, other) | {value: bin_of(value) for value in common}
        host = (common or rare)[0]
        if common:
            hosted = [host] if is_group(rare) else [host, *rare]
            for more in [*([value] for value in common[1:]), rare]:
                hosted += [] if is_balanced({*hosted, *guests}) else more
            place |= dict.fromkeys(hosted, bin_of(host))
    else:
        present = sorted(cell for cell in cells if cell is not None)
        host = present[(len(present) - 1) // 2]

        def stands(some):
            return is_group(some, guests if ids_repeat and host in some else [])

        place = _intervals(values, count, stands, bin_of, ledger)
    place[None] = place[host] if guests else -1
    return [place[cell] for cell in cells]


def _intervals(values, count, is_group, bin_of, ledger):
    boundaries = {0, len(values)}

    def around(gap):
        return max(b for b in boundaries if b <= gap), min(b for b in boundaries if b >= gap)

    def sides(gap, measure):
        low, high = around(gap)
        return measure(values[low:gap]), measure(values[gap:high])

    for value in ledger:
        if all(sides(gap := bisect.bisect_right(values, value), is_group)):
            boundaries.add(gap)
    bins = list(map(bin_of, values))
    edges = [gap for gap in range(1, len(values)) if bins[gap - 1] != bins[gap]]
    special = [gap for gap in edges if bins[gap - 1] < -1 or bins[gap] < -1]
    for gap in special + edges:
        if all(sides(gap, is_group)):
            boundaries.add(gap)
            ledger.append(values[gap - 1])
    place = {}
    for gap in [0, *edges]:
        below, above = sides(gap, count)
        place |= dict.fromkeys(values[around(gap)[below > above] :], bins[gap])
    return place
