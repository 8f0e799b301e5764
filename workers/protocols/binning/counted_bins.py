"""A feature's bins together with the rows counted into them."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from fedwarren.workers.protocols.binning.bins import MISSING, Codes, FeatureBins, Floats, Ints, Mass
from fedwarren.workers.protocols.binning.labels import EVENT, NON_EVENT, UNLABELLED
from fedwarren.workers.protocols.steps import State


@dataclass(frozen=True, repr=False)
class CountedBins:
    """Counts have a row for each of `bins.numbers`, and `own` and `pooled` a column an outcome."""

    bins: FeatureBins
    # The bin of each of this party's rows, and how many each bin has. These never leave it.
    codes: Codes
    own_rows: Ints
    # Where each row was counted, if any was moved to keep a group whole, and how many were.
    moved_codes: Codes | None
    moved_rows: int
    # What this party counted, and what all did together once that has been added.
    own: Ints
    pooled: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    # Whether no party moved a row, of either dataset.
    is_exact: bool = False
    # The pooled rows of the `compare` dataset in each bin, and how many this party moved.
    compared: Ints | None = None
    moved_compare_rows: int = 0
    # The job's own cuts that did not pass the floor.
    dropped: list[float] | None = None
    # The job's own cuts that merging removed.
    merged_away: list[float] | None = None
    # The pooled counts before any bins were joined, if some were.
    fine: Ints | None = None
    # With a `weight`, the same for `own`, `pooled` and `fine`. Unlabelled rows weigh nothing.
    own_weighted: Floats | None = None
    weighted: Floats | None = None
    fine_weighted: Floats | None = None
    # This party's part of `compared`.
    own_compared: Ints | None = None
    # So many of this party's rows hold its floor of people.
    floor_rows: int = 1

    @property
    def mass(self) -> Mass:
        """What rates, WOE and merging go by."""
        return weighed(self.pooled, self.weighted)

    @property
    def fine_mass(self) -> Mass:
        return self.mass if self.fine is None else weighed(self.fine, self.fine_weighted)

    @property
    def counted_codes(self) -> Codes:
        """Whatever leaves the party must use these, or subtraction would show the moved rows."""
        return self.codes if self.moved_codes is None else self.moved_codes

    @property
    def is_mostly_other(self) -> bool:
        """Whether over half of the pooled rows that have a category have one with no bin."""
        bins, rows = self.bins, self.pooled.sum(axis=1)[-self.bins.numbers.start :]
        is_apart = bins.cuts is None and bins.other not in bins.categories.values()
        return is_apart and bool(2 * rows[bins.other] > rows.sum())

    @property
    def missing_rows(self) -> int:
        """The pooled rows that were counted as missing, whichever bin has them now."""
        counts = self.pooled if self.fine is None else self.fine
        return int(counts[MISSING - self.bins.numbers.start].sum())

    def merged(self, groups: Ints) -> Self:
        """Give the bins from 0 up these new numbers."""
        old = self.bins
        changes: dict[str, Any]
        if old.cuts is not None:
            changes = {"cuts": np.array(old.cuts)[np.diff(groups) > 0].tolist()}
        else:
            categories = {name: int(groups[number]) for name, number in old.categories.items()}
            changes = {"categories": categories, "other": int(groups[-1])}
        targets = np.append(np.arange(old.numbers.start, 0), groups)
        return self._renumbered(old.model_copy(update=changes), targets)

    def with_missing_in(self, number: int) -> Self:
        """Put the missing values in another bin. `own_rows` still has them apart."""
        if number == MISSING:
            return self
        targets = np.array(self.bins.numbers)
        targets[targets == MISSING] = number
        joined = self._renumbered(self.bins.model_copy(update={"missing": number}), targets)
        return replace(joined, own_rows=self.own_rows)

    def _renumbered(self, bins: FeatureBins, targets: Ints) -> Self:
        old, narrow, moved = self.bins, targets.astype(bins.code_type), self.moved_codes

        def summed(weights: Floats | None) -> Floats | None:
            return None if weights is None else add_up(bins, targets, weights)

        return replace(
            self,
            bins=bins,
            codes=old.look_up(narrow, self.codes),
            own_rows=add_up(bins, targets, self.own_rows),
            moved_codes=None if moved is None else old.look_up(narrow, moved),
            own=add_up(bins, targets, self.own),
            pooled=add_up(bins, targets, self.pooled) if len(self.pooled) else self.pooled,
            fine=self.pooled if self.fine is None else self.fine,
            own_weighted=summed(self.own_weighted),
            weighted=summed(self.weighted),
            fine_weighted=self.weighted if self.fine is None else self.fine_weighted,
        )

    def to_state(self) -> State:
        return vars(self) | {"bins": self.bins.model_dump(mode="json")}

    @classmethod
    def from_state(cls, state: State) -> Self:
        fields: State = state | {"bins": FeatureBins.model_validate(state["bins"])}
        return cls(**fields)


def add_up(bins: FeatureBins, targets: Ints, counts: Mass) -> Mass:
    """Add each row of counts to the bin that `targets` gives it."""
    sums = np.zeros((len(bins.numbers), *counts.shape[1:]), counts.dtype)
    np.add.at(sums, targets - bins.numbers.start, counts)
    return sums


def weighed(counts: Ints, weighted: Floats | None) -> Mass:
    """The weights in place of the counts, if there are any. An unlabelled row has the mean weight.

    Weights whose mean is under 1 are scaled up to it, or the half that is added to a bin of one
    class would swamp them.
    """
    if weighted is None:
        return counts
    mean = weighted.sum() / max(counts[:, [NON_EVENT, EVENT]].sum(), 1)
    mass = weighted / mean if 0 < mean < 1 else weighted.copy()
    mass[:, UNLABELLED] = counts[:, UNLABELLED] * max(mean, 1)
    return mass
