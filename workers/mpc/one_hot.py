"""Turning a small shared number into shared 0/1 indicators."""

import numpy as np

from fedwarren.workers.mpc import fetch
from fedwarren.workers.mpc.ot import Session
from fedwarren.workers.mpc.prg import Words


def one_hot(session: Session, shares: Words, bits: int, count: int, width: int) -> Words:
    """For each number, whether it is 0, 1, ... `count` - 1, on a new last axis, in two trips.

    Inputs: each party gives its shares of numbers in the ring of `bits` bits, one word each and
        without an axis for words.
    Learns: each gets shares of the indicators in the ring of `width` bits, and sees the shape.
    Follows: the table look-up of Dessouky et al., "Pushing the Communication Barrier in Secure
        Computation using Lookup Tables" (2017): one party turns the table by its share, and the
        other fetches at its own.
    """
    size, fields = 1 << bits, fetch.Fields([width] * count)
    own = (shares.reshape(-1) % size).astype(np.int64)
    if session.channel.is_first:
        entries = fields.pack(list(np.eye(count, size, dtype=np.uint64)[..., None]))
        turned = (np.add.outer(np.arange(size), np.arange(size)) % size).astype(np.int32)
        tables = fetch.Tables(entries, turned, starts=np.zeros_like(own), views=own)
        indicators = fetch.respond(session, tables, fields)
    else:
        indicators = fetch.collect(session, fetch.request(session, own, size), fields)
    return np.concatenate(indicators, axis=1).reshape(*shares.shape, count)
