"""The pooled regression, its points and its measures, against the pooled table."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score, roc_curve

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.workers.protocols.scorecard import model, newton
from tests.binning.running import loans, split
from tests.scorecard.running import EXACT, coefficients, dropped, pooled, run, table
from tests.support.scorecard_oracle import regress

LOANS = loans(3000)
KEEP_ALL = {"drop": {"wrong_sign": False}, "select": {"min_iv": 0}}


def oracle(outcomes, frame, features=None, weight=None):
    is_labelled = frame["bad"].notna().to_numpy()
    rows, features = frame[is_labelled], features or list(coefficients(outcomes).index[1:])
    columns = pooled(outcomes, "binned")[is_labelled][features]
    return regress(columns, rows["bad"], weight and rows[weight])


@pytest.mark.parametrize(("parties", "scale"), [(2, None), (3, 1), (2, 1e-6), (5, 1e9)])
def test_the_fit_is_that_of_the_pooled_table(parties, scale):
    rng = np.random.default_rng(parties)
    frame = LOANS.assign(bad=LOANS["bad"].mask(rng.random(len(LOANS)) < 0.1))
    weight = scale and "w"
    if scale:
        frame["w"] = rng.uniform(0, 4, len(frame)) * scale
    fields = KEEP_ALL | {"weight": weight, "bins": 5}
    outcomes = run(fields, split(frame, parties), allow=[*EXACT, "varied-weights"])
    expected = oracle(outcomes, frame, weight=weight)
    assert len(expected) == 6
    pd.testing.assert_frame_equal(coefficients(outcomes), expected, rtol=1e-6, atol=0)
    for name in ("coefficients", "points"):
        assert all(
            each.tables[name].equals(outcomes["a"].tables[name]) for each in outcomes.values()
        )


def test_rounding_moves_no_coefficient_by_a_twentieth_of_its_error():
    frame = LOANS.drop(columns="job")
    outcomes = run(KEEP_ALL | {"bins": 5}, split(frame, 3), allow=[])
    assert table(outcomes, "features")["exact"].all()
    found, expected = coefficients(outcomes), oracle(outcomes, frame)
    moved = (found["coefficient"] - expected["coefficient"]).abs() / expected["std_error"]
    assert 0 < moved.max() < 0.05
    np.testing.assert_allclose(found["std_error"], expected["std_error"], rtol=0.01)


def test_scores_are_sums_of_points_on_the_jobs_scale_and_are_measured():
    parts, later = split(LOANS, 2), split(loans(1200, 1), 2)
    later[1] = later[1].drop(columns=["bad", "customer"])
    fields = {"points": {"base": 500, "odds": 20, "pdo": 30}, "test": "later", "encode": "bin"}
    outcomes = run(fields, parts, later, allow=[])
    fit, binned, scores = (
        coefficients(outcomes),
        table(outcomes, "binned"),
        table(outcomes, "scores"),
    )
    features = list(fit.index[1:])
    points = table(outcomes, "points").set_index(["feature", "bin"])["points"]
    bins = table(outcomes, "bins").set_index(["feature", "bin"])["woe"]
    woe = pd.DataFrame({name: binned[name].map(bins[name]).fillna(0) for name in features})
    log_odds = fit["coefficient"].iloc[0] + woe @ fit["coefficient"][features]
    assert scores["customer"].tolist() == parts[0]["customer"].tolist()
    np.testing.assert_allclose(scores["probability"], 1 / (1 + np.exp(-log_odds)))
    np.testing.assert_allclose(scores["score"], 500 + 30 * np.log2(np.exp(-log_odds) / 20))
    np.testing.assert_allclose(scores["score"], sum(binned[f].map(points[f]) for f in features))

    metrics, bands = table(outcomes, "metrics").set_index("dataset"), table(outcomes, "bands")
    for name, rows, own in [
        ("rows", parts, scores),
        ("later", later, table(outcomes, "test_scores")),
    ]:
        labels = rows[0]["bad"].to_numpy()
        false, true, _ = roc_curve(labels, -own["score"])
        auc = roc_auc_score(labels, -own["score"])
        measured = metrics.loc[name, ["auc", "gini", "ks"]].tolist()
        assert measured == pytest.approx([auc, 2 * auc - 1, (true - false).max()])
        tenths = bands.query("dataset == @name")
        assert tenths["band"].tolist() == list(range(1, 11)) and tenths["count"].sum() == len(own)
        for band in tenths.itertuples():
            inside = own["score"].between(band.lower, band.upper).to_numpy()
            assert (band.count, band.events) == (inside.sum(), labels[inside].sum())
            assert band.expected_rate == pytest.approx(own["probability"][inside].mean())
    alone = regress(woe, parts[0]["bad"])["coefficient"][features]
    assert metrics["alone"]["rows"] == pytest.approx(
        roc_auc_score(parts[0]["bad"], woe @ alone), 1e-5
    )
    for pair in table(outcomes, "own_correlations").itertuples():
        assert pair.correlation == pytest.approx(woe[pair.feature].corr(woe[pair.other]))
    assert table(outcomes, "metrics", "b")["auc"].isna().tolist() == [False, True]
    assert list(table(outcomes, "test_scores", "b")) == ["probability", "score"]


def with_noise(frame, columns):
    rng = np.random.default_rng(5)
    near = {
        f"n{at}": frame["spending"] * rng.lognormal(0, 0.3, len(frame)) for at in range(columns)
    }
    return frame.assign(**near)


def test_the_worst_feature_goes_until_none_is_bad():
    frame = with_noise(LOANS, 6)
    outcomes = run({"drop": {"max_p_value": 0.01}, "select": {"min_iv": 0}}, split(frame, 2))
    kept, gone = list(table(outcomes, "features")["feature"]), {}
    while True:
        fit = oracle(outcomes, frame, kept)[1:]
        if fit["coefficient"].min() < 0:
            gone[fit["coefficient"].idxmin()] = "wrong_sign"
        elif fit["p_value"].max() > 0.01:
            gone[fit["p_value"].idxmax()] = "max_p_value"
        else:
            break
        kept = [name for name in kept if name not in gone]
    assert dropped(outcomes) == gone and set(gone.values()) == {"wrong_sign", "max_p_value"}
    pd.testing.assert_frame_equal(coefficients(outcomes)[1:], fit, rtol=1e-6)


def test_max_vif_drops_the_feature_with_the_highest():
    outcomes = run({"drop": {"max_vif": 2, "wrong_sign": False}}, split(LOANS, 2))
    vifs = oracle(outcomes, LOANS, ["income", "spending", "age", "late"])["vif"]
    assert dropped(outcomes) == {"job": "min_iv", vifs.idxmax(): "max_vif"}
    assert coefficients(outcomes)["vif"].max() <= 2


@pytest.mark.parametrize("allow", [[], EXACT], ids=str)
def test_collinear_and_separating_features_are_dropped_with_their_reasons(allow):
    rng = np.random.default_rng(0)
    side = rng.integers(0, 3, len(LOANS))
    frame = LOANS[["customer", "bad", "age", "late"]].assign(
        months=LOANS["age"] * 12,
        same=1,
        leak=LOANS["bad"] + rng.integers(0, 2, len(LOANS)) * 2,
        flag=LOANS["bad"] * (rng.random(len(LOANS)) < 0.2),
        **{f"side{at}": side == at for at in range(3)},
    )
    found = dropped(run(KEEP_ALL, split(frame, 2), allow=allow))
    sides = [found.pop(name) for name in list(found) if name.startswith("side")]
    assert sides == ["collinear"]
    assert found == {
        "months": "collinear",
        "same": "collinear",
        "leak": "separation",
        "flag": "separation",
    }


@pytest.mark.parametrize("allow", [[], EXACT], ids=str)
@pytest.mark.parametrize("is_complete", [True, False])
def test_features_that_separate_only_together_lose_one(allow, is_complete):
    rng = np.random.default_rng(1)
    x, z = rng.integers(0, 2, (2, 2000))
    bad = (x + z == 2) | (x + z == 1) & (rng.random(2000) < 0.5)
    if is_complete:
        w = rng.integers(0, 2, 2000)
        bad = x + z + w >= 2
    frame = pd.DataFrame({"customer": range(2000), "x": x, "z": z, "bad": bad})
    outcomes = run({}, split(frame.assign(w=w) if is_complete else frame, 2), allow=allow)
    assert set(dropped(outcomes).values()) == {"separation"}
    assert coefficients(outcomes)["std_error"].max() < 1


@pytest.mark.parametrize("allow", [[], EXACT], ids=str)
def test_a_strong_rare_bin_among_rare_events_converges(allow):
    rng = np.random.default_rng(2)
    x, z = rng.random(20_000) < 0.004, rng.integers(0, 4, 20_000)
    bad = rng.random(20_000) < np.where(x, 0.9, 0.002 * 2.0**z)
    frame = pd.DataFrame({"customer": range(20_000), "x": x, "z": z, "bad": bad})
    outcomes = run({}, split(frame, 2), allow=allow)
    assert not dropped(outcomes) and outcomes["a"].facts["fit_steps"] < 12
    pd.testing.assert_frame_equal(
        coefficients(outcomes), oracle(outcomes, frame), rtol=0.02, atol=1e-9
    )


@pytest.mark.parametrize(
    ("fields", "limit", "code"),
    [
        ({"features": ["leak"]}, None, "separated"),
        ({"select": {"min_iv": 50}}, None, "nothing-to-fit"),
        ({}, (newton, "MOST_FIT_STEPS", 2), "no-convergence"),
        ({"drop": {"max_p_value": 0}}, (model, "MOST_FITS", 1), "model-too-large"),
        ({}, (model, "MOST_POOLED_STEPS", 3), "model-too-large"),
    ],
)
def test_a_model_that_cannot_be_fitted_says_why(monkeypatch, fields, limit, code):
    if limit:
        monkeypatch.setattr(*limit)
    with pytest.raises(FedwarrenError) as caught:
        run(fields, split(LOANS.assign(leak=LOANS["bad"]), 2))
    assert (caught.value.reason.code, caught.value.reason.fault.exit_code) == (code, 2)


def test_a_party_with_one_class_or_no_labels_still_gets_scores():
    good = LOANS[2000:2500].query("bad == 0")
    outcomes = run({}, [LOANS[:2000], good, LOANS[2500:].assign(bad=np.nan)], allow=[])
    for party, rows in [("b", len(good)), ("c", 500)]:
        assert len(table(outcomes, "scores", party)) == rows
        assert table(outcomes, "metrics", party)[["auc", "alone"]].isna().all(axis=None)
