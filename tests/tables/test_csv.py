import csv
import gzip
import unicodedata
import weakref

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.data import TABLE_CHANGED
from fedwarren.workers.protocols.dataset import Kind
from fedwarren.workers.tables import open_dataset
from fedwarren.workers.tables.readers import delimited, layout
from fedwarren.workers.tables.source import DatasetSource
from tests.tables.helpers import FRAME, MEANING, meaning, refusal, saved, values


def text(frame=FRAME, **options):
    return frame.to_csv(**{"index": False, **options})


def with_line(line, at=3):
    lines = text().splitlines()
    return "\n".join([*lines[:at], line, *lines[at:]])


QUOTED = text(quoting=csv.QUOTE_ALL)
WAYS = {
    "clean": text(),
    "semicolons": text(sep=";"),
    "tabs": text(sep="\t"),
    "pipes": text(sep="|"),
    "decimal commas": text(sep=";", decimal=","),
    "quoted decimal commas": text(decimal=","),
    "thousands commas": text().replace("1234.5", '"1,234.5"').replace("98765.432", '"98,765.432"'),
    "thousands points": text(sep=";", decimal=",").replace("1234,5", "1.234,5"),
    "thousands spaces": text(sep=";", decimal=",").replace("98765,", "98\xa0765,"),
    "typographic minus": text().replace("-0.1", "\u22120.1"),
    "exponents": text().replace("1234.5", "1.2345E+03"),
    "byte-order mark": text().encode("utf-8-sig"),
    "utf-16": text(sep="\t", lineterminator="\r\n").encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + text()).encode("utf-16-be"),
    "utf-32": text().encode("utf-32"),
    "decomposed accents": unicodedata.normalize("NFD", text()),
    "crlf": text(lineterminator="\r\n"),
    "old mac line ends": text(lineterminator="\r"),
    "no last line end": text().rstrip(),
    "all quoted": QUOTED,
    "space after each separator": QUOTED.replace('","', '", "'),
    "padded inside quotes": QUOTED.replace('","', '  ","  '),
    "padded with nuls": text().replace("Köln", "Köln\0\0"),
    "no-break space": text().replace("São ", "São\xa0"),
    "title": "Loans, first quarter\n\n" + text(),
    "title saved by a spreadsheet": "Loans;;;;;\n;;;;;\n" + text(sep=";"),
    "comments": "# Exported: 2024-01-31\n# Source: core\n" + text(),
    "group names": "Who,,Money,Where,When,\n" + text(),
    "separator hint": "sep=;\r\n" + text(sep=";"),
    "empty line": with_line(""),
    "line of spaces": with_line("   "),
    "row of separators": with_line(",,,,,"),
    "separator after each row": text().replace("\n", ",\n"),
    "saved index": text(index=True),
    "index saved twice": text(FRAME.reset_index(names="Unnamed: 0"), index=True),
    "other order and case": text(FRAME.iloc[:, ::-1].rename(columns=lambda n: f" {n.upper()} ")),
    "missing as a word": text(na_rep="NULL"),
    "missing as a padded dot": text(na_rep="   ."),
    "missing as Excel's error": text(na_rep="#N/A"),
    "missing as MySQL dumps it": text(na_rep="\\N"),
    "ids as formulas": text().replace("\n007,", '\n="007",').replace("\n7,", '\n"=""7""",'),
    "header again": with_line("\ufeff" + text().splitlines()[0]),
    "underlined header": with_line("--,---,------,----,------,----", at=1),
    "notes at the foot": text() + ",,,,,\nTotal lent in book 1: 21,,,,,\nEnd of report,,,,,\n",
    "note in the middle": with_line("Loans outside the credit policy,,,,,"),
    "row names": text(index=True, index_label=False, sep="\t"),
    "gzip": gzip.compress(text().encode()),
}


@pytest.mark.parametrize("way", WAYS)
def test_a_file_as_people_save_it_reads_as_the_clean_one(tmp_path, way, monkeypatch):
    assert meaning(saved(tmp_path, WAYS[way])) == MEANING
    monkeypatch.setattr(delimited, "LARGE_FILE_BYTES", 0)
    assert meaning(saved(tmp_path, WAYS[way])) == MEANING


@pytest.mark.parametrize("late", ["2.50", "", " 2.5", "nan", "NA", "-inf", "$2", "2,5", "x", "-9"])
@pytest.mark.parametrize("keys", [{}, {"decimal": ","}, {"also_missing": ["-9"]}])
def test_a_large_file_reads_as_a_small_one_whatever_follows_its_first_decimals(
    tmp_path, monkeypatch, late, keys
):
    monkeypatch.setattr(delimited, "MAX_LINE_BYTES", 4096)
    monkeypatch.setattr(layout, "_MARK_SAMPLE_CELLS", 20)
    content = "n,x\n" + "1,1234.50\n" * 600 + f',\n2,"{late}"\n'

    def read():
        dataset = saved(tmp_path, content, **keys)
        kind = dataset.kind("x")
        numbers = values(dataset, "x") if kind is Kind.NUMERIC else None
        return kind, numbers, dataset.unit("x"), dataset.categories("x").values, dataset.facts

    small = read()
    monkeypatch.setattr(delimited, "LARGE_FILE_BYTES", 0)
    assert read() == small


def test_a_large_files_decimals_are_kept_as_floats_and_their_text_is_read_again(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(delimited, "LARGE_FILE_BYTES", 0)
    dataset = saved(tmp_path, "n,x\n1,2.50\n2,1234.5\n")
    (tmp_path / "table.csv").write_text("n,x\n1,2.51\n2,1234.5\n")
    assert values(dataset, "x") == [2.5, 1234.5]
    assert refusal(dataset.categories, "x").reason is TABLE_CHANGED


def test_what_was_detected_is_recorded(tmp_path):
    content = ("Loans\n\n" + text(sep=";", decimal=",") + ";;;;;\n").encode("utf-16")
    assert saved(tmp_path, content).facts == {
        "format": "csv",
        "encoding": "utf-16",
        "separator": ";",
        "decimal": ",",
        "header_row": 3,
        "empty_rows": 1,
        "rows": 5,
        "columns": 6,
    }


@pytest.mark.parametrize(
    ("encoding", "city"),
    [("cp1252", "Málaga"), ("cp1251", "Нижний Новгород"), ("gb18030", "北京")],
)
def test_a_code_page_is_never_guessed(tmp_path, encoding, city):
    content = ("n,city\n" + "1,Paris\n" * 5000 + f"2,{city}\n").encode(encoding)
    detail = refusal(saved, tmp_path, content).detail
    assert "line 5002" in detail and "`encoding`" in detail
    assert values(saved(tmp_path, content, encoding=encoding), "city")[-1] == city


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf_16_with_no_mark_needs_the_key(tmp_path, encoding):
    content = "n,x\n1,2\n".encode(encoding)
    assert "`encoding`" in refusal(saved, tmp_path, content).detail
    assert values(saved(tmp_path, content, encoding=encoding), "x") == [2]


@pytest.mark.parametrize("separator", ",;")
@pytest.mark.parametrize("note", ["x" * 200_000, "a, b; c\n" * 30_000], ids=["word", "lines"])
def test_a_very_long_cell_is_read(tmp_path, separator, note):
    content = f'n{separator}note\n1{separator}"{note}"\n2{separator}short\n'
    assert values(saved(tmp_path, content), "note") == [note.strip(), "short"]


@pytest.mark.parametrize(("above", "expected"), [(",V1,V2", []), ("V0,V1,V2", ["id", "bad"])])
def test_of_two_header_rows_the_one_with_the_names_is_taken(tmp_path, above, expected):
    (tmp_path / "t.csv").write_text(f"{above}\nid,x,bad\n1,4,0\n2,8,1\n")
    dataset = open_dataset(DatasetSource(path=tmp_path / "t.csv"), expected)
    assert (dataset.columns, values(dataset, "x")) == (["id", "x", "bad"], [4, 8])


def test_people_with_few_values_or_odd_names_are_not_taken_for_notes(tmp_path):
    content = "name,x,y\nAnn Lee,1,2\nTotal Oil,3,4\nBo Chan,,\nx,5,6\n"
    assert saved(tmp_path, content).rows == 4


def test_a_dataset_is_freed_as_soon_as_its_job_lets_go(tmp_path):
    dataset = saved(tmp_path, text())
    dataset.numbers("income")
    watched = weakref.ref(dataset)
    del dataset
    assert watched() is None


def test_the_datasets_keys_override_detection(tmp_path):
    content = "a:b\nx:y\nŁ:1,234\n?:-9\nNA:2,000\n".encode("iso8859-2")
    keys = {"separator": ":", "decimal": ".", "encoding": "latin2", "header_row": "2"}
    dataset = saved(tmp_path, content, **keys, missing="?,-9", rename="X:name,y:amount")
    assert values(dataset, "name") == ["Ł", None, "NA"]
    assert values(dataset, "amount") == [1234, None, 2000]


@pytest.mark.parametrize("separator", [" ", "space"])
def test_a_file_with_no_header_is_read_with_names(tmp_path, separator):
    dataset = saved(tmp_path, "  A11   6 1\nA12 48 2 \n", names="a,b,c", separator=separator)
    assert [values(dataset, name) for name in "abc"] == [["A11", "A12"], [6, 48], [1, 2]]


@pytest.mark.parametrize("header", ["id,2023,2024", "0,1,2", "id,30,60", "#,a,b"])
def test_a_header_may_have_numbers_for_names(tmp_path, header):
    assert saved(tmp_path, f"{header}\n1,5,6\n2,7,8\n").columns == header.split(",")


def test_a_header_one_row_and_an_empty_line_are_one_row(tmp_path):
    assert saved(tmp_path, "a,b\n1,2\n\n").rows == 1
    assert saved(tmp_path, "a\n1\n\n  \n").rows == 1


def test_a_quoted_nothing_in_a_lone_column_is_a_missing_value(tmp_path):
    assert values(saved(tmp_path, 'x\n1\n""\n2\n'), "x") == [1, None, 2]


@pytest.mark.parametrize("content", ["id,x\n", "id,x", "id;x\r\n\r\n"])
def test_a_header_and_no_rows_is_a_table_of_empty_columns(tmp_path, content):
    dataset = saved(tmp_path, content)
    assert (dataset.rows, dataset.kind("x"), len(dataset.ids(["id"]))) == (0, "empty", 0)


def test_line_breaks_and_quotes_inside_cells_are_kept(tmp_path):
    dataset = saved(tmp_path, 'n,note\n1,"two\nlines"\n2,"a ""b"""\n3,c\n')
    assert values(dataset, "note") == ["two\nlines", 'a "b"', "c"]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "empty"),
        ("a,b,c\n1,2,3\n\n4,5", "row 4 has 2 fields"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "row 3 has 3 fields"),
        ('a,b\n1,"x"\n2,"cut of', "row 3 has a quote"),
        ('a,b\n1,"x\n2,y\n3,z\n', "row 2 has a quote"),
        ('a,b\n1,"x\n2,"y\n3,z\n', "row 2 has a quote"),
        (gzip.compress(text().encode(), mtime=0)[:-12], "cut off"),
        ("a,b,A \n1,2,3\n", "'A' is repeated (columns 1 and 3)"),
        ("a,,c,d\n1,2,3,4\n", "column 2 has values but no name"),
        ("k1,31,0.5\nk2,45,0.7\n", "set `names`"),
        ("A11 6 1169 1\nA12 48 5951 2\n", "Set `separator`"),
        ("a,b\n" + "1,2\n" * 20 + "3,", "row 22, so it looks cut off"),
        ("id,x\na,1\nb,2\nTotal,3\n", "row 4 starts with 'Total'"),
        ("id,x\n1,1\n2,2\nNorth total,3\n3,5\n", "row 4 starts with 'North total'"),
        ("id,x,y\n1,1,0\n2,2,1\n3,4,0\n,7,1\n", "row 5 has the sum of 'x'"),
        ("id,x,y\n1,1,0\nx,id,y\n2,2,1\n", "row 3 is a header"),
        ("id,x,y\nCustomer,Amount,Flag\n1,1,0\n2,2,1\n", "rows 1 and 2 both look like headers"),
        (bytes(range(256)) * 20, "table.csv"),
    ],
)
def test_a_broken_file_is_refused_with_its_cause(tmp_path, content, words):
    error = refusal(saved, tmp_path, content)
    assert error.reason.code == "unreadable-table"
    assert "table.csv" in error.detail and words in error.detail


def test_a_wrong_encoding_names_the_line(tmp_path):
    assert "line 2" in refusal(saved, tmp_path, text().encode("cp1252"), encoding="utf8").detail


def test_an_error_counts_rows_as_a_spreadsheet_and_keeps_the_value_at_home(tmp_path):
    dataset = saved(tmp_path, 'Title\n\nnote,x\n"a\nb",1\n\n,\nc,2\nd,s3cret\n')
    error = refusal(dataset.numbers, "x")
    assert f"{tmp_path / 'table.csv'}, column 'x', row 8: 's3cret'" in error.detail
    assert error.column == "x"
    assert not any(word in error.public("bank") for word in ("s3cret", "table.csv", "8"))


def test_the_fingerprint_follows_the_content_and_the_keys_but_not_the_place(tmp_path):
    original = saved(tmp_path, text()).fingerprint
    assert saved(tmp_path, text(), "copy.csv").fingerprint == original
    assert saved(tmp_path, text().replace("31", "32")).fingerprint != original
    assert saved(tmp_path, text(), missing="45").fingerprint != original


@given(st.integers(0, len(QUOTED) - 1), st.integers(0, 4), st.text(',;"\n\r\0 \t1.é', max_size=4))
def test_a_damaged_file_is_read_or_refused_but_never_crashes(tmp_path, at, lost, added):
    try:
        dataset = saved(tmp_path, QUOTED[:at] + added + QUOTED[at + lost :])
        assert all(len(dataset.categories(name).codes) == dataset.rows for name in dataset.columns)
    except FedwarrenError as error:
        assert "table.csv" in error.detail
