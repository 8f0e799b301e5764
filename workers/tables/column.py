"""What a column's cells mean as a feature or a label."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from jobs.errors import FedwarrenError, Reason
from jobs.reasons.data import AMBIGUOUS_NUMBER, DATE_COLUMN, MIXED_COLUMN
from workers.arrays import Cells, flags, from_numpy, matches, texts, to_numpy, whole, without
from workers.protocols.dataset import Categories, Kind
from workers.tables.numerals import DATE, DecimalMark, Numerals, read_numerals, read_plain, spell
from workers.tables.text import is_text, tidy

# Makes an error from its reason, the position of the row at fault, and the problem.
Complain = Callable[[Reason, int, str], FedwarrenError]

USUAL_MISSING = ["NA", "N/A", "n/a", "NaN", "nan", "NAN", "null", "NULL", "Null", "."]
# Spelt as they stand: long whole numbers would be rounded, and leading zeros make a code.
_VERBATIM = r"-?[1-9]\d*|0\d*"
_WHOLE = r"-?\d+"


class Missing:
    """The markers of a missing value. One that is a number also stands for its equals."""

    def __init__(self, markers: Sequence[str] | None, mark: DecimalMark) -> None:
        self.words = tidy(texts(["", *(USUAL_MISSING if markers is None else markers)]))
        values = read_numerals(self.words, mark).values if markers else np.empty(0)
        self.numbers = values[~np.isnan(values)]


class _Distinct(NamedTuple):
    """A text column as positions in its distinct present values, with -1 for missing."""

    codes: NDArray[np.int32]
    words: pa.LargeStringArray
    numerals: Numerals


class Column:
    """Cells that are text, integers, floats, booleans or moments in time."""

    def __init__(
        self, cells: Cells, missing: Missing, mark: DecimalMark, complain: Complain
    ) -> None:
        self._cells = cells
        self._missing = missing
        self._mark = mark
        self._complain = complain

    @cached_property
    def kind(self) -> Kind:
        if self._plain is not None:
            return Kind.EMPTY if np.isnan(self._plain).all() else Kind.NUMERIC
        if pa.types.is_temporal(self._cells.type):
            return Kind.DATE if self._cells.null_count < len(self._cells) else Kind.EMPTY
        codes, words, numerals = self._distinct
        counts = np.bincount(codes + 1, minlength=len(words) + 1)[1:]
        if not counts.any():
            return Kind.EMPTY
        if not self._strays.any():
            return Kind.NUMERIC
        if 2 * counts[numerals.meant].sum() > counts.sum():
            return Kind.MIXED
        return Kind.DATE if 2 * counts[matches(words, DATE)].sum() > counts.sum() else Kind.TEXT

    def numbers(self) -> NDArray[np.float64]:
        if self._plain is not None:
            return self._plain
        codes, _, numerals = self._distinct
        if self.kind is Kind.DATE:
            fix = "is a date. Leave the column out, or turn it into a number, such as an age."
            self._refuse(DATE_COLUMN, self._strays, fix)
        self._refuse(
            MIXED_COLUMN,
            self._strays,
            "is not a plain number. Correct it, add it to the dataset's `missing`, set its "
            "`decimal`, or list the column as `categorical` in the job.",
        )
        self._refuse(
            AMBIGUOUS_NUMBER,
            numerals.ambiguous,
            "could have a decimal mark or a thousands separator. "
            "Set the dataset's `decimal` to `.` or `,`.",
        )
        return np.append(numerals.values, np.nan)[codes]

    def categories(self) -> Categories:
        codes, words, numerals = self._distinct
        spellings = pc.replace_substring(words, "\xa0", " ").to_pylist()
        for at in np.flatnonzero(~np.isnan(numerals.values) & ~matches(words, _VERBATIM)):
            spellings[at] = spell(float(numerals.values[at]))
        if {word.lower() for word in spellings} <= {"true", "false"}:
            spellings = [word.lower() for word in spellings]
        values = sorted(set(spellings))
        position = {value: at for at, value in enumerate(values)}
        renumbered = np.array([*map(position.__getitem__, spellings), -1], np.int32)
        return Categories(renumbered[codes], values)

    def labels(self) -> pa.Array:
        if self.kind in (Kind.NUMERIC, Kind.EMPTY):
            return self._typed_numbers()
        codes, values = self.categories()
        if set(values) <= {"true", "false"}:
            distinct = from_numpy(np.array(values) == "true")
        else:
            distinct = texts(values).cast(pa.string())
        return distinct.take(from_numpy(codes, codes < 0))

    def for_output(self) -> Cells:
        """The cells, with text turned into numbers only where that loses nothing."""
        if not is_text(self._cells):
            return self._cells
        text = tidy(self._cells)
        is_plain = self._plain is not None or not self._distinct.numerals.ambiguous.any()
        if self.kind is Kind.NUMERIC and is_plain and not _holds_codes(text):
            return self._typed_numbers()
        return without(text, pc.equal(text, texts([""])[0])).cast(pa.string())

    @cached_property
    def _plain(self) -> NDArray[np.float64] | None:
        """The values, if they are stored as numbers or spelt as bare ones."""
        cells = self._cells
        if pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type):
            values = to_numpy(cells, np.float64, np.nan)
        elif not is_text(cells):
            return None
        elif (read := read_plain(cells, self._mark)) is not None or (
            read := read_plain(self._present(cells), self._mark)
        ) is not None:
            values = read
        else:
            return None
        if len(self._missing.numbers):
            return np.where(np.isin(values, self._missing.numbers), np.nan, values)
        return values

    @cached_property
    def _distinct(self) -> _Distinct:
        encoded = whole(self._cells).dictionary_encode()
        words = encoded.dictionary
        if pa.types.is_floating(words.type):
            words = without(words.cast(pa.float64()), pc.is_nan(words))
        words = self._present(_as_days(words))
        mark = self._mark if is_text(self._cells) else DecimalMark(".")
        numerals = read_numerals(words, mark)
        kept = flags(words.is_valid()) & ~np.isin(numerals.values, self._missing.numbers)
        renumbered = np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1).astype(np.int32)
        return _Distinct(
            renumbered[to_numpy(encoded.indices, np.int32, -1)],
            words.filter(from_numpy(kept)),
            Numerals(numerals.values[kept], numerals.meant[kept], numerals.ambiguous[kept]),
        )

    @property
    def _strays(self) -> NDArray[np.bool_]:
        numerals = self._distinct.numerals
        return np.isnan(numerals.values) & ~numerals.ambiguous

    def _present(self, cells: Cells) -> pa.LargeStringArray:
        text = tidy(cells)
        return without(text, pc.is_in(text, self._missing.words))

    def _typed_numbers(self) -> pa.Array:
        values = self.numbers()
        absent = np.isnan(values)
        present = np.where(absent, 0, values)
        largest = np.abs(present).max(initial=0)
        if largest < 2**53 and (present == np.trunc(present)).all():
            return from_numpy(present.astype(np.int64), absent)
        if 2**53 <= largest < 2**63:
            text = without(tidy(self._cells), from_numpy(absent))
            if (matches(text, _WHOLE) | absent).all():
                return text.cast(pa.int64())
        return from_numpy(values, absent)

    def _refuse(self, reason: Reason, at_fault: NDArray[np.bool_], problem: str) -> None:
        """Raise for the first row whose distinct value is at fault, if there is one."""
        if at_fault.any():
            codes, words, _ = self._distinct
            row = int(np.append(at_fault, False)[codes].argmax())
            raise self._complain(reason, row, f"{words[codes[row]].as_py()[:80]!r} {problem}")


def _holds_codes(text: pa.LargeStringArray) -> bool:
    """Whether some value is like a postcode, phone or account number, which a number would mar."""
    return bool(matches(text, r"0\d+|\+\d+|\d{19,}").any())


def _as_days(cells: pa.Array) -> pa.Array:
    """Timestamps that are all at midnight as dates, which is how a CSV would have them."""
    if pa.types.is_timestamp(cells.type) and cells.type.tz is None:
        days = cells.cast(pa.date32(), safe=False)
        return days if days.cast(cells.type).equals(cells) else cells
    return cells
