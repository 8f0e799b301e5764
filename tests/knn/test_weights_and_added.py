import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import NearestNeighbors

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.spec.documents import parse_job
from fedwarren.workers.protocols.knn.added import added_by_partners
from tests.knn.cases import JOB, gaussian, run


def spec(**fields):
    return parse_job({"parties": ["a", "b"], **JOB, **fields})


@pytest.mark.parametrize(("scale", "metric"), [("standard", "euclidean"), ("none", "manhattan")])
def test_weights_multiply_scaled_columns_and_indicators(scale, metric):
    frames = gaussian(80, 12)
    for frame in frames["b"].values():
        frame["plan"] = np.array(["red", "green", "blue"])[frame.index % 3]
    weights = {"a": {"X0": 0}, "b": {"x2": 3.5, "plan": 0.7}}
    fields = {"scale": scale, "metric": metric, "neighbours": True}
    tables, _ = run(frames, feature_weights=weights, **fields)

    train, query = (frames["a"][n].merge(frames["b"][n], on="id") for n in ("train", "query"))
    numbers = ["x0", "x1", "x2", "x3"]
    factors = np.array([0, 1, 3.5, 1]) / (train[numbers].std(ddof=0) if scale != "none" else 1)
    known, asked = (
        np.c_[each[numbers] * factors, pd.get_dummies(each["plan"]) * 0.7]
        for each in (train, query)
    )
    distances, rows = NearestNeighbors(n_neighbors=3, metric=metric).fit(known).kneighbors(asked)
    assert list(tables["neighbours"]["neighbour"]) == list(train["id"][rows.ravel()])
    np.testing.assert_allclose(tables["neighbours"]["distance"], distances.ravel(), rtol=1e-6)


def test_weights_need_single_features():
    assert spec(feature_weights={"b": {"x2": 2}}).disclosures == {"single-features"}
    assert not spec(feature_weights={"b": {}}).disclosures


@pytest.mark.parametrize("weights", [{"c": {"x": 1}}, {"b": {"x": -1}}, {"b": {"x": 1, "X": 2}}])
def test_a_weight_is_for_one_column_of_a_party_and_not_negative(weights):
    with pytest.raises(FedwarrenError, match=r"feature_weights|`parties`"):
        spec(feature_weights=weights)


def test_a_weight_on_no_feature_is_an_error():
    with pytest.raises(FedwarrenError, match="'x0', which is not among"):
        run(gaussian(40, 3), feature_weights={"b": {"x0": 2}})


@pytest.mark.parametrize("fields", [{"classes": 2}, {"classes": 0, "task": "regress"}])
def test_what_partners_add_is_the_gap_between_the_metrics(fields):
    frames = gaussian(150, 60, classes=fields["classes"])
    tables, facts = run(frames, task=fields.get("task", "classify"), k=[3, 9])
    metrics = tables["metrics"].set_index(["k", "metric"])
    assert len(facts["added"]) == 4
    for entry in facts["added"]:
        row = metrics.loc[entry["k"], entry["metric"]]
        assert entry["difference"] == pytest.approx(row["value"] - row["alone"])
        assert entry["low"] < entry["difference"] < entry["high"]


@pytest.mark.parametrize(
    ("metric", "measure"),
    [
        ("auc", roc_auc_score),
        ("accuracy", lambda truth, score: ((score > 0.5) == truth).mean()),
        ("rmse", lambda truth, score: ((score - truth) ** 2).mean() ** 0.5),
        ("mae", lambda truth, score: abs(score - truth).mean()),
    ],
)
def test_the_interval_is_as_wide_as_a_paired_bootstraps(metric, measure):
    rng = np.random.default_rng(0)
    truth = (rng.random(600) < 0.3).astype(float)
    alone = np.clip(0.3 + 0.2 * truth + rng.normal(0, 0.25, 600), 0, 1).round(1)
    together = np.clip(alone + 0.15 * truth + rng.normal(0, 0.1, 600), 0, 1).round(1)
    is_regression = metric in ("rmse", "mae")
    scores = [
        (each[:, None] if is_regression else np.c_[1 - each, each])[:, None]
        for each in (together, alone)
    ]
    entries = added_by_partners(
        spec(task="regress" if is_regression else "classify"), truth, *scores
    )
    [entry] = [each for each in entries if each["metric"] == metric]
    gaps = [
        measure(truth[rows], together[rows]) - measure(truth[rows], alone[rows])
        for rows in rng.integers(0, 600, (300, 600))
    ]
    assert entry["high"] - entry["low"] == pytest.approx(2 * 1.96 * np.std(gaps), rel=0.12)
