"""How numbers are spelt in text."""

import re
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from fedwarren.workers.arrays import Cells, from_numpy, matches, text_buffers, to_numpy, without
from fedwarren.workers.protocols.units import PER_CENT, UNITS, Unit
from fedwarren.workers.tables.text import holds

# How many values are tried before a whole column is.
SAMPLE = 256
# Near enough to \pL, which takes a millisecond to compile each time that a pattern repeats it.
LETTER = r"[A-Za-z\x{c0}-\x{1fff}\x{3040}-\x{d7ff}]"

_MINUS = "\u2212"
_SIGN = f"[-+{_MINUS}]?"
_SPACES = " \xa0\u202f"
_GAPS = f"{_SPACES}'\u2019"
_OTHER_MARK = {".": ",", ",": "."}
_SHAPE = bytes.maketrans(b"23456789", b"11111111")


def _number(mark: str) -> str:
    group = f"[{_OTHER_MARK[mark]}{_GAPS}]"
    lakhs = r"|[1-9]\d?(,\d\d)+,\d{3}" if mark == "." else ""
    digits = rf"\d+|[1-9]\d{{0,2}}({group}\d{{3}})+{lakhs}"
    fraction = rf"({digits})([{mark}]\d*)?|[{mark}]\d+"
    return rf"{_SIGN}(({fraction})([eE][-+]?\d+)?|(?i:inf|infinity))"


def _amount() -> str:
    """Digits with a unit before or after them, or negative as accountants write it, or both."""
    gap, digits = f"[{_SPACES}]*", rf"[.,]?\d([\d.,{_GAPS}]*\d)?"
    unit = "|".join(map(re.escape, UNITS))
    before, after = f"({unit}){gap}", f"{gap}({unit})"
    either = f"({before}{digits}|{digits}({after})?)"
    signed = rf"({_SIGN}{gap}{digits}|\({gap}{digits}{gap}\)|{digits}-)"
    return (
        rf"{before}{signed}|{signed}{after}|{_SIGN}{gap}{before}{digits}"
        rf"|\({gap}{either}{gap}\)|{either}-"
    )


NUMBER = {mark: _number(mark) for mark in ".,"}
_AMOUNT = _amount()
_EITHER_WAY = rf"{_SIGN}[1-9]\d{{0,2}}[.,]\d{{3}}"
_SHORT = rf"{_SIGN}(0|[1-9]\d{{0,2}}(\.\d{{3}})?)"
_DIGITS = rf"{_SIGN}\d[\d.,{_GAPS}]*"
_MEASURE = r"(?i:usd|eur|gbp|chf|cny|rmb|jpy|cr|dr|kg|g|mg|km|m|cm|mm|ms|s|min|h|l|ml|kwh|mb|gb)"
# Quantities that are plainly not categories, though we don't read them as numbers.
_UNREAD = "|".join(
    [
        rf"[-(]?[A-Z]{{0,3}}\p{{Sc}}\pZ?{_DIGITS}[A-Za-z]{{0,2}}\)?",
        rf"{_DIGITS}(\p{{Sc}}|%|‰|\pZ{_MEASURE})",
        rf"{_SIGN}[\d.,]*\d[.,]\d+\pZ?{LETTER}{{1,4}}\.?|{LETTER}{{1,4}}\.?\pZ{_DIGITS}[.,]\d\d",
        r"-?[^\d\P{Nd}][\p{Nd}.,\x{ff0e}\x{66b}]*|-?\d+ days?,? \+?\d+:\d\d:[\d.]+",
    ]
)
# A few values such as `36 months` are categories, but no more than this many.
_COUNTED, _MOST_COUNTED = rf"{_DIGITS}\pZ{LETTER}+\.?", 20


@dataclass(frozen=True)
class DecimalMark:
    """What is known of a table's decimal mark."""

    # The mark of a column that could have either, or None if nothing says.
    usual: str | None = None
    # The dataset's `decimal` key, which rules out the other mark.
    is_given: bool = False
    # Whether `1.234` has a decimal point when nothing says. Where commas do not part the
    # fields, they may be the decimal mark.
    trusts_point: bool = True

    @property
    def reads_plainly(self) -> bool:
        """Whether what looks like a number with a decimal point is one."""
        return self.usual == "." or (self.usual is None and self.trusts_point)


class Numerals(NamedTuple):
    """Text read as numbers."""

    # NaN where a value is not a number.
    values: NDArray[np.float64]
    # The values that the choice of decimal mark would change, where nothing decides it.
    ambiguous: NDArray[np.bool_]
    # Each value's place in `units`. The first is that of bare numbers, and of what is no number.
    unit_codes: NDArray[np.int16]
    units: list[Unit]


def find_mark(sample: pa.Array) -> str | None:
    """The decimal mark of a table, if some of these cells show it and none contradict them."""
    marked = sample.filter(from_numpy(matches(sample, r"[^.,]*\d[.,]\d.*")))
    bare = _Shapes(marked).bare
    point, comma = (matches(bare, NUMBER[mark]) for mark in ".,")
    shown = [mark for mark, only in [(".", point & ~comma), (",", comma & ~point)] if only.any()]
    return shown[0] if len(shown) == 1 else None


def read_plain(text: Cells, mark: DecimalMark) -> NDArray[np.float64] | None:
    """The values, if all are bare numbers with the table's usual mark. This is the quick way."""
    top = text.slice(0, SAMPLE)
    may_group = mark.usual is None and matches(top.drop_null(), _SHORT).all()
    if (may_group or not mark.reads_plainly) and holds(text, b"."):
        return None
    # Arrow is slow to fail on a long column, so a few values go first.
    for part in (top, text)[len(text) <= SAMPLE :]:
        try:
            pointed = pc.replace_substring(part, ",", ".") if mark.usual == "," else part
            floats = pointed.cast(pa.float64())
        except pa.ArrowInvalid:
            return None
    return only_numbers(floats)


def only_numbers(floats: Cells) -> NDArray[np.float64] | None:
    """The values that Arrow read, with NaN for empty cells, unless some cell spelt NaN."""
    values = to_numpy(floats, np.float64, np.nan)
    return values if np.count_nonzero(np.isnan(values)) == floats.null_count else None


def read_numerals(text: pa.LargeStringArray, mark: DecimalMark) -> Numerals:
    """Read tidy text with whichever decimal mark makes numbers of more of it."""
    shapes = _Shapes(text)
    fits = {each: matches(shapes.bare, NUMBER[each]) for each in ".,"}
    lead = int(fits["."].sum()) - int(fits[","].sum())
    chosen = mark.usual or "."
    ambiguous = np.zeros(len(shapes.bare), bool)
    if lead and not mark.is_given:
        chosen = "." if lead > 0 else ","
    elif mark.usual is None:
        ambiguous = _ambiguous(shapes, mark)
    is_read = fits[chosen] & ~ambiguous
    digits = text if is_read.all() else without(text, from_numpy(~shapes.by_row(is_read)))
    digits = _undressed(digits, shapes.spellings)
    for gap in _OTHER_MARK[chosen] + _GAPS:
        if holds(shapes.bare, gap.encode()):
            digits = pc.replace_substring(digits, gap, "")
    for odd, plain in [(",", "."), (_MINUS, "-")][chosen == "." :]:
        if holds(shapes.bare, odd.encode()):
            digits = pc.replace_substring(digits, odd, plain)
    values = to_numpy(digits.cast(pa.float64()), np.float64, np.nan)
    if shapes.is_negative.any():
        values = np.where(shapes.by_row(shapes.is_negative), -values, values)
    units = [Unit(), *(UNITS.get(spelling, Unit()) for spelling in shapes.spellings)]
    return Numerals(values, shapes.by_row(ambiguous), shapes.by_row(shapes.unit_codes), units)


def meant_as_numbers(words: pa.LargeStringArray) -> NDArray[np.bool_]:
    """Which of a column's distinct values are numbers in some spelling, read here or not."""
    counted = matches(words, _COUNTED)
    meant = matches(words, "|".join([*NUMBER.values(), _UNREAD])) | _are_amounts(words)
    return meant | counted if counted.sum() > _MOST_COUNTED else meant


class _Shapes:
    """The distinct values of text once 1 stands for every digit but 0.

    A million amounts have a few hundred shapes, and those say all about how they are spelt.
    """

    def __init__(self, text: pa.LargeStringArray) -> None:
        valid, offsets, data = text.buffers()
        shaped = pa.py_buffer(data.to_pybytes().translate(_SHAPE) if data else b"")
        rows = pa.Array.from_buffers(
            text.type, len(text), [valid, offsets, shaped], -1, text.offset
        )
        encoded = rows.dictionary_encode()
        self._codes, shapes = to_numpy(encoded.indices, np.int32, -1), encoded.dictionary
        is_amount = _are_amounts(shapes)
        amounts = shapes.filter(from_numpy(is_amount))
        spelt = pc.replace_substring_regex(amounts, rf"[.,]?\d[\d.,]*|[-+(){_MINUS}{_GAPS}]", "")
        units = spelt.dictionary_encode()
        # How each unit is written, with "" for an amount that has none, such as (12).
        self.spellings: list[str] = units.dictionary.to_pylist()
        self.unit_codes = np.zeros(len(shapes), np.int16)
        self.unit_codes[is_amount] = to_numpy(units.indices, np.int16) + 1
        self.bare = shapes
        if self.spellings:
            self.bare = pc.if_else(
                from_numpy(is_amount), _undressed(shapes, self.spellings), shapes
            )
        # Undressing takes the sign from bare numbers too.
        is_signed = matches(shapes, f"[-{_MINUS}].*") & bool(self.spellings)
        self.is_negative = is_signed | is_amount & matches(shapes, f".*[-({_MINUS}].*")

    def by_row(self, by_shape: NDArray[Any]) -> NDArray[Any]:
        if not by_shape.any():
            return np.zeros(len(self._codes), by_shape.dtype)
        return np.append(by_shape, np.zeros(1, by_shape.dtype)).take(self._codes)


def _are_amounts(text: pa.LargeStringArray) -> NDArray[np.bool_]:
    # The whole pattern takes longer to compile than a small column does to read.
    may_be = matches(text, r"\D*\d[^A-Za-z]*\D*") & ~matches(
        text, r"-?[\d.,]+|.*\d[-/:]\d.*|[A-Z]\d+"
    )
    return matches(text, _AMOUNT) if may_be.any() else may_be


def _undressed(text: pa.LargeStringArray, spellings: list[str]) -> pa.LargeStringArray:
    """Amounts less their units and signs."""
    if not spellings:
        return text
    around = f"-+(){_MINUS}{_SPACES}"
    for spelling in sorted(spellings, key=len, reverse=True):
        if len(spelling) > 1:
            text = pc.replace_substring(text, spelling, "")
        else:
            around += spelling
    if text_buffers(text)[1].max(initial=0) < 128:
        return pc.ascii_trim(text, around.encode("ascii", "ignore").decode())
    return pc.utf8_trim(text, around)


def _ambiguous(shapes: _Shapes, mark: DecimalMark) -> NDArray[np.bool_]:
    """Which shapes are like 1,234 or 1.234, in a column and a table that show no decimal mark."""
    bare = shapes.bare
    either, has_comma = matches(bare, _EITHER_WAY), matches(bare, ".*,.*")
    signs = {UNITS[spelling].sign for spelling in shapes.spellings if spelling} - {PER_CENT}
    if signs:
        # Money seldom has three decimals.
        return either & ~has_comma if mark.trusts_point or signs <= set("$£¥") else either
    # No program writes three decimals for 3.000 and none for 950.
    is_grouped = matches(bare, r".*\.\d\d0").any() and matches(bare, r"-?1\d{0,2}").any()
    return either & has_comma if mark.trusts_point and not is_grouped else either
