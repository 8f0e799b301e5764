"""The label party's result tables."""

import numpy as np
import pyarrow as pa

from jobs.errors import FedwarrenError
from jobs.reasons.knn import ID_NAME_TAKEN
from jobs.spec import KnnJob
from workers.protocols.knn.features import Floats, Rows, Sample
from workers.protocols.knn.labels import LabelCoding


def predictions_table(
    job: KnnJob, coding: LabelCoding, asked: Sample, matched: Rows, scores: Floats
) -> pa.Table:
    """A row for each query asked. `matched` gives the place of its scores, or -1."""
    places = pa.array(matched, mask=matched < 0)
    columns = {}
    if coding.classes is None:
        columns["prediction"] = pa.array(scores[:, 0]).take(places)
    else:
        # argmax takes the first of equal votes, which is the smallest label.
        columns["prediction"] = coding.classes.take(scores.argmax(axis=1)).take(places)
    columns["status"] = pa.array(["ok", "unmatched"]).take((matched < 0).astype(np.int8))
    if coding.classes is not None:
        for name, votes in zip(coding.classes.cast(pa.string()).to_pylist(), scores.T, strict=True):
            columns[f"p_{name}"] = pa.array(votes).take(places)
    return _with_ids(job, asked, columns)


def neighbours_table(
    job: KnnJob, train: Sample, asked: Sample, matched: Rows, rows: Rows, distances: Floats
) -> pa.Table:
    """A row for each neighbour of each matched query, nearest first."""
    places, k = matched[matched >= 0], rows.shape[1]
    neighbours = train.rows[rows[places].reshape(-1)]
    parts = [train.dataset.id_column(column).take(neighbours) for column in job.id]
    columns = {"rank": pa.array(np.tile(np.arange(1, k + 1), len(places)))}
    if len(parts) == 1:
        columns["neighbour"] = parts[0]
    else:
        columns |= {f"neighbour_{name}": part for name, part in zip(job.id, parts, strict=True)}
    columns["distance"] = pa.array(distances[places].reshape(-1))
    return _with_ids(job, Sample(asked.dataset, asked.rows[matched >= 0].repeat(k)), columns)


def _with_ids(job: KnnJob, sample: Sample, columns: dict[str, pa.Array]) -> pa.Table:
    for name in job.id:
        if name in columns:
            raise FedwarrenError(ID_NAME_TAKEN, column=name)
    ids = {name: sample.dataset.id_column(name).take(sample.rows) for name in job.id}
    return pa.table(ids | columns)
