import datetime
import os
import uuid

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest

from tests.support.real_data import real_table
from tests.tables.helpers import FRAME, MEANING, meaning, opened, refusal, saved, values

TYPED = FRAME.assign(opened=pd.to_datetime(FRAME["opened"]))


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize(
    "frame",
    [
        TYPED,
        TYPED.convert_dtypes(),
        TYPED.astype({"city": "category", "age": "category"}),
        TYPED.set_axis([9, 3, 5, 1, 2]),
        TYPED.set_index("id"),
        TYPED.reindex([0, 1, 99, 2, 3, 4]),
    ],
    ids=["plain", "nullable", "dictionary", "saved index", "id as index", "empty row"],
)
def test_parquet_reads_as_the_clean_table(tmp_path, frame):
    frame.to_parquet(tmp_path / "table.parquet")
    assert meaning(opened(tmp_path / "table.parquet")) == MEANING


def test_an_id_that_pandas_kept_as_a_range_is_a_column(tmp_path):
    pd.DataFrame({"x": [1, 2]}, pd.RangeIndex(5, 7, name="id")).to_parquet(tmp_path / "t.parquet")
    assert meaning(opened(tmp_path / "t.parquet")) == {"id": ["5", "6"], "x": [1, 2]}


def test_a_folder_of_parts_is_one_table_in_the_order_of_their_numbers(tmp_path):
    TYPED[:2].to_parquet(tmp_path / "part-2.parquet")
    TYPED[2:3].astype({"age": float}).iloc[:, ::-1].to_parquet(tmp_path / "part-3.parquet")
    TYPED[3:].to_parquet(tmp_path / "part-10.parquet")
    (tmp_path / "_SUCCESS").touch()
    assert meaning(opened(tmp_path)) == MEANING


def test_a_partitioned_folder_has_its_partition_as_a_column(tmp_path):
    pd.DataFrame({"x": [1, 2], "zip": ["007", "a/b"]}).to_parquet(tmp_path, partition_cols=["zip"])
    assert values(opened(tmp_path), "zip") == ["007", "a/b"]


def test_parts_with_other_columns_are_refused(tmp_path):
    TYPED.to_parquet(tmp_path / "a.parquet")
    TYPED.drop(columns="age").to_parquet(tmp_path / "b.parquet")
    assert "'age'" in refusal(opened, tmp_path).detail


def test_unusual_parquet_types_are_read_or_named(tmp_path):
    key = uuid.UUID(int=5)
    table = {"key": pa.array([key.bytes], pa.uuid()), "nan": [np.nan], "list": [[1]], "on": [True]}
    pq.write_table(pa.table(table), tmp_path / "t.parquet")
    dataset = opened(tmp_path / "t.parquet")
    assert dataset.ids(["key"]).to_pylist() == [str(key)]
    assert (dataset.kind("nan"), values(dataset, "on")) == ("empty", ["true"])
    assert refusal(dataset.kind, "list").reason.code == "unusable-column"


def test_rows_can_be_picked_from_text_that_is_stored_as_views(tmp_path):
    table = {name: pa.array(["a", None, "b"], pa.string_view()) for name in ("id", "x")}
    pq.write_table(pa.table(table), tmp_path / "t.parquet")
    picked = opened(tmp_path / "t.parquet").take(np.array([1]), ["id"])
    assert picked.to_pydict() == {"id": ["b"], "x": ["b"]}


def test_parquet_that_changes_during_a_job_is_noticed(tmp_path):
    TYPED.to_parquet(tmp_path / "t.parquet")
    os.utime(tmp_path / "t.parquet", (0, 0))  # or both writes may fall in one tick of the clock
    dataset = opened(tmp_path / "t.parquet")
    before = dataset.fingerprint
    TYPED[::-1].to_parquet(tmp_path / "t.parquet")
    assert refusal(dataset.numbers, "age").reason.code == "table-changed"
    assert opened(tmp_path / "t.parquet").fingerprint != before


@pytest.mark.parametrize("name", ["t.parquet", "t.xlsx"])
def test_a_cut_off_file_is_refused(tmp_path, name):
    (TYPED.to_excel if name.endswith("xlsx") else TYPED.to_parquet)(tmp_path / name)
    assert "cut off" in refusal(saved, tmp_path, (tmp_path / name).read_bytes()[:-40], name).detail


def test_a_file_that_is_not_there_is_named(tmp_path):
    assert "absent.csv" in refusal(opened, tmp_path / "absent.csv").detail


@pytest.mark.parametrize("options", [{"index": False}, {}, {"startrow": 2, "startcol": 1}])
def test_a_workbook_reads_as_the_clean_table(tmp_path, options):
    TYPED.to_excel(tmp_path / "t.xlsx", **options)
    assert meaning(opened(tmp_path / "t.xlsx")) == MEANING


def test_a_sheet_may_mix_numbers_with_text_and_is_chosen_by_name_or_number(tmp_path):
    rows = [["Loans"], [], ["id", "x"], [7, 0.1], [], ["007", "2.5"], [8.0, "NA"]]
    path = workbook(tmp_path / "t.xlsx", Notes=[["Read me"]], Data=rows)
    for sheet in ("data", "2"):
        assert meaning(opened(path, sheet=sheet)) == {
            "id": ["7", "007", "8"],
            "x": [0.1, 2.5, None],
        }
    assert "`sheet`" in refusal(opened(path).numbers, "x").detail
    assert "Notes, Data" in refusal(opened, path, sheet="Loans").detail


@pytest.mark.parametrize("keys", [{}, {"decimal": ","}])
def test_a_number_in_a_workbook_is_itself_whatever_the_mark_of_its_text(tmp_path, keys):
    path = workbook(tmp_path / "t.xlsx", Data=[["a", "b"], [1.234, "2,5"], ["NA", 0.25]])
    dataset = opened(path, **keys)
    assert (values(dataset, "a"), values(dataset, "b")) == ([1.234, None], [2.5, 0.25])


@pytest.mark.parametrize("other", [1, "k1"])
def test_an_id_too_long_for_excel_is_refused(tmp_path, other):
    path = workbook(tmp_path / "t.xlsx", Data=[["id"], [other], [1234567890123450]])
    error = refusal(opened(path).ids, ["id"])
    assert error.reason.code == "damaged-id" and "row 3" in error.detail


def test_times_in_a_workbook_are_dates(tmp_path):
    rows = [["at", "took"], [datetime.datetime(2024, 1, 31, 9, 30), datetime.time(9, 30)]]
    dataset = opened(workbook(tmp_path / "t.xlsx", Data=rows))
    assert [dataset.kind(name) for name in dataset.columns] == ["date", "date"]


def edited(path, rows, edit):
    book = openpyxl.load_workbook(workbook(path, Notes=[["=1+1"]], Data=rows))
    edit(book["Data"])
    book.save(path)
    return path


@pytest.mark.parametrize(
    ("code", "ids"), [("00000", ["00031", "123456"]), ('"K"000\\-00', ["K000-31", "K1234-56"])]
)
def test_ids_in_a_workbook_have_the_zeros_that_it_shows(tmp_path, code, ids):
    def pad(sheet):
        sheet["B2"].number_format = sheet["B3"].number_format = code

    path = edited(tmp_path / "t.xlsx", [["x", "id"], [1, 31], [2, 123456]], pad)
    assert meaning(opened(path, sheet="Data")) == {"id": ids, "x": [1, 2]}


def test_merged_cells_give_their_value_to_each_row(tmp_path):
    rows = [["id", "area"], [1, "east"], [2], [3], [4, "west"]]
    path = edited(tmp_path / "t.xlsx", rows, lambda sheet: sheet.merge_cells("B2:B3"))
    assert values(opened(path, sheet="Data"), "area") == ["east", "east", None, "west"]


def test_a_formula_that_was_never_worked_out_is_refused(tmp_path):
    path = workbook(tmp_path / "t.xlsx", Data=[["a", "b"], [1, 2], [3, "=A3*2"]])
    assert "row 3, column 2 has a formula" in refusal(opened, path).detail


@pytest.mark.parametrize("form", ["dta", "sav", "xport"])
def test_files_of_statistical_packages_read_as_the_clean_table(tmp_path, form):
    path = tmp_path / "table.data"
    getattr(pyreadstat, f"write_{form}")(TYPED.fillna({"city": ""}), path)
    assert meaning(opened(path)) == MEANING
    assert "cut off" in refusal(saved, tmp_path, path.read_bytes()[:400]).detail


def test_an_old_stata_file_keeps_its_short_floats_and_padded_codes(tmp_path):
    pd.DataFrame({"x": np.float32([0.1, np.nan])}).to_stata(tmp_path / "t.dta", version=114)
    assert values(opened(tmp_path / "t.dta"), "x") == [0.1, None]
    ids = pd.DataFrame({"id": [42.0]})
    pyreadstat.write_sav(ids, tmp_path / "t.sav", variable_format={"id": "N5"})
    assert meaning(opened(tmp_path / "t.sav")) == {"id": ["00042"]}


@pytest.mark.parametrize("log", ["_delta_log/0.json", ".hoodie/x", "metadata/v1.metadata.json"])
def test_a_table_whose_log_says_which_files_count_is_refused(tmp_path, log):
    for folder in (tmp_path / "data", (tmp_path / log).parent):
        folder.mkdir()
    (tmp_path / log).touch()
    TYPED.to_parquet(tmp_path / "data" / "part-0.parquet")
    for folder in (tmp_path, tmp_path / "data"):
        assert "since deleted" in refusal(opened, folder).detail


def test_the_sas_export_of_hmeq_has_the_rows_of_the_clean_file():
    def rows(name):
        dataset = opened(real_table(f"credit/{name}.csv"))
        return sorted(map(str, zip(*(values(dataset, c) for c in dataset.columns), strict=True)))

    assert rows("hmeq_sas_export") == rows("hmeq")


@pytest.mark.parametrize(
    ("name", "keys", "pandas_keys"),
    [
        ("bank-additional.csv", {}, {"sep": ";"}),
        ("hmeq.csv", {}, {}),
        (
            "german.data",
            {"separator": " ", "names": list("abcdefghijklmnopqrstu")},
            {"sep": " ", "names": list("abcdefghijklmnopqrstu")},
        ),
    ],
)
def test_real_tables_read_as_pandas_reads_them_when_told_how(name, keys, pandas_keys):
    path = real_table(f"credit/{name}")
    frame = pd.read_csv(path, **pandas_keys)
    dataset = opened(path, **keys)
    expected = frame.astype(object).where(frame.notna(), None).to_dict("list")
    assert {column: values(dataset, column) for column in dataset.columns} == expected
