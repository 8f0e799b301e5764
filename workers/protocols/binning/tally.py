"""A feature's bins together with the rows counted into them."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from workers.protocols.binning.bins import BLOCK_ROWS, MISSING, Codes, FeatureBins, Features, Ints
from workers.protocols.binning.labels import OUTCOMES
from workers.protocols.steps import State


@dataclass(frozen=True, repr=False)
class Tally:
    """Counts are [bin, outcome], with a row for each of `bins.numbers`."""

    bins: FeatureBins
    # The bin of each of this party's rows, and their counts.
    codes: Codes
    own: Ints
    # Zero until the counts have been added.
    pooled: Ints
    # The pooled rows of the `compare` dataset in each bin.
    compared: Ints | None = None
    # The job's own cuts that did not pass the floor.
    dropped: list[float] | None = None

    @classmethod
    def of(cls, bins: FeatureBins, dataset: Features, outcomes: NDArray[np.int8]) -> Self:
        codes = bins.assign(dataset)
        own = count_outcomes(bins, codes, outcomes)
        return cls(bins, codes, own, np.zeros_like(own))

    def without_special(self, rare: list[str]) -> Self:
        """Count these special values as missing."""
        if not rare:
            return self
        targets = np.array(self.bins.numbers)
        targets[np.isin(targets, [self.bins.special[value] for value in rare])] = MISSING
        special = self.bins.special | dict.fromkeys(rare, MISSING)
        return self._moved(targets, {"special": special})

    def merged(self, groups: Ints) -> Self:
        """Give the bins from 0 up these new numbers."""
        targets = np.append(np.arange(self.bins.numbers.start, 0), groups)
        if self.bins.cuts is not None:
            cuts = np.array(self.bins.cuts)[np.diff(groups) > 0]
            return self._moved(targets, {"cuts": cuts.tolist()})
        categories = {name: int(groups[old]) for name, old in self.bins.categories.items()}
        return self._moved(targets, {"categories": categories, "other": int(groups[-1])})

    def to_state(self) -> State:
        return vars(self) | {"bins": self.bins.model_dump(mode="json")}

    @classmethod
    def from_state(cls, state: State) -> Self:
        fields: State = state | {"bins": FeatureBins.model_validate(state["bins"])}
        return cls(**fields)

    def _moved(self, targets: Ints, changes: dict[str, Any]) -> Self:
        bins = self.bins.model_copy(update=changes)

        def move(counts: Ints) -> Ints:
            moved = np.zeros((len(bins.numbers), OUTCOMES), np.int64)
            np.add.at(moved, targets - bins.numbers.start, counts)
            return moved

        codes = self.bins.look_up(targets.astype(bins.code_type), self.codes)
        return replace(self, bins=bins, codes=codes, own=move(self.own), pooled=move(self.pooled))


def count_outcomes(bins: FeatureBins, codes: Codes, outcomes: NDArray[np.int8]) -> Ints:
    counts = np.zeros(len(bins.numbers) * OUTCOMES, np.int64)
    narrow = np.min_scalar_type(-len(counts) - 1)
    for start in range(0, len(codes), BLOCK_ROWS):
        cells = (codes[start : start + BLOCK_ROWS].astype(narrow) - bins.numbers.start) * OUTCOMES
        cells += outcomes[start : start + BLOCK_ROWS]
        counts += np.bincount(cells, minlength=len(counts))
    return counts.reshape(-1, OUTCOMES)


def count_rows(bins: FeatureBins, dataset: Features) -> Ints:
    """How many of a dataset's rows lie in each of `bins.numbers`."""
    return count_outcomes(bins, bins.assign(dataset), np.zeros(dataset.rows, np.int8))[:, 0]
