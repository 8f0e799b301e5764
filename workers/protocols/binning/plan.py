"""Agreeing on which columns to bin, and how."""

from collections.abc import Container, Iterable, Mapping
from fractions import Fraction
from functools import partial
from typing import TypeVar

from pydantic import BaseModel

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors import binning as reasons
from fedwarren.jobs.errors.data import (
    EXTRA_COLUMN,
    MISSING_COLUMN,
    NOTHING_TO_EXCLUDE,
    UNITS_DIFFER,
)
from fedwarren.jobs.errors.service import LABEL_AS_FEATURE
from fedwarren.jobs.spec.bin_fields import MAX_BINS, BinsJob
from fedwarren.jobs.spec.binning import BinningJob
from fedwarren.jobs.spec.disclosure import Disclosure
from fedwarren.jobs.spec.fields import FLOOR
from fedwarren.workers.arrays import texts
from fedwarren.workers.mpc.pool import Pool
from fedwarren.workers.protocols.alignment import align
from fedwarren.workers.protocols.binning.bins import FeatureBins
from fedwarren.workers.protocols.binning.column_types import pool_types
from fedwarren.workers.protocols.binning.periods import read_periods
from fedwarren.workers.protocols.binning.rules import with_special
from fedwarren.workers.protocols.binning.sorted_column import HeadStart, sorting_meanwhile
from fedwarren.workers.protocols.comparable import own_unit
from fedwarren.workers.protocols.dataset import Dataset, Kind, column_key
from fedwarren.workers.protocols.steps import Context
from fedwarren.workers.protocols.units import Unit

MOST_BINS = 100
_NAMES_SHOWN = 12

T = TypeVar("T")

# A party's row count and column names, for each of the job's datasets.
Outline = list[tuple[int, list[str]]]


class Plan(BaseModel, frozen=True, defer_build=True):
    """What all parties know before any value is looked at."""

    # The fewest pooled rows that a cut may leave in a bin. Each party also has a floor of people.
    floor: int
    most_bins: int
    # Each party's rows in the job's dataset, and the most that any has in `compare`.
    rows: list[int]
    most_compare_rows: int
    # With no cuts or categories yet, but for the cuts that the job gives.
    features: list[FeatureBins]
    # The names of the features whose cuts are to be searched for.
    searched: set[str]
    dates: list[str]


def agree_on_plan(job: BinningJob, context: Context, head_start: HeadStart) -> Plan:
    """Match the parties' columns with each other and with the job, and sort some meanwhile.

    Inputs: each party gives its datasets' row counts, column names and column types.
    Learns: everyone gets the row counts, the names and which are ids (only the names in the job,
        if it lists its features), and whether each feature is numeric, text or a date at some
        party, and whether its units agree. No one learns that a party's column is empty.
    Follows: `pool_types` for the types and units. The rest is sent as it is.
    """
    floor, most_bins = (
        (1, MAX_BINS) if Disclosure.SMALL_BINS in context.allowed else (FLOOR, MOST_BINS)
    )
    check_sizes(job, context.allowed, job.cuts.values())
    _check_job(job)
    datasets = [context.datasets[name] for name in job.datasets]
    named = job.features_at(context.parties.name)
    roles = job.roles
    if not named + roles:
        _check_names_are_shared(context, datasets[0], _keys(job.exclude))
    own = _outline(job, datasets, named + roles)
    own_ids = [] if job.features else [c for name in job.datasets for c in context.guards[name].id]
    if job.relates_features:
        own_ids += _withheld(job, context, own[0][1])
    said = context.parties.share_value("binning/outline", (own, own_ids), tuple[Outline, list[str]])
    outlines = {party: outline for party, (outline, _) in said.items()}
    _require(context, outlines, named + roles, datasets[:1])

    if job.period is not None:
        with context.phase("read"):
            read_periods(datasets[0], job.period)  # so that it fails before any work

    # The first spelling wins: the job's, and then the parties' in name order.
    spelling: dict[str, str] = {}
    found = [column for outline in outlines.values() for column in outline[0][1]]
    context.shared_names.update(found)
    for column in named + found:
        spelling.setdefault(column_key(column), column)
    for column in [] if job.features else job.exclude:
        if column_key(column) not in spelling:
            raise FedwarrenError(NOTHING_TO_EXCLUDE, column=column)
    taken = _keys([*roles, *job.exclude]).union(*(_keys(ids) for _, ids in said.values()))
    keys = [
        key for key in dict.fromkeys(map(column_key, job.features or found)) if key not in taken
    ]
    categorical, given = _keys(job.categorical), _given_cuts(job)
    with context.phase("read"):
        own_kinds = [_own_kinds(datasets, key) for key in keys]
        units = [
            None if key in categorical else _own_unit(datasets, spelling[key], own)
            for key, own in zip(keys, own_kinds, strict=True)
        ]
    has_numbers = [key for key, unit in zip(keys, units, strict=True) if unit is not None]
    # Shards may run elsewhere, so only a job in one piece sorts ahead.
    to_sort = [key for key in has_numbers if key not in given and job.shards == 1]
    talk = partial(pool_types, Pool(context.parties), own_kinds, units)
    kinds, units_differ = sorting_meanwhile(talk, datasets[0], to_sort, head_start)

    is_wanted = [
        job.features is not None or key in categorical or Kind.DATE not in kind
        for key, kind in zip(keys, kinds, strict=True)
    ]
    names = [spelling[key] for key, wanted in zip(keys, is_wanted, strict=True) if wanted]
    if not names:
        raise FedwarrenError(reasons.NO_FEATURES)
    _check_none_is_extra(outlines, names)
    _require(context, outlines, names, datasets)

    special = _by_key(job.special)
    features = []
    for key, own_kind, kind, wanted in zip(keys, own_kinds, kinds, is_wanted, strict=True):
        if wanted:
            if key not in categorical:
                _check_kinds(spelling[key], datasets, own_kind, kind, key in given)
            holds_numbers = kind <= {Kind.NUMERIC}
            is_ranged = holds_numbers and key not in categorical
            cuts = given.get(key, []) if is_ranged else None
            feature = FeatureBins(name=spelling[key], holds_numbers=holds_numbers, cuts=cuts)
            features.append(with_special(feature, special.get(key, []), job.rule_for(key)))
    if units_differ.any():
        raise FedwarrenError(UNITS_DIFFER, column=spelling[keys[units_differ.argmax()]])
    compared = job.datasets.index(job.compare or job.dataset)
    return Plan(
        floor=floor,
        most_bins=most_bins,
        rows=[outline[0][0] for outline in outlines.values()],
        most_compare_rows=max(outline[compared][0] for outline in outlines.values()),
        features=features,
        searched={f.name for f in features if f.cuts == [] and column_key(f.name) not in given},
        dates=[spelling[key] for key, wanted in zip(keys, is_wanted, strict=True) if not wanted],
    )


def check_sizes(
    job: BinsJob, allowed: Container[Disclosure], more_cuts: Iterable[list[float]] = ()
) -> None:
    sizes = [len(cuts) + 1 for cuts in [*more_cuts, *job.ruled_cuts.values()]]
    sizes += [*map(len, job.special.values()), *map(job.bins_for, job.rules)]
    if max([job.bins, *sizes]) > (MAX_BINS if Disclosure.SMALL_BINS in allowed else MOST_BINS):
        raise FedwarrenError(reasons.TOO_MANY_BINS)


def _check_job(job: BinningJob) -> None:
    if job.label is None and job.select and (job.select.top or job.select.max_corr is not None):
        raise FedwarrenError(reasons.SCREENING_NEEDS_LABEL)
    roles = job.roles
    for columns in (
        [*roles, *(job.features or [])],
        [*job.cuts, *job.ruled_cuts, *job.ranges, *job.categorical],
        list(job.special),
    ):
        seen = set()
        for column in columns:
            if column_key(column) in seen:
                raise FedwarrenError(reasons.TWO_ROLES, column=column)
            seen.add(column_key(column))


def _withheld(job: BinningJob, context: Context, shown: list[str]) -> list[str]:
    """The shown columns that this party's policy lets be a label or a weight, and so no feature."""
    telling = _keys(context.guards[job.dataset].telling)
    for column in job.features_at(context.parties.name):
        if column_key(column) in telling:
            raise FedwarrenError(LABEL_AS_FEATURE, column=column)
    return [column for column in shown if column_key(column) in telling]


def _check_names_are_shared(context: Context, dataset: Dataset, excluded: set[str]) -> None:
    """Stop before showing names that may be the first row of a file with no header.

    Inputs: each party gives its column names.
    Learns: what `align` shows: how many each has, and those that all have.
    Follows: see `align`.
    """
    parties, columns = (
        context.parties,
        [c for c in dataset.columns if column_key(c) not in excluded],
    )
    shared = set(align(parties, texts(list(map(column_key, columns))), parties.names[0]).tolist())
    own = [column for at, column in enumerate(columns) if at not in shared]
    # Dates are left out, so they need not be at every party.
    if not shared or sum(dataset.kind(column) is not Kind.DATE for column in own) > len(shared):
        sentence = reasons.FEW_SHARED_NAMES.sentence
        detail = f"{sentence} Not every party has these: {', '.join(own[:_NAMES_SHOWN])}."
        raise FedwarrenError(reasons.FEW_SHARED_NAMES, detail if own else None)


def _outline(job: BinningJob, datasets: list[Dataset], named: list[str]) -> Outline:
    keys = _keys(named)
    # A file that lacks a named column may have no header, and then its names are a row's values.
    shows_all = job.features is None and keys <= _keys(datasets[0].columns)
    shown = _keys(datasets[0].columns) if shows_all else keys
    counted = job.dataset, job.compare
    return [
        (dataset.rows * (name in counted), [c for c in dataset.columns if column_key(c) in shown])
        for name, dataset in zip(job.datasets, datasets, strict=True)
    ]


def _require(
    context: Context, outlines: Mapping[str, Outline], columns: list[str], own: list[Dataset]
) -> None:
    for party, outline in outlines.items():
        for dataset, (_, held) in zip(own, outline, strict=False):
            keys = _keys(held)
            for column in columns:
                if column_key(column) not in keys:
                    if party == context.parties.name:
                        dataset.kind(column)  # raises the same, with the file and the nearest name
                    raise FedwarrenError(MISSING_COLUMN, party=party, column=column)


def _check_none_is_extra(outlines: Mapping[str, Outline], columns: list[str]) -> None:
    held = {party: _keys(outline[0][1]) for party, outline in outlines.items()}
    for column in columns:
        holders = [party for party in held if column_key(column) in held[party]]
        if len(holders) < len(held):
            raise FedwarrenError(EXTRA_COLUMN, party=holders[0], column=column)


def _own_kinds(datasets: list[Dataset], key: str) -> list[Kind]:
    """A column's kind in each dataset, with EMPTY where it is absent."""
    kinds = []
    for dataset in datasets:
        try:
            kinds.append(dataset.kind(key))
        except FedwarrenError as error:
            if error.reason is not MISSING_COLUMN:
                raise
            kinds.append(Kind.EMPTY)
    return kinds


def _own_unit(datasets: list[Dataset], name: str, kinds: list[Kind]) -> Unit | None:
    pairs = zip(datasets, kinds, strict=True)
    return own_unit([dataset for dataset, kind in pairs if kind is Kind.NUMERIC], name)


def _check_kinds(
    name: str, datasets: list[Dataset], own: list[Kind], pooled: set[Kind], has_cuts: bool
) -> None:
    for dataset, kind in zip(datasets, own, strict=True):
        if kind in (Kind.MIXED, Kind.DATE):
            dataset.numbers(name)  # Raises, with the row for this party's own log.
    if {Kind.NUMERIC, Kind.TEXT} <= pooled:
        raise FedwarrenError(reasons.TYPES_DIFFER, column=name)
    if Kind.TEXT in pooled and has_cuts:
        raise FedwarrenError(reasons.CUTS_ON_TEXT, column=name)


def _given_cuts(job: BinningJob) -> dict[str, list[float]]:
    cuts = _by_key(job.cuts | job.ruled_cuts)
    for key, ends in _by_key(job.ranges).items():
        # In decimal, so that a tenth of [0, 1] is the 0.3 that a table would hold.
        low, high = (Fraction(str(end)) for end in ends)
        bins = job.bins_for(key)
        cuts[key] = [float(low + (high - low) * step / bins) for step in range(1, bins)]
    return {key: sorted({cut + 0.0 for cut in values}) for key, values in cuts.items()}


def _keys(columns: Iterable[str]) -> set[str]:
    return set(map(column_key, columns))


def _by_key(by_column: Mapping[str, T]) -> dict[str, T]:
    return {column_key(column): value for column, value in by_column.items()}
