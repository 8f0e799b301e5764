"""How good the predictions were, beside what the label party could have done without help."""

import numpy as np
import pyarrow as pa

from fedwarren.jobs.spec.knn import KnnJob
from fedwarren.workers.arrays import from_numpy, texts
from fedwarren.workers.protocols.knn.distances import blocks, nearest_rows, partial_distances
from fedwarren.workers.protocols.knn.features import Floats, Space
from fedwarren.workers.protocols.knn.passes import fraction_bits
from fedwarren.workers.protocols.knn.tally import Neighbours, Targets
from fedwarren.workers.protocols.roc import Roc


def scores_alone(job: KnnJob, space: Space, targets: Targets) -> Floats:
    """The same KNN on the label party's own columns. Nothing is sent."""
    tally, bits = Neighbours(job, targets, len(space.queries)), fraction_bits(job)
    for block in blocks(len(space.queries), len(space.train)):
        queries = np.arange(block.start, block.stop)
        distances = partial_distances(space, queries, bits)
        rows = nearest_rows(distances, max(job.k))
        tally.record(queries, rows, np.take_along_axis(distances[:, 0], rows, axis=1) * 2.0**-bits)
    return tally.scores


def metrics_table(
    job: KnnJob, targets: Targets, truth: Floats, scores: Floats, alone: Floats | None
) -> pa.Table:
    """Measure the queries that have a label. The baseline always gives the training average."""
    assert targets.values is not None
    known = ~np.isnan(truth)
    if targets.classes:
        counts = np.bincount(targets.values.astype(np.int64), minlength=targets.classes)
        measure, average = _classification, counts / counts.sum()
    else:
        measure, average = _regression, targets.values.mean(keepdims=True)
    baseline = measure(truth[known], np.tile(average, (known.sum(), 1)))
    figures = []
    for index in range(len(job.k)):
        own = {} if alone is None else measure(truth[known], alone[known, index])
        for metric, value in measure(truth[known], scores[known, index]).items():
            figures.append([value, baseline[metric], own.get(metric)])
    columns = {
        "k": from_numpy(np.repeat(job.k, len(baseline))),
        "metric": texts([*baseline] * len(job.k)).cast(pa.string()),
    }
    for name, values in zip(
        ("value", "baseline", "alone"), np.array(figures, float).T, strict=True
    ):
        columns[name] = from_numpy(values, np.isnan(values))
    return pa.table(columns)


def _classification(truth: Floats, scores: Floats) -> dict[str, float | None]:
    figures: dict[str, float | None] = {"accuracy": float((scores.argmax(axis=1) == truth).mean())}
    if scores.shape[1] != 2:
        return figures
    # A class that no training row had is on neither side.
    roc = Roc.of(scores[truth >= 0, 1], truth[truth >= 0] == 1)
    if not roc.has_both_classes:
        return figures | {"auc": None, "ks": None}
    return figures | {"auc": roc.auc, "ks": roc.ks}


def _regression(truth: Floats, scores: Floats) -> dict[str, float | None]:
    errors = scores[:, 0] - truth
    squared = float((errors**2).mean())
    r2 = 1 - squared / float(truth.var()) if truth.min() < truth.max() else None
    return {"rmse": squared**0.5, "mae": float(abs(errors).mean()), "r2": r2}
