"""Keeping the k smallest of shared records.

Here the records of all lists are *columns*: for each field, its numbers as [list, record, word].
The first column holds the keys.
"""

from collections.abc import Sequence

import numpy as np

from fedwarren.workers.mpc import fetch, ring
from fedwarren.workers.mpc.compare import is_negative
from fedwarren.workers.mpc.fields import Fields
from fedwarren.workers.mpc.gates import open_bits, select
from fedwarren.workers.mpc.grouping import group_size
from fedwarren.workers.mpc.network import Places
from fedwarren.workers.mpc.ot import Session
from fedwarren.workers.mpc.parameters import SPARE_BITS
from fedwarren.workers.mpc.prg import Bits, Words
from fedwarren.workers.mpc.quickselect import arrange
from fedwarren.workers.mpc.shuffle import secret_orders, shuffle


def keep_smallest(
    session: Session,
    records: Words,
    k: int,
    bits: int,
    rider_bits: Sequence[int] = (),
    cuts: Sequence[int] = (),
) -> Words:
    """Reduce [list, record, field, word] to each list's k smallest records.

    For each of the `cuts`, that many smallest come first. Otherwise their order is arbitrary.

    Inputs: each party gives its shares of at least k records a list. Field 0 is the key, a number
        below 2**(bits - 1) - 1 shared in the ring of `bits` bits. Fields in rings of `rider_bits`
        ride along. Keys may tie, and a key without riders may be one larger.
    Learns: each gets shares of the result, in the same rings. What `_pick` and `_best_groups` open
        is uniform whatever the records. The shape alone decides which of them run.
    Follows: see `_pick`. The k smallest lie in the k groups with the smallest minima, so a long
        list is first cut down to those, which leaves few records to shuffle.
    """
    widths = (bits, *rider_bits)
    columns = [ring.truncate(records[:, :, field], width) for field, width in enumerate(widths)]
    kept = _smallest(session, columns, widths, k, cuts)
    return np.stack([ring.shift_left(column, 0, records.shape[-1]) for column in kept], axis=2)


def _smallest(
    session: Session, columns: list[Words], widths: tuple[int, ...], k: int, cuts: Sequence[int]
) -> list[Words]:
    lists, count = columns[0].shape[:2]
    size = group_size(lists, count, k, widths[0], sum(widths))
    if size == count:
        fields = Fields(widths)
        return fields.unpack(_least(session, fields.pack(columns), widths)[:, None])
    if size == 1:
        keys, *riders = _pick(session, columns, widths, k, cuts)
        return [_without_places(session, keys, widths[0], _place_bits(count)), *riders]

    fillers = [np.zeros((lists, -count % size, each.shape[-1]), np.uint64) for each in columns]
    if session.channel.is_first:
        fillers[0][:] = ring.constant((1 << widths[0] - 1) - 1, fillers[0].shape[-1])
    groups = [
        np.concatenate(parts, axis=1).reshape(lists, -1, size, parts[0].shape[-1])
        for parts in zip(columns, fillers, strict=True)
    ]
    minima = ring.truncate(_least(session, groups[0], widths[:1]), widths[0])
    members = [column[:, :, member] for member in range(size) for column in groups]
    best = _best_groups(session, minima, widths[0], members, Fields(widths * size), k)
    columns = [np.concatenate(best[field :: len(widths)], axis=1) for field in range(len(widths))]
    return _smallest(session, columns, widths, k, cuts)


def _least(session: Session, entries: Words, widths: Sequence[int]) -> Words:
    """The least of [..., entry, word] by its first field, in a knock-out that opens nothing."""
    fields = Fields(widths)
    while half := entries.shape[-2] // 2:
        x, y, rest = np.split(entries, [half, 2 * half], axis=-2)
        difference = fields.subtract(y, x)
        move = select(session, is_negative(session, difference, widths[0]), difference, fields)
        entries = np.concatenate([fields.add(x, move), rest], axis=-2)
    return entries[..., 0, :]


def _best_groups(
    session: Session, minima: Words, bits: int, members: list[Words], fields: Fields, k: int
) -> list[Words]:
    """The members' columns for each list's k groups with the smallest minima.

    Inputs: each party gives its shares of the groups' minima and members.
    Learns: each gets fresh shares, and what `_pick` and `fetch` show. Each party deals its own
        shares of the members into a table, in a fresh random order, and the peer is shown the k
        rows to fetch. It sees nothing else of that order, so they are k uniformly random rows.
    Follows: `_pick`, and `fetch` with every row in all k buckets. No row is named twice.
    """
    lists, count = minima.shape[:2]
    own, row_bits = int(session.channel.is_first), (count - 1).bit_length()
    order, each_list = secret_orders(lists, count), np.arange(lists)[:, None]
    # Each group's row in either party's table rides along. Only that party's share isn't 0.
    rows = np.zeros((2, lists, count, 1), np.uint64)
    rows[own, :, :, 0] = np.argsort(order)
    _, *best = _pick(session, [minima, *rows], (bits, row_bits, row_bits), k, ())
    wanted = best[1 - own] + session.channel.exchange("select/rows", best[own])

    layout = fetch.Layout(count, k, choices=k)
    session.reserve(lists * layout.transfers)
    asked = fetch.request(session, layout, ring.truncate(wanted, row_bits)[..., 0].astype(np.int64))
    ours = fetch.respond(session, layout, fields.pack(members)[each_list, order], fields)
    theirs = fetch.collect(session, layout, asked, fields)
    return fields.unpack(fields.add(fields.pack(ours), fields.pack(theirs)))


def _pick(
    session: Session, columns: list[Words], widths: Sequence[int], k: int, cuts: Sequence[int]
) -> list[Words]:
    """Shuffle each list in secret, then find its k smallest by comparisons that are opened.

    Inputs: as for `keep_smallest`. The keys that come back still have their places below them.
    Learns: both see part of the order of the shuffled keys. Before the shuffle each key gets its
        place in the list as its lowest bits, so no two are equal, whatever the records. Distinct
        keys in a uniformly random order, which neither party knows, have uniformly random ranks.
        So either party could draw every outcome by itself, and with them which pairs are compared
        next and the size of every message. Each call shuffles afresh, and no record is opened.
    Follows: Hamada, Kikuchi, Ikarashi, Chida and Takahashi, "Practically Efficient Multi-party
        Sorting Protocols from Comparison Sort Algorithms" (2012), with `arrange` for quicksort.
    """
    lists, count = columns[0].shape[:2]
    place_bits = _place_bits(count)
    bits = widths[0] + place_bits
    keys = ring.shift_left(columns[0], place_bits, ring.words_for(bits))
    if session.channel.is_first:
        keys[..., 0] |= np.arange(count, dtype=np.uint64)
    fields = Fields([bits, *widths[1:]])
    entries = shuffle(session, fields.pack([keys, *columns[1:]]), fields)
    keys = ring.truncate(entries, bits).reshape(lists * count, -1)

    def is_less(these: Places, those: Places) -> Bits:
        difference = ring.subtract(keys.take(these, axis=0), keys.take(those, axis=0))
        return open_bits(session.channel, is_negative(session, difference, bits))

    order = arrange(is_less, lists, count, [*cuts, k], SPARE_BITS // bits)
    return fields.unpack(entries[np.arange(lists)[:, None], order[:, :k]])


def _place_bits(count: int) -> int:
    """Room for a place in a list, under a bit that is always 0."""
    return (count - 1).bit_length() + 1


def _without_places(session: Session, keys: Words, bits: int, place_bits: int) -> Words:
    """Shift the places out of shared keys, exactly, in two trips.

    Inputs: each party gives its shares of keys with their places.
    Learns: each gets shares of the keys in the ring of `bits` bits, and nothing of the places.
    Follows: the truncation of Rathee et al., "SIRNN" (2021). A place's top bit is 0, so its shares
        carry into the key just if either has that bit set, and a | b is a + (a ^ b)(1 - a).
    """
    fields = Fields([bits])
    is_set = keys[..., 0] >> np.uint64(place_bits - 1) & np.uint64(1) != 0
    a, not_a = np.zeros((2, *is_set.shape, fields.words), np.uint64)
    if session.channel.is_first:
        a[..., 0], not_a[..., 0] = is_set, ~is_set
    carries = ring.add(a, select(session, is_set, not_a, fields))
    return ring.truncate(ring.add(ring.shift_left(keys, -place_bits, fields.words), carries), bits)
