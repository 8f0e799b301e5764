"""What the page shows of a KNN job. No id and no single row reaches it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from markupsafe import Markup
from numpy.typing import NDArray

from fedwarren.workers.arrays import texts, to_numpy
from fedwarren.workers.protocols.roc import Roc
from fedwarren.workers.report import charts
from fedwarren.workers.report.ranking import Ranking, describe_ranking
from fedwarren.workers.tables.results import Results

TABLES = ("predictions", "actuals", "metrics")

# Residuals are counted on a grid, so that a million queries make no larger a page than a thousand.
_GRID = (72, 48)


@dataclass(frozen=True)
class Confusion:
    classes: list[str]
    # By actual class and then predicted. A last row counts labels that no training row had.
    counts: list[list[int]]

    @property
    def predicted(self) -> list[int]:
        return [sum(column) for column in zip(*self.counts, strict=True)]


def describe(results: Results) -> dict[str, Any]:
    job, tables = results.run["job"], results.tables
    shown: dict[str, Any] = {"metrics": [], "ranked": None, "added": results.run.get("added", [])}
    if "metrics" in tables:
        shown["metrics"] = tables["metrics"].to_pylist()
    if "actuals" in tables:
        predictions, actual = tables["predictions"], tables["actuals"]["actual"]
        known = pc.and_(predictions["prediction"].is_valid(), actual.is_valid())
        predicted, actual = predictions["prediction"].filter(known), actual.filter(known)
        shown["measured"] = len(actual)
        if job["task"] == "regress":
            shown["residuals_chart"] = _residuals(predicted, actual)
        else:
            shares = [name for name in predictions.column_names if name not in job["id"]]
            classes = [name.removeprefix("p_") for name in shares if name.startswith("p_")]
            shown["confusion"] = _confusion(classes, predicted, actual)
            if len(classes) == 2:
                scores = predictions[f"p_{classes[1]}"].filter(known)
                shown["ranked"] = _ranking(classes, scores, actual)
    return shown


def _ranking(
    classes: list[str], scores: pa.ChunkedArray, actual: pa.ChunkedArray
) -> Ranking | None:
    truth = _class_numbers(classes, actual)
    is_known = truth < len(classes)
    shares = to_numpy(scores.cast(pa.float64()), np.float64, np.nan)
    return describe_ranking(Roc.of(shares[is_known], truth[is_known] == 1))


def _class_numbers(classes: list[str], labels: pa.ChunkedArray) -> NDArray[np.int64]:
    """A label that no training row had gets the number after the last class."""
    names = texts(classes)
    return to_numpy(pc.index_in(labels.cast(names.type), names), np.int64, len(classes))


def _confusion(
    classes: list[str], predicted: pa.ChunkedArray, actual: pa.ChunkedArray
) -> Confusion:
    width = len(classes)
    rows, columns = (_class_numbers(classes, labels) for labels in (actual, predicted))
    counts = np.bincount(rows * width + columns, minlength=(width + 1) * width)
    return Confusion(classes, counts.reshape(width + 1, width).tolist())


def _residuals(predicted: pa.ChunkedArray, actual: pa.ChunkedArray) -> Markup:
    across, truth = (
        to_numpy(each.cast(pa.float64(), safe=False), np.float64, np.nan)
        for each in (predicted, actual)
    )
    points = np.stack([across, truth - across])
    low, span = points.min(axis=1, keepdims=True), np.ptp(points, axis=1, keepdims=True)
    steps = span / np.array(_GRID)[:, None]
    places = np.rint((points - low) / np.where(steps > 0, steps, 1)).astype(np.int64)
    shape = np.add(_GRID, 1)
    counts = np.bincount(np.ravel_multi_index(tuple(places), shape))
    filled = np.flatnonzero(counts)
    xs, ys = (low + steps * np.unravel_index(filled, shape)).tolist()
    return charts.residuals(list(zip(xs, ys, counts[filled].tolist(), strict=True)))
