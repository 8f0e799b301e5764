"""Fetching many rows of the peer's table into shares, without showing which. It is sent once.

Inputs: the sender gives tables. For each table, the receiver gives a slot in each bucket, or the
    spare slot. No row is named in two buckets.
Learns: for each bucket, both get additive shares of each field of the named row, or of zero. The
    sender sees only transfers. The receiver sees every row under a pad that it cannot compute.
    Both see the shapes.
Follows: the share translation of Chase, Ghosh and Poburinnaya, "Secret-Shared Shuffle" (2020), on
    the trees of Ferret's multi-point OT. docs/protocol-knn.md has the argument.

Each bucket has a tree, with a leaf v for each slot. Row j goes out as

    entry[j] + H(v1) + H(v2) + H(v3) + H(delta ^ v1 ^ v2 ^ v3)

over its three buckets. The receiver has every leaf, but v ^ delta for the one that it named. So
it lacks the last term for the other rows, and H(v) for its own. That H(v) is part of the sum of
the bucket's hashes, and minus that sum is the sender's share.

The receiver calls `request`, the sender `respond`, and the receiver `collect`. Only the last two
wait, so parties may fetch from each other at once.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fedwarren.workers.mpc.cuckoo import CHOICES
from fedwarren.workers.mpc.fetch_loops import add_hashes, join_leaves, pick, seal
from fedwarren.workers.mpc.fields import Fields
from fedwarren.workers.mpc.ot import Session
from fedwarren.workers.mpc.parameters import (
    BUCKET_TURNS_SEED,
    FETCH_LEAVES,
    FETCH_LEAVES_PER_MESSAGE,
)
from fedwarren.workers.mpc.prg import Prg, Words
from fedwarren.workers.mpc.trees import depth_for, path_bits
from fedwarren.workers.mpc.tweaked_hash import TweakedHash

Indices = NDArray[np.int64]


class Layout:
    """Every row in three buckets, one in each third of them, and in the same slot of each.

    Rows are dealt in runs as wide as a third. Each run is a slot, and is turned in each third by a
    public amount that looks random. So a slot's leaves meet their rows without a look-up.
    Any other number of `choices` works alike. With one for each bucket, any rows can be fetched.
    """

    def __init__(self, rows: int, buckets: int, choices: int = CHOICES) -> None:
        self.rows, self.buckets, self.width = rows, buckets, buckets // choices
        # This slot, after the last, is the spare one.
        self.slots = -(-rows // self.width)
        noise = np.empty((self.slots, choices), np.uint64)
        Prg(BUCKET_TURNS_SEED).fill(noise)
        self.turns = (noise % np.uint64(self.width)).astype(np.int64)

    def buckets_of(self, rows: Indices) -> Indices:
        """Each row's three buckets, on a new last axis."""
        turned = (rows[..., None] + self.turns[rows // self.width]) % self.width
        return turned + np.arange(0, self.buckets, self.width)

    @property
    def transfers(self) -> int:
        """The OTs that one table takes."""
        return self.buckets * depth_for(self.slots + 1)

    def groups(self, tables: int) -> Iterator[slice]:
        """The tables whose trees are grown together."""
        step = max(1, FETCH_LEAVES // (self.slots * self.buckets))
        return (slice(start, min(start + step, tables)) for start in range(0, tables, step))

    def runs(self, tables: int, blocks: int) -> Iterator[slice]:
        """The slots of a group's tables that go in each message."""
        step = max(1, FETCH_LEAVES_PER_MESSAGE // (tables * self.buckets * blocks))
        return (slice(at, min(at + step, self.slots)) for at in range(0, self.slots, step))


@dataclass(frozen=True, repr=False)
class Request:
    """What the receiver keeps between `request` and `collect`. Each starts [table, bucket]."""

    rows: Indices
    slots: Indices
    transfers: Words


def request(session: Session, layout: Layout, rows: Indices) -> Request:
    """Name one of each bucket's rows, or -1 for none: [table, bucket]."""
    slots = np.where(rows < 0, layout.slots, rows // layout.width)
    paths = path_bits(slots.reshape(-1), layout.slots + 1).reshape(*slots.shape, -1)
    return Request(rows, slots, session.receive_correlated(paths))


def respond(session: Session, layout: Layout, entries: Words, fields: Fields) -> list[Words]:
    """Send [table, row, word] entries, padded, and return our shares of each field."""
    channel, depth = session.channel, depth_for(layout.slots + 1)
    transfers = session.send_correlated(len(entries), layout.buckets, depth)
    sums = np.empty((len(entries), layout.buckets, fields.words), np.uint64)
    for group in layout.groups(len(entries)):
        paths = transfers[group].reshape(-1, depth, 2)
        leaves = session.sender_trees.send(channel, session.delta, paths, layout.slots + 1)
        runs = _pads(session.sender_hash, layout, fields, leaves, session.delta, sums[group])
        for run, pads in runs:
            message = np.empty(_message_words(pads, fields) + 1, np.uint64)
            seal(entries[group], run.start, pads, fields.top_bits, fields.bits, message)
            channel.send("fetch/entries", message[:-1])
    return fields.unpack(fields.subtract(np.zeros_like(sums), sums))


def collect(session: Session, layout: Layout, asked: Request, fields: Fields) -> list[Words]:
    """Take in the padded tables, and return our shares of each field, [table, bucket, word]."""
    channel, depth = session.channel, asked.transfers.shape[2]
    # We pad as the sender does. With delta in a named leaf, that gives its row's last term.
    no_delta = np.zeros(2, np.uint64)
    sums, padded, own_pads = np.zeros((3, *asked.rows.shape, fields.words), np.uint64)
    for group in layout.groups(len(sums)):
        slots, paths = asked.slots[group].reshape(-1), asked.transfers[group].reshape(-1, depth, 2)
        leaves = session.receiver_trees.receive(channel, slots, paths, layout.slots + 1)
        runs = _pads(session.receiver_hash, layout, fields, leaves, no_delta, sums[group])
        for run, pads in runs:
            message = channel.receive("fetch/entries", np.uint64, (_message_words(pads, fields),))
            rows = asked.rows[group]
            pick(message, fields.bits, run.start, pads, rows, padded[group], own_pads[group])
    return fields.unpack(fields.add(fields.subtract(padded, own_pads), sums))


def _pads(
    hasher: TweakedHash, layout: Layout, fields: Fields, leaves: Words, delta: Words, sums: Words
) -> Iterator[tuple[slice, Words]]:
    """Each run's pads, [word, slot, table, place]. In the end `sums` has each bucket's sum."""
    tables, blocks = len(sums), -(-fields.words // 2)
    totals = np.zeros((fields.words, tables * layout.buckets), np.uint64)
    carries = np.empty(tables * layout.buckets, np.uint64)
    for run in layout.runs(tables, blocks):
        turns = layout.turns[run]
        joined = np.empty((len(turns), tables, layout.width, 2), np.uint64)
        join_leaves(leaves[run].reshape(-1), turns, delta, joined)
        hashes = hasher.stretch(blocks, leaves[run]).reshape(blocks, -1)
        covers = hasher.stretch(blocks, joined).reshape(blocks, -1)
        pads = np.zeros((fields.words, *joined.shape[:3]), np.uint64)
        add_hashes(hashes, covers, turns, fields.top_bits, carries, pads, totals)
        yield run, pads
    sums[:] = totals.T.reshape(sums.shape)


def _message_words(pads: Words, fields: Fields) -> int:
    return -(-int(pads[0].size) * fields.bits // 64)
