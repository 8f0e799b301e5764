"""What the partners' columns add to each measure, and how sure that is. Nothing here is sent.

Both models answer the same queries, so each query has one influence on the difference, and the
variance of their mean gives a normal interval. It allows for the luck of the queries, and takes
the training rows as given.
"""

from typing import Any

import numpy as np

from fedwarren.jobs.spec.knn import KnnJob
from fedwarren.workers.protocols.knn.features import Floats

# A normal variable lies within this many deviations of its mean 19 times in 20.
_DEVIATIONS = 1.959963984540054

# A measure, and each query's influence on it, in groups whose sizes count as fixed.
Measured = tuple[float, list[Floats]]


def added_by_partners(
    job: KnnJob, truth: Floats, together: Floats, alone: Floats
) -> list[dict[str, Any]]:
    """For each k and measure, `together` less `alone`, with the ends of its 95% interval."""
    known = ~np.isnan(truth)
    measure = _classification if job.task == "classify" else _regression
    entries = []
    for index, k in enumerate(job.k):
        both, own = (measure(truth[known], scores[known, index]) for scores in (together, alone))
        for metric, (value, influences) in both.items():
            gaps = [a - b for a, b in zip(influences, own[metric][1], strict=True)]
            if min(map(len, gaps)) < 2:
                continue
            margin = _DEVIATIONS * sum(float(gap.var(ddof=1)) / len(gap) for gap in gaps) ** 0.5
            added = value - own[metric][0]
            ends = {"low": added - margin, "high": added + margin}
            if np.isfinite(margin):
                entries.append({"k": k, "metric": metric, "difference": added, **ends})
    return entries


def _classification(truth: Floats, scores: Floats) -> dict[str, Measured]:
    """Follows: for AUC, DeLong, DeLong and Clarke-Pearson (1988)."""
    is_right = (scores.argmax(axis=1) == truth).astype(np.float64)
    measured = {"accuracy": (float(is_right.mean()), [is_right])}
    if scores.shape[1] == 2 and (truth == 0).any() and (truth == 1).any():
        events, non_events = scores[truth == 1, 1], scores[truth == 0, 1]
        beaten = _share_below(events, non_events)
        measured["auc"] = float(beaten.mean()), [beaten, 1 - _share_below(non_events, events)]
    return measured


def _share_below(scores: Floats, others: Floats) -> Floats:
    """For each score, the share of the others that are lower, with ties as a half."""
    others = np.sort(others)
    places = np.searchsorted(others, scores) + np.searchsorted(others, scores, "right")
    return places / (2 * len(others))


def _regression(truth: Floats, scores: Floats) -> dict[str, Measured]:
    errors = abs(scores[:, 0] - truth)
    rmse = float((errors**2).mean()) ** 0.5
    return {
        "rmse": (rmse, [errors**2 / (2 * rmse or 1)]),
        "mae": (float(errors.mean()), [errors]),
    }
