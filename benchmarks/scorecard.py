"""A whole scorecard job beside optbinning's `Scorecard` on the pooled rows.

    uv run --with optbinning python -m benchmarks.scorecard [ROWS_A_SIDE ...]

Ours reads files, bins, fits, scores and measures both datasets, and writes its tables. optbinning
is timed on its `fit` alone, with the pooled table already in memory.
"""

import sys
import time

import numpy as np
import pandas as pd
from optbinning import BinningProcess, Scorecard
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from benchmarks.cases import Case
from benchmarks.harness import measure, print_row, private_broker

# The nearest to optbinning's defaults.
FIELDS = {"bins": 20, "merge": "best"}
COLUMNS, TEST_ROWS = 20, 50_000


def their_scorecard(rows):
    features = rows.drop(columns=["bad", "id"], errors="ignore")
    text = list(features.select_dtypes(exclude="number"))
    features = features.astype(dict.fromkeys(text, object))
    binning = BinningProcess(
        list(features), categorical_variables=text, selection_criteria={"iv": {"min": 0.02}}
    )
    scale = {"pdo": 20, "odds": 50, "scorecard_points": 600}
    card = Scorecard(binning, LogisticRegression(), "pdo_odds", scale)
    return card.fit(features, rows["bad"], metric_missing="empirical", metric_special="empirical")


def loans(rows, seed):
    """Correlated columns, skewed or counts. Some have gaps, and some a U-shaped risk."""
    rng = np.random.default_rng(seed)
    hidden = rng.standard_normal((COLUMNS, rows)) + 0.5 * rng.standard_normal(rows)
    risk = np.linspace(0.02, 0.3, COLUMNS) @ hidden + 0.2 * (hidden[:3] ** 2).sum(axis=0) - 4
    frame = pd.DataFrame({"id": np.arange(rows) + seed * 10**7})
    for at, values in enumerate(np.exp(hidden)):
        frame[f"x{at}"] = np.floor(2 * values) if at % 2 else values
        if at % 5 == 0:
            frame[f"x{at}"] = frame[f"x{at}"].mask(rng.random(rows) < 0.1)
    return frame.assign(bad=(risk + rng.logistic(size=rows) > 0).astype(int))


def compare(rows, broker):
    frames = {
        party: {"rows": loans(rows, seed), "later": loans(TEST_ROWS, seed + 2)}
        for seed, party in enumerate("ab")
    }
    train, test = (pd.concat([own[name] for own in frames.values()]) for name in ("rows", "later"))
    aucs = []

    def keep_auc(job, frames, tables_of):
        scores = pd.concat([tables_of(party)["test_scores"] for party in frames])["score"]
        aucs.append(roc_auc_score(test["bad"], -scores))

    job = {"kind": "scorecard", "parties": ["a", "b"], "dataset": "rows", "test": "later"}
    case = Case(job | {"id": "id", "label": "bad"} | FIELDS, frames, keep_auc)
    near = measure(case, broker, repeat=3)
    far = measure(case, broker, on_line=True)
    start = time.perf_counter()
    card = their_scorecard(train)
    seconds = time.perf_counter() - start
    theirs = roc_auc_score(test["bad"], -card.score(test))
    times = [f"{each:.1f}" for each in (near.seconds, near.phase("fit"), far.seconds, seconds)]
    print_row(
        [f"{rows:,}", *times, f"{seconds / near.seconds:.1f}", f"{aucs[0]:.4f}", f"{theirs:.4f}"]
    )


def main():
    with private_broker() as broker:
        header = ["Rows a side", "Whole job, s", "Of that, `fit`", "At 100 Mbit/s and 40 ms"]
        print_row(
            [*header, "optbinning, s", "Ratio", "Holdout AUC", "optbinning's"], is_header=True
        )
        for rows in map(int, sys.argv[1:] or [100_000, 1_000_000]):
            compare(rows, broker)


if __name__ == "__main__":
    main()
