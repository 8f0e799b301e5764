"""What the page shows of a binning job."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

from fedwarren.workers.report import charts
from fedwarren.workers.report.bin_rows import Row, bin_rows, total_row
from fedwarren.workers.tables.results import Results

TABLES = ("bins", "features", "own_bins", "own_features", "own_periods")


def describe(results: Results) -> dict[str, Any]:
    pooled: dict[str, list[Row]] = defaultdict(list)
    own: dict[str, dict[int, int]] = defaultdict(dict)
    own_rates: dict[tuple[str, int | None], float | None] = {}
    for row in results.tables["bins"].to_pylist():
        pooled[row["feature"]].append(row)
    for row in results.tables["own_bins"].to_pylist():
        own[row["feature"]][row["bin"]] = row["count"]
        own_rates[row["feature"], row["bin"]] = row.get("event_rate")
    own_features = {row["feature"]: row for row in _rows(results, "own_features")}
    periods: dict[str, list[Row]] = defaultdict(list)
    for row in _rows(results, "own_periods"):
        periods[row["feature"]].append(row)

    has_label = results.run["job"]["label"] is not None
    features = results.tables["features"].to_pylist()
    features.sort(key=lambda feature: -(feature["iv"] or 0))
    for feature in features:
        name = feature["feature"]
        rows = bin_rows(pooled[name], own[name], has_label)
        rows = [replace(row, own_event_rate=own_rates.get((name, row.number))) for row in rows]
        feature |= {"rows": rows, "total": total_row(rows)}
        feature |= {"own": own_features.get(name), "periods": periods[name]}
        if drawn := [row for row in rows if row.count]:
            feature["counts_chart"] = charts.counts_and_woe(drawn)
            feature["shares_chart"] = charts.own_and_pooled(drawn)
    return {"features": features, "has_label": has_label, "pooled": features[0]["total"]}


def _rows(results: Results, table: str) -> list[Row]:
    """Some jobs, and the results of earlier releases, lack the table."""
    rows: list[Row] = results.tables[table].to_pylist() if table in results.tables else []
    return rows
