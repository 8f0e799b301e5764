"""The label party's queries, when the job lists them by id.

Whether it holds a listed id is its own secret, unless everyone holds it. So an id that it lacks
is no error, and changes no count that others see.
"""

import secrets

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fedwarren.jobs.spec.knn import KnnJob
from fedwarren.workers.arrays import from_numpy, texts, to_numpy
from fedwarren.workers.protocols.dataset import Dataset, id_text
from fedwarren.workers.protocols.knn.features import Rows


def find_listed(job: KnnJob, query: Dataset, ids: pa.LargeStringArray) -> tuple[Rows, list[str]]:
    """The rows that the job asks for, in the table's order, and the listed ids that it lacks."""
    if job.ids is None:
        return np.arange(len(ids)), []
    spelt = dict(zip(query.listed_ids(job.ids).to_pylist(), map(id_text, job.ids), strict=True))
    rows = to_numpy(pc.index_in(texts(list(spelt)), ids), np.int64, -1)
    lacking = [id for id, row in zip(spelt.values(), rows, strict=True) if row < 0]
    return np.sort(rows[rows >= 0]), lacking


def offered_ids(ids: pa.LargeStringArray, rows: Rows, decoys: int = 0) -> pa.LargeStringArray:
    """The ids of some rows, and after them random ones that nobody holds."""
    own = ids if len(rows) == len(ids) else ids.take(from_numpy(rows))
    if not decoys:
        return own
    return pa.concat_arrays([own, texts([secrets.token_hex(16) for _ in range(decoys)])])
