import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.binning import TOO_MUCH_TO_MERGE
from fedwarren.jobs.spec.binning import BinningJob
from fedwarren.workers.protocols.binning.bins import FeatureBins
from fedwarren.workers.protocols.binning.merging import merge
from tests.binning.running import run, split
from tests.support.binning_oracle import best_merge, chi_merge

# Non-events, events and unlabelled rows. Small counts give ties and bins of one class.
fine_bins = st.lists(
    st.tuples(*[st.integers(0, 3) | st.integers(0, 60)] * 2, st.integers(0, 2)).filter(any),
    min_size=1,
    max_size=9,
)
limits = st.tuples(st.sampled_from([0, 0.05, 0.2, 0.7]), st.none() | st.integers(1, 5))
MISSING_BIN = (1, 1, 0)


def starts_of(method, fine, min_share, max_bins):
    fields = {"merge": method, "min_share": min_share, "max_bins": max_bins}
    job = BinningJob(kind="binning", parties=["a", "b"], dataset="d", label="y", **fields)
    feature = FeatureBins(name="x", cuts=list(range(len(fine) - 1)))
    groups = merge(job, feature, np.array([MISSING_BIN, *fine]))
    return np.flatnonzero(np.diff(groups, prepend=-1)).tolist()


def for_oracle(fine, min_share, max_bins):
    rows = sum(map(sum, fine)) + sum(MISSING_BIN)
    return [(sum(b), b[1], b[0]) for b in fine], round(min_share * rows, 9), max_bins or len(fine)


def iv_of(fine, starts, totals):
    merged = np.add.reduceat(fine, starts).tolist()
    return sum(best_merge("best", [(1, b[1], b[0])], 0, 1, totals)[0] for b in merged)


@settings(max_examples=300)
@given(fine_bins, limits, st.sampled_from(["monotonic", "peak", "valley", "best"]))
def test_a_shaped_merge_is_as_good_as_the_best_of_all_merges(fine, limit, shape):
    totals = 1 + sum(b[1] for b in fine), 1 + sum(b[0] for b in fine)
    bins, fewest, most = for_oracle(fine, *limit)
    _, wanted = best_merge(shape, bins, fewest, most, totals)
    starts = starts_of(shape, fine, *limit)
    assert iv_of(fine, starts, totals) == pytest.approx(iv_of(fine, wanted, totals), abs=1e-10)
    # Given only these bins, the oracle keeps them all, so they have the shape and fit the limits.
    merged = np.add.reduceat(bins, starts).tolist()
    assert best_merge(shape, merged, fewest, most, totals)[1] == list(range(len(starts)))


@settings(max_examples=200)
@given(fine_bins, limits)
def test_chi_merge_joins_the_most_alike_neighbours(fine, limit):
    assert starts_of("chi", fine, *limit) == chi_merge(*for_oracle(fine, *limit))


def test_best_prefers_the_simpler_shape_on_a_tie():
    assert starts_of("best", [(30, 10, 0), (10, 30, 0), (10, 30, 0)], 0, None) == [0, 1]


def test_a_thousand_fine_bins_merge_back_into_the_steps_they_came_from():
    fine = [(100 - events, events, 0) for events in (10, 40, 70, 20) for _ in range(250)]
    assert starts_of("peak", fine, 0, None) == [0, 250, 500, 750]
    assert starts_of("best", fine, 0.05, 3) == [0, 250, 750]


def test_too_many_categories_to_merge_is_an_error_that_names_the_feature():
    frame = pd.DataFrame({"x": [f"c{n}" for n in range(5002)], "y": [0, 1] * 2501})
    with pytest.raises(FedwarrenError) as caught:
        run({"label": "y", "merge": "best"}, split(frame, 2), allow=["small-bins"])
    assert (caught.value.reason, caught.value.column) == (TOO_MUCH_TO_MERGE, "x")
