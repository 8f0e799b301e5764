"""The label party's labels, as class numbers or as values."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.knn import LABELS_DIFFER, NO_LABELS, NOT_A_QUANTITY, NOT_CLASSES
from fedwarren.jobs.spec.knn import KnnJob
from fedwarren.workers.arrays import flags, from_numpy, matches, texts, to_numpy
from fedwarren.workers.protocols.dataset import YES_NO, Dataset, Kind, column_key
from fedwarren.workers.protocols.knn.features import Floats, Rows, Sample, categorical_keys

MAX_CLASSES = 100


def labelled_rows(job: KnnJob, train: Dataset) -> Rows:
    categorical = categorical_keys(job, job.label_party, train)
    if train.kind(job.label) == Kind.MIXED and column_key(job.label) not in categorical:
        train.numbers(job.label)  # raises, with the file and row
    rows = np.flatnonzero(flags(train.labels(job.label).is_valid()))
    if train.rows and not len(rows):
        raise FedwarrenError(NO_LABELS, column=job.label)
    return rows


@dataclass(frozen=True, repr=False)
class LabelCoding:
    """`classes` are the training rows' labels in order, or None for regression."""

    column: str
    classes: pa.Array | None

    @classmethod
    def fit(cls, job: KnnJob, train: Sample) -> "LabelCoding":
        if job.task == "regress":
            return cls(job.label, None)
        labels = _labels(train, job.label, _are_codes(job, train.dataset))
        classes = _whole_as_integers(pc.unique(labels)).sort()
        if pa.types.is_floating(classes.type) or len(classes) > MAX_CLASSES:
            raise FedwarrenError(NOT_CLASSES, column=job.label)
        distinct = pc.unique(_names(classes))
        return cls(job.label, classes if len(distinct) == len(classes) else distinct.sort())

    @property
    def class_count(self) -> int:
        return 0 if self.classes is None else len(self.classes)

    def labels(self, sample: Sample) -> pa.Array:
        """The rows' labels, as codes if the classes are."""
        names = [] if self.classes is None else self.classes.to_pylist()
        are_codes = any(isinstance(name, str) and name[:1].isdecimal() for name in names)
        return _labels(sample, self.column, are_codes)

    def encode(self, sample: Sample) -> Floats:
        """Each row's value or class number: NaN if it has no label, and -1 for a new class."""
        labels = self.labels(sample)
        encoded = np.full(len(labels), np.nan)
        if labels.null_count == len(labels):
            return encoded
        present = labels.drop_null()
        if self.classes is not None:
            # As text, since the training and query files may have typed the column differently.
            present = _whole_as_integers(present)
            found = pc.index_in(_names(present), _names(self.classes))
            if found.null_count == len(found) and present.type != self.classes.type:
                raise FedwarrenError(LABELS_DIFFER, column=self.column)
            values = to_numpy(found, np.float64, -1)
        elif pa.types.is_primitive(labels.type):
            values = to_numpy(present, np.float64)
        else:
            raise FedwarrenError(NOT_A_QUANTITY, column=self.column)
        if np.isinf(values).any():
            raise FedwarrenError(NOT_A_QUANTITY, column=self.column)
        encoded[flags(labels.is_valid())] = values
        return encoded


def _are_codes(job: KnnJob, train: Dataset) -> bool:
    """Whether the classes look like numbers that must keep their spelling, such as 01 or 47.10."""
    if train.kind(job.label) != Kind.NUMERIC:
        return False
    is_categorical = column_key(job.label) in categorical_keys(job, job.label_party, train)
    code = r"0\d.*|.*\..*" if is_categorical else r"0\d.*"
    return bool(matches(texts(train.categories(job.label).values), code).any())


def _labels(sample: Sample, column: str, are_codes: bool) -> pa.Array:
    if not are_codes:
        return sample.dataset.labels(column).take(from_numpy(sample.rows))
    codes, values = sample.dataset.categories(column)
    codes = codes[sample.rows]
    return texts(values).cast(pa.string()).take(from_numpy(codes, codes < 0))


def _names(labels: pa.Array) -> pa.Array:
    """The labels as text, with yes and no in one letter case."""
    names = labels.cast(pa.string())
    lower = pc.utf8_lower(names)
    return pc.if_else(pc.is_in(lower, texts(list(YES_NO)).cast(pa.string())), lower, names)


def _whole_as_integers(labels: pa.Array) -> pa.Array:
    if not pa.types.is_floating(labels.type):
        return labels
    try:
        return labels.cast(pa.int64())
    except pa.ArrowInvalid:
        return labels
