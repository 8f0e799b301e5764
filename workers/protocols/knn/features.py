"""One party's columns as coordinates of the training rows and the queries."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.knn import (
    INFINITE_VALUE,
    NO_COORDINATES,
    UNKNOWN_CATEGORICAL,
    WEIGHT_UNUSED,
)
from fedwarren.jobs.spec.knn import KnnJob
from fedwarren.workers.mpc.channel import Parties
from fedwarren.workers.mpc.leading_pair import is_unanimous
from fedwarren.workers.mpc.pool import Pool
from fedwarren.workers.protocols.dataset import Categories, Dataset, Kind, category_key, column_key
from fedwarren.workers.protocols.own_columns import choose_columns

Floats = NDArray[np.float64]
Rows = NDArray[np.int64]

# The relative error that a few operations leave, or printing 15 digits does.
_ROUNDING = 1e-14


@dataclass(frozen=True)
class Sample:
    """Some rows of a dataset, in id order."""

    dataset: Dataset
    rows: Rows


@dataclass(frozen=True, repr=False)
class Points:
    """Rows as [column, row]: numbers with none missing, and training categories or -1."""

    numbers: Floats
    codes: NDArray[np.int32]

    def __len__(self) -> int:
        return int(self.numbers.shape[1])

    def take(self, rows: Rows) -> "Points":
        return Points(self.numbers.take(rows, axis=1), self.codes.take(rows, axis=1))


@dataclass(frozen=True, repr=False)
class Space:
    """A party's share of the pooled table."""

    train: Points
    queries: Points
    # What each column's differences are multiplied by: those of numbers, then those of text.
    weights: Floats
    # For each query, the training row that is the query itself, or -1.
    own_rows: Rows
    manhattan: bool
    scaled: bool

    def of_queries(self, rows: Rows) -> "Space":
        return replace(self, queries=self.queries.take(rows), own_rows=self.own_rows[rows])


def categorical_keys(job: KnnJob, party: str, train: Dataset) -> set[str]:
    """The columns that the job calls categorical. Those listed under the party must exist."""
    if not isinstance(job.categorical, dict):
        return set(map(column_key, job.categorical))
    listed = job.categorical.get(party, [])
    for column in listed:
        train.kind(column)  # raises if it is missing
    return set(map(column_key, listed))


def choose_features(job: KnnJob, party: str, train: Dataset) -> dict[str, list[str]]:
    """Sort the party's columns into `numeric`, `text` and the `dates` that are left out."""
    categorical = categorical_keys(job, party, train)
    roles = [*job.id, job.label]
    columns, dates = choose_columns(train, job.features.get(party), roles, categorical)
    chosen: dict[str, list[str]] = {"numeric": [], "text": [], "dates": dates}
    for column in columns:
        is_text = column_key(column) in categorical or train.kind(column) in (Kind.TEXT, Kind.EMPTY)
        chosen["text" if is_text else "numeric"].append(column)
    used = set(map(column_key, chosen["numeric"] + chosen["text"]))
    for column in job.feature_weights.get(party, {}):
        if column_key(column) not in used:
            raise FedwarrenError(WEIGHT_UNUSED, column=column)
    return chosen


def check_features(job: KnnJob, parties: Parties, features: dict[str, list[str]]) -> None:
    """Refuse a job with no feature anywhere.

    Inputs: each party gives whether it has a feature.
    Learns: everyone learns whether some party has, but not which or how many.
    Follows: see `is_unanimous`.
    """
    word = None if features["numeric"] or features["text"] else b"none"
    if is_unanimous(parties, job.label_party, "knn/features", word):
        raise FedwarrenError(NO_COORDINATES)


def check_categorical(job: KnnJob, parties: Parties, train: Dataset) -> None:
    """Refuse a job with a `categorical` column that nobody has.

    Inputs: each party gives whether it has each column of that list.
    Learns: everyone learns whether some party has, but not which or how many.
    Follows: a secure OR; see `Pool.anyone`.
    """
    if isinstance(job.categorical, dict) or not job.categorical:
        return
    own = set(map(column_key, train.columns))
    holds = np.array([column_key(column) in own for column in job.categorical])
    if not (are_held := Pool(parties).anyone("knn/categorical", holds)).all():
        raise FedwarrenError(UNKNOWN_CATEGORICAL, column=job.categorical[are_held.argmin()])


def build_space(
    job: KnnJob,
    party: str,
    features: dict[str, list[str]],
    train: Sample,
    queries: Sample,
    own_rows: Rows,
) -> Space:
    scaled = job.scale == "standard"
    points = [
        Points(
            np.empty((len(features["numeric"]), len(sample.rows))),
            np.empty((len(features["text"]), len(sample.rows)), np.int32),
        )
        for sample in (train, queries)
    ]
    given = {column_key(name): each for name, each in job.feature_weights.get(party, {}).items()}
    columns = features["numeric"] + features["text"]
    weights = np.array([given.get(column_key(column), 1) for column in columns], np.float64)
    for index, column in enumerate(features["numeric"]):
        for sample, target in zip((train, queries), points, strict=True):
            target.numbers[index] = _finite_numbers(sample, column)
        weights[index] *= _condition(points[0].numbers[index], points[1].numbers[index], scaled)
    for index, column in enumerate(features["text"]):
        points[0].codes[index], points[1].codes[index] = training_codes(train, queries, column)
    return Space(points[0], points[1], weights, own_rows, job.metric == "manhattan", scaled)


def _finite_numbers(sample: Sample, column: str) -> Floats:
    values = sample.dataset.numbers(column)[sample.rows]
    if (infinite := np.isinf(values)).any():
        row = int(sample.rows[infinite].min())
        raise sample.dataset.error(INFINITE_VALUE, column, row, "it is infinite. Replace it.")
    return values


def is_constant(low: float, high: float) -> bool:
    """Whether a column's ends differ by no more than rounding, as 0.3 and 0.1 + 0.2 do."""
    are_exact = low.is_integer() and high.is_integer()
    return high - low <= (0 if are_exact else _ROUNDING * abs(high))


def _condition(train: Floats, queries: Floats, scaled: bool) -> float:
    """Fill missing values in place, and return the column's weight.

    Values are only shifted or doubled, without rounding. Dividing them by the deviation would
    round away the differences within a column that lies far from zero.
    """
    missing = np.isnan(train)
    if missing.all():
        train[:] = queries[:] = 0
        return 0
    low, high = float(np.nanmin(train)), float(np.nanmax(train))
    if scaled and is_constant(low, high):
        train[:] = queries[:] = 0
        return 0
    with np.errstate(over="ignore", invalid="ignore"):  # a distance that overflows is capped later
        # Numbers within a factor of two subtract exactly.
        if high - low <= min(abs(low), abs(high)):
            train -= low
            queries -= low
        if scaled:  # so that squares neither overflow nor vanish
            exponent = -np.frexp(np.nanmax(np.abs(train)))[1]
            np.ldexp(train, exponent, out=train)
            np.ldexp(queries, exponent, out=queries)
        present = train[~missing] if missing.any() else train
        mean, weight = present.mean(), 1 / float(present.std()) if scaled else 1
    train[missing] = queries[np.isnan(queries)] = mean
    return weight


def training_codes(
    train: Sample, queries: Sample, column: str
) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    known, asked = train.dataset.categories(column), queries.dataset.categories(column)
    used = np.unique(known.codes[train.rows]).tolist()
    code_of = {category_key(known.values[code]): code for code in used if code >= 0}

    def recode(found: Categories, rows: Rows) -> NDArray[np.int32]:
        table = [code_of.get(category_key(value), -1) for value in found.values]
        recoded: NDArray[np.int32] = np.array([*table, -1], np.int32)[found.codes[rows]]
        return recoded

    return recode(known, train.rows), recode(asked, queries.rows)
