"""What counting in whole groups costs on the public credit tables.

    uv run python -m benchmarks.groups

Each job runs as it does by default, and again with no groups, which gives the pooled counts in the
same bins.
"""

import numpy as np
import pandas as pd

from benchmarks.harness import print_row
from tests.binning.running import run
from tests.support.jobs import guard
from tests.support.real_data import real_table

GERMAN = [f"a{number}" for number in range(1, 21)] + ["risk"]
TABLES = {
    "credit/UCI_Credit_Card.csv": ({"id": "ID", "label": "default.payment.next.month"}, {}),
    "credit/german.data": ({"label": "risk", "event": 2}, {"sep": " ", "names": GERMAN}),
    "credit/hmeq.csv": ({"label": "BAD"}, {}),
    "credit/bank-additional.csv": ({"label": "y"}, {"sep": ";"}),
}
REPEATS = 5
SCREEN = 0.02


def splits(frame, job, seed):
    """Two parties' rows in each kind of split."""
    shuffled, half = frame.sample(frac=1, random_state=seed), len(frame) // 2
    numeric = frame.drop(columns=[job["label"], job.get("id")], errors="ignore")
    key = numeric.select_dtypes("number").columns[seed]
    in_order, most = shuffled.sort_values(key, kind="stable"), len(frame) * 9 // 10
    yield "Even", [shuffled[:half], shuffled[half:]], []
    yield "90/10", [shuffled[:most], shuffled[most:]], []
    yield "Sorted by a column, then halved", [in_order[:half], in_order[half:]], []
    earlier = [{"bins": bins} for bins in (7, 12, 15, 20, 25)]
    yield "Even, after five jobs with other `bins`", [shuffled[:half], shuffled[half:]], earlier


def features(job, parts, earlier, floor):
    guards = {party: {"rows": guard(job.get("id", []), floor)} for party in "ab"}
    for fields in earlier:
        run(job | fields, parts, guards=guards)
    outcomes = run(job, parts, guards=guards)
    sizes = np.concatenate([each.tables["own_bins"]["count"] for each in outcomes.values()])
    return outcomes["a"].tables["features"].to_pandas(), sizes[sizes > 0].min()


def main():
    found = {}
    for name, (job, settings) in TABLES.items():
        frame = pd.read_csv(real_table(name), **settings)
        for seed in range(REPEATS):
            for kind, parts, earlier in splits(frame, job, seed):
                (ours, smallest), (pooled, _) = (
                    features(job, parts, earlier, 10),
                    features(job, parts, [], 1),
                )
                found.setdefault(kind, []).append(ours.assign(pooled=pooled["iv"], few=smallest))

    header = ["Split", "Features", "Exact", "Change in IV: median", "95th percentile", "Largest"]
    print_row([*header, f"Crossed {SCREEN}", "Smallest own count"], is_header=True)
    for kind, frames in found.items():
        both = pd.concat(frames)
        change = (both["iv"] - both["pooled"]).abs().quantile([0.5, 0.95, 1])
        crossed = ((both["iv"] < SCREEN) != (both["pooled"] < SCREEN)).sum()
        shares = [len(both), f"{both['exact'].mean():.0%}", *(f"{each:.3f}" for each in change)]
        print_row([kind, *shares, crossed, both["few"].min()])


if __name__ == "__main__":
    main()
