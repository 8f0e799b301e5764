"""The ROC curve and the gains table of a score. `ranking` in parts.html lays them out."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from fedwarren.workers.protocols.roc import Roc
from fedwarren.workers.report import charts

_STEPS = 10
# The curve is drawn on a grid this fine, so that its size does not follow the number of scores.
_GRID = 250


class Gain(NamedTuple):
    """What taking the riskiest `share` of the rows would catch."""

    share: float
    rows: int
    caught: float
    event_rate: float
    lift: float


@dataclass(frozen=True)
class Ranking:
    chart: Markup
    auc: float
    gains: list[Gain]


def describe_ranking(roc: Roc) -> Ranking | None:
    """None if a class is absent."""
    if not roc.has_both_classes:
        return None
    points = np.unique(np.rint(np.column_stack(roc.curve) * _GRID), axis=0) / _GRID
    return Ranking(charts.roc_curve([(x, y) for x, y in points.tolist()]), roc.auc, _gains(roc))


def _gains(roc: Roc) -> list[Gain]:
    """Where a step falls among rows of one score, it takes their events in proportion."""
    rows, events = (np.append(0, n.cumsum()) for n in (roc.events + roc.non_events, roc.events))
    shares = np.arange(1, _STEPS + 1) / _STEPS
    caught = np.interp(shares * rows[-1], rows, events) / events[-1]
    rate = float(events[-1] / rows[-1])
    return [
        Gain(share, round(share * rows[-1]), part, rate * part / share, part / share)
        for share, part in zip(shares.tolist(), caught.tolist(), strict=True)
    ]
