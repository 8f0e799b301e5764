"""Inputs on which other tools have gone wrong, with answers worked out by hand."""

import math

import pandas as pd
import pytest

from fedwarren.jobs.errors.binning import TOO_MANY_PAIRS
from fedwarren.workers.protocols.binning import screening
from tests.binning.running import check, column, split
from tests.support.transport import raises

GAP = math.nan


def bin_small(job, **columns):
    return check(job, split(pd.DataFrame(columns), 2), allow=["small-bins"])


def test_ties_across_parties_end_in_one_cut():
    outcomes = bin_small({"bins": 3}, x=[5, 5, 6, 5, 5, 9])
    assert column(outcomes, "bins", "upper") == [5, math.inf]
    assert column(outcomes, "bins", "count") == [4, 2]


@pytest.mark.parametrize(
    ("values", "cut", "counts"),
    [
        ([3, 8, 8], 3, [1, 2]),
        ([4, 4, 4, 4, 9], 4, [4, 1]),
        ([-math.inf, 10, 20, math.inf], 10, [2, 2]),
    ],
)
def test_two_bins_are_found_wherever_there_are_two_values(values, cut, counts):
    outcomes = bin_small({"bins": 2}, x=values)
    assert column(outcomes, "bins", "upper") == [cut, math.inf]
    assert column(outcomes, "bins", "count") == counts


def test_a_missing_value_is_in_every_table():
    outcomes = bin_small({"bins": 2}, x=[1, 2, 3, 4, GAP])
    assert column(outcomes, "bins", "bin") == [0, 1, -1]
    assert column(outcomes, "bins", "count") == [2, 2, 1]
    assert column(outcomes, "features", "missing") == [1]
    assert column(outcomes, "own_bins", "count", "b") == [0, 1, 1]
    assert column(outcomes, "binned", "x", "b") == [1, -1]


def test_a_bin_of_one_class_has_its_true_rate_and_a_finite_woe():
    outcomes = bin_small({"label": "y"}, x=[1, 2, GAP, GAP], y=[0, 1, 1, 1])
    assert column(outcomes, "bins", "event_rate")[-1] == 1
    assert column(outcomes, "bins", "woe")[-1] == pytest.approx(math.log(5 / 3))


def test_bins_with_equal_woe_stay_apart():
    outcomes = bin_small({"label": "y", "bins": 4}, x=range(1, 9), y=[0, 1] * 4)
    assert column(outcomes, "bins", "count") == [2] * 4
    assert column(outcomes, "bins", "woe") == [0] * 4


def test_an_empty_bin_in_one_feature_leaves_the_others_alone():
    table = {"u": [0, 1, 8, 9], "v": [1, 2, 3, 4], "y": [0, 1, 1, 1]}
    job = {"label": "y", "bins": 3, "ranges": {"u": [0, 9], "v": [1, 4]}}
    together = bin_small(job, **table)
    alone = [bin_small(job | {"features": [name]}, **table) for name in "uv"]
    assert column(together, "features", "iv") == [column(o, "features", "iv")[0] for o in alone]
    assert together["a"].facts["dropped_cuts"] == {"u": [6]}


def test_a_bin_without_labelled_rows_has_no_rate_and_a_woe_of_zero():
    outcomes = bin_small({"label": "y", "bins": 2}, x=[1, 2, 3, 4], y=[0, 1, GAP, GAP])
    assert column(outcomes, "bins", "event_rate") == [0.5, None]
    assert column(outcomes, "bins", "woe") == [0, 0]


def test_max_corr_refuses_too_many_features_of_those_that_reach_it(monkeypatch):
    monkeypatch.setattr(screening, "MOST_CORRELATED", 2)
    columns = {"x": [1, 2, 3, 4], "y": [1, 3, 2, 4], "z": [1, GAP, GAP, 2], "bad": [0, 1, 0, 1]}
    select = {"min_iv": 0, "max_corr": 0.9}
    bin_small({"label": "bad", "select": select | {"max_missing": 0.1}}, **columns)
    with raises(TOO_MANY_PAIRS):
        bin_small({"label": "bad", "select": select}, **columns)
