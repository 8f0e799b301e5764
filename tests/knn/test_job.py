import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from fedwarren.jobs.errors import FedwarrenError
from tests.knn.cases import JOB, check, deal, gaussian, run
from tests.support.knn_oracle import pool


def fitted(frames, model, **fields):
    """A scikit-learn model on the pooled table, the queries, and their ids."""
    pooled = pool(JOB | fields, frames)
    train, queries = pooled.matrices()
    return model.fit(train, pooled.labels), queries, pooled


def test_rows_in_any_order_with_partial_overlap_and_missing_labels():
    frames = gaussian(300, 30, "abc")
    frames["a"]["train"].loc[::7, "y"] = None
    for seed, own in enumerate(frames.values()):
        for name, frame in own.items():
            own[name] = frame.sample(frac=0.9, random_state=seed)
    tables, _ = check(frames)
    assert (tables["predictions"]["status"] == "unmatched").any()


def test_queries_that_no_partner_holds_are_all_unmatched():
    frames = gaussian(20, 3)
    frames["b"]["query"] = frames["b"]["query"].iloc[:0]
    tables, _ = check(frames, neighbours=True)
    assert list(tables["predictions"]["status"]) == ["unmatched"] * 3
    assert tables["neighbours"].empty


@pytest.mark.parametrize("rows", [4, 300])
def test_no_row_is_its_own_neighbour(rows):
    frames = gaussian(rows + 1, 1, classes=0)
    frames["a"]["train"].loc[0, "y"] = None
    check(frames, query="train", task="regress")


def test_ids_pick_queries_and_may_have_several_columns():
    frames = gaussian(40, 12)
    for own in frames.values():
        for frame in own.values():
            frame["id"], frame["branch"] = frame.index // 2, np.array(["007", "7"])[frame.index % 2]
    tables, _ = check(frames, id=["id", "branch"], ids=[[5, "7"], [1, "007"]], neighbours=True)
    assert tables["predictions"][["id", "branch"]].to_numpy().tolist() == [[1, "007"], [5, "7"]]
    assert {"neighbour_id", "neighbour_branch"} <= set(tables["neighbours"])


@pytest.mark.parametrize(("listed", "shown"), [([99, 1], [1, 99]), (["01", 1], ["1", "01"])])
def test_a_listed_id_that_the_label_party_lacks_is_unmatched(listed, shown):
    frames = gaussian(20, 3)
    for own in frames.values():
        own["query"]["id"] = range(3)
    tables, _ = run(frames, ids=listed)
    assert list(tables["predictions"]["id"]) == list(tables["actuals"]["id"]) == shown
    assert list(tables["predictions"]["status"]) == ["ok", "unmatched"]


@pytest.mark.parametrize("scale", ["standard", "none"])
def test_an_exact_match_outweighs_rows_a_cent_away(scale):
    amounts = np.concatenate([[500, 500.01, 500.02], np.arange(1, 50) * 1e4])[:, None]
    frames = deal(amounts, [1] + [0] * 51, [[500]], "b")
    tables, _ = run(frames, weights="distance", neighbours=True, scale=scale)
    assert tables["predictions"]["p_1"].item() == 1
    unit = 0.01 / (amounts.std() if scale == "standard" else 1)
    np.testing.assert_allclose(tables["neighbours"]["distance"], [0, unit, 2 * unit], rtol=1e-9)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_text_and_categorical_columns_become_indicators(metric):
    rng, frames = np.random.default_rng(0), gaussian(200, 40, classes=0)
    frames["b"]["train"]["job"] = rng.choice(["clerk", "chef", None], 200)
    frames["b"]["query"]["job"] = rng.choice(["clerk", "chef", "new", None], 40)
    frames["b"]["train"].loc[200] = ["unshared", 0, 0, "new"]
    for name, rows in (("train", 200), ("query", 40)):
        frames["a"][name]["zone"] = rng.choice([10, 20, 99], rows)
    check(frames, task="regress", metric=metric, categorical=["zone"])


def test_a_query_column_of_only_booleans_matches_a_training_column_with_more():
    train, labels = [["Unknown"], ["False"], ["True"]], [0, 1, 2]
    tables, _ = run(deal(train, labels, [["True"], ["False"]], "b"), k=1)
    assert tables["predictions"]["prediction"].tolist() == [2, 1]


def test_features_are_chosen_by_party_and_the_label_party_may_be_any():
    frames = gaussian(100, 10)
    frames = {"z": frames["a"], "b": frames["b"]}
    _, facts = check(frames, label_party="z", features={"z": [], "b": ["x3"]})
    assert facts["features"] == []


def test_dates_are_left_out_by_default():
    frames = gaussian(30, 5)
    expected, _ = run(frames)
    frames["a"]["train"]["opened"] = pd.date_range("2020-01-01", periods=30)
    tables, facts = run(frames)
    pd.testing.assert_frame_equal(tables["predictions"], expected["predictions"])
    assert facts["date_columns"] == ["opened"]
    with pytest.raises(FedwarrenError, match="'opened', row 1"):
        run(frames, features={"a": ["opened"]})


def test_a_column_that_is_empty_in_training_adds_nothing():
    frames = gaussian(30, 5)
    frames["b"]["train"]["note"], frames["b"]["query"]["note"] = None, "new"
    check(frames)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("task", ["classify", "regress"])
def test_neighbours_and_distance_weights_are_scikit_learns(metric, task):
    frames = gaussian(300, 20, classes=3 if task == "classify" else 0)
    for own in frames.values():
        own["query"].iloc[0, 1:3] = own["train"].iloc[5, 1:3]
    tables, _ = run(frames, task=task, metric=metric, weights="distance", neighbours=True)
    kind = KNeighborsClassifier if task == "classify" else KNeighborsRegressor
    model, queries, pooled = fitted(frames, kind(3, weights="distance", metric=metric))

    ours = tables["predictions"].set_index("id").loc[pooled.query_ids]
    np.testing.assert_allclose(ours["prediction"], model.predict(queries), rtol=1e-9)
    if task == "classify":
        np.testing.assert_allclose(ours.filter(like="p_"), model.predict_proba(queries), atol=1e-9)
    distances, rows = model.kneighbors(queries)
    ours = tables["neighbours"].set_index("id").loc[pooled.query_ids]
    assert list(ours["rank"]) == [1, 2, 3] * 20
    assert list(ours["neighbour"]) == list(pooled.labels.index[rows.reshape(-1)])
    np.testing.assert_allclose(ours["distance"], distances.reshape(-1), atol=1e-9)


@pytest.mark.parametrize("classes", [0, 2, 4])
def test_metrics_are_scikit_learns_beside_the_baseline_and_the_score_alone(classes):
    frames = gaussian(300, 60, classes=classes)
    frames["a"]["query"].loc[:9, "y"] = None
    tables, _ = check(frames, k=[5, 1, 8], task="classify" if classes else "regress")
    table = tables["metrics"].set_index(["k", "metric"])
    np.testing.assert_array_equal(tables["actuals"]["actual"], frames["a"]["query"]["y"])

    def measured(truth, predicted, positive):
        if not classes:
            return {
                "rmse": metrics.root_mean_squared_error(truth, predicted),
                "mae": metrics.mean_absolute_error(truth, predicted),
                "r2": metrics.r2_score(truth, predicted),
            }
        figures = {"accuracy": metrics.accuracy_score(truth, predicted)}
        if classes == 2:
            false, true, _ = metrics.roc_curve(truth, positive)
            figures |= {
                "auc": metrics.roc_auc_score(truth, positive),
                "ks": abs(true - false).max(),
            }
        return figures

    for k in (5, 1, 8):
        for column, features in (("value", {}), ("alone", {"b": []}), ("baseline", {})):
            kind = KNeighborsClassifier if classes else KNeighborsRegressor
            model, queries, pooled = fitted(
                frames, kind(300 if column == "baseline" else k), features=features
            )
            truth = frames["a"]["query"].set_index("id").loc[pooled.query_ids, "y"]
            queries = queries[truth.notna()]
            positive = model.predict_proba(queries)[:, 1] if classes else None
            expected = measured(truth.dropna(), model.predict(queries), positive)
            assert table[column][k].to_dict() == pytest.approx(expected)


def test_queries_without_labels_give_no_metrics():
    tables, _ = check(deal([[1], [2], [3]], ["no", "yes", "yes"], [[1]], "b"))
    assert list(tables) == ["predictions"]


@pytest.mark.parametrize(
    ("labels", "predicted"), [(["no", "yes", "Yes"], "yes"), (["No", "Yes", "Yes"], "Yes")]
)
def test_yes_and_no_are_the_same_labels_in_any_case(labels, predicted):
    tables, _ = run(deal([[1], [2], [3]], labels, [[1]], "b", ["YES"]))
    assert tables["predictions"]["prediction"].item() == predicted
    assert tables["metrics"].set_index("metric")["value"]["accuracy"] == 1


def spoiled(party, dataset, column, value):
    frames = gaussian(120, 3)
    frame = frames[party][dataset]
    frame[column] = frame[column].astype(object)
    frame.loc[1 if np.isscalar(value) else frame.index, column] = value
    frames[party][dataset] = frame.astype({column: str}) if value is WORD else frame.infer_objects()
    return frames


WORD = "many"


@pytest.mark.parametrize(
    ("frames", "fields", "code", "column"),
    [
        (spoiled("b", "train", "x2", np.inf), {}, "infinite-value", "x2"),
        (spoiled("a", "query", "x0", -np.inf), {}, "infinite-value", "x0"),
        (spoiled("b", "query", "x2", 1e200), {}, "too-far", None),
        (spoiled("b", "query", "x2", 1e30), {"scale": "none"}, "too-far", None),
        (spoiled("b", "query", "x2", 1e30), {"protocol": "bin_mean"}, "too-far", None),
        (spoiled("b", "train", "x2", WORD), {}, "mixed-column", "x2"),
        (spoiled("a", "train", "y", 0.5), {}, "not-classes", "y"),
        (spoiled("a", "train", "y", range(120)), {}, "not-classes", "y"),
        (spoiled("a", "train", "y", ["high"] * 120), {"task": "regress"}, "not-a-quantity", "y"),
        (spoiled("a", "train", "y", np.inf), {"task": "regress"}, "not-a-quantity", "y"),
        (spoiled("a", "train", "id", "train0"), {}, "repeated-id", "id"),
        (spoiled("b", "train", "id", range(120)), {}, "too-few-rows", None),
        (spoiled("a", "train", "y", WORD), {}, "mixed-column", "y"),
        (spoiled("a", "train", "y", [None] * 120), {}, "no-labels", "y"),
        (spoiled("a", "query", "y", ["yes"] * 3), {}, "labels-differ", "y"),
        (gaussian(9, 1), {"features": {"a": [], "b": []}}, "no-coordinates", None),
        (gaussian(9, 1), {"categorical": ["x0", "x9"]}, "unknown-categorical", "x9"),
        (gaussian(0, 1), {}, "no-rows", None),
        (gaussian(2, 1), {}, "too-few-rows", None),
        (gaussian(3, 1), {"query": "train"}, "too-few-rows", None),
        (gaussian(9, 1), {"features": {"b": ["age"]}}, "missing-column", "age"),
        (gaussian(9, 1), {"features": {"a": ["Y"]}}, "not-a-feature", "Y"),
    ],
)
def test_bad_input_is_an_error_that_names_the_cause(frames, fields, code, column):
    with pytest.raises(FedwarrenError) as caught:
        run(frames, **fields)
    assert caught.value.reason.code == code
    assert column is None or code == "repeated-id" or caught.value.column == column


def test_an_outlier_too_far_to_hold_is_harmless_unless_it_is_a_neighbour():
    check(spoiled("b", "train", "x2", 1e200), scale="none")
    check(spoiled("b", "train", "x2", 1e200))
