"""How numbers and dates are spelt in text."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from workers.arrays import Cells, from_numpy, matches, to_numpy, without

_MINUS = "\u2212"
_SIGN = f"[-+{_MINUS}]?"
_GAPS = " \xa0\u202f'\u2019"
_OTHER_MARK = {".": ",", ",": "."}


def _number(mark: str) -> str:
    group = f"[{_OTHER_MARK[mark]}{_GAPS}]"
    lakhs = r"|[1-9]\d?(,\d\d)+,\d{3}" if mark == "." else ""
    digits = rf"\d+|[1-9]\d{{0,2}}({group}\d{{3}})+{lakhs}"
    fraction = rf"({digits})([{mark}]\d*)?|[{mark}]\d+"
    return rf"{_SIGN}(({fraction})([eE][-+]?\d+)?|(?i:inf|infinity))"


NUMBER = {mark: _number(mark) for mark in ".,"}
_EITHER_WAY = rf"{_SIGN}[1-9]\d{{0,2}}[.,]\d{{3}}"
_DIGITS = rf"{_SIGN}\p{{Nd}}[\p{{Nd}}.,\x{{ff0e}}{_GAPS}]*"
_UNIT = r"(?i:usd|eur|gbp|chf|cny|rmb|jpy|kg|g|mg|km|m|cm|mm|ms|s|min|h|l|ml|kwh|mb|gb)"
# Amounts that are plainly not categories, though we don't read them as numbers.
_DRESSED = (
    rf"[-(]?\p{{Sc}}\pZ?{_DIGITS}\)?|{_DIGITS}(\p{{Sc}}|%|-|\pZ{_UNIT})|\({_DIGITS}\)"
    r"|[\x{ff10}-\x{ff19}\x{ff0e}]+"
)

_MONTH = (
    r"(?i:jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?"
    r"|oct(ober)?|nov(ember)?|dec(ember)?)\.?"
)
_DAY, _MONTH_NUMBER = r"([0-2]?\d|3[01])", r"(0?[1-9]|1[0-2])"
_YEAR = r"(1[6-9]|2\d|99)\d\d"
_TIME = r"\d\d?:\d\d(:\d\d([.,]\d+)?)?( ?(?i:[ap]m))?( ?(Z|UTC|GMT|[-+]\d\d(:?\d\d)?))?"
_CALENDAR = "|".join(
    [
        rf"{_YEAR}[-/.]{_MONTH_NUMBER}[-/.]{_DAY}",
        rf"{_DAY}[-/.] ?{_DAY}[-/.] ?({_YEAR}|\d\d)",
        rf"{_YEAR}[-/](0[1-9]|1[0-2])|{_MONTH_NUMBER}/{_YEAR}",
        rf"({_DAY}(st|nd|rd|th|\.)?[- /]?)?{_MONTH}[- /,]*({_YEAR}|\d\d)|{_DAY}-{_MONTH}",
        rf"({_YEAR}[- /])?{_MONTH}[- /]{_DAY}(st|nd|rd|th)?(,? {_YEAR})?",
        rf"{_YEAR}年{_MONTH_NUMBER}月({_DAY}日)?",
    ]
)
DATE = rf"((?i:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?({_CALENDAR})((T|:|,? +){_TIME})?|{_TIME}"


@dataclass(frozen=True)
class DecimalMark:
    """What is known of a table's decimal mark."""

    # The mark of a column that could have either, or None if nothing says.
    usual: str | None = None
    # The dataset's `decimal` key, which rules out the other mark.
    is_given: bool = False
    # Whether `1.234` has a decimal point when nothing says. With semicolons it often has not.
    trusts_point: bool = True

    @property
    def reads_plainly(self) -> bool:
        """Whether what looks like a number with a decimal point is one."""
        return self.usual == "." or (self.usual is None and self.trusts_point)


class Numerals(NamedTuple):
    """Text read as numbers."""

    # NaN where a value is not a number.
    values: NDArray[np.float64]
    # The values that are numbers, or were surely meant as such.
    meant: NDArray[np.bool_]
    # The values that the choice of decimal mark would change, where nothing decides it.
    ambiguous: NDArray[np.bool_]


def find_mark(sample: pa.Array) -> str | None:
    """The decimal mark of a table, if some of these cells show it and none contradict them."""
    marked = sample.filter(from_numpy(matches(sample, r"[^.,]*\d[.,]\d.*")))
    point, comma = (matches(marked, NUMBER[mark]) for mark in ".,")
    shown = [mark for mark, only in [(".", point & ~comma), (",", comma & ~point)] if only.any()]
    return shown[0] if len(shown) == 1 else None


def read_plain(text: Cells, mark: DecimalMark) -> NDArray[np.float64] | None:
    """The values, if all are bare numbers with the table's usual mark. This is the quick way."""
    # Arrow is slow to fail on a long column, so a few values go first.
    for part in (text.slice(0, 256), text)[len(text) <= 256 :]:
        if not mark.reads_plainly and pc.any(pc.match_substring(part, ".")).as_py():
            return None
        try:
            pointed = pc.replace_substring(part, ",", ".") if mark.usual == "," else part
            values = pointed.cast(pa.float64())
        except pa.ArrowInvalid:
            return None
    return to_numpy(values, np.float64, np.nan)


def read_numerals(text: pa.Array, mark: DecimalMark) -> Numerals:
    """Read tidy text with whichever decimal mark makes numbers of more of it."""
    fits = {each: matches(text, NUMBER[each]) for each in ".,"}
    lead = int(fits["."].sum()) - int(fits[","].sum())
    chosen = mark.usual or "."
    ambiguous = np.zeros(len(text), bool)
    if lead and not mark.is_given:
        chosen = "." if lead > 0 else ","
    elif mark.usual is None:
        ambiguous = matches(text, _EITHER_WAY)
        if mark.trusts_point:
            ambiguous = ambiguous & matches(text, ".*,.*")
    bare = without(text, from_numpy(~fits[chosen] | ambiguous))
    for gap in _OTHER_MARK[chosen] + _GAPS:
        bare = pc.replace_substring(bare, gap, "")
    bare = pc.replace_substring(pc.replace_substring(bare, ",", "."), _MINUS, "-")
    values = to_numpy(bare.cast(pa.float64()), np.float64, np.nan)
    return Numerals(values, fits["."] | fits[","] | matches(text, _DRESSED), ambiguous)


def from_decimals(text: Cells) -> Cells:
    """A database's exact decimals as numbers, unless they are too long for an integer.

    They go by way of their digits, as Arrow's own cast can miss the nearest float.
    """
    for part in (text.slice(0, 256), text):
        if matches(part, r"-?\d+(\.0*)?").sum() + part.null_count < len(part):
            return text.cast(pa.float64())
    digits = pc.replace_substring_regex(text, r"\.0*$", "")
    return digits if matches(digits, r"-?\d{19,}").any() else digits.cast(pa.int64())


def spell(number: float) -> str:
    """The one spelling of a number as a category."""
    return str(int(number)) if number.is_integer() and abs(number) < 1e21 else repr(number)
