"""Stored bins place rows by the rules of their own version."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fedwarren.transformer import BinTransformer

MODEL = json.loads(Path(__file__).with_name("v2").joinpath("bins.json").read_text())


@pytest.mark.filterwarnings("ignore:Some values fall")
@pytest.mark.parametrize(("version", "rate", "trade"), [(1, [1, 1], [1, 2]), (2, [0, 1], [0, -1])])
def test_each_version_of_the_bins_reads_cells_as_it_was_made_to(version, rate, trade):
    rows = pd.DataFrame({"rate": np.float32([0.1, 0.2]), "trade": ["06.10", "#N/A"]})
    binned = BinTransformer(MODEL | {"version": version}, "bin").transform(rows)
    assert binned.to_dict("list") == {"rate": rate, "trade": trade}


def test_a_transformer_pickled_by_the_first_release_gives_the_woe_that_it_gave_then():
    sample = Path(__file__).with_name("v1_transformer")
    transformer = pickle.loads((sample / "fitted.pickle").read_bytes())
    with pytest.warns(UserWarning, match="2 of 'job'"):
        woe = transformer.transform(pd.read_csv(sample / "rows.csv"))
    expected = pd.read_csv(sample / "woe.csv")
    pd.testing.assert_frame_equal(woe, expected, rtol=1e-12)


def test_a_stored_scorecard_gives_its_points_score_and_reasons():
    model = json.loads(Path(__file__).with_name("v2").joinpath("scorecard.json").read_text())
    rows = pd.DataFrame({"income": [np.nan, 900, 5000], "trade": ["b", "zoo", "a"]})
    scored = BinTransformer(model, "points", reasons=True).transform(rows).fillna("")
    assert scored.to_numpy().tolist() == [
        [240, 270, 510, "income", "trade", ""],
        [240, 250.5, 490.5, "income", "trade", ""],
        [300, 280, 580, "", "", ""],
    ]
