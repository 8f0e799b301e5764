import json
import math
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.workers.report import write_report
from fedwarren.workers.report.formats import NOTHING
from tests.binning.running import loans
from tests.report.results import Page, binning_folder

JOB = {"id": "customer", "label": "bad", "special": {"late": [-9]}, "select": {"max_corr": 0.7}}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return binning_folder(tmp_path_factory.mktemp("results"), loans(3000), **JOB)


def section_of(page, feature):
    return "feature-" + next(r["#"] for r in page.records("ranking") if r["Feature"] == feature)


def marks(page, section, style):
    """The contents of a section's first group of marks with this style."""
    return re.search(rf'id="{section}".*?<g class="{style}">(.*?)</g>', page.html, re.DOTALL)[1]


def test_features_are_ranked_by_iv_and_each_rejection_has_its_reason(folder):
    features = pd.read_parquet(folder / "features.parquet").sort_values("iv", ascending=False)
    ranking = Page(folder).records("ranking")
    assert [row["Feature"] for row in ranking] == list(features.feature)
    assert [row["IV"] for row in ranking] == [f"{iv:.3f}" for iv in features.iv]
    verdicts = {row["Feature"]: row["Screening"] for row in ranking}
    assert verdicts["job"] == "rejected IV below 0.02"
    assert verdicts["income"] == "rejected correlation above 0.7 with spending"
    assert verdicts["age"] == "kept"


def test_a_bin_table_has_the_figures_of_the_rows_and_ends_with_their_total(tmp_path):
    frame = pd.DataFrame(
        {"x": [1] * 20 + [2] * 20 + [None] * 10, "bad": [0, 0, 0, 1] * 5 + [1] * 30}
    )
    rows = Page(binning_folder(tmp_path, frame, allow=["small-bins"], label="bad")).rows(
        "feature-1"
    )
    woe = math.log((5 / 35) / (15 / 15))
    iv = (5 / 35 - 1) * woe
    first = ["0", "[-∞, 1]", "20", "40.0%", "15", "5", "25.0%", f"{woe:.3f}", f"{iv:.4f}"]
    assert rows[1] == [*first, "20", "100.0%", "25.0%"]
    assert rows[2][:7] == ["1", "(1, ∞]", "20", "40.0%", "0", "20", "100.0%"]
    assert rows[2][-3:] == ["0", "0.0%", "\N{EN DASH}"]
    assert rows[3][:3] == ["-1", "Missing", "10"]
    assert rows[4][:7] == ["", "Total", "50", "100.0%", "15", "35", "70.0%"]


def test_a_feature_whose_rows_were_moved_says_so_with_the_partys_own_number(tmp_path):
    frame = pd.DataFrame({"x": ([1] * 30 + [2] * 3) * 5, "z": 1, "bad": [0, 1] * 82 + [0]})
    text = Page(binning_folder(tmp_path, frame, label="bad")).text
    assert text.count("Not exactly the pooled counts") == 1 and "Rows moved at bank: 6." in text


def test_a_feature_without_gaps_has_a_missing_row_with_no_invented_zeros(folder):
    page = Page(folder)
    *_, missing, special, total = page.records(section_of(page, "late"))
    assert (missing["Values"], missing["Rows"]) == ("Missing", "0")
    assert missing["WOE"] == missing["Event rate"] == missing["IV"] == NOTHING
    assert special["Values"] == "-9 special"
    assert (total["Rows"], total["Own rows"]) == ("3,000", "1,200")


def test_the_missing_bin_is_hatched_and_left_off_the_woe_line(folder):
    page = Page(folder)
    section = section_of(page, "income")
    assert marks(page, section, "hatched").count("<rect") == 1
    assert len(re.findall("[ML] ", marks(page, section, "woe"))) == 10


@pytest.mark.parametrize(("style", "column"), [("events", "Events"), ("own", "Own rows")])
def test_columns_are_as_high_as_their_counts(folder, style, column):
    page = Page(folder)
    section = section_of(page, "income")
    heights = np.array(re.findall(r'height="([\d.]+)"', marks(page, section, style)), float)
    counts = np.array([row[column].replace(",", "") for row in page.records(section)[:-1]], float)
    assert heights / heights.max() == pytest.approx(counts / counts.max(), abs=0.005)


def test_the_page_tells_what_was_disclosed_and_what_it_cost(folder):
    page = Page(folder)
    for sentence in json.loads((folder / "run.json").read_text())["disclosed"]:
        assert sentence.replace("`", "") in page.text
    costs = {name: value for name, value, _ in page.rows("cost")}
    assert (costs["search"], costs["Sent"], costs["Received"]) == ("1.5 s", "1.2 MB", "89.0 kB")


def test_the_page_refers_to_nothing_outside_itself(folder):
    page = Page(folder)
    targets = [each[key] for _, each in page.tags for key in ("href", "src") if key in each]
    targets += re.findall(r"url\((.*?)\)", page.html)
    ids = {f"#{each['id']}" for _, each in page.tags if "id" in each}
    assert set(targets) <= ids | {"data:,"}
    assert "http" not in page.html.replace("http-equiv", "")


def test_csv_results_give_the_same_tables_as_parquet(tmp_path):
    frame = loans(600).rename(columns={"age": "007", "income": "NA", "spending": "=1+1"})
    pages = [Page(binning_folder(tmp_path / f, frame, f, **JOB)) for f in ("parquet", "csv")]
    for section in pages[0].tables.keys() - {"cost"}:
        assert pages[0].rows(section) == pages[1].rows(section)
    assert {"007", "NA", "=1+1"} < {row["Feature"] for row in pages[1].records("ranking")}


def test_without_a_label_there_are_counts_and_no_woe(tmp_path):
    page = Page(binning_folder(tmp_path, loans(600), features=["age", "job"]))
    assert page.rows("feature-1")[0] == ["Bin", "Values", "Rows", "Share", "Own rows", "Own share"]
    assert [row["Feature"] for row in page.records("ranking")] == ["age", "job"]
    assert 'class="woe"' not in page.html


def test_unpublished_cuts_stay_off_the_page(tmp_path):
    frame = pd.DataFrame({"x": np.arange(100) + 7700.5, "bad": [0, 1] * 50})
    page = Page(binning_folder(tmp_path, frame, label="bad", bins=2, publish_cuts=False))
    assert [row["Values"] for row in page.records("feature-1")][:2] == ["Range 0", "Range 1"]
    assert not re.search(r"77\d\d\.5", page.text)


def test_merged_categories_stability_and_dropped_cuts_are_shown(tmp_path):
    job = {**JOB, "merge": "chi", "compare": "later", "cuts": {"age": [5, 40]}}
    folder = binning_folder(tmp_path, loans(3000), later=loans(500, seed=1), **job)
    page, features = Page(folder), pd.read_parquet(folder / "features.parquet")
    shown = {row["Feature"]: row["Stability"] for row in page.records("ranking")}
    assert shown == {row.feature: f"{row.stability:.3f}" for row in features.itertuples()}
    jobs = " ".join(row["Values"] for row in page.records(section_of(page, "job")))
    assert all(name in jobs for name in ("clerk", "driver", "nurse", "and all others"))
    assert "Cuts dropped for leaving too few rows in a bin: 5.0." in page.text


def test_odd_features_each_get_distinct_bins_and_finite_charts(tmp_path):
    steps = np.arange(200) % 10
    frame = pd.DataFrame(
        {
            "close": 1 + steps * 2.0**-52,
            "huge": (steps - 5) * 1e300,
            "infinite": np.where(steps < 3, -np.inf, np.where(steps > 7, np.inf, steps)),
            "constant": 4,
            "empty": np.nan,
            "bad": np.where(steps == 0, None, np.arange(200) // 100),
        }
    )
    page = Page(binning_folder(tmp_path, frame, label="bad"))
    for feature, bins in {
        "close": 10,
        "huge": 10,
        "infinite": 7,
        "constant": 1,
        "empty": 0,
    }.items():
        names = [row["Values"] for row in page.records(section_of(page, feature))]
        assert len(set(names)) == len(names) == bins + 2
    assert "20 rows unlabelled" in page.text
    assert not re.search(r"\b(nan|NaN|Infinity|None)\b", page.html)


def test_the_command_prints_the_path_of_the_page(folder):
    command = [sys.executable, "-m", "fedwarren", "report", folder]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stdout == f"{folder / 'report.html'}\n"


def test_a_folder_that_is_not_a_result_is_refused(folder):
    with pytest.raises(FedwarrenError, match=r"holds a job's run\.json"):
        write_report(folder.parent)
