"""The markers of a missing value."""

from collections.abc import Sequence

import numpy as np

from fedwarren.workers.arrays import from_numpy, matches, texts
from fedwarren.workers.tables.numerals import DecimalMark, read_numerals
from fedwarren.workers.tables.text import tidy

# Those of version 1 of the bins, which are still applied with them.
FIRST_MISSING = ["NA", "N/A", "n/a", "NaN", "nan", "NAN", "null", "NULL", "Null", "."]
USUAL_MISSING = [
    *FIRST_MISSING,
    *["\\N", "<NA>", "NaT", "(null)", "(NULL)", "<null>", "<NULL>", "[null]", "[NULL]"],
    *["#N/A", "#NA", "#NV", "#NULL!", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!"],
]
# Missing among numbers. Among words they may be a category.
NO_NUMBER = ["None", "nil", "undefined", "missing", "na", "n.a.", "N.A.", "1.#QNAN", "-1.#IND"]
_NAN = r"[-+]?(?i:nan)"
# What may be a marker, though only the table's owner can say. It is no sign that a column is text.
LIKE_A_MARKER = r"\.[A-Za-z_]|[^\pL\pN]+|#.*|(?i:[(<\[]?(none|null|blank|missing|unknown)[)>\]]?)"


class Missing:
    """A dataset's markers. One that is a number also stands for its equals."""

    def __init__(self, markers: Sequence[str] | None, also: Sequence[str], mark: DecimalMark):
        given = tidy(texts([*(markers or []), *also]))
        self.words = texts(["", *(USUAL_MISSING if markers is None else []), *given.to_pylist()])
        words = NO_NUMBER if markers is None else []
        self.among_numbers = "|".join([_NAN, *(rf"\Q{word}\E" for word in words)])
        self.numbers = np.empty(0)
        # The markers that make an id empty. A number that marks missing values may be someone's id.
        self.blanks = self.words.filter(from_numpy(~matches(self.words, r"-?[\d.,]*\d")))
        if len(given):
            values, _, unit_codes, _ = read_numerals(given, mark)
            self.numbers = values[~np.isnan(values) & (unit_codes == 0)]
