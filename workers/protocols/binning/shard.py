"""Binning some of a job's features, from the search to the merged counts."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

import numpy as np

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.binning import ONE_CLASS
from fedwarren.jobs.errors.service import VARIED_WEIGHTS_REFUSED
from fedwarren.jobs.spec.binning import BinningJob
from fedwarren.jobs.spec.disclosure import Disclosure
from fedwarren.workers.mpc.pool import Pool
from fedwarren.workers.mpc.prg import Words
from fedwarren.workers.protocols.binning.bins import MISSING, FeatureBins, Features, Floats, Ints
from fedwarren.workers.protocols.binning.counted_bins import CountedBins
from fedwarren.workers.protocols.binning.counting import Counter
from fedwarren.workers.protocols.binning.floor import keep_given_cuts
from fedwarren.workers.protocols.binning.labels import EVENT, NON_EVENT, count_outcomes
from fedwarren.workers.protocols.binning.merging import coarsen, merge
from fedwarren.workers.protocols.binning.plan import Plan
from fedwarren.workers.protocols.binning.quantiles import find_edges, publish_cuts, stand_ins_for
from fedwarren.workers.protocols.binning.rules import with_categories
from fedwarren.workers.protocols.binning.sorted_column import HeadStart, sort_in_batches
from fedwarren.workers.protocols.binning.weights import add_weights, require_varied_weights
from fedwarren.workers.protocols.dataset import column_key
from fedwarren.workers.protocols.guard import Guard
from fedwarren.workers.protocols.steps import Context, Phase


class Shard:
    """One party's side of the protocol. Each step handles the features together."""

    def __init__(
        self,
        job: BinningJob,
        context: Context,
        plan: Plan,
        features: list[FeatureBins],
        head_start: HeadStart,
    ) -> None:
        self._job, self._context, self._plan = job, context, plan
        self._pool = Pool(context.parties, in_clear=job.protocol == "clear")
        with context.phase("read"):
            self._counter = self._counter_of(job.dataset, len(features), job.label)
        if self._counter.has_varied_weights:
            require_varied_weights(context, VARIED_WEIGHTS_REFUSED)
        self._dataset = self._counter.reader
        self._features = {feature.name: feature for feature in features}
        self._presorted: dict[str, Floats] = {}
        for name in self._features:
            if done := head_start.pop(column_key(name), None):
                numbers, self._presorted[name] = done
                self._dataset.keep_numbers(name, numbers)
        # For each cut that is not published, the key of this party's last value up to it.
        self._lasts: dict[str, Words] = {}

    def run(self) -> list[CountedBins]:
        with self._phase("search"):
            self._search_for_cuts()
            dropped = self._floor_given_cuts()
            self._name_categories()
        with self._phase("count"):
            progress = partial(self._context.progress, "count")
            tallies = self._add_counts(self._counter.count([*self._features.values()], progress))
            tallies = [self._coarsen(tally) for tally in tallies]
            if self._job.compare is not None:
                tallies = self._compare(tallies, self._job.compare)
            tallies = self._note_exact(tallies)
        return [replace(tally, dropped=dropped.get(tally.bins.name)) for tally in tallies]

    def _counter_of(self, name: str, features: int, label: str | None) -> Counter:
        guard = own_guard(self._context, name)
        dataset, weight = self._context.datasets[name], label and self._job.weight
        return Counter(dataset, guard, features, label, self._job.event, weight)

    @contextmanager
    def _phase(self, name: Phase) -> Iterator[None]:
        """A phase, less the time spent reading columns as they were needed."""
        self._dataset.seconds = 0
        with self._context.phase(name):
            yield
        self._context.seconds[name] -= self._dataset.seconds
        self._context.seconds["read"] += self._dataset.seconds

    def _search_for_cuts(self) -> None:
        searched = [f for f in self._features.values() if f.name in self._plan.searched]
        if not searched:
            return
        edges, bins = [], [self._job.bins_for(feature.name) for feature in searched]
        batches = sort_in_batches(self._dataset, searched, max(self._plan.rows), self._presorted)
        for batch, columns in batches:
            edges += find_edges(self._pool, self._plan, columns, bins[batch])
            self._context.progress("search", len(edges) / len(searched))
        if self._job.publish_cuts:
            cuts = publish_cuts(self._pool, edges, max(bins))
        else:
            cuts = [edge.stand_in_cuts() for edge in edges]
            self._lasts = {f.name: edge.last for f, edge in zip(searched, edges, strict=True)}
        self._features |= _with_cuts(searched, cuts)

    def _floor_given_cuts(self) -> dict[str, list[float]]:
        """Drop the job's own cuts that do not pass the floor, and return those."""
        given = [f for f in self._features.values() if f.cuts and f.name not in self._plan.searched]
        if not given:
            return {}
        counts = [_rows_in_ranges(feature, self._dataset) for feature in given]
        kept = keep_given_cuts(self._pool, self._plan, counts)
        cuts = [np.array(f.cuts)[keep] for f, keep in zip(given, kept, strict=True)]
        self._features |= _with_cuts(given, cuts)
        return {
            f.name: np.array(f.cuts)[~keep].tolist() for f, keep in zip(given, kept, strict=True)
        }

    def _name_categories(self) -> None:
        """Give a bin to each category that some party holds its floor of people in.

        Inputs: each party gives the names of its own such categories.
        Learns: everyone gets those lists. A rarer name never leaves its party.
        Follows: no paper; the lists are sent as they are.
        """
        categorical = [f for f in self._features.values() if f.cuts is None]
        if not categorical:
            return
        own = {f.name: self._counter.common_categories(f) for f in categorical}
        named = self._context.parties.share_value("binning/categories", own, dict[str, list[str]])
        for feature in categorical:
            found = [name for by_party in named.values() for name in by_party[feature.name]]
            rule = self._job.rule_for(feature.name)
            self._features[feature.name] = with_categories(feature, found, rule)

    def _add_counts(self, tallies: list[CountedBins]) -> list[CountedBins]:
        """Pool the label counts, now that every floor has been applied.

        Inputs: each party gives its events, non-events and unlabelled rows in each bin, which are
            sums of whole groups of its people, and with a `weight` the weight of each class.
        Learns: everyone gets the sums.
        Follows: see `Pool.add` and `add_weights`.
        """
        pooled = self._pool.add_each("binning/counts", [tally.own for tally in tallies])
        tallies = [replace(t, pooled=counts) for t, counts in zip(tallies, pooled, strict=True)]
        if own := [tally.own_weighted for tally in tallies if tally.own_weighted is not None]:
            weighted = add_weights(self._pool, own)
            tallies = [replace(t, weighted=sums) for t, sums in zip(tallies, weighted, strict=True)]
        if self._job.label and not tallies[0].mass[:, [EVENT, NON_EVENT]].any(axis=0).all():
            raise FedwarrenError(ONE_CLASS, column=self._job.label)
        return tallies

    def _coarsen(self, fine: CountedBins) -> CountedBins:
        name, tally = fine.bins.name, coarsen(self._job, fine)
        if name in self._lasts:
            # Stand-in cuts may be equal, so they cannot say which were kept.
            groups = merge(self._job, fine.bins, fine.mass)
            self._lasts[name] = self._lasts[name][np.diff(groups) > 0]
        if name in self._plan.searched:
            return tally
        return replace(
            tally, merged_away=sorted({*(fine.bins.cuts or [])} - {*(tally.bins.cuts or [])})
        )

    def _compare(self, tallies: list[CountedBins], name: str) -> list[CountedBins]:
        """Count the `compare` dataset into the final bins.

        Inputs: each party gives its rows of that dataset, in whole groups of its people.
        Learns: everyone gets the pooled count in each bin.
        Follows: `Pool.add`, after `stand_ins_for` if the cuts are unpublished.
        """
        features = {t.bins.name: t.bins.model_copy(update={"missing": MISSING}) for t in tallies}
        counter = self._counter_of(name, len(features), None)
        if self._lasts:
            hidden, lasts = [features[name] for name in self._lasts], list(self._lasts.values())
            pool = replace(self._pool, in_clear=False)
            cuts = stand_ins_for(pool, counter.reader, hidden, lasts, self._plan.most_compare_rows)
            features |= _with_cuts(hidden, cuts)
        own = counter.count([*features.values()], lambda _: self._context.progress("count", 1))
        own = [each.with_missing_in(t.bins.missing) for each, t in zip(own, tallies, strict=True)]
        pooled = self._pool.add_each("binning/compare", [each.own.sum(axis=1) for each in own])
        return [
            replace(
                tally,
                compared=counts,
                own_compared=later.own.sum(axis=1),
                moved_compare_rows=later.moved_rows,
            )
            for tally, counts, later in zip(tallies, pooled, own, strict=True)
        ]

    def _note_exact(self, tallies: list[CountedBins]) -> list[CountedBins]:
        """Find the features whose counts are exactly those of the pooled table.

        Inputs: each party gives whether it moved a row of each feature.
        Learns: everyone gets whether any party did, but not which, or how many rows.
        Follows: see `Pool.anyone`.
        """
        own = np.array([tally.moved_rows + tally.moved_compare_rows > 0 for tally in tallies])
        moved = self._pool.anyone("binning/moved", own).tolist()
        return [replace(t, is_exact=not was) for t, was in zip(tallies, moved, strict=True)]


def own_guard(context: Context, dataset: str) -> Guard:
    """This party's guard of a dataset, with a floor of 1 where all allow `small-bins`."""
    guard = context.guards[dataset]
    return replace(guard, floor=1) if Disclosure.SMALL_BINS in context.allowed else guard


def _with_cuts(features: list[FeatureBins], cuts: list[Floats]) -> dict[str, FeatureBins]:
    return {
        feature.name: feature.model_copy(update={"cuts": values.tolist()})
        for feature, values in zip(features, cuts, strict=True)
    }


def _rows_in_ranges(feature: FeatureBins, dataset: Features) -> Ints:
    no_outcomes = np.zeros(dataset.rows, np.int8)
    counts = count_outcomes(feature.numbers, feature.assign(dataset), no_outcomes)
    return counts[-feature.numbers.start :, 0]
