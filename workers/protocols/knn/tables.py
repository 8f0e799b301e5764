"""The label party's result tables."""

import re

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.knn import ID_NAME_TAKEN
from fedwarren.jobs.spec.knn import KnnJob
from fedwarren.workers.arrays import from_numpy, texts
from fedwarren.workers.protocols.dataset import ID_SEPARATOR
from fedwarren.workers.protocols.knn.features import Floats, Rows, Sample
from fedwarren.workers.protocols.knn.labels import LabelCoding


def predictions_table(
    job: KnnJob, coding: LabelCoding, asked: Sample, matched: Rows, scores: Floats
) -> pa.Table:
    """A row for each query asked. `matched` gives the place of its scores, or -1."""
    places = from_numpy(matched, matched < 0)
    if coding.classes is None:
        predictions, names = from_numpy(scores[:, 0]), []
    else:
        # argmax takes the first of equal votes, which is the smallest label.
        predictions = coding.classes.take(from_numpy(scores.argmax(axis=1)))
        names = coding.classes.cast(pa.string()).to_pylist()
    columns = {"prediction": predictions.take(places), "status": _statuses(matched >= 0)}
    for place, name in enumerate(names):
        columns[f"p_{name}"] = from_numpy(scores[:, place]).take(places)
    return _with_ids(job, asked, columns)


def actuals_table(job: KnnJob, coding: LabelCoding, asked: Sample) -> pa.Table:
    """The queries' own labels, row for row beside `predictions`."""
    return _with_ids(job, asked, {"actual": coding.labels(asked)})


def neighbours_table(
    job: KnnJob, train: Sample, asked: Sample, matched: Rows, rows: Rows, distances: Floats
) -> pa.Table:
    """A row for each neighbour of each matched query, nearest first."""
    places, k = matched[matched >= 0], rows.shape[1]
    neighbours = from_numpy(train.rows[rows[places].reshape(-1)])
    parts = [train.dataset.id_column(column).take(neighbours) for column in job.id]
    columns = {"rank": from_numpy(np.tile(np.arange(1, k + 1), len(places)))}
    if len(parts) == 1:
        columns["neighbour"] = parts[0]
    else:
        columns |= {f"neighbour_{name}": part for name, part in zip(job.id, parts, strict=True)}
    columns["distance"] = from_numpy(distances[places].reshape(-1))
    return _with_ids(job, Sample(asked.dataset, asked.rows[matched >= 0].repeat(k)), columns)


def with_lacking(job: KnnJob, table: pa.Table, lacking: list[str]) -> pa.Table:
    """Add a last, unmatched row for each of the job's `ids` that the label party itself lacks."""
    if not lacking:
        return table
    added = {name: pa.nulls(len(lacking), table[name].type) for name in table.column_names}
    if "status" in added:
        added["status"] = _statuses(np.zeros(len(lacking), bool))
    for place, name in enumerate(job.id):
        parts = [id.split(ID_SEPARATOR)[place] for id in lacking]
        are_integers = all(re.fullmatch("0|[1-9][0-9]{0,17}", part) for part in parts)
        kind = pa.int64() if are_integers and table[name].type == pa.int64() else pa.string()
        table = table.set_column(place, name, table[name].cast(kind))
        added[name] = texts(parts).cast(kind)
    return pa.concat_tables([table, pa.table(added)])


def _statuses(is_ok: NDArray[np.bool_]) -> pa.Array:
    return texts(["unmatched", "ok"]).cast(pa.string()).take(from_numpy(is_ok.astype(np.int8)))


def _with_ids(job: KnnJob, sample: Sample, columns: dict[str, pa.Array]) -> pa.Table:
    for name in job.id:
        if name in columns:
            raise FedwarrenError(ID_NAME_TAKEN, column=name)
    ids = {name: sample.dataset.id_column(name).take(from_numpy(sample.rows)) for name in job.id}
    return pa.table(ids | columns)
