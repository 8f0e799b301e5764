"""The demo's last story: from the two banks' bins to an applicant's score."""

from pathlib import Path

from fedwarren.jobs.terminal import print_table
from fedwarren.workers.protocols.binning.bins import Bins
from fedwarren.workers.protocols.binning.points import reasons, score
from fedwarren.workers.tables import open_dataset
from fedwarren.workers.tables.results import read_results
from fedwarren.workers.tables.source import DatasetSource

_SHOWN = 3


def show_scorecard(folder: Path, applicants: Path) -> None:
    """Print a finished scorecard's model, and score some new rows with it."""
    results = read_results(folder, ["coefficients", "metrics"])
    rows = [
        (f"  {row['feature']}", f"{row['coefficient']:.3f}", f"{row['std_error']:.3f}")
        for row in results.tables["coefficients"].to_pylist()
    ]
    print_table([("  feature", "coefficient", "error"), *rows])
    auc = results.tables["metrics"]["auc"][0].as_py()
    print(f"  Its AUC on bank_a's loans is {auc:.2f}. That bank now scores applicants by itself:")

    bins = Bins.from_run(results.run).encoded_as("points")
    dataset = open_dataset(DatasetSource(path=applicants))
    codes = [numbers[:_SHOWN] for numbers in bins.assign(dataset)]
    scored = zip(
        dataset.id_column("customer").to_pylist(),
        score(bins.features, codes),
        reasons(bins.features, codes)["reason_1"].to_pylist(),
        strict=False,
    )
    lines = [(f"  {name}", f"{points:.0f}", reason or "") for name, points, reason in scored]
    print_table([("  applicant", "score", "lost most on"), *lines])
