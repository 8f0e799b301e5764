"""A job's bins as one SELECT, for SQLite and PostgreSQL."""

import math
import sys
from collections.abc import Iterable, Sequence
from fractions import Fraction

from jobs.errors import FedwarrenError
from jobs.reasons.binning import NUL_IN_SQL
from workers.protocols.binning.bins import MISSING, Bins, FeatureBins
from workers.protocols.dataset import category_key

# A condition and the bin that it gives.
Case = tuple[str, int]

_LARGEST = sys.float_info.max
_TINY = 2.0**-200
_BOOLEANS = {"true": "1", "false": "0"}


def to_sql(bins: Bins, missing: Sequence[str]) -> str:
    """Select the id and each feature's bin number from `input`. `missing` lists the texts, besides
    NULL and the empty one, that stand for a missing value."""
    columns = [f"  {_column(bins.id)} AS {_name(bins.id)}"] if bins.id else []
    for feature in bins.features:
        whens = [f"    WHEN {test} THEN {number}\n" for test, number in _cases(feature, missing)]
        last = feature.numbers[-1]
        columns.append(f"  CASE\n{''.join(whens)}    ELSE {last}\n  END AS {_name(feature.name)}")
    query = "SELECT\n" + ",\n".join(columns) + "\nFROM input"
    if "\0" in query:
        raise FedwarrenError(NUL_IN_SQL)
    return query


def _cases(feature: FeatureBins, missing: Sequence[str]) -> list[Case]:
    column = _column(feature.name)
    text, number = f"TRIM(CAST({column} AS TEXT))", f"CAST({column} AS DOUBLE PRECISION)"
    named = feature.special | feature.categories
    markers = ["", *(marker for marker in missing if marker not in named)]
    cases = [(f"{column} IS NULL OR {text} IN {_list(map(_text, markers))}", MISSING)]

    # SQLite keeps booleans as 1 and 0.
    is_boolean = set(map(category_key, named)) <= _BOOLEANS.keys()
    texts: dict[int, list[str]] = {}
    numbers: dict[int, list[str]] = {}
    for value, bin_number in named.items():
        if (key := category_key(value)) in _BOOLEANS:
            spellings = [key, _BOOLEANS[key]] if is_boolean else [key]
            cases.append((f"LOWER({text}) IN {_list(map(_text, spellings))}", bin_number))
        elif not feature.holds_numbers or (value in feature.categories and _is_code(value)):
            texts.setdefault(bin_number, []).append(_text(value))
        elif math.isinf(float(value)):
            cases.append((_is_infinite(number, float(value)), bin_number))
        else:
            numbers.setdefault(bin_number, []).append(_real(float(value)))
    for operand, groups in ((text, texts), (number, numbers)):
        cases += [(f"{operand} IN {_list(group)}", at) for at, group in groups.items()]
    for bin_number, cut in enumerate(feature.cuts or []):
        test = _is_infinite(number, cut) if math.isinf(cut) else f"{number} <= {_real(cut)}"
        cases.append((test, bin_number))
    return cases


def _is_code(value: str) -> bool:
    """Whether digits, such as 007 or an account number, would be marred by a float."""
    return value.removeprefix("-").isdecimal() and value != f"{float(value):.0f}"


def _is_infinite(number: str, infinity: float) -> str:
    """The databases share no way to write an infinity, but nothing else lies past the largest."""
    return f"{number} > {_LARGEST!r}" if infinity > 0 else f"{number} < {-_LARGEST!r}"


def _real(value: float) -> str:
    """A literal for exactly this float.

    SQLite rounds twice as it reads one, and so can miss if the digits lie almost midway between
    two floats. More digits bring them closer. Near the smallest floats it misses anyway, so those
    are scaled by a power of two.
    """
    if 0 < abs(value) < _TINY**4:
        return f"CAST({_real(value / _TINY)} AS DOUBLE PRECISION) * {_real(_TINY)}"
    error = abs(Fraction(repr(value)) - Fraction(value))
    return repr(value) if error < Fraction(math.ulp(value)) * 9 / 20 else f"{value:.19g}"


def _column(name: str) -> str:
    # Qualified, or SQLite would take the name of a column that it lacks for a string.
    return f"input.{_name(name)}"


def _name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _text(value: str) -> str:
    return "'" + value.replace("'", "''") + "'"


def _list(literals: Iterable[str]) -> str:
    return f"({', '.join(literals)})"
