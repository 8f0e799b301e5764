"""Which features a finished job kept."""

from pathlib import Path

import pyarrow as pa

from fedwarren.workers.tables.results import read_results


def selected_features(result_dir: Path) -> list[str]:
    results = read_results(result_dir, ["features"])
    return selected_at(results.run["party"], results.tables["features"])


def selected_at(party: str, features: pa.Table) -> list[str]:
    """After vertical binning, the table also lists the features of other parties."""
    rows = features.to_pylist()
    return [row["feature"] for row in rows if row["selected"] and row.get("party", party) == party]
