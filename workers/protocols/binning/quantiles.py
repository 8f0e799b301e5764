"""Equal-frequency cuts of the pooled columns."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fedwarren.workers.mpc.pool import Pool
from fedwarren.workers.mpc.prg import Bits, Words
from fedwarren.workers.protocols.binning.bins import FeatureBins, Features, Floats, Ints
from fedwarren.workers.protocols.binning.floor import apply_floor
from fedwarren.workers.protocols.binning.plan import Plan
from fedwarren.workers.protocols.binning.search import (
    bracket_by_counts,
    bracket_by_positions,
    locate_hidden_cuts,
)
from fedwarren.workers.protocols.binning.sorted_column import (
    AFTER_ALL,
    BEFORE_ALL,
    SortedColumn,
    sort_in_batches,
    to_values,
)


class OwnEdges(NamedTuple):
    """For each cut of a feature, the keys of a party's own values on either side of it."""

    last: Words
    following: Words

    def stand_in_cuts(self) -> Floats:
        """Cuts that put the party's own rows where the real ones do."""
        just_below = np.nextafter(to_values(self.following), -np.inf)
        return np.where(self.following == AFTER_ALL, np.inf, just_below)


def find_edges(
    pool: Pool, plan: Plan, columns: Sequence[SortedColumn], bins: Sequence[int]
) -> list[OwnEdges]:
    """Find where each feature's bins end in this party's own column.

    Inputs: each party gives its sorted columns.
    Learns: everyone gets each pooled column's size and how many of its values lie below and at
        each quantile, and with three or more parties the value there. No cut is announced.
    Follows: CN112100678B for two parties; see `bracket_by_positions` and `bracket_by_counts`.
    """
    totals = pool.add("binning/present", np.array([column.size for column in columns]))
    ranks = [_ranks(total, wanted, plan.floor) for total, wanted in zip(totals, bins, strict=True)]
    if len(plan.rows) == 2:
        brackets = bracket_by_positions(pool, columns, ranks, totals, min(plan.rows))
    else:
        brackets = bracket_by_counts(pool, columns, ranks, sum(plan.rows))
    pooled = pool.add_each("binning/brackets", [np.stack(bracket) for bracket in brackets])

    edges = []
    for column, own, (below, up_to), rank, total in zip(
        columns, brackets, pooled, ranks, totals, strict=True
    ):
        is_lower = _is_lower_nearer(rank, below, up_to, total)
        kept = apply_floor(np.where(is_lower, below, up_to), total, plan.floor)
        edges.append(_edges_at(column, np.where(is_lower, own.below, own.up_to)[kept]))
    return edges


def own_cuts(column: SortedColumn, bins: int, floor: int) -> Floats:
    """The cuts of a column that one party holds whole. Nothing is sent."""
    rank, total = _ranks(column.size, bins, floor), column.size
    below, up_to = column.below(column.values[rank - 1]), column.up_to(column.values[rank - 1])
    gaps = np.where(_is_lower_nearer(rank, below, up_to, total), below, up_to)
    return to_values(column.keys_at(gaps[apply_floor(gaps, total, floor)] - 1))


def publish_cuts(pool: Pool, edges: Sequence[OwnEdges], bins: int) -> list[Floats]:
    """Announce the cuts that passed the floor.

    Inputs: each party gives its last value in each bin.
    Learns: everyone gets the largest of them, which is the cut, but not whose it is.
    Follows: see `Pool.largest`.
    """
    keys = np.full((len(edges), bins - 1), BEFORE_ALL)
    for row, edge in zip(keys, edges, strict=True):
        row[: len(edge.last)] = edge.last
    cuts = to_values(pool.largest("binning/cuts", keys.ravel())).reshape(keys.shape)
    return [row[: len(edge.last)] for row, edge in zip(cuts, edges, strict=True)]


def stand_ins_for(
    pool: Pool,
    dataset: Features,
    features: Sequence[FeatureBins],
    lasts: list[Words],
    most_rows: int,
) -> list[Floats]:
    """Find cuts that put another dataset's rows where the unpublished ones would.

    Inputs: each of two parties gives that dataset, and its last value up to each hidden cut.
    Learns: both get how many of each party's rows lie up to each cut, but not the cut.
    Follows: see `locate_hidden_cuts`.
    """
    edges: list[OwnEdges] = []
    for batch, columns in sort_in_batches(dataset, features, most_rows):
        edges += map(_edges_at, columns, locate_hidden_cuts(pool, columns, lasts[batch], most_rows))
    return [edge.stand_in_cuts() for edge in edges]


def _is_lower_nearer(rank: Ints, below: Ints, up_to: Ints, total: int) -> Bits:
    """The nearest gap is at one end of the run that holds the rank, but not of the column."""
    is_lower: Bits = (below > 0) & ((rank - below <= up_to - rank) | (up_to == total))
    return is_lower


def _ranks(total: int, wanted: int, floor: int) -> Ints:
    bins = min(wanted, max(1, total // floor))
    return np.arange(1, bins) * (total - 1) // bins + 1


def _edges_at(column: SortedColumn, positions: Ints) -> OwnEdges:
    return OwnEdges(column.keys_at(positions - 1), column.keys_at(positions))
