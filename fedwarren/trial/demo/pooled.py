"""The answers that the demo's parties would get by pooling their data, worked out plainly."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_FLOOR = 10


def pooled_bins(values: Floats, bins: int) -> NDArray[np.int64]:
    """Each row's bin."""
    ordered = np.sort(values[~np.isnan(values)])
    gaps = np.flatnonzero(np.diff(ordered)) + 1
    targets = np.arange(1, bins) * (len(ordered) - 1) // bins + 1
    ends = [0]
    for end in (gaps[np.abs(gaps - target).argmin()] for target in targets):
        if end - ends[-1] >= _FLOOR and len(ordered) - end >= _FLOOR:
            ends.append(end)
    cuts = [ordered[end - 1] for end in ends[1:]]
    return np.where(np.isnan(values), -1, np.searchsorted(cuts, values))


def pooled_votes(train: Floats, labels: NDArray[np.int64], queries: Floats, k: int) -> Floats:
    """For each query, the share of its k nearest rows that have label 1."""
    mean, deviation = np.nanmean(train, axis=0), np.nanstd(train, axis=0)
    train, queries = (np.nan_to_num((rows - mean) / deviation) for rows in (train, queries))
    distances = (((train - query) ** 2).sum(axis=1) for query in queries)
    return np.array([labels[np.argsort(own, kind="stable")[:k]].mean() for own in distances])
