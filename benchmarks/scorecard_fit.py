"""A scorecard's coefficients beside statsmodels', and its holdout AUC beside optbinning's.

    uv run --with statsmodels --with optbinning python -m benchmarks.scorecard_fit

On the public credit tables. statsmodels gets the pooled WOE columns of the job with `small-bins`,
and the job is then run again with default settings. Exits with 1 if the first differs by over a
millionth of a standard error.
"""

import sys

import numpy as np
import pandas as pd
import statsmodels.api as sm
from sklearn.metrics import roc_auc_score

from benchmarks.groups import TABLES
from benchmarks.harness import print_row
from benchmarks.scorecard import FIELDS, their_scorecard
from tests.binning.running import split
from tests.scorecard.running import coefficients, pooled, run
from tests.support.real_data import real_table

PARTIES, HOLDOUTS = (2, 3, 5), 3


def tables():
    for name, (job, settings) in TABLES.items():
        frame = pd.read_csv(real_table(name), **settings)
        labels = frame.pop(job["label"]).isin([job.get("event", 1), "yes"]).astype(int)
        yield name, frame.drop(columns="ID", errors="ignore").assign(bad=labels)


def weightings(frame):
    """The rows with their weights, and the disclosure that those need."""
    rng = np.random.default_rng(0)
    yield "None", frame.assign(w=1.0), []
    yield "Varied", frame.assign(w=rng.uniform(0.5, 3, len(frame))), ["varied-weights"]
    kept = frame[(frame["bad"] == 1) | (rng.random(len(frame)) < 1 / 3)]
    yield "A third of non-events kept", kept.assign(w=np.where(kept["bad"], 1, 3)), []


def gaps(outcomes, rows):
    """From statsmodels on the job's own WOE columns: in errors, as a share, and as it is."""
    ours, binned = coefficients(outcomes), pooled(outcomes, "binned")
    design = sm.add_constant(binned[ours.index[1:]].to_numpy())
    model = sm.GLM(rows["bad"].to_numpy(), design, sm.families.Binomial(), freq_weights=rows["w"])
    fit = model.fit(model.fit(tol=1e-12).params, tol=1e-12)
    return [
        (np.abs(ours["coefficient"] - fit.params) / fit.bse).max(),
        np.abs(ours["std_error"] / fit.bse - 1).max(),
        np.abs(ours["p_value"] - fit.pvalues).max(),
    ]


def beside_statsmodels():
    found = []
    for _, frame in tables():
        for weighting, rows, allow in weightings(frame.sample(frac=1, random_state=0)):
            weight = {"exclude": ["w"]} if weighting == "None" else {"weight": "w"}
            for parties in PARTIES:
                job, parts = {"id": None, "merge": "monotonic"} | weight, split(rows, parties)
                exact, default = (run(job, parts, allow=a) for a in ([*allow, "small-bins"], allow))
                first, second = coefficients(exact), coefficients(default)
                moved = ((first - second)["coefficient"].abs() / first["std_error"]).dropna()
                changed = len(set(first.index) ^ set(second.index))
                found.append(
                    [weighting, max(gaps(exact, rows)), *gaps(default, rows)[:2], moved, changed]
                )
    header = ["Weights", "With `small-bins`: largest gap", "By default, on the same columns"]
    print_row([*header, "From `small-bins`: median, largest", "Features changed"], is_header=True)
    for weighting, rows in pd.DataFrame(found).groupby(0, sort=False):
        moved = pd.concat(list(rows[4]))
        same = f"{rows[2].median():.3f}, at most {rows[2].max():.2f}; errors {rows[3].max():.0%}"
        spread = f"{moved.median():.2f}, {moved.max():.2f}"
        print_row(
            [weighting, f"{rows[1].max():.0e}", same, spread, f"{rows[5].sum()} of {len(moved)}"]
        )
    return max(row[1] for row in found)


def beside_optbinning():
    print_row(["Table", "Holdout AUC", "optbinning's"], is_header=True)
    for name, frame in tables():
        aucs = []
        for seed in range(HOLDOUTS):
            rows = frame.sample(frac=1, random_state=seed)
            train, test = rows[: len(rows) * 7 // 10], rows[len(rows) * 7 // 10 :]
            job = FIELDS | {"id": None, "test": "later"}
            ours = pooled(run(job, split(train, 2), split(test, 2), allow=[]), "test_scores")
            theirs = their_scorecard(train).score(test)
            aucs.append([roc_auc_score(test["bad"], -each) for each in (ours["score"], theirs)])
        print_row([name, *(f"{auc:.4f}" for auc in np.mean(aucs, axis=0))])


if __name__ == "__main__":
    worst = beside_statsmodels()
    print()
    beside_optbinning()
    sys.exit(int(worst > 1e-6))
