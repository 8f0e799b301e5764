"""Which features a finished job kept."""

from pathlib import Path

from fedwarren.workers.tables.results import read_results


def selected_features(result_dir: Path) -> list[str]:
    rows = read_results(result_dir, ["features"]).tables["features"].to_pylist()
    return [row["feature"] for row in rows if row["selected"]]
