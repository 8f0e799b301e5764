import pandas as pd
import pytest

from tests.report.results import Page, result_folders
from tests.vertical.cases import JOB, pair


def folders_of(out, file_format="parquet", **fields):
    tables = pair()
    tables["telco"] = tables["telco"].rename(columns={"bill": "<b>bill</b>"})
    frames = {party: {"people": table} for party, table in tables.items()}
    return result_folders(out, JOB | {"special": {"late": [-9]}} | fields, frames, file_format)


def test_the_label_party_sees_every_partys_features_by_iv_and_no_partners_value(tmp_path):
    folder = folders_of(tmp_path)["bank"]
    features = pd.read_parquet(folder / "features.parquet").sort_values("iv", ascending=False)
    page = Page(folder)
    assert [(row["Party"], row["Feature"], row["IV"]) for row in page.records("ranking")] == [
        (row.party, row.feature, f"{row.iv:.3f}") for row in features.itertuples()
    ]
    assert "Category 0" in page.text and "family" not in page.html and "None" not in page.text
    assert "<b>bill" not in page.html


@pytest.mark.parametrize("share_woe", [False, True])
def test_an_owner_sees_its_values_and_their_woe_only_if_it_is_shared(tmp_path, share_woe):
    page = Page(folders_of(tmp_path, "csv", share_woe=share_woe)["telco"])
    assert "family" in page.text
    assert ("WOE" in page.records("feature-1")[0]) == share_woe


def test_a_label_of_one_class_is_explained(tmp_path):
    assert "no events, or no non-events" in Page(folders_of(tmp_path, event=7)["bank"]).text
