"""Whether a job singles out one or two of a partner's columns. Nothing here is sent.

Predictions that rest on one column show its value for each query. The asker picks the features,
the training rows and what is `categorical`, so a column counts only if it moves distances.
"""

from collections.abc import Callable, Iterable
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.spec.fields import column_key, column_keys
from fedwarren.jobs.spec.knn import FEW, KnnJob
from fedwarren.workers.protocols.dataset import Dataset, Kind
from fedwarren.workers.protocols.knn.features import Sample, is_constant, training_codes

# A column that the whole table promises this many times over does not fall short by chance.
_MARGIN = 3


def names_few(job: KnnJob, features: dict[str, list[str]], datasets: Iterable[Dataset]) -> bool:
    """Whether the job uses under three of the columns on offer, and not all of them."""
    used = column_keys(features["numeric"] + features["text"])
    for dataset in datasets:
        # A column named like the label is on offer too, or the asker could drop any one that way.
        offered = _offered(job, dataset)
        chosen = _count((c for c in offered if column_key(c) in used), _usable_in(dataset))
        if used and chosen < FEW and chosen < _count(offered, _usable_in(dataset)):
            return True
    return False


def rests_on_few(
    job: KnnJob, features: dict[str, list[str]], train: Sample, query: Dataset, floor: int
) -> bool:
    """Whether under three of the job's columns tell its training rows apart, though more could."""
    judge = _Judge(job, train, query, floor)
    is_text = dict.fromkeys(features["numeric"], False) | dict.fromkeys(features["text"], True)
    usable = _usable_in(train.dataset)
    counted = _count(is_text, lambda c: usable(c) and judge.varies(c, is_text[c]))
    if not is_text or counted == FEW:
        return False
    return counted < _count(_offered(job, train.dataset), lambda c: usable(c) and judge.could(c))


class _Judge:
    """Queries are judged on the partner's whole table of them, so that `ids` changes nothing."""

    def __init__(self, job: KnnJob, train: Sample, query: Dataset, floor: int) -> None:
        self._train, self._floor = train, floor
        self._table = Sample(train.dataset, np.arange(train.dataset.rows))
        self._queries = Sample(query, np.arange(query.rows))
        tenth = len(train.rows) // 10
        # How many training rows must differ from the rest, and how many a category needs to matter.
        self._differing = max(1, min(floor, tenth))
        self._category = max(2, min(max(job.k) // 2 + 1, tenth))

    def varies(self, column: str, is_text: bool) -> bool:
        return self._varies(self._train, column, is_text, 1)

    def could(self, column: str) -> bool:
        """Whether it varies as what it is, on these rows or on as many drawn at random."""
        is_text = self._table.dataset.kind(column) != Kind.NUMERIC
        scale = _MARGIN * len(self._table.rows) / len(self._train.rows)
        try:
            return self.varies(column, is_text) or self._varies(self._table, column, is_text, scale)
        except FedwarrenError:
            return False  # The queries lack it, or hold something else in it.

    def _varies(self, sample: Sample, column: str, is_text: bool, scale: float) -> bool:
        if is_text:
            known, asked = training_codes(sample, self._queries, column)
            has_value = self._queries.dataset.categories(column).codes >= 0
            # The last entry is for -1, a missing or new category.
            is_large = np.append(np.bincount(known[known >= 0]) >= self._category * scale, False)
            if not self._tell_apart(asked, has_value.any()):
                return False
            # A query is equally far from all the rows unless its category is among them.
            probes = asked[has_value] if len(asked) >= self._floor else known[known >= 0]
            if not is_large.any() or is_large[probes].mean() < 0.5:
                return False
            differing = len(known) - np.bincount(np.where(is_large[known], known + 1, 0)).max()
        else:
            values, numbers = (each.dataset.numbers(column) for each in (sample, self._queries))
            present = values[sample.rows][~np.isnan(values[sample.rows])]
            numbers = numbers[~np.isnan(numbers)]
            if not len(present) or not self._tell_apart(numbers, len(numbers) > 0):
                return False
            if is_constant(float(present.min()), float(present.max())):
                return False
            # A value that most rows have is their median. A missing one takes the mean.
            differing = (
                present != np.partition(present, len(present) // 2)[len(present) // 2]
            ).sum()
        return bool(differing >= self._differing * scale)

    def _tell_apart(self, queries: NDArray[np.generic], has_values: bool | np.bool_) -> bool:
        """Whether the queries differ. A handful may agree by chance, and need only a value."""
        rows = len(self._queries.rows)
        return not rows or bool(
            has_values and (rows < self._floor or (queries != queries[0]).any())
        )


def _offered(job: KnnJob, dataset: Dataset) -> list[str]:
    ids = column_keys(job.id)
    return [column for column in dataset.columns if column_key(column) not in ids]


def _usable_in(dataset: Dataset) -> Callable[[str], bool]:
    def is_usable(column: str) -> bool:
        try:
            return dataset.kind(column) != Kind.DATE
        except FedwarrenError:
            return False

    return is_usable


def _count(columns: Iterable[str], test: Callable[[str], bool]) -> int:
    """How many pass, up to three. The rest are not read."""
    return len(list(islice(filter(test, columns), FEW)))
