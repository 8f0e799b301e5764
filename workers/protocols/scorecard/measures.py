"""How well the scores of one party's rows rank them, and match their event rates."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from fedwarren.workers.protocols.binning.bins import Codes, Floats, Ints
from fedwarren.workers.protocols.binning.labels import EVENT, UNLABELLED
from fedwarren.workers.protocols.binning.tables import Row, to_table
from fedwarren.workers.protocols.roc import Roc

_TEXT, _WHOLE, _REAL = pa.string(), pa.int64(), pa.float64()
METRICS = pa.schema({"dataset": _TEXT} | dict.fromkeys(["auc", "gini", "ks", "alone"], _REAL))
BANDS = pa.schema(
    {"dataset": _TEXT, "band": _WHOLE, "lower": _REAL, "upper": _REAL}
    | {"count": _WHOLE, "events": _WHOLE, "event_rate": _REAL, "expected_rate": _REAL}
)
ROC = pa.schema({"dataset": _TEXT} | dict.fromkeys(["upper", "events", "non_events"], _REAL))
_BANDS, _ROC_STEPS = 10, 200


class Scored(NamedTuple):
    """One dataset's rows."""

    name: str
    scores: Floats
    probabilities: Floats
    # The log-odds by the party's own fit, if it has one.
    alone: Floats | None
    outcomes: Codes
    weights: Floats | None


def measure(datasets: list[Scored]) -> dict[str, pa.Table]:
    return {
        "metrics": to_table([_metrics(each) for each in datasets], METRICS),
        "bands": to_table([row for each in datasets for row in _bands(each)], BANDS),
        "roc": to_table([row for each in datasets for row in _steps(each)], ROC),
    }


def _metrics(rows: Scored) -> Row:
    is_labelled = rows.outcomes != UNLABELLED
    is_event = rows.outcomes[is_labelled] == EVENT
    weights = None if rows.weights is None else rows.weights[is_labelled]
    roc = Roc.of(-rows.scores[is_labelled], is_event, weights)
    if not roc.has_both_classes:
        return {"dataset": rows.name}
    alone = None if rows.alone is None else Roc.of(rows.alone[is_labelled], is_event, weights).auc
    auc = roc.auc
    return {"dataset": rows.name, "auc": auc, "gini": 2 * auc - 1, "ks": roc.ks, "alone": alone}


def _bands(rows: Scored) -> list[Row]:
    """Rates are weighted, and both are of the labelled rows, unless the dataset has none."""
    in_order, bands = _divide(rows.scores, _BANDS)
    is_event, is_labelled = rows.outcomes == EVENT, rows.outcomes != UNLABELLED
    has_labels = is_labelled.any()
    weights = (is_labelled | ~has_labels) * 1.0 if rows.weights is None else rows.weights
    counts, events = np.bincount(bands), np.bincount(bands, is_event)
    mass, seen, expected = (
        np.bincount(bands, weights * factor) for factor in (1, is_event, rows.probabilities)
    )
    stops = counts.cumsum()
    return [
        {
            "dataset": rows.name,
            "band": band + 1,
            "lower": in_order[stops[band] - counts[band]],
            "upper": in_order[stops[band] - 1],
            "count": counts[band],
            "events": events[band] if has_labels else None,
            "event_rate": seen[band] / mass[band] if has_labels and mass[band] else None,
            "expected_rate": expected[band] / mass[band] if mass[band] else None,
        }
        for band in np.flatnonzero(counts)
    ]


def _steps(rows: Scored) -> list[Row]:
    """The weight of each class in fine bands, from which a report draws the ROC curve."""
    is_labelled = rows.outcomes != UNLABELLED
    in_order, bands = _divide(rows.scores[is_labelled], _ROC_STEPS)
    weights = 1.0 if rows.weights is None else rows.weights[is_labelled]
    is_event, counts = rows.outcomes[is_labelled] == EVENT, np.bincount(bands)
    events, non_events = (np.bincount(bands, weights * side) for side in (is_event, ~is_event))
    uppers = in_order[counts.cumsum() - 1]
    return [
        {
            "dataset": rows.name,
            "upper": uppers[at],
            "events": events[at],
            "non_events": non_events[at],
        }
        for at in np.flatnonzero(counts)
    ]


def _divide(scores: Floats, parts: int) -> tuple[Floats, Ints]:
    """The scores in order, and each row's part, from the lowest. Equal scores share a part."""
    in_order = np.sort(scores)
    lasts = (np.arange(1, parts) * len(scores) - 1) // parts
    return in_order, np.searchsorted(in_order[lasts] if len(scores) else in_order, scores)
