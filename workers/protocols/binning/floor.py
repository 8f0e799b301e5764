"""The floor on bin size: dropping cuts that would set a few rows apart."""

import numpy as np

from fedwarren.workers.mpc.gates import and_bits, open_bits
from fedwarren.workers.mpc.pool import Pool
from fedwarren.workers.mpc.prg import Bits
from fedwarren.workers.protocols.binning.bins import Ints
from fedwarren.workers.protocols.binning.plan import Plan


def apply_floor(positions: Ints, total: int, floor: int) -> Bits:
    """Which cuts to keep, given how many pooled values lie up to each."""
    kept = np.zeros(len(positions), np.bool_)
    start = 0
    for index, position in enumerate(positions.tolist()):
        if position - start >= floor and total - position >= floor:
            kept[index], start = True, position
    return kept


def keep_given_cuts(pool: Pool, plan: Plan, counts: list[Ints]) -> list[Bits]:
    """Apply the floor to cuts that the job chose, without showing what lies between them.

    A job can put cuts just below and at one person's value, so even a count must stay secret
    until its bin has passed the floor.

    Inputs: each party gives its own count in each bin of each feature.
    Learns: everyone gets which cuts are kept. With a floor of one row, they get the pooled counts.
    Follows: `apply_floor` on shares. For every cut the pair works out which would be kept next,
        and then opens only the answers of the cuts that are reached.
    """
    if plan.floor == 1:
        pooled = pool.add_each("binning/given", counts)
        return [apply_floor(np.cumsum(count)[:-1], count.sum(), 1) for count in pooled]

    # Edge 0 is the start of the column, and edge k its k-th cut.
    width = max(map(len, counts))
    pairs = [np.triu_indices(len(count), 1) for count in counts]
    feature = np.repeat(np.arange(len(counts)), [len(start) for start, _ in pairs])
    start, stop = np.concatenate(pairs, axis=1)
    up_to = np.cumsum([np.pad(count, (1, width - len(count))) for count in counts], axis=1)
    inside = up_to[feature, stop] - up_to[feature, start]
    above = up_to[:, -1:] - up_to[:, :-1]

    sizes = np.concatenate([inside, above.ravel()])
    shares = pool.share_reaches("binning/given", sizes, plan.floor, sum(plan.rows) + plan.floor)
    kept = np.zeros((len(counts), width), np.bool_)
    if shares is not None:
        fills = np.zeros((len(counts), width, width), np.bool_)
        fills[feature, start, stop] = shares[: len(inside)]
        leaves_enough = shares[len(inside) :].reshape(above.shape)[feature, stop]
        is_first_to_fill = fills[feature, start, stop] ^ fills[feature, start, stop - 1]
        is_next = np.zeros_like(fills)
        is_next[feature, start, stop] = and_bits(pool.session, is_first_to_fill, leaves_enough)
        kept = _follow(pool, is_next, plan.most_bins - 1)
    kept = pool.announce("binning/kept", kept)
    return [row[1 : len(count)] for row, count in zip(kept, counts, strict=True)]


def _follow(pool: Pool, is_next: Bits, steps: int) -> Bits:
    """Walk shares of [feature, edge, next edge] from edge 0, and mark the edges reached.

    It takes as many steps as a job may have cuts, so that the rounds do not depend on the job.

    Inputs: each of the pair gives its shares.
    Learns: both get the edges reached, and nothing of those passed over.
    Follows: see `open_bits`.
    """
    features = np.arange(len(is_next))
    edge = np.zeros_like(features)
    reached = np.zeros(is_next.shape[:2], np.bool_)
    for _ in range(steps):
        opened = open_bits(pool.channel, is_next[features, edge])
        reached |= opened
        edge = np.maximum(edge, opened.argmax(axis=1))
    return reached
