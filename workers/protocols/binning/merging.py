"""Merging a feature's fine bins, from their pooled counts."""

import numpy as np

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.binning import TOO_MUCH_TO_MERGE
from fedwarren.jobs.spec.bin_fields import BinsJob
from fedwarren.workers.mpc.parameters import CHI_SQUARED_LIMIT
from fedwarren.workers.protocols.binning.bins import MISSING, FeatureBins, Floats, Ints, Mass
from fedwarren.workers.protocols.binning.counted_bins import CountedBins
from fedwarren.workers.protocols.binning.labels import EVENT, NON_EVENT
from fedwarren.workers.protocols.binning.rules import category_groups
from fedwarren.workers.protocols.binning.shapes import Limits, TooLarge, best_boundaries
from fedwarren.workers.protocols.binning.statistics import event_rates

MOST_CATEGORIES = 5000


def coarsen(job: BinsJob, tally: CountedBins) -> CountedBins:
    """A feature's final bins: merged, and with its missing values placed, as its rule says."""
    if merge_method(job, tally.bins) != "none":
        tally = tally.merged(merge(job, tally.bins, tally.mass))
    if job.rule_for(tally.bins.name).missing == "nearest":
        tally = tally.with_missing_in(nearest_to_missing(tally.bins, tally.mass))
    return tally


def merge_method(job: BinsJob, feature: FeatureBins) -> str:
    """A rule's cuts, or its groups of categories, are final unless it has a `merge` too."""
    rule = job.rule_for(feature.name)
    is_final = rule.cuts is not None or category_groups(feature, rule)
    return rule.merge or ("none" if is_final else job.merge)


def merge(job: BinsJob, feature: FeatureBins, counts: Mass) -> Ints:
    """The new number of each bin from 0 up, given the counts of all the feature's bins."""
    rule, method = job.rule_for(feature.name), merge_method(job, feature)
    fine, totals = counts[-feature.numbers.start :], counts.sum(axis=0)
    if method == "none":
        return np.arange(len(fine))
    share = job.min_share if rule.min_share is None else rule.min_share
    # A hair less, so that rounding never refuses a bin with exactly that share.
    fewest_rows = share * float(counts.sum()) * (1 - 2.0**-45)
    most_bins = rule.max_bins or job.max_bins or len(fine)
    limits = Limits(fewest_rows, most_bins, totals[EVENT], totals[NON_EVENT])
    try:
        if feature.cuts is None:
            return _group_categories(method, fine, limits)
        return _join_neighbours(method, fine, limits)
    except TooLarge:
        raise FedwarrenError(TOO_MUCH_TO_MERGE, column=feature.name) from None


def nearest_to_missing(feature: FeatureBins, counts: Mass) -> int:
    """The range or category whose event rate is closest to the missing values', if any has one."""
    rates = event_rates(counts[:, EVENT], counts[:, NON_EVENT])
    gaps = np.abs(rates[-feature.numbers.start :] - rates[MISSING - feature.numbers.start])
    return MISSING if np.isnan(gaps).all() else int(np.nanargmin(gaps))


def _join_neighbours(method: str, fine: Mass, limits: Limits) -> Ints:
    starts = _chi_merge(fine, limits) if method == "chi" else best_boundaries(method, fine, limits)
    return np.searchsorted(starts, np.arange(len(fine)), "right") - 1


def _group_categories(method: str, fine: Mass, limits: Limits) -> Ints:
    """Join categories that are neighbours by event rate. The `other` bin stays last."""
    if len(fine) > MOST_CATEGORIES + 1:
        raise TooLarge
    occupied = np.flatnonzero(fine.any(axis=1))
    rates = event_rates(fine[occupied, EVENT], fine[occupied, NON_EVENT])
    order = occupied[np.argsort(rates, kind="stable")]
    groups = np.full(len(fine), -1)
    if len(order):
        groups[order] = _join_neighbours(
            method if method == "chi" else "ascending", fine[order], limits
        )
    in_order = dict.fromkeys([*groups[groups != groups[-1]].tolist(), int(groups[-1])])
    number = {group: place for place, group in enumerate(in_order)}
    return np.array([number[group] for group in groups.tolist()])


def _chi_merge(fine: Mass, limits: Limits) -> Ints:
    """Where the merged bins start.

    Follows: Kerber, "ChiMerge: Discretization of Numeric Attributes" (1992).
    """
    starts, counts = np.arange(len(fine)), fine.astype(np.float64)
    rows = counts.sum(axis=1)
    while len(starts) > 1:
        unlikeness = _chi_squared(counts[:, EVENT], counts[:, NON_EVENT])
        if unlikeness.min() >= CHI_SQUARED_LIMIT and len(starts) <= limits.most_bins:
            is_small = rows < limits.fewest_rows
            if not is_small.any():
                break
            unlikeness[~(is_small[:-1] | is_small[1:])] = np.inf
        left = int(unlikeness.argmin())
        counts[left] += counts[left + 1]
        rows[left] += rows[left + 1]
        counts, rows = np.delete(counts, left + 1, axis=0), np.delete(rows, left + 1)
        starts = np.delete(starts, left + 1)
    return starts


def _chi_squared(events: Floats, non_events: Floats) -> Floats:
    """Pearson's statistic for each bin and the next, and 0 where a margin is empty."""
    size = events + non_events
    margins = (size[:-1] * size[1:]) * (
        (events[:-1] + events[1:]) * (non_events[:-1] + non_events[1:])
    )
    difference = events[:-1] * non_events[1:] - events[1:] * non_events[:-1]
    statistic: Floats = (size[:-1] + size[1:]) * difference**2 / np.maximum(margins, 1)
    return statistic
