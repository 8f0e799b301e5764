"""What the page shows of a binning job."""

from collections import defaultdict
from typing import Any

from fedwarren.workers.report import charts
from fedwarren.workers.report.bin_rows import Row, bin_rows, total_row
from fedwarren.workers.tables.results import Results

TABLES = ("bins", "features", "own_bins")


def describe(results: Results) -> dict[str, Any]:
    pooled: dict[str, list[Row]] = defaultdict(list)
    own: dict[str, dict[int, int]] = defaultdict(dict)
    for row in results.tables["bins"].to_pylist():
        pooled[row["feature"]].append(row)
    for row in results.tables["own_bins"].to_pylist():
        own[row["feature"]][row["bin"]] = row["count"]

    has_label = results.run["job"]["label"] is not None
    features = results.tables["features"].to_pylist()
    features.sort(key=lambda feature: -(feature["iv"] or 0))
    for feature in features:
        rows = bin_rows(pooled[feature["feature"]], own[feature["feature"]], has_label)
        feature |= {"rows": rows, "total": total_row(rows)}
        if drawn := [row for row in rows if row.count]:
            feature["counts_chart"] = charts.counts_and_woe(drawn)
            feature["shares_chart"] = charts.own_and_pooled(drawn)
    return {"features": features, "has_label": has_label, "pooled": features[0]["total"]}
