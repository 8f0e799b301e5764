import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fedwarren import BinTransformer, FedwarrenError, Result
from fedwarren.workers.tables.results import Results
from tests.api.inputs import halves

FEATURES = ["income", "spending", "age", "late", "job"]
ROWS = halves()["b"]


@pytest.fixture
def bins(binned):
    return binned["a"].transformer()


def test_it_gives_another_partys_rows_the_woe_that_the_job_gave_them(binned, bins):
    pd.testing.assert_frame_equal(bins.transform(ROWS), binned["b"]["binned"][FEATURES])


def test_bin_numbers_follow_the_cuts_whatever_the_columns_order_and_case(binned, bins):
    table = binned["a"]["bins"].query("feature == 'income' and kind == 'range'")
    expected = pd.cut(ROWS.income, [-np.inf, *table.upper], labels=False).fillna(-1)
    found = bins.set_params(encode="bin").transform(ROWS.iloc[:, ::-1].rename(columns=str.upper))
    assert list(found.income) == list(expected)


def test_a_pipeline_clones_cross_validates_and_searches_it(bins):
    pipeline = make_pipeline(bins, LogisticRegression())
    assert min(cross_val_score(pipeline, ROWS, ROWS.bad, cv=3, scoring="roc_auc")) > 0.65
    grid = {"bintransformer__features": [["job"], FEATURES]}
    search = GridSearchCV(pipeline, grid, cv=2, scoring="roc_auc").fit(ROWS, ROWS.bad)
    assert search.best_params_ == {"bintransformer__features": FEATURES}
    assert "BinTransformer" in search._repr_html_()


def test_names_and_pandas_output_pass_through_other_steps(bins):
    pipeline = clone(make_pipeline(bins, StandardScaler()).set_output(transform="pandas"))
    scaled = pipeline.fit_transform(ROWS)
    assert list(scaled.columns) == list(pipeline.get_feature_names_out()) == FEATURES
    assert scaled.index.equals(ROWS.index)
    columns = make_column_transformer((bins.set_params(features=["age"]), ["age"])).fit(ROWS)
    assert list(columns.get_feature_names_out()) == ["bintransformer__age"]


def test_it_can_keep_only_the_features_that_passed_screening(binned):
    kept = binned["a"].transformer(selected_only=True).transform(ROWS[["age", "late", "spending"]])
    assert list(kept.columns) == list(binned["a"]["features"].query("selected").feature)


def test_a_pickle_of_it_works_where_scikit_learn_is_absent(bins):
    code = """
import pickle, sys
sys.modules["sklearn"] = None
bins, rows = pickle.load(sys.stdin.buffer)
pickle.dump(bins.fit_transform(rows), sys.stdout.buffer)
"""
    given = pickle.dumps((bins.fit(ROWS), ROWS))
    done = subprocess.run(
        [sys.executable, "-c", code], input=given, capture_output=True, check=True
    )
    pd.testing.assert_frame_equal(pickle.loads(done.stdout), bins.transform(ROWS))


def test_a_value_with_no_listed_bin_gets_woe_zero_and_a_warning(bins):
    with pytest.warns(UserWarning, match="2 of 'age'"):
        assert list(bins.transform(ROWS[:2].assign(age=None)).age) == [0, 0]


@pytest.mark.parametrize(
    ("parameters", "rows", "message"),
    [
        ({}, ROWS.drop(columns="age"), "no column 'age'"),
        ({}, ROWS.assign(age="old"), "'old' is not a plain number"),
        ({}, ROWS.to_numpy(), "must be a pandas DataFrame"),
        ({"features": ["incme"]}, ROWS, "Did you mean `income`"),
        ({"encode": "WOE"}, ROWS, "'woe', 'bin' or 'points'"),
    ],
)
def test_bad_input_is_named(bins, parameters, rows, message):
    with pytest.raises(FedwarrenError, match=message):
        BinTransformer(bins.model, **parameters).fit_transform(rows)


def test_unpublished_cuts_make_no_transformer(binned):
    result = Result(Results({}, binned["a"].run | {"model": None}), None, {})
    with pytest.raises(FedwarrenError, match="publish_cuts: false"):
        result.transformer()
