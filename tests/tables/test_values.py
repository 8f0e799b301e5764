import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fedwarren.workers.protocols.dataset import id_text
from fedwarren.workers.tables import dataset_from_frame
from tests.tables.helpers import opened, refusal, saved, values


def column(cells):
    return dataset_from_frame(pd.DataFrame({"x": cells}))


def parquet(folder, cells, **keys):
    pq.write_table(pa.table({"x": cells}), folder / "table.parquet")
    return opened(folder / "table.parquet", **keys)


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (["1", " 2.5 ", "-inf", "NA", "N/A", "NaN", "null", ".", ""], "numeric"),
        (["1", "2", "x"], "mixed"),
        (["1"] * 1000 + ["x"], "mixed"),
        (["1", "x"], "text"),
        (["1.5", "2,5"], "mixed"),
        (["$5k", "$1.2M"], "mixed"),
        (["12.50 CR", "7.00 DR"], "mixed"),
        (["1.5 XYZ", "2.5 XYZ"], "mixed"),
        ([f"{months} months" for months in range(30)], "mixed"),
        ([".A"] * 9 + [".B", "3"], "mixed"),
        (["never"] * 9 + ["1", "2"], "mixed"),
        (["$0-$10k", "$10k+", "<5%"], "text"),
        (["None", "Rent"], "text"),
        (["4.2.10", "5.1.12"], "text"),
        (["36 months", "60 months"], "text"),
        (["18-25", "26-35", "10-12"], "text"),
        (["may", "jun", "4G"], "text"),
        ([True, False], "text"),
        (["NA", None], "empty"),
        ([1, "2", pd.NA, pd.NaT, np.nan], "numeric"),
        ([np.nan, np.nan], "empty"),
        ([datetime.date(2024, 1, 31)], "date"),
        (["2024-01-31", "2024-02-01", "unknown"], "date"),
    ],
)
def test_a_column_has_the_kind_of_its_present_values(cells, kind):
    assert column(cells).kind("X ") == kind


@pytest.mark.parametrize(
    "date",
    [
        *["31/01/2024", "1/31/24", "31.01.2024", "2024/01/31", "31 Jan 2024", "31JAN2024"],
        *["January 31, 2024", "Dec-2011", "2024-01", "2024-01-31T10:00:00+05:30", "2024年1月31日"],
        *["1/31/2024 3:04 PM", "31JAN2024:10:00:00", "10:30:00"],
    ],
)
def test_dates_in_any_spelling_are_not_categories_or_numbers(date):
    dataset = column([date])
    assert dataset.kind("x") == "date"
    assert refusal(dataset.numbers, "x").reason.code == "date-column"


@pytest.mark.parametrize(
    "content",
    [
        'n,x\n1,"1,234"\n2,56\n',
        "n;x\n1;1,234\n2;56\n",
        "n;x\n1;1.234\n2;56\n",
        'n,x\n"1,2",1.234\n',
        "n\tx\n1\t1.234\n2\t56\n",
        "n,x\n1,1.234\n2,56\n3,3.000\n",
        "n,x\n1,€1.234\n",
    ],
)
def test_a_number_that_could_mean_two_things_is_refused_until_decimal_is_set(tmp_path, content):
    error = refusal(saved(tmp_path, content).numbers, "x")
    assert error.reason.code == "ambiguous-number"
    assert "row 2" in error.detail and "`decimal`" in error.detail
    readings = {saved(tmp_path, content, decimal=mark).numbers("x")[0] for mark in ".,"}
    assert readings == {1.234, 1234}


@pytest.mark.parametrize(
    ("content", "number"),
    [
        ("n;x\n1;1,234\n2;0,5\n", 1.234),
        ("n;x\n1;1,234\n2;1,234,567\n", 1234),
        ("n;x\n1,5;1,234\n", 1.234),
        ("n;x\n1,5;1.234\n", 1234),
        ("n;x\n1.5;1.234\n", 1.234),
        ("n,x\n1,1.234\n", 1.234),
        ('n,x\n1,"12,34,567.5"\n', 1234567.5),
    ],
)
def test_the_rest_of_the_column_or_table_settles_the_decimal_mark(tmp_path, content, number):
    assert saved(tmp_path, content).numbers("x")[0] == number


@given(st.lists(st.decimals(-(10**12), 10**12, places=11), min_size=1, max_size=30))
def test_the_same_decimal_gives_the_same_float_in_every_format(tmp_path, decimals):
    expected = [float(each) for each in decimals]
    lines = "".join(f"1;{each:f}\n" for each in decimals)
    assert values(saved(tmp_path, "n;x\n" + lines), "x") == expected
    assert values(saved(tmp_path, "n;x\n" + lines.replace(".", ",")), "x") == expected
    assert values(parquet(tmp_path, pa.array(decimals, pa.decimal128(30, 11))), "x") == expected


def test_equal_numbers_are_one_category_but_codes_keep_their_digits():
    codes, words = column(["1.0", "1", "2.5", "9007199254740993", None]).categories("x")
    assert words == ["1", "2.5", "9007199254740993"]
    assert codes.tolist() == [0, 0, 1, 2, -1]
    assert column(["1.00", "2.00"]).categories("x").values == ["1", "2"]
    for spelt in (["06.1", "06.10", "6.1"], ["1.0", "1.1", "1.10"], ["007", "7"], ["12E3", "12e3"]):
        assert column(spelt).categories("x").values == spelt
    assert column([1.0, 2.5, -0.0, np.nan]).categories("x").values == ["0", "1", "2.5"]
    assert column([2**53 + 1, 1]).categories("x").values == ["1", "9007199254740993"]


@pytest.mark.parametrize(
    ("cells", "kind", "labels"),
    [
        (["1.0", "0", "NA"], pa.int64(), [1, 0, None]),
        ([str(2**53 + 1), "1"], pa.int64(), [2**53 + 1, 1]),
        (["1.5", "2"], pa.float64(), [1.5, 2]),
        (["TRUE", "false", ""], pa.bool_(), [True, False, None]),
        ([" yes", "no"], pa.string(), ["yes", "no"]),
    ],
)
def test_labels_take_the_type_that_all_of_them_have(cells, kind, labels):
    assert column(cells).labels("x") == pa.array(labels, kind)


def test_a_missing_marker_that_is_a_number_applies_to_stored_numbers_too(tmp_path):
    assert values(parquet(tmp_path, [1.0, -999.0], missing="-999"), "x") == [1, None]
    assert parquet(tmp_path, [-999], missing="-999").kind("x") == "empty"


@pytest.mark.parametrize(
    "cells",
    [
        pa.array([7, 1234567]),
        pa.array([7.0, 1234567.0]),
        pa.array([7, 1234567], pa.float32()),
        pa.array([Decimal(7), Decimal(1234567)], pa.decimal128(38, 10)),
        pa.array([" 7", "1234567\xa0"]).dictionary_encode(),
        pa.array([b"7", b"1234567"]),
        pa.array(["7.0", "1234567.0"]),
    ],
    ids=lambda cells: str(cells.type),
)
def test_an_id_is_the_same_however_it_is_stored(tmp_path, cells):
    assert parquet(tmp_path, cells).ids(["x"]) == pa.array(["7", "1234567"], pa.large_string())


@pytest.mark.parametrize("kind", [pa.int64(), pa.decimal128(20, 0), pa.string()])
def test_long_ids_keep_every_digit(tmp_path, kind):
    ids = ["123456789012345678", "123456789012345679"]
    assert parquet(tmp_path, pa.array(ids).cast(kind)).ids(["x"]).to_pylist() == ids


@pytest.mark.parametrize(
    ("cells", "code", "words"),
    [
        (["k1", "k2", " k1"], "repeated-id", "row 3: ids repeat: 'k1' is also in row 1"),
        (["é", "e\u0301"], "repeated-id", "row 2"),
        (["k1", " "], "empty-id", "row 2"),
        ([1, None], "empty-id", "row 2"),
        ([1.0, 1.2345678901234568e17], "damaged-id", "row 2"),
        (["1", "1.23457E+17"], "damaged-id", "row 2"),
        (["99999", "1e+05"], "damaged-id", "row 2"),
    ],
)
def test_ids_that_cannot_identify_a_row_are_refused(cells, code, words):
    error = refusal(column(cells).ids, ["x"])
    assert error.reason.code == code and words in error.detail


@given(st.lists(st.tuples(st.text("ab", min_size=1, max_size=3), st.sampled_from([0, 7, 9, 70]))))
def test_repeats_are_found_exactly_whatever_the_lengths(parts):
    ids = [start + "z" * length for start, length in parts]
    if len(set(ids)) == len(ids):
        assert column(ids).ids(["x"]).to_pylist() == ids
    else:
        assert refusal(column(ids).ids, ["x"]).reason.code == "repeated-id"


def test_an_id_of_several_columns_is_spelt_as_a_job_would_spell_it():
    dataset = dataset_from_frame(pd.DataFrame({"a": ["1", "11"], "b": [11, 1]}))
    assert dataset.ids(["a", "b"]).to_pylist() == [id_text(["1", "11"]), id_text(["11", "1"])]


def test_whole_rows_become_numbers_only_where_nothing_is_lost(tmp_path):
    dataset = saved(tmp_path, "id,n,x,zip,land\n1,5,NA,10115,DE\n2 ,6,1.5,02134,NA\n")
    assert dataset.take(np.array([1, 0]), ["id"]).to_pydict() == {
        "id": ["2", "1"],
        "n": [6, 5],
        "x": [1.5, None],
        "zip": ["02134", "10115"],
        "land": ["NA", "DE"],
    }


@pytest.mark.parametrize(
    "cells",
    [["06.10", "47.10"], ["12E3", "40E1"], ["$5", "$6"], ["+441", "+442"], [" a ", "e\u0301"]],
)
def test_whole_rows_keep_what_a_number_would_respell(tmp_path, cells):
    dataset = saved(tmp_path, f"id,x\n1,{cells[0]}\n2,{cells[1]}\n")
    assert dataset.take(np.arange(2), ["id"])["x"].to_pylist() == cells


@given(st.lists(st.floats(width=32, allow_nan=False), min_size=1))
def test_a_32_bit_float_is_the_shortest_decimal_that_gives_it(cells):
    singles = np.array([*cells, 0.1, -99.9, 1234.567], np.float32)
    assert column(singles).numbers("x").tolist() == [float(str(each)) for each in singles]


def test_durations_are_days():
    assert values(column(pd.to_timedelta(["36h", None, "-2D"])), "x") == [1.5, None, -2]


def test_the_first_version_of_the_bins_gets_cells_as_it_was_made_from():
    frame = pd.DataFrame({"x": ["06.10", "#N/A", "None"], "y": np.float32([0.7, 1, 2])})
    dataset = dataset_from_frame(frame, for_first_bins=True)
    assert dataset.categories("x").values == ["#N/A", "6.1", "None"]
    assert dataset.numbers("y")[0] == float(np.float32(0.7))


def test_a_missing_column_is_named_with_the_nearest_there_is():
    error = refusal(dataset_from_frame(pd.DataFrame({"income": [1]})).numbers, "incom")
    assert (error.reason.code, error.column) == ("missing-column", "incom")
    assert "`income`" in error.detail
