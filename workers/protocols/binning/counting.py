"""Counting one party's rows into bins, in groups that its ledger has on record."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from fedwarren.workers.protocols.binning.bins import MISSING, FeatureBins, renumber
from fedwarren.workers.protocols.binning.counted_bins import CountedBins, add_up
from fedwarren.workers.protocols.binning.dominance import BalancedParts, Owners
from fedwarren.workers.protocols.binning.groups import group
from fedwarren.workers.protocols.binning.labels import (
    EVENT,
    NON_EVENT,
    UNLABELLED,
    count_outcomes,
    read_outcomes,
    weigh_outcomes,
)
from fedwarren.workers.protocols.binning.order import split
from fedwarren.workers.protocols.binning.people import Headcount, People
from fedwarren.workers.protocols.binning.reader import Reader
from fedwarren.workers.protocols.binning.weights import class_weights, read_weights
from fedwarren.workers.protocols.dataset import Dataset, column_key
from fedwarren.workers.protocols.guard import Boundary, Guard


class Counter:
    """One dataset, under one label or none. A floor of 1 moves no row, and keeps no record."""

    def __init__(
        self,
        dataset: Dataset,
        guard: Guard,
        features: int,
        label: str | None,
        event: str | None,
        weight: str | None = None,
    ) -> None:
        self.reader = Reader(dataset, features)
        self._guard, self._label = guard, column_key(label or "")
        self._is_guarded = guard.floor > 1
        self._counted_outcomes = [NON_EVENT, EVENT]
        if not (label and self._is_guarded):
            self._counted_outcomes.append(UNLABELLED)
        numbers = dataset.people(guard.id) if self._is_guarded else None
        everyone = People(guard.floor, numbers, np.ones(dataset.rows, np.bool_))
        self._outcomes = read_outcomes(dataset, label, event, everyone, guard.boundaries)
        is_counted = self._outcomes <= max(self._counted_outcomes)
        # With no label, a person's rows have none to give away.
        self._owners = Owners(
            People(guard.floor, numbers if label else None, is_counted), dataset, guard.id
        )
        self._people = People(guard.floor, numbers, self._owners.is_own)
        self._weights = weights = read_weights(dataset, weight, self._outcomes) if weight else None
        self.has_varied_weights = (
            weights is not None and class_weights(weights, self._outcomes) is None
        )
        if len(spare := self._owners.spare):
            lenders = self._owners.lenders(self._outcomes)
            self._outcomes[spare] = self._outcomes[lenders]
            if weights is not None and not self.has_varied_weights:
                weights[spare] = weights[lenders]

    def common_categories(self, feature: FeatureBins) -> list[str]:
        """The categories, special values apart, that this party holds the floor of."""
        codes, values = self.reader.categories(feature.name)
        has_floor = self._people.count_by(codes, len(values)).has_floor[:-1]
        common = [values[at] for at in np.flatnonzero(has_floor)]
        bins = feature.bins_of(common)
        return [value for value, number in zip(common, bins, strict=True) if number >= 0]

    def count(
        self, features: Sequence[FeatureBins], progress: Callable[[float], None]
    ) -> list[CountedBins]:
        """Count each feature. Once this returns, the counts may leave the party."""
        ledger, tallies = self._guard.boundaries, {}
        left = {column_key(feature.name): feature for feature in features}
        while left:
            kept = ledger.read(self._label, list(left)) if self._is_guarded else {}
            added = {}
            for key, feature in left.items():
                tallies[key], new = self._count(feature, kept.get(key, []))
                if new and self._is_guarded:
                    added[key] = new
                progress(len(tallies) / len(features))
            # Another replica may have divided a column meanwhile. That one is counted again.
            seen = {key: len(kept[key]) for key in added}
            left = {key: left[key] for key in added and ledger.extend(self._label, seen, added)}
        return list(tallies.values())

    def _count(
        self, feature: FeatureBins, kept: list[Boundary]
    ) -> tuple[CountedBins, list[Boundary]]:
        parts = split(feature, self.reader, kept)
        counts = count_outcomes(range(MISSING, len(parts.bins)), parts.codes, self._outcomes)
        counts = np.roll(counts, MISSING, axis=0)
        rows = counts.sum(axis=1)
        spare = np.bincount(
            parts.codes[self._owners.spare].astype(np.intp) % len(rows), minlength=len(rows)
        )
        owned = counts[:, self._counted_outcomes].sum(axis=1) - spare
        people = Headcount(self._people, parts.codes, owned)
        balance = BalancedParts(self._owners, parts.codes, owned)
        counted, added = group(parts, rows, people, balance, feature.other, kept)

        true = np.append(parts.bins, MISSING)
        moved = int(rows[counted != true].sum())
        tally = CountedBins(
            feature,
            codes=renumber(parts.codes, true, feature.code_type),
            own_rows=add_up(feature, true, rows),
            moved_codes=renumber(parts.codes, counted, feature.code_type) if moved else None,
            # Every spare row is included, or `exact` would say whether its label had changed.
            moved_rows=moved + int(spare[counted == true].sum()),
            own=add_up(feature, counted, counts),
            floor_rows=self._people.rows_enough,
        )
        if self._weights is not None:
            sums = weigh_outcomes(
                feature.numbers, tally.counted_codes, self._outcomes, self._weights
            )
            tally = replace(tally, own_weighted=sums)
        return tally, added
