import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching

from fedwarren.workers.mpc import cuckoo


def all_fit(candidates, buckets):
    graph = np.zeros((len(candidates), buckets), bool)
    np.put_along_axis(graph, candidates, True, axis=1)
    return (maximum_bipartite_matching(csr_array(graph), "column") >= 0).all()


@given(st.integers(0, 300), st.integers(1, 200), st.integers(0, 2**32))
def test_the_table_holds_the_longest_run_of_first_items_that_fits(items, buckets, seed):
    candidates = np.random.default_rng(seed).integers(buckets, size=(items, 3), dtype=np.int32)

    occupant, placed = cuckoo.place(candidates, buckets)

    full = np.flatnonzero(occupant != cuckoo.EMPTY)
    assert sorted(occupant[full]) == list(range(placed))
    assert (candidates[occupant[full]] == full[:, None]).any(axis=1).all()
    assert placed == items or not all_fit(candidates[: placed + 1], buckets)


def test_items_after_the_first_failure_stay_out_though_they_would_fit():
    candidates = np.array([[0, 1, 2]] * 4 + [[3, 4, 5]], np.int32)

    occupant, placed = cuckoo.place(candidates, 6)

    assert placed == 3
    assert list(occupant[3:]) == [cuckoo.EMPTY] * 3


@pytest.mark.parametrize("bucket", [-1, 3])
def test_a_candidate_outside_the_table_is_refused(bucket):
    with pytest.raises(ValueError, match="outside"):
        cuckoo.place(np.array([[0, 1, bucket]], np.int32), 3)
