"""What the page shows of a scorecard job. No id and no single row reaches it."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np

from fedwarren.workers.protocols.roc import Roc
from fedwarren.workers.report import binning, charts
from fedwarren.workers.report.bin_rows import Row
from fedwarren.workers.report.ranking import describe_ranking
from fedwarren.workers.tables.results import Results

TABLES = (*binning.TABLES, "coefficients", "points", "metrics", "bands", "roc", "own_correlations")

# Beyond this many features the strongest correlations are listed, in place of a grid of all.
_MOST_IN_GRID = 30


def describe(results: Results) -> dict[str, Any]:
    shown = binning.describe(results)
    tables = {name: results.tables[name].to_pylist() for name in TABLES[len(binning.TABLES) :]}
    points: dict[str, dict[int, float]] = defaultdict(dict)
    for row in tables["points"]:
        points[row["feature"]][row["bin"]] = row["points"]
    for feature in shown["features"]:
        feature["points"] = points.get(feature["feature"])
    pairs = tables["own_correlations"]
    return shown | {
        "coefficients": tables["coefficients"],
        "datasets": [_dataset(row, tables["bands"], tables["roc"]) for row in tables["metrics"]],
        "has_grid": len(points) <= _MOST_IN_GRID,
        "correlations": {(row["feature"], row["other"]): row["correlation"] for row in pairs},
        "strongest": sorted(pairs, key=lambda row: -abs(row["correlation"] or 0))[:_MOST_IN_GRID],
    }


def _dataset(metrics: Row, bands: list[Row], steps: list[Row]) -> dict[str, Any]:
    bands, steps = (
        [r for r in rows if r["dataset"] == metrics["dataset"]] for rows in (bands, steps)
    )
    events, non_events = (
        np.array([row[name] for row in steps]) for name in ("events", "non_events")
    )
    ranked = describe_ranking(Roc(events, non_events))
    rates = [(b["expected_rate"], b["event_rate"]) for b in bands if b["event_rate"] is not None]
    return {
        **metrics,
        "bands": bands,
        "rows": sum(band["count"] for band in bands),
        "ranked": ranked and replace(ranked, auc=metrics["auc"]),
        "calibration": charts.calibration(rates) if rates else None,
    }
