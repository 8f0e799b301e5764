"""Ids that name one person, and rows that name none."""

import phonenumbers
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fedwarren.workers.arrays import texts
from fedwarren.workers.tables.phones import international
from tests.tables.helpers import refusal, saved, values

UUID = "6f9619ff-8b86-d011-b42d-00c04fc964ff"
VISITS = "id,x,seen\nb,1,2024-03-01\na,2,2024-01-05\nb,3,2024-04-01\n,4,\nb,5,\nNULL,6,\n"


def table(folder, ids, **keys):
    return saved(folder, "id,x\n" + "".join(f"{each},1\n" for each in ids), **keys)


@pytest.mark.parametrize(
    ("one", "other", "id_format"),
    [
        ("Ann@X.org", "ann@x.org", None),
        ("Élise@x.org", "élise@x.org", None),
        (UUID.upper(), UUID, None),
        ("AB12" * 16, "ab12" * 16, None),
        ("K7a", "k7A", "any_case"),
        ("+86 138-0000-1111", "13800001111", "phone:CN"),
        ("(020) 7946 0018", "00442079460018", "phone:gb"),
    ],
)
def test_two_spellings_of_an_id_are_one_person(tmp_path, one, other, id_format):
    dataset = table(tmp_path, [one], id_format=id_format)
    assert dataset.ids(["id"]) == table(tmp_path, [other], id_format=id_format).ids(["id"])
    assert dataset.ids(["id"]) == dataset.listed_ids([[other]])
    assert dataset.id_column("id").to_pylist() == [one]
    assert table(tmp_path, [one, other], id_format=id_format).people(["id"]).tolist() == [0, 0]


@pytest.mark.parametrize(
    ("ids", "id_format"), [(["aB3", "Ab3"], None), (["A@x.org", "a@x.org"], "text")]
)
def test_letter_case_counts_in_other_ids(tmp_path, ids, id_format):
    dataset = table(tmp_path, ids, id_format=id_format)
    assert (dataset.ids(["id"]).to_pylist(), dataset.people(["id"])) == (ids, None)


@given(st.sampled_from(sorted(phonenumbers.SUPPORTED_REGIONS)), st.text("0123456789", max_size=5))
def test_a_column_of_phone_numbers_is_read_as_the_library_reads_each(region, end):
    def alone(text):
        try:
            number = phonenumbers.parse(text, region)
        except phonenumbers.NumberParseException:
            return None
        return (
            phonenumbers.format_number(number, 0)
            if phonenumbers.is_possible_number(number)
            else None
        )

    cells = []
    for kind in phonenumbers.supported_types_for_region(region):
        example = phonenumbers.example_number_for_type(region, kind)
        for form in range(3) if example else []:
            spelt = phonenumbers.format_number(example, form)
            spelt = spelt[: len(spelt) - len(end)] + end
            cells += [spelt, spelt[1:], f"0{spelt}", spelt + end[:1]]
    assert international(texts(cells), region).to_pylist() == list(map(alone, cells))


def test_an_id_that_is_no_phone_number_is_named(tmp_path):
    dataset = table(tmp_path, ["13800001111", "12"], id_format="phone:CN")
    assert "row 3: '12' is no phone number" in refusal(dataset.ids, ["id"]).detail


@pytest.mark.parametrize(
    ("duplicates", "kept"),
    [("first", [1, 2]), ("last", [2, 5]), ("latest:seen", [2, 3]), ("latest:x", [2, 5])],
)
def test_the_datasets_keys_leave_one_row_for_each_id(tmp_path, duplicates, kept):
    whole = saved(tmp_path, VISITS, duplicates=duplicates, empty_ids="drop")
    dataset = whole.one_row_each(["id"])
    assert values(dataset, "x") == kept
    assert (dataset.facts["empty_ids"], dataset.facts["duplicates"]) == (2, 2)
    assert whole.people(["id"]).tolist() == [0, 1, 0, 2, 0, 2]


@pytest.mark.parametrize(
    ("content", "keys", "words"),
    [
        (VISITS, {"duplicates": "last"}, "`empty_ids: drop`"),
        (VISITS, {"empty_ids": "drop"}, "`duplicates`"),
        ("id,x\n1.2E+17,1\n1.2E+17,2\n", {"duplicates": "last"}, "lost digits"),
        ("id,on\na,01/02/2024\na,02/01/2024\n", {"duplicates": "latest:on"}, "like 2024-01-31"),
    ],
)
def test_rows_are_never_dropped_on_a_guess(tmp_path, content, keys, words):
    dataset = saved(tmp_path, content, **keys)
    assert words in refusal(lambda: dataset.one_row_each(["id"]).ids(["id"])).detail
