"""How well a score ranks events above non-events."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Roc:
    """Each class's rows or weight at each score or band, from the likeliest to be an event down.

    Its measures need both classes.
    """

    events: NDArray[Any]
    non_events: NDArray[Any]

    @classmethod
    def of(
        cls, scores: NDArray[Any], is_event: NDArray[np.bool_], weights: Floats | None = None
    ) -> Self:
        """A higher score must mean that an event is likelier."""
        distinct, levels = np.unique(-scores, return_inverse=True)
        events, non_events = (
            np.bincount(levels[side], None if weights is None else weights[side], len(distinct))
            for side in (is_event, ~is_event)
        )
        return cls(events, non_events)

    @property
    def has_both_classes(self) -> bool:
        return bool(self.events.any() and self.non_events.any())

    @property
    def curve(self) -> tuple[Floats, Floats]:
        """The shares of non-events and of events down to each score, from (0, 0) to (1, 1)."""
        false, true = (
            np.append(0, counts.cumsum() / counts.sum())
            for counts in (self.non_events, self.events)
        )
        return false, true

    @property
    def auc(self) -> float:
        false, true = self.curve
        return float(np.trapezoid(true, false))

    @property
    def ks(self) -> float:
        false, true = self.curve
        return float(abs(true - false).max())
