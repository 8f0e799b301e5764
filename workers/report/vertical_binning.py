"""What the page shows of a vertical binning job."""

from collections import defaultdict
from typing import Any

from fedwarren.workers.report import charts
from fedwarren.workers.report.bin_rows import Row, bin_rows, total_row
from fedwarren.workers.tables.results import Results

TABLES = ("bins", "features", "own_bins")


def describe(results: Results) -> dict[str, Any]:
    tables, party = results.tables, results.run["party"]
    has_label = "bins" in tables
    listed: dict[tuple[str, str], list[Row]] = defaultdict(list)
    for row in tables["bins" if has_label else "own_bins"].to_pylist():
        if row["value"] is None and row["kind"] in ("category", "special"):
            row["value"] = f"{row['kind'].capitalize()} {row['bin']}"
        listed[row.get("party", party), row["feature"]].append(row)

    features: list[dict[str, Any]] = [{"party": owner, "feature": name} for owner, name in listed]
    if has_label:
        features = sorted(tables["features"].to_pylist(), key=lambda each: -(each["iv"] or 0))
    for feature in features:
        rows = bin_rows(listed[feature["party"], feature["feature"]], {}, has_label)
        drawn = [row for row in rows if row.count]
        chart = charts.counts_and_woe(drawn) if drawn else None
        feature |= {"rows": rows, "total": total_row(rows), "chart": chart}
    return {"features": features, "has_label": has_label}
