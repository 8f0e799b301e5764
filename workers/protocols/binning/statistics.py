"""WOE, IV, KS, Gini and stability, from counts alone."""

import numpy as np

from fedwarren.workers.protocols.binning.bins import Floats, Mass
from fedwarren.workers.protocols.binning.labels import EVENT, NON_EVENT


def woe_and_iv(
    events: Mass, non_events: Mass, all_events: float, all_non_events: float
) -> tuple[Floats, Floats]:
    """Each bin's weight of evidence and its part of the information value."""
    padding = 0.5 * ((events == 0) | (non_events == 0))
    event_share = (events + padding) / all_events
    non_event_share = (non_events + padding) / all_non_events
    woe = np.where(events + non_events > 0, np.log(event_share / non_event_share), 0.0)
    return woe, (event_share - non_event_share) * woe + 0.0


def information_value(counts: Mass) -> float | None:
    """A feature's IV from its bins' counts of each outcome, or None if a class is absent."""
    events, non_events = counts[:, EVENT], counts[:, NON_EVENT]
    if not events.any() or not non_events.any():
        return None
    return float(woe_and_iv(events, non_events, events.sum(), non_events.sum())[1].sum())


def event_rates(events: Mass, non_events: Mass) -> Floats:
    """NaN for a bin with no labelled row."""
    labelled = events + non_events
    rates: Floats = events / np.where(labelled > 0, labelled, np.nan)
    return rates


def ks_and_gini(events: Mass, non_events: Mass) -> tuple[float, float]:
    """How well the bins part the classes, taken from the highest event rate down."""
    order = np.argsort(-event_rates(events, non_events))
    event_share = events[order] / events.sum()
    non_event_share = non_events[order] / non_events.sum()
    caught = np.cumsum(event_share)
    area = np.sum(non_event_share * (caught - event_share / 2))
    return float(np.abs(caught - np.cumsum(non_event_share)).max()), float(2 * area - 1)


def stability(rows: Mass, compared: Mass) -> float | None:
    """The population stability index, or None if either dataset is empty."""
    if not rows.any() or not compared.any():
        return None
    return float(woe_and_iv(compared, rows, compared.sum(), rows.sum())[1].sum())
