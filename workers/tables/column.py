"""What a column's cells mean as a feature or a label."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fedwarren.jobs.errors import FedwarrenError, Reason
from fedwarren.jobs.errors.data import AMBIGUOUS_NUMBER, DATE_COLUMN, MIXED_COLUMN, MIXED_UNITS
from fedwarren.workers.arrays import (
    Cells,
    flags,
    from_numpy,
    matches,
    texts,
    to_numpy,
    whole,
    without,
)
from fedwarren.workers.protocols.dataset import TRUE_FALSE, Categories, Kind, are_booleans, spell
from fedwarren.workers.protocols.units import Unit, common_unit
from fedwarren.workers.tables.dates import DATE, iso_seconds
from fedwarren.workers.tables.floats import from_singles
from fedwarren.workers.tables.missing import LIKE_A_MARKER, Missing
from fedwarren.workers.tables.numerals import (
    SAMPLE,
    DecimalMark,
    Numerals,
    meant_as_numbers,
    read_numerals,
    read_plain,
)
from fedwarren.workers.tables.text import holds, is_text, tidy, unwrapped

# Makes an error from its reason, the position of the row at fault, and the problem.
Complain = Callable[[Reason, int, str], FedwarrenError]

_WHOLE = r"-?\d+"
# A number as programs print one. Anything more, such as a zero at either end, may be a code's.
_PRINTED = r"-?(0|[1-9]\d*)(\.0|\.\d*[1-9])?|-?[1-9](\.\d*[1-9])?e[-+]\d+|-?inf"


class Reading(NamedTuple):
    """How a dataset's cells are read."""

    missing: Missing
    mark: DecimalMark
    # Version 1 of the bins spelt all equal numbers alike, and took 32-bit floats bit for bit.
    for_first_bins: bool = False


class _Distinct(NamedTuple):
    """A column as positions in its distinct present values, with -1 for missing."""

    codes: NDArray[np.int32]
    words: pa.LargeStringArray
    numerals: Numerals


class Column:
    """Cells that are text, integers, floats, booleans or moments in time."""

    def __init__(self, cells: Cells, reading: Reading, complain: Complain) -> None:
        self._missing, self._mark, self._for_first_bins = reading
        if cells.type == pa.float32() and not self._for_first_bins:
            cells = from_numpy(from_singles(to_numpy(cells, np.float32, np.nan)))
        self._cells = cells
        self._complain = complain

    @cached_property
    def kind(self) -> Kind:
        if self._quick is not None:
            return Kind.EMPTY if np.isnan(self._quick[0]).all() else Kind.NUMERIC
        if pa.types.is_temporal(self._cells.type):
            return Kind.DATE if self._cells.null_count < len(self._cells) else Kind.EMPTY
        codes, words, numerals = self._distinct
        if not len(words):
            return Kind.EMPTY
        if not self._strays.any():
            return Kind.MIXED if _unit(numerals) is None else Kind.NUMERIC
        if not (has_digits := matches(words, r"(?s).*\p{Nd}.*")).any() and self._strays.all():
            return Kind.TEXT
        counts = np.bincount(codes + 1, minlength=len(words) + 1)[1:]
        telling = has_digits | ~matches(words, LIKE_A_MARKER)

        def prevail(some: NDArray[np.bool_]) -> bool:
            """Whether they are most of the rows, or most of the distinct values."""
            return bool(2 * counts[some].sum() > counts.sum() or 2 * some.sum() > telling.sum())

        if prevail(meant_as_numbers(words)):
            return Kind.MIXED
        return Kind.DATE if prevail(matches(words, DATE)) else Kind.TEXT

    def numbers(self) -> NDArray[np.float64]:
        if self._quick is not None:
            return self._quick[0]
        codes, _, numerals = self._distinct
        if self.kind is Kind.DATE:
            fix = "is a date. Leave the column out, or turn it into a number, such as an age."
            self._refuse(DATE_COLUMN, self._strays, fix)
        self._refuse(
            MIXED_COLUMN,
            self._strays,
            "is not a plain number. Correct it, add it to the dataset's `also_missing`, set its "
            "`decimal`, or list the column as `categorical` in the job.",
        )
        self._refuse(
            AMBIGUOUS_NUMBER,
            numerals.ambiguous,
            "could have a decimal mark or a thousands separator. "
            "Set the dataset's `decimal` to `.` or `,`.",
        )
        if _unit(numerals) is None:
            fix = "is in another unit than the rows above. Convert the column to one unit."
            self._refuse(MIXED_UNITS, _in_a_second_unit(numerals), fix)
        return np.append(numerals.values, np.nan)[codes]

    def unit(self) -> Unit:
        if self._quick is not None:
            return self._quick[1]
        return _unit(self._distinct.numerals) or Unit()

    def categories(self) -> Categories:
        codes, words, numerals = self._distinct
        spellings = pc.replace_substring(words, "\xa0", " ").to_pylist()
        for at in np.flatnonzero(self._respelt(words, numerals)):
            spellings[at] = spell(float(numerals.values[at]))
        if are_booleans(spellings):
            spellings = [word.lower() for word in spellings]
        values = sorted(set(spellings))
        position = {value: at for at, value in enumerate(values)}
        renumbered = np.array([*map(position.__getitem__, spellings), -1], np.int32)
        return Categories(renumbered[codes], values)

    def labels(self) -> pa.Array:
        if self.kind in (Kind.NUMERIC, Kind.EMPTY):
            return self._typed_numbers()
        codes, values = self.categories()
        if are_booleans(values):
            distinct = from_numpy(np.array([TRUE_FALSE[value] for value in values], np.bool_))
        else:
            distinct = texts(values).cast(pa.string())
        return distinct.take(from_numpy(codes, codes < 0))

    def order(self) -> NDArray[np.int64]:
        """The rows from the earliest date or least number on, after those that have none."""
        if self.kind is not Kind.DATE:
            return np.argsort(np.nan_to_num(self.numbers(), nan=-np.inf), kind="stable")
        moments = self._cells
        if is_text(moments):
            codes, words, _ = self._distinct
            ticks = np.array([iso_seconds(word) for word in words.to_pylist()])
            fix = "is not a date like 2024-01-31, so `duplicates` cannot tell which row is latest."
            self._refuse(DATE_COLUMN, np.isnan(ticks), f"{fix} Export the dates in that form.")
            return np.argsort(np.append(ticks, -np.inf)[codes], kind="stable")
        whole_ticks = moments.cast(pa.int32() if moments.type.bit_width == 32 else pa.int64())
        return np.argsort(to_numpy(whole_ticks, np.int64, -(2**63)), kind="stable")

    def for_output(self) -> Cells:
        """The cells, with text turned into numbers only if they would be printed as they stand."""
        if not is_text(self._cells):
            return self._cells
        if self._quick is not None and self.kind is Kind.NUMERIC:
            text = without(tidy(self._cells), from_numpy(np.isnan(self._quick[0])))
            has_point = holds(text, b".")
            if _prints_back(text, self._quick[0]) and not (has_point and self._mark.usual == ","):
                values = self._quick[0]
                return from_numpy(values, np.isnan(values)) if has_point else self._typed_numbers()
        return without(self._cells, pc.equal(self._cells, texts([""])[0])).cast(pa.string())

    @cached_property
    def _quick(self) -> tuple[NDArray[np.float64], Unit] | None:
        """The values and their unit, if nothing is amiss. It spares finding the distinct values."""
        cells, unit = self._cells, Unit()
        if pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type):
            values = to_numpy(cells, np.float64, np.nan)
        elif not is_text(cells):
            return None
        elif (read := read_plain(cells, self._mark)) is not None:
            values = read
        elif (amounts := self._amounts()) is not None:
            values, unit = amounts
        else:
            return None
        if len(self._missing.numbers):
            values = np.where(np.isin(values, self._missing.numbers), np.nan, values)
        return values, unit

    def _amounts(self) -> tuple[NDArray[np.float64], Unit] | None:
        top = self._present(self._cells.slice(0, SAMPLE)).drop_null()
        if not matches(top, r".*\d.*").all():
            return None
        if read_plain(top, self._mark) is None:
            sample = read_numerals(top, self._mark)
            if (np.isnan(sample.values) & ~sample.ambiguous).any():
                return None
        text = self._present(self._cells)
        if (values := read_plain(text, self._mark)) is not None:
            return values, Unit()
        numerals = read_numerals(text, self._mark)
        is_whole = np.count_nonzero(np.isnan(numerals.values)) == text.null_count
        # A marker such as -999 need not have the column's unit.
        unit = _unit(numerals, ~np.isin(numerals.values, self._missing.numbers))
        return (numerals.values, unit) if is_whole and unit is not None else None

    @cached_property
    def _distinct(self) -> _Distinct:
        encoded = whole(self._cells).dictionary_encode()
        words = encoded.dictionary
        if pa.types.is_floating(words.type):
            words = without(words.cast(pa.float64()), pc.is_nan(words))
        words = self._present(_as_days(words))
        mark = self._mark if is_text(self._cells) else DecimalMark(".")
        values, ambiguous, unit_codes, units = read_numerals(words, mark)
        kept, is_number = flags(words.is_valid()), ~np.isnan(values) | ambiguous
        if is_number.any() and not self._for_first_bins and (others := kept & ~is_number).any():
            is_marker = matches(words, self._missing.among_numbers)
            kept = kept & is_number if is_marker[others].all() else kept
        kept = kept & ~np.isin(values, self._missing.numbers)
        renumbered = np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1).astype(np.int32)
        return _Distinct(
            renumbered[to_numpy(encoded.indices, np.int32, -1)],
            words.filter(from_numpy(kept)),
            Numerals(values[kept], ambiguous[kept], unit_codes[kept], units),
        )

    def _respelt(self, words: pa.LargeStringArray, numerals: Numerals) -> NDArray[np.bool_]:
        """Which values are spelt as a stored number would be, so that 1.0 and 1 are one category.

        Text is only if none of the column's numbers has a zero to lose, as the code 06.10 has.
        """
        is_number: NDArray[np.bool_] = ~np.isnan(numerals.values) & (numerals.unit_codes == 0)
        is_number &= ~matches(words, r"-?[1-9]\d*|0\d*")
        if self._for_first_bins or not is_text(self._cells) or not is_number.any():
            return is_number
        pointed = pc.replace_substring(words, ",", ".")
        is_padded = matches(pointed, r"-?(0|[1-9]\d*)\.00+")
        is_printed = matches(pointed, _PRINTED) & ~matches(words, r".*,\d{3}")
        is_plain = is_printed[is_number].all() or is_padded[is_number].all()
        return is_number & (is_plain and not matches(words, r"-?0\d+").any())

    @property
    def _strays(self) -> NDArray[np.bool_]:
        numerals = self._distinct.numerals
        return np.isnan(numerals.values) & ~numerals.ambiguous

    def _present(self, cells: Cells) -> pa.LargeStringArray:
        text = tidy(cells) if self._for_first_bins else unwrapped(tidy(cells))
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


def _unit(numerals: Numerals, counted: NDArray[np.bool_] | bool = True) -> Unit | None:
    """The unit of all the values, or None if they differ. Zero needs none."""
    if len(numerals.units) == 1:
        return Unit()
    tells = (numerals.unit_codes > 0) | (np.abs(numerals.values) > 0)
    used = np.flatnonzero(np.bincount(numerals.unit_codes[tells & counted]))
    return common_unit(numerals.units[code] for code in used)


def _in_a_second_unit(numerals: Numerals) -> NDArray[np.bool_]:
    """Which of some distinct values have the first unit to be at odds with earlier ones."""
    tells = (numerals.unit_codes > 0) | (numerals.values != 0)
    codes = list(dict.fromkeys(numerals.unit_codes[tells].tolist()))
    while common_unit(numerals.units[code] for code in codes[:-1]) is None:
        codes.pop()
    at_odds: NDArray[np.bool_] = tells & (numerals.unit_codes == codes[-1])
    return at_odds


def _prints_back(text: pa.LargeStringArray, values: NDArray[np.float64]) -> bool:
    """Whether numbers would show every digit of this text, and no other."""
    if np.count_nonzero(matches(text, _PRINTED)) + text.null_count < len(text):
        return False
    long = np.flatnonzero(to_numpy(pc.binary_length(text), np.int64) > 15)
    if not len(long) or matches(text.drop_null(), r"-?\d{1,18}").all():
        return True
    spelt = text.take(from_numpy(long)).to_pylist()
    return bool(spelt == list(map(repr, values[long].tolist())))


def _as_days(cells: pa.Array) -> pa.Array:
    """Timestamps that are all at midnight as dates, which is how a CSV would have them."""
    if pa.types.is_timestamp(cells.type) and cells.type.tz is None:
        days = cells.cast(pa.date32(), safe=False)
        return days if days.cast(cells.type).equals(cells) else cells
    return cells
