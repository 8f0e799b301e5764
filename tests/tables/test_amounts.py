"""Numbers with units and accountants' signs, and the markers among them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.workers.protocols.units import UNITS, Unit
from tests.tables.helpers import refusal, saved, values


def column(folder, cells, **keys):
    return saved(folder, "n,x\n" + "".join(f'1,"{cell}"\n' for cell in cells), **keys)


@pytest.mark.parametrize(
    ("cells", "numbers", "unit"),
    [
        (["7.5%", " 10.33 %", "-2%", "(1.5%)", "0"], [7.5, 10.33, -2, -1.5, 0], "%"),
        (["$1,200", "$5"], [1200, 5], "$"),
        (["-$7.25", "($3.10)", "$(4)", "$-1", "$ .50", "-8"], [-7.25, -3.1, -4, -1, 0.5, -8], "$"),
        (["1200 SEK", "SEK 3.5", "-4SEK", "5 kr"], [1200, 3.5, -4, 5], "SEK"),
        (["1.200,50 €", "3,10\xa0€", "\u22122 EUR"], [1200.5, 3.1, -2], "EUR"),
        (["Rs. 1,23,456.50", "Rs.7"], [123456.5, 7], "Rs"),
        (["R$ 1.234,5", "R$ 9"], [1234.5, 9], "BRL"),
        (["75.00-", "(12)", "3", "-1e-3"], [-75, -12, 3, -0.001], None),
    ],
)
def test_amounts_are_numbers(tmp_path, cells, numbers, unit):
    for extra in ([], ["None"]):  # which takes the way through the distinct values
        dataset = column(tmp_path, cells + extra)
        assert values(dataset, "x") == numbers + [None] * len(extra)
        assert dataset.unit("x") == UNITS.get(unit, Unit())


@given(
    st.lists(st.decimals(-(10**9), 10**9, places=2), min_size=1, max_size=20),
    st.sampled_from(["{}%", "${}", "{} CHF", "£ {}"]),
    st.sampled_from(["-{}", "({})", "{}-"]),
)
def test_an_amount_is_the_float_of_its_digits(tmp_path, amounts, dress, negative):
    cells = [
        (negative if each < 0 else "{}").format(dress.format(f"{abs(each):,}")) for each in amounts
    ]
    assert values(column(tmp_path, cells), "x") == list(map(float, amounts))


@pytest.mark.parametrize(("usual", "odd"), [("$5", "€6"), ("5 USD", "6 CAD"), ("5%", "0.06")])
def test_a_column_in_two_units_is_refused(tmp_path, usual, odd):
    dataset = column(tmp_path, [usual] * 300 + [odd])
    error = refusal(dataset.numbers, "x")
    assert (dataset.kind("x"), error.reason.code) == ("mixed", "mixed-units")
    assert f"row 302: {odd!r}" in error.detail and odd not in error.public()


@pytest.mark.parametrize("marker", ["#N/A", "#DIV/0!", "\\N", "<NA>", "(null)", "None", "-nan"])
def test_any_tools_marker_is_missing_however_many_rows_have_it(tmp_path, marker):
    dataset = column(tmp_path, [marker] * 300 + ["4"])
    assert values(dataset, "x") == [None] * 300 + [4]
    assert ((dataset.categories("x").codes < 0) == np.isnan(dataset.numbers("x"))).all()


def test_an_unknown_marker_is_named_and_the_advice_keeps_the_usual_ones(tmp_path):
    cells = [".A", ".A", ".A", "NULL", "3%", "-999"]
    detail = refusal(column(tmp_path, cells).numbers, "x").detail
    assert "'.A'" in detail and "`also_missing`" in detail
    assert values(column(tmp_path, cells, also_missing=".A,-999"), "x") == [*[None] * 4, 3, None]


PIECES = ["1", "0", "234", ".", ",", "-", "(", ")", " ", "$", "%", "kr.", "EUR", "e", "nan", "None"]


@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=4).map("".join), max_size=3))
def test_numbers_and_categories_agree_on_what_is_missing_and_on_each_value(tmp_path, cells):
    dataset = column(tmp_path, cells * 2)
    codes, kind = dataset.categories("x").codes, dataset.kind("x")
    try:
        numbers = dataset.numbers("x")
    except FedwarrenError as error:
        assert kind not in ("numeric", "empty") or error.reason.code == "ambiguous-number"
        return
    assert kind in ("numeric", "empty") and ((codes < 0) == np.isnan(numbers)).all()
    assert all(len(set(numbers[codes == code])) == 1 for code in codes[codes >= 0])
