import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fedwarren.workers.protocols.binning import sorted_column
from tests.binning.running import check, column, loans, run, split

LOANS = {"id": "customer", "label": "bad"}
EVERYTHING = LOANS | {
    "special": {"late": [-7, -9], "job": ["unknown", "diver"]},
    "cuts": {"age": [17, 25, 25.5, 40, 60, 78]},
    "select": {"min_iv": 0.01, "max_corr": 0.5, "top": 2},
    "compare": "later",
}
AWKWARD = [-np.inf, -1.7e308, -1.0, -5e-324, -0.0, 0.0, 5e-324, 0.1, 1.0, 2.0, np.inf, np.nan]


def awkward_parties(fewest, most):
    cell = st.sampled_from(AWKWARD) | st.integers(0, 3).map(float) | st.floats()
    return st.lists(st.lists(cell, max_size=40), min_size=fewest, max_size=most)


def as_frames(columns):
    return [pd.DataFrame({"x": np.array(values, float)}) for values in columns]


@settings(max_examples=40)
@given(awkward_parties(2, 2), st.integers(1, 12), st.booleans())
def test_two_parties_get_the_pooled_bins_of_any_values(columns, bins, small):
    check({"bins": bins}, as_frames(columns), allow=["small-bins"] * small)


@settings(max_examples=12)
@given(awkward_parties(3, 5), st.integers(1, 12))
def test_more_parties_get_the_pooled_bins_of_any_values(columns, bins):
    check({"bins": bins}, as_frames(columns), allow=["small-bins"])


@given(awkward_parties(4, 4), st.integers(1, 8), st.sampled_from(["secure", "clear"]))
def test_unpublished_cuts_bin_both_datasets_as_published_ones_do(columns, bins, protocol):
    job = {"bins": bins, "publish_cuts": False, "compare": "later", "protocol": protocol}
    check(job, as_frames(columns[:2]), as_frames(columns[2:]), allow=["small-bins"])


@settings(max_examples=15)
@given(st.integers(0, 999), st.lists(st.integers(-1, 21), max_size=15), st.integers(2, 3))
def test_given_cuts_keep_the_floor(seed, cuts, parties):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"x": rng.integers(0, 20, 70), "z": rng.integers(0, 9, 70)})
    check({"cuts": {"x": cuts}, "ranges": {"z": [0, 8]}}, split(frame, parties))


@pytest.mark.parametrize("parties", [2, 3, 5])
@pytest.mark.parametrize("merge", ["none", "chi", "best"])
def test_a_job_with_every_field_gives_the_pooled_tables(parties, merge):
    frame = loans(1500)
    frame["bad"] = frame["bad"].mask(frame.index % 7 == 0)
    check(EVERYTHING | {"merge": merge}, split(frame, parties), split(loans(400, 1), parties))


@pytest.mark.parametrize(
    "fields",
    [
        {"merge": "monotonic", "encode": "woe"},
        {"merge": "peak", "max_bins": 3},
        {"merge": "valley", "min_share": 0.15},
        {"merge": "chi", "max_bins": 2, "bins": 40},
        {"merge": "best", "publish_cuts": False},
        {"protocol": "clear"},
        {"ranges": {"income": [0, 100_000]}, "categorical": ["late"]},
        {"select": {"max_missing": 0.1, "min_iv": 0}},
        {"bins": 100},
        {"bins": 1},
    ],
    ids=str,
)
def test_each_option_gives_the_pooled_tables(fields):
    check(EVERYTHING | fields, split(loans(1500), 2), split(loans(400, 1), 2))


@pytest.mark.parametrize(("limit", "kept"), [(1, 4), (0.99, 2), (0, 2)])
def test_copies_of_a_feature_are_correlated_fully_and_a_constant_not_at_all(limit, kept):
    frame = loans(300)[["age", "bad"]].assign(
        copy=lambda f: f["age"], third=lambda f: f["age"], one=1
    )
    outcomes = check({"label": "bad", "select": {"min_iv": 0, "max_corr": limit}}, split(frame, 3))
    assert sum(column(outcomes, "features", "selected")) == kept


@pytest.mark.parametrize("min_iv", [0, 99])
def test_max_corr_copes_with_one_feature_or_none(min_iv):
    job = {"label": "bad", "features": ["age"], "select": {"min_iv": min_iv, "max_corr": 0.5}}
    check(job, split(loans(300), 3))


def test_a_thousand_bins_give_the_pooled_tables():
    job = {"features": ["spending", "age"], "bins": 1000, "ranges": {"age": [0, 100]}}
    check(job | {"label": "bad"}, split(loans(1500), 2), allow=["small-bins"])


def test_a_job_with_no_label_counts_rows_and_leaves_the_rest_null():
    outcomes = check({"id": "customer", "select": {"max_missing": 0.1}}, split(loans(300), 2))
    assert set(column(outcomes, "bins", "woe")) == {None}
    assert column(outcomes, "features", "selected") == [False, *[True] * 5]


@pytest.mark.parametrize("sizes", [(0, 300), (300, 0), (1, 299), (0, 1, 299), (150, 150, 0)])
def test_empty_and_one_row_parties_take_part(sizes):
    frame, ends = loans(300), np.cumsum([0, *sizes])
    parts = [frame.iloc[ends[at] : ends[at + 1]] for at in range(len(sizes))]
    check(EVERYTHING | {"merge": "best"}, parts, parts[::-1], allow=["small-bins"] * (1 in sizes))
    check({"id": "customer", "compare": "later"}, parts, parts[::-1])


@pytest.mark.parametrize("shards", [2, 9])
def test_shards_change_no_result(shards):
    parts, later = split(loans(600), 2), split(loans(200, 1), 2)
    whole, pieces = (run(EVERYTHING | {"shards": n}, parts, later) for n in (1, shards))
    assert whole == pieces


@pytest.mark.parametrize(("parties", "published"), [(2, True), (2, False), (3, True)])
def test_columns_that_do_not_fit_in_memory_give_the_same_tables(parties, published, monkeypatch):
    monkeypatch.setattr(sorted_column, "MOST_SORTED_VALUES", 1000)
    frame = loans(600)
    frame.loc[:300, "income"] = np.nan
    # The small party could hold all five columns at once, and the others could not.
    parts = [frame[:100], *split(frame[100:], parties - 1)]
    job = {"label": "bad", "publish_cuts": published, "compare": "later", "special": {"late": [-9]}}
    check(job, parts, split(loans(1100, 1), parties))
