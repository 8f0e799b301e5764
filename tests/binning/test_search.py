"""The search between two parties, in the clear so that every rank can be tried."""

import numpy as np
import pytest

from fedwarren.workers.mpc.pool import Pool
from fedwarren.workers.protocols.binning.search import bracket_by_positions
from fedwarren.workers.protocols.binning.sorted_column import SortedColumn
from tests.support.parties import run_parties


def brackets(columns, ranks):
    sizes = [len(values) for values in columns.values()]

    def play(parties):
        own, pool = [SortedColumn(columns[parties.name])], Pool(parties, in_clear=True)
        return bracket_by_positions(pool, own, [ranks], np.array([sum(sizes)]), min(sizes))[0]

    return run_parties("ab", play)


@pytest.mark.parametrize("sizes", [(2, 3), (38, 39), (39, 90), (507, 506), (507, 900), (2000, 40)])
@pytest.mark.parametrize("distinct", [3, 200, 10**9])
def test_every_rank_is_bracketed_with_wide_steps_and_with_narrow_ones(sizes, distinct):
    rng = np.random.default_rng(0)
    drawn = (np.sort(rng.integers(0, distinct, size)).astype(float) for size in sizes)
    columns = dict(zip("ab", drawn, strict=True))
    pooled = np.sort(np.concatenate(list(columns.values())))
    for party, (below, up_to) in brackets(columns, np.arange(len(pooled)) + 1).items():
        assert np.array_equal(below, (columns[party] < pooled[:, None]).sum(axis=1))
        assert np.array_equal(up_to, (columns[party] <= pooled[:, None]).sum(axis=1))


@pytest.mark.parametrize("rank", range(1, 76, 3))
def test_the_outcomes_follow_from_the_brackets(rank, monkeypatch):
    seen, compare = [], Pool.first_is_less

    def recording(pool, keys):
        outcomes = compare(pool, keys)
        if pool.channel.is_first:
            seen.append(outcomes.tolist())
        return outcomes

    monkeypatch.setattr(Pool, "first_is_less", recording)
    rng = np.random.default_rng(rank)
    columns = {party: np.sort(rng.integers(0, 30, 38)).astype(float) for party in "ab"}
    value, views = np.sort(np.concatenate(list(columns.values())))[rank - 1], []
    # Either party's other values may all lie beyond the other's.
    for spread in ({"a": 1, "b": 100}, {"a": 100, "b": 1}):
        brackets({p: (own - value) * spread[p] for p, own in columns.items()}, np.array([rank]))
        views.append(seen.copy())
        seen.clear()
    assert views[0] == views[1] != []
