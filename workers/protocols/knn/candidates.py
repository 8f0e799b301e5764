"""Shares of the rows that may be a query's neighbours, and of a bound on all the others."""

from dataclasses import dataclass

import numpy as np

from fedwarren.workers.mpc import fetch, ring
from fedwarren.workers.mpc.channel import Parties
from fedwarren.workers.mpc.ot import Session
from fedwarren.workers.mpc.prg import Words
from fedwarren.workers.protocols.knn.features import Floats, Rows
from fedwarren.workers.protocols.knn.nominate import Buckets, Nominees
from fedwarren.workers.protocols.knn.passes import Pass


@dataclass(frozen=True, repr=False)
class Labels:
    """The labels that ride with the keys: `bits` wide (0 for none), and known only to `holder`."""

    holder: str
    bits: int
    values: Words | None


@dataclass(frozen=True, repr=False)
class Candidates:
    """One party's additive shares, among all parties."""

    # [query, candidate, field, word]. The fields are the key and, if any ride, the label.
    records: Words
    # [query, word]. A key below this is uncapped, and below that of any row left out.
    bounds: Words


def record_shape(this: Pass, labels: Labels) -> tuple[int, int]:
    return 2 if labels.bits else 1, ring.words_for(max(this.key_bits, labels.bits))


def all_rows(parties: Parties, this: Pass, labels: Labels, distances: Floats) -> Candidates:
    """Make every row a candidate. A party's own distances are its shares, so nothing is sent."""
    records = np.zeros((len(distances), this.rows, *record_shape(this, labels)), np.uint64)
    words = records.shape[-1]
    rows = np.arange(this.rows) * (parties.name == labels.holder)
    records[:, :, 0] = _keys(this, _capped(this, distances), rows, words)
    if labels.values is not None:
        records[:, :, 1] = ring.shift_left(labels.values, 0, words)
    limits = ring.from_floats(np.full(len(distances), this.limit), words)
    return Candidates(records, ring.shift_left(limits, this.row_bits, words))


def nominated_rows(
    parties: Parties, this: Pass, labels: Labels, distances: Floats, buckets: Buckets
) -> Candidates:
    """Make each party's nearest rows candidates, with the others' distances fetched into shares.

    Inputs: each party gives its partial distances, and the label party its labels.
    Learns: each gets shares, and sees only uniform bytes whose number is public: not which rows
        another nominated, nor how many, nor any distance.
    Follows: the threshold algorithm of Fagin, Lotem and Naor, "Optimal Aggregation Algorithms for
        Middleware" (2001), at a fixed depth, with cuckoo-batched 1-of-N OT for its look-ups.
    """
    nominees = buckets.nominate(distances)
    sessions = {peer: Session.on(parties.channels[peer]) for peer in sorted(parties.channels)}
    slots, size = nominees.slots.reshape(-1), len(buckets.members)
    requests = {peer: fetch.request(session, slots, size) for peer, session in sessions.items()}

    own = _capped(this, distances)
    cap = ring.from_floats(np.array(this.cap), own.shape[-1])
    queries, is_empty = np.arange(len(own)), nominees.rows < 0
    lists = {name: _List(this, labels, len(own)) for name in parties.names}
    lists[parties.name].add(
        np.where(is_empty[..., None], cap, own[queries[:, None], nominees.rows])
    )
    if labels.values is not None:
        lists[parties.name].add_labels(labels.values[nominees.rows])
    bounds = _threshold(this, distances, own, nominees, record_shape(this, labels)[1])

    # A row counts only in the list of the last party that nominated it, so earlier parties
    # are told that our nominees are infinitely far.
    for is_earlier in (False, True):
        peers = [peer for peer in sessions if (peer < parties.name) == is_earlier]
        if peers and is_earlier:
            own[np.nonzero(~is_empty)[0], nominees.rows[~is_empty]] = cap
        for peer in peers:
            fields = _fields(this, labels, parties.name)
            entries = fields.pack([own] if labels.values is None else [own, labels.values])
            tables = fetch.Tables(
                entries.reshape(-1, fields.words),
                buckets.members,
                starts=np.repeat(queries * this.rows, this.buckets),
                views=np.tile(np.arange(this.buckets), len(own)),
            )
            lists[peer].add(*fetch.respond(sessions[peer], tables, fields))
    for peer, session in sessions.items():
        lists[parties.name].add(
            *fetch.collect(session, requests[peer], _fields(this, labels, peer))
        )

    records = [
        shares.records(np.maximum(nominees.rows, 0) * (name == parties.name))
        for name, shares in lists.items()
    ]
    return Candidates(np.concatenate(records, axis=1), bounds)


class _List:
    """Our running shares of the distances and labels of one party's nominees."""

    def __init__(self, this: Pass, labels: Labels, queries: int) -> None:
        self._this = this
        self._shares = np.zeros((queries, this.buckets, *record_shape(this, labels)), np.uint64)

    def add(self, distances: Words, labels: Words | None = None) -> None:
        self._add(0, distances)
        if labels is not None:
            self.add_labels(labels)

    def add_labels(self, labels: Words) -> None:
        self._add(1, labels)

    def records(self, rows: Rows) -> Words:
        shares = self._shares
        shares[:, :, 0] = _keys(self._this, shares[:, :, 0], rows, shares.shape[-1])
        return shares

    def _add(self, field: int, numbers: Words) -> None:
        total = self._shares[:, :, field]
        total[:] = ring.add(
            total, ring.shift_left(numbers, 0, total.shape[-1]).reshape(total.shape)
        )


def _fields(this: Pass, labels: Labels, sender: str) -> fetch.Fields:
    has_labels = labels.bits and sender == labels.holder
    return fetch.Fields([this.distance_bits, labels.bits] if has_labels else [this.distance_bits])


def _capped(this: Pass, distances: Floats) -> Words:
    """[query, term, row] floats as [query, row, word] integers, none above the cap."""
    words = ring.words_for(this.distance_bits)
    capped = ring.from_floats(np.minimum(distances[:, 0], this.cap), words)
    if distances.shape[1] == 1:
        return capped
    rests = np.where(distances[:, 0] < this.cap, distances[:, 1], 0)
    return ring.add(capped, ring.from_floats(rests, words))


def _keys(this: Pass, distances: Words, rows: Rows, words: int) -> Words:
    keys = ring.shift_left(distances, this.row_bits, words)
    keys[..., 0] |= rows.astype(np.uint64)
    return keys


def _threshold(this: Pass, distances: Floats, own: Words, nominees: Nominees, words: int) -> Words:
    """Our part of the bound: the key of our nearest row left out, held to the limit.

    A row that all left out is at least the sum of these distances away. If exactly that far, its
    number is at least each of these rows' numbers, and so at least their mean.
    """
    queries, rows = np.arange(len(own)), nominees.first_left_out
    is_near = distances[queries, 0, rows] < this.limit
    limit = ring.from_floats(np.array(this.limit), own.shape[-1])
    nearest = np.where(is_near[:, None], own[queries, rows], limit)
    return _keys(this, nearest, is_near * (rows // this.parties), words)
