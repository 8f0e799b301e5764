"""A job's bins as one SELECT, for SQLite and PostgreSQL."""

import math
import sys
import unicodedata
from bisect import bisect_left
from collections.abc import Collection, Iterable, Sequence
from fractions import Fraction

import numpy as np

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.binning import NUL_IN_SQL
from fedwarren.workers.protocols.binning.bins import Bins, Encoding, FeatureBins, as_number
from fedwarren.workers.protocols.binning.points import REASONS, SCORE, points_names
from fedwarren.workers.protocols.dataset import (
    PADDING,
    TRUE_FALSE,
    are_booleans,
    category_key,
    spell,
    twin,
)

# A condition and the bin that it gives.
Case = tuple[str, int]

_LARGEST = sys.float_info.max
_TINY = 2.0**-200
_ALL_ROWS = 2**62


def to_sql(
    bins: Bins,
    missing: Sequence[str],
    no_number: Sequence[str] = (),
    encoding: Encoding = "bin",
    has_reasons: bool = False,
) -> str:
    """Select the id and each feature's encoding from `input`. `missing` lists the texts, besides
    NULL and the empty one, that stand for a missing value, and `no_number` more among numbers."""
    columns = [f"  {_column(bins.id)} AS {_name(bins.id)}"] if bins.id else []
    names = [feature.name for feature in bins.features]
    if encoding == "points":
        names = points_names(bins.features, bins.id)
    for feature, name in zip(bins.features, names, strict=True):
        markers = [*missing, *(no_number if feature.holds_numbers else [])]
        values = (
            feature.numbers if encoding == "bin" else map(_real, feature.table(encoding).tolist())
        )
        gives = dict(zip(feature.numbers, values, strict=True))
        cases = _cases(feature, markers, bins.version)
        whens = [f"    WHEN {test} THEN {gives[number]}\n" for test, number in cases]
        case = f"CASE\n{''.join(whens)}    ELSE {gives[feature.numbers[-1]]}\n  END"
        value = case if encoding == "bin" else f"CAST({case} AS DOUBLE PRECISION)"
        columns.append(f"  {value} AS {_name(name)}")
    query = "SELECT\n" + ",\n".join(columns) + "\nFROM input"
    if bins.version > 1:
        # The databases share no way to write these characters but as they are.
        query += f", (SELECT {_text(PADDING[1:])} AS padding, '\xa0' AS no_break) AS spaces"
    if encoding == "points":
        query = _with_score(query, bins.features, names, has_reasons)
    if "\0" in query:
        raise FedwarrenError(NUL_IN_SQL)
    return query


def _with_score(
    points: str, features: Sequence[FeatureBins], names: Sequence[str], has_reasons: bool
) -> str:
    terms = [f"points.{_name(name)}" for name in names]
    columns = ["points.*", f"{' + '.join(terms)} AS {SCORE}"]
    losses = "\n    UNION ALL ".join(
        f"SELECT {_text(feature.name)} AS name, {_real(feature.best_points)} - {term} AS lost, "
        f"{place} AS place"
        for place, (feature, term) in enumerate(zip(features, terms, strict=True))
    )
    for rank, reason in enumerate(REASONS if has_reasons else ()):
        columns.append(
            f"(SELECT losses.name FROM (\n    {losses}\n  ) AS losses WHERE losses.lost > 0 "
            f"ORDER BY losses.lost DESC, losses.place LIMIT 1 OFFSET {rank}) AS {reason}"
        )
    # The offset stops both databases from working out each CASE again wherever it is used.
    inner = f"{points}\nLIMIT {_ALL_ROWS} OFFSET 0"
    return "SELECT\n  " + ",\n  ".join(columns) + f"\nFROM (\n{inner}\n) AS points"


def _cases(feature: FeatureBins, missing: Sequence[str], version: int) -> list[Case]:
    column = _column(feature.name)
    text, number = f"TRIM(CAST({column} AS TEXT))", f"CAST({column} AS DOUBLE PRECISION)"
    if version > 1:
        text = f"REPLACE(TRIM(CAST({column} AS TEXT), spaces.padding), spaces.no_break, ' ')"
    named = feature.special | feature.categories
    markers = ["", *(marker for marker in missing if marker not in named)]
    cases = [(f"{column} IS NULL OR {text} IN {_list(map(_text, markers))}", feature.missing)]

    # SQLite keeps booleans as 1 and 0.
    is_boolean = are_booleans(named)
    codes = _codes(feature, version)
    texts: dict[int, list[str]] = {}
    numbers: dict[int, list[float]] = {}
    for value, bin_number in named.items():
        if (key := category_key(value)) in TRUE_FALSE:
            spellings = [key, str(TRUE_FALSE[key])] if is_boolean else [key]
            cases.append((f"LOWER({text}) IN {_list(map(_text, spellings))}", bin_number))
        elif not feature.holds_numbers or value in codes:
            spellings = _spellings(value, named) if version > 1 else [value]
            texts.setdefault(bin_number, []).extend(map(_text, spellings))
        elif math.isinf(float(value)):
            cases.append((_is_infinite(number, float(value)), bin_number))
        else:
            numbers.setdefault(bin_number, []).append(float(value))
    cases += [(f"{text} IN {_list(group)}", at) for at, group in texts.items()]
    if version > 1:
        cases += _singles(feature, numbers, number, text)
    cases += [(f"{number} IN {_list(map(_real, group))}", at) for at, group in numbers.items()]
    for bin_number, cut in enumerate(feature.cuts or []):
        test = _is_infinite(number, cut) if math.isinf(cut) else f"{number} <= {_real(cut)}"
        cases.append((test, bin_number))
    return cases


def _codes(feature: FeatureBins, version: int) -> set[str]:
    """The categories that are compared as text, since a float would mar them, as it would 007."""
    values = {value: as_number(value) for value in feature.categories}
    marred = {value for value, number in values.items() if number is None or value != spell(number)}
    if version == 1:
        return {value for value in marred if value.removeprefix("-").isdecimal()}
    return set(values) if marred else set()


def _spellings(value: str, named: Collection[str]) -> list[str]:
    """The texts that are read as this category."""
    others = [unicodedata.normalize("NFD", value), twin(value)]
    return [value, *(other for other in others if other not in named)]


def _singles(
    feature: FeatureBins, numbers: dict[int, list[float]], number: str, text: str
) -> list[Case]:
    """Cases for a `real` column, whose 0.1 is read as 0.1 though it is a little more as a double.

    Only the 32-bit float nearest to a cut or a named value can change its bin in that way.
    """
    named = {value: at for at, group in numbers.items() for value in group}

    def bin_of(value: float) -> int:
        ranged = feature.other if feature.cuts is None else bisect_left(feature.cuts, value)
        return named.get(value, ranged)

    with np.errstate(over="ignore"):
        singles = np.unique(np.array([*named, *(feature.cuts or [])], np.float32))
    return [
        (f"{number} = {_real(exact)} AND CAST({text} AS DOUBLE PRECISION) = {read!r}", bin_of(read))
        for exact, read in ((float(each), float(str(each))) for each in singles)
        if bin_of(exact) != bin_of(read)
    ]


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
