import json
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import confusion_matrix, roc_auc_score

from tests.report.results import Page, knn_folders, result_folders

RANDOM = np.random.default_rng(1).random(400)
YES_NO = np.where(RANDOM < 0.3, "yes", "no")


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    return knn_folders(tmp_path_factory.mktemp("results"), YES_NO, k=[5, 1])


def matrix(page):
    return [[int(cell or 0) for cell in row[2:]] for row in page.rows("errors")[1:-1]]


def predicted(folder):
    return pd.read_parquet(folder / "predictions.parquet").prediction[:-5]


def test_the_overlap_compares_the_rows_used_with_the_partys_own(folders):
    assert [row[:4] for row in Page(folders["bank"]).rows("overlap")[1:]] == [
        ["Training rows", "340", "335", "98.5%"],
        ["Queries", "60", "55", "91.7%"],
    ]


def test_each_k_is_measured_against_the_baseline_and_the_party_alone(folders):
    expected = {
        (row.metric, str(row.k)): [f"{each:.3f}" for each in (row.value, row.alone, row.baseline)]
        for row in pd.read_parquet(folders["bank"] / "metrics.parquet").itertuples()
    }
    rows = Page(folders["bank"]).rows("metrics")[1:]
    assert {(row[0].lower(), row[1]): row[2:5] for row in rows} == expected
    assert len(expected) == 6


def test_the_confusion_matrix_is_scikit_learns(folders):
    expected = confusion_matrix(YES_NO[-60:-5], predicted(folders["bank"]))
    page = Page(folders["bank"])
    assert matrix(page) == expected.tolist()
    assert page.rows("errors")[2][:2] == ["yes", f"{expected[1, 1] / expected[1].sum():.1%}"]
    assert page.rows("errors")[3][-1] == f"{expected[1, 1] / expected[:, 1].sum():.1%}"


def test_a_party_without_tables_sees_its_overlap_and_no_metric(folders):
    page = Page(folders["telco"])
    assert page.tables.keys() == {"overlap", "cost", "job"}
    assert page.rows("overlap")[1][:4] == ["Training rows", "335", "335", "100.0%"]
    assert "stay with bank" in page.text


def test_no_id_reaches_the_page_even_if_the_job_lists_it(tmp_path):
    for folder in knn_folders(tmp_path, YES_NO, ids=["person-00350", "person-00351"]).values():
        page = Page(folder)
        assert "person-" not in page.html
        assert ["ids", "2 listed"] in page.rows("job")


def test_a_hundred_classes_and_one_that_training_lacked_are_all_counted(tmp_path):
    labels = np.arange(400) % 100
    labels[-10] = 777
    folder = knn_folders(tmp_path, labels)["bank"]
    expected = confusion_matrix(labels[-60:-5], predicted(folder), labels=[*range(100), 777])
    page = Page(folder)
    assert matrix(page) == expected[:, :100].tolist()
    assert page.rows("errors")[-2][0] == "Not in training"


@pytest.mark.parametrize("classes", [[False, True], ["01", "1a"], ["-a", "=b"], [1.0, 2.0]])
def test_classes_of_any_type_are_found_in_csv_results(tmp_path, classes):
    labels = pd.Series(np.where(RANDOM < 0.5, *classes), dtype=object)
    labels[370] = None
    folders = knn_folders(tmp_path, labels, file_format="csv", categorical=["y"])
    counts = np.array(matrix(Page(folders["bank"])))
    assert counts.shape == (2, 2)
    assert counts.sum() == 54
    assert counts.trace() > 45


def test_queries_without_labels_leave_nothing_to_measure(tmp_path):
    page = Page(knn_folders(tmp_path, [*YES_NO[:-60], *[None] * 60])["bank"])
    assert "nothing to measure" in page.text
    assert "errors" not in page.tables


@pytest.mark.parametrize("unit", [1e-30, 1, 1e30])
def test_an_outlier_stands_at_the_top_of_the_residual_plot(tmp_path, unit):
    labels = RANDOM * unit
    labels[-10] = 50 * unit
    page = Page(knn_folders(tmp_path, labels, task="regress")["bank"])
    top, *rest = sorted(float(each["cy"]) for tag, each in page.tags if tag == "circle")
    assert 0 <= top < 60 < 180 < min(rest) <= max(rest) <= 260
    assert [row[0] for row in page.rows("metrics")[1:]] == ["RMSE", "MAE", "R²"]


def test_perfect_predictions_of_a_constant_are_one_dot(tmp_path):
    page = Page(knn_folders(tmp_path, np.full(100, 2.5), task="regress")["bank"])
    assert page.html.count("<circle") == 1


def test_alignment_shows_the_overlap_and_no_row(tmp_path):
    people = pd.DataFrame({"id": [f"person-{n}" for n in range(50)], "note": "private"})
    frames = {"bank": {"people": people[:40]}, "telco": {"people": people[30:]}}
    job = {"kind": "align", "dataset": "people", "id": "id"}
    page = Page(result_folders(tmp_path, job, frames)["bank"])
    assert re.search(r"Rows at bank40\s+Held by every party1025\.0%", page.text)
    assert not re.search("person-|private", page.html)


def test_the_gains_table_shares_tied_queries_out_evenly(folders):
    scores = pd.read_parquet(folders["bank"] / "predictions.parquet").p_yes[:-5]
    is_event = pd.Series(YES_NO[-60:-5] == "yes")
    # Ten copies of each query, with its score's event rate, make every tenth whole.
    rates = is_event.groupby(scores).transform("mean")[scores.sort_values(ascending=False).index]
    caught = np.repeat(rates.to_numpy(), 10).reshape(10, -1).sum(axis=1).cumsum()
    page = Page(folders["bank"])
    rows = page.records("gains")
    assert [row["Events caught"] for row in rows] == [f"{n / caught[-1]:.1%}" for n in caught]
    assert rows[0]["Lift"] == f"{10 * caught[0] / caught[-1]:.2f}"
    assert f"AUC {roc_auc_score(is_event, scores):.3f}" in page.text


def test_what_the_partner_adds_has_an_interval_for_each_k(folders):
    added = json.loads((folders["bank"] / "run.json").read_text())["added"]
    assert [row["95% interval"] for row in Page(folders["bank"]).records("added")] == [
        f"{each['low']:z.3f} to {each['high']:z.3f}" for each in added
    ]
    assert len(added) == 4
