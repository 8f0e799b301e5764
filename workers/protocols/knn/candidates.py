"""Shares of the rows that may be a query's neighbours, and of a bound on all the others.

Each party *nominates* the rows that are nearest by its own columns, one to a bucket. A nominee's
pooled distance is the sum of every party's distance to it, which the nominating party fetches into
shares. A row's *key* is that sum with the row's number below it, so that no two keys tie. The *cap*
stands for an infinite distance: a candidate that has it from any party never counts as a neighbour.
"""

from dataclasses import dataclass

import numpy as np

from fedwarren.workers.mpc import fetch, ring
from fedwarren.workers.mpc.channel import Parties
from fedwarren.workers.mpc.fields import Fields
from fedwarren.workers.mpc.ot import Session
from fedwarren.workers.mpc.prg import Words
from fedwarren.workers.protocols.knn.features import Floats, Rows
from fedwarren.workers.protocols.knn.nominate import Nominees, nominate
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


def record_shape(knn_pass: Pass, labels: Labels) -> tuple[int, int]:
    """A candidate's fields, and the words in each."""
    return 2 if labels.bits else 1, ring.words_for(max(knn_pass.key_bits, labels.bits))


def all_rows(parties: Parties, knn_pass: Pass, labels: Labels, distances: Floats) -> Candidates:
    """Make every row a candidate. A party's own distances are its shares, so nothing is sent."""
    records = np.zeros((len(distances), knn_pass.rows, *record_shape(knn_pass, labels)), np.uint64)
    words = records.shape[-1]
    rows = np.arange(knn_pass.rows) * (parties.name == labels.holder)
    records[:, :, 0] = _keys(knn_pass, _capped(knn_pass, distances), rows, words)
    if labels.values is not None:
        records[:, :, 1] = ring.shift_left(labels.values, 0, words)
    limits = ring.from_floats(np.full(len(distances), knn_pass.limit), words)
    return Candidates(records, ring.shift_left(limits, knn_pass.row_bits, words))


def nominated_rows(
    parties: Parties, knn_pass: Pass, labels: Labels, distances: Floats, layout: fetch.Layout
) -> Candidates:
    """Make each party's nearest rows candidates, with the others' distances fetched into shares.

    Inputs: each party gives its partial distances, and the label party its labels.
    Learns: each gets shares, and sees only uniform bytes whose number is public: not which rows
        another nominated, nor how many, nor any distance.
    Follows: the threshold algorithm of Fagin, Lotem and Naor, "Optimal Aggregation Algorithms for
        Middleware" (2001), at a fixed depth, with `fetch` for its look-ups.
    """
    nominees = nominate(layout, distances)
    sessions = {peer: Session.on(parties.channels[peer]) for peer in sorted(parties.channels)}
    for session in sessions.values():
        session.reserve(len(distances) * layout.transfers)
    requests = {
        peer: fetch.request(session, layout, nominees.rows) for peer, session in sessions.items()
    }

    # Our own nominees start from our distances to them. An empty bucket gets the cap.
    own = _capped(knn_pass, distances)
    cap = ring.from_floats(np.array(knn_pass.cap), own.shape[-1])
    queries, is_empty = np.arange(len(own)), nominees.rows < 0
    lists = {name: _NomineeShares(knn_pass, labels, len(own)) for name in parties.names}
    our_list = lists[parties.name]
    our_list.add(np.where(is_empty[..., None], cap, own[queries[:, None], nominees.rows]))
    if labels.values is not None:
        our_list.add_labels(labels.values[nominees.rows])
    bounds = _threshold(knn_pass, distances, own, nominees, record_shape(knn_pass, labels)[1])

    # A row that several parties nominate must count once, and it does in the last one's list: we
    # offer later parties our true distances, and earlier ones the cap for each of our nominees.
    for is_earlier in (False, True):
        peers = [peer for peer in sessions if (peer < parties.name) == is_earlier]
        if peers and is_earlier:
            own[np.nonzero(~is_empty)[0], nominees.rows[~is_empty]] = cap
        for peer in peers:
            fields = _fields(knn_pass, labels, parties.name)
            entries = fields.pack([own] if labels.values is None else [own, labels.values])
            lists[peer].add(*fetch.respond(sessions[peer], layout, entries, fields))
    for peer, session in sessions.items():
        fields = _fields(knn_pass, labels, peer)
        our_list.add(*fetch.collect(session, layout, requests[peer], fields))

    # Only the party that nominated a row knows its number, so the others' shares of that are 0.
    records = [
        shares.records(np.maximum(nominees.rows, 0) * (name == parties.name))
        for name, shares in lists.items()
    ]
    return Candidates(np.concatenate(records, axis=1), bounds)


class _NomineeShares:
    """Our running shares of the distances and labels of one party's nominees."""

    def __init__(self, knn_pass: Pass, labels: Labels, queries: int) -> None:
        self._pass = knn_pass
        shape = (queries, knn_pass.buckets, *record_shape(knn_pass, labels))
        self._shares = np.zeros(shape, np.uint64)

    def add(self, distances: Words, labels: Words | None = None) -> None:
        self._add(0, distances)
        if labels is not None:
            self.add_labels(labels)

    def add_labels(self, labels: Words) -> None:
        self._add(1, labels)

    def records(self, rows: Rows) -> Words:
        shares = self._shares
        shares[:, :, 0] = _keys(self._pass, shares[:, :, 0], rows, shares.shape[-1])
        return shares

    def _add(self, field: int, numbers: Words) -> None:
        total = self._shares[:, :, field]
        total[:] = ring.add(
            total, ring.shift_left(numbers, 0, total.shape[-1]).reshape(total.shape)
        )


def _fields(knn_pass: Pass, labels: Labels, sender: str) -> Fields:
    """What the sender's entries hold: a distance and, at the label party, any label."""
    label = [labels.bits] if labels.bits and sender == labels.holder else []
    return Fields([knn_pass.distance_bits, *label])


def _capped(knn_pass: Pass, distances: Floats) -> Words:
    """[query, term, row] floats as [query, row, word] integers, none above the cap."""
    words = ring.words_for(knn_pass.distance_bits)
    nearest = np.minimum(distances[:, 0], knn_pass.cap)
    if words == 1:  # the cap leaves a bit for the sign, and signed numbers convert much faster
        capped = nearest.astype(np.int64).view(np.uint64)[..., None]
    else:
        capped = ring.from_floats(nearest, words)
    if distances.shape[1] == 1:
        return capped
    rests = np.where(distances[:, 0] < knn_pass.cap, distances[:, 1], 0)
    return ring.add(capped, ring.from_floats(rests, words))


def _keys(knn_pass: Pass, distances: Words, rows: Rows, words: int) -> Words:
    """Put the rows' numbers below the distances. Both may be shares."""
    keys = ring.shift_left(distances, knn_pass.row_bits, words)
    keys[..., 0] |= rows.astype(np.uint64)
    return keys


def _threshold(
    knn_pass: Pass, distances: Floats, own: Words, nominees: Nominees, words: int
) -> Words:
    """Our part of the bound: the key of our nearest row left out, held to the limit.

    A row that all left out is at least the sum of these distances away. If exactly that far, its
    number is at least each of these rows' numbers, and so at least their mean.
    """
    queries, rows = np.arange(len(own)), nominees.first_left_out
    is_near = distances[queries, 0, rows] < knn_pass.limit
    limit = ring.from_floats(np.array(knn_pass.limit), own.shape[-1])
    nearest = np.where(is_near[:, None], own[queries, rows], limit)
    return _keys(knn_pass, nearest, is_near * (rows // knn_pass.parties), words)
