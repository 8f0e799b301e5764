"""A scorecard's points, score and reasons for some rows."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from fedwarren.jobs.spec.fields import column_key, column_keys
from fedwarren.workers.arrays import from_numpy, texts
from fedwarren.workers.protocols.binning.bins import Codes, FeatureBins, Floats

SCORE = "score"
REASONS = ("reason_1", "reason_2", "reason_3")


def points_names(features: Sequence[FeatureBins], id: str | None) -> list[str]:
    """The name of each feature's column of points: its own, unless that is `score` or the like."""
    names, taken = [], column_keys([SCORE, *REASONS, id or "", *(f.name for f in features)])
    for feature in features:
        name = feature.name
        while column_key(feature.name) in (SCORE, *REASONS) and column_key(name) in taken:
            name += "_points"
        names.append(name)
    return names


def score(features: Sequence[FeatureBins], codes: Sequence[Codes]) -> Floats:
    """The points are added in the features' order, as the SQL adds them."""
    total = np.zeros(len(codes[0]))
    for feature, numbers in zip(features, codes, strict=True):
        total += feature.look_up(feature.points_table(), numbers)
    return total


def reasons(features: Sequence[FeatureBins], codes: Sequence[Codes]) -> dict[str, pa.Array]:
    """The features that lost each row the most points against their best bins.

    The earlier feature wins a tie, and one that lost nothing is no reason.
    """
    losses = np.zeros((len(REASONS), len(codes[0])))
    places = np.full(losses.shape, -1, np.int32)
    for at, (feature, numbers) in enumerate(zip(features, codes, strict=True)):
        lost = feature.look_up(feature.best_points - feature.points_table(), numbers)
        is_worse = lost > losses
        for ranked, entry in ((losses, lost), (places, at)):
            for rank in reversed(range(len(REASONS))):
                np.copyto(ranked[rank], entry, where=is_worse[rank])
                if rank:
                    np.copyto(ranked[rank], ranked[rank - 1], where=is_worse[rank - 1])
    names = texts([feature.name for feature in features])
    return {
        reason: names.take(from_numpy(row, row < 0))
        for reason, row in zip(REASONS, places, strict=True)
    }


def points_columns(
    features: Sequence[FeatureBins], codes: Sequence[Codes], id: str | None, has_reasons: bool
) -> dict[str, pa.Array]:
    columns = {
        name: feature.encode(numbers, "points")
        for name, feature, numbers in zip(points_names(features, id), features, codes, strict=True)
    }
    columns[SCORE] = from_numpy(score(features, codes))
    return columns | (reasons(features, codes) if has_reasons else {})
