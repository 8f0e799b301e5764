"""Logistic regression by Newton's method, from sums alone."""

from collections.abc import Callable, Sequence
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from fedwarren.workers.mpc.parameters import MOST_FIT_STEPS
from fedwarren.workers.protocols.binning.bins import Floats
from fedwarren.workers.protocols.scorecard.columns import Sums

# The most that one feature may move a row's log-odds in a step, unless it is larger already.
_LONGEST_MOVE = 4.0
# The classes are separated if, in some direction, under this share of the information that the
# intercept alone had is left, and rounding could move a row's log-odds by more than that.
_LITTLE_INFORMATION, _MUCH_BLUR = 0.1, 0.5


class Ending(Enum):
    CONVERGED = auto()
    SEPARATED = auto()
    OUT_OF_STEPS = auto()


class Fit(NamedTuple):
    ending: Ending
    columns: list[int]
    coefficients: Floats
    covariance: Floats
    # The feature's column that was running away, if the fit did not converge.
    culprit: int = 0

    def start_without(self, column: int) -> Floats:
        """Where the other coefficients would go, were the likelihood quadratic."""
        at = self.columns.index(column)
        shift = self.covariance[at] * self.coefficients[at] / self.covariance[at, at]
        return np.delete(self.coefficients - shift, at)


class Regression:
    """Fits any choice of columns. A list of columns always starts with 0, the intercept's.

    `observed` is Xᵀy, `steps` how coarsely Xᵀp is rounded, and `largest` each column's largest
    size. Making one takes the sums of every column at the intercept `log_odds`.
    """

    def __init__(
        self,
        sums: Callable[[Sequence[int], Floats], Sums],
        observed: Floats,
        steps: Floats,
        largest: Floats,
        log_odds: float,
    ) -> None:
        self._sums, self._observed, self._steps, self._largest = sums, observed, steps, largest
        self._start = np.append(log_odds, np.zeros(len(observed) - 1))
        self._first = sums(list(range(len(observed))), self._start)
        products = self._first.information
        # Of the columns, times a constant. The intercept's row is 0.
        self.covariances = products - np.outer(products[0], products[0]) / products[0, 0]

    def collinear(self, ranked: Sequence[int], tolerance: float) -> dict[int, int | None]:
        """The columns that earlier ones explain, each with the likest. A constant has None."""
        left, found = self.covariances.copy(), dict[int, int | None]()
        variances, kept = np.diag(self.covariances), list[int]()
        sizes = tolerance * len(ranked) ** 0.5 * np.diag(self._first.information)
        for column in ranked:
            if left[column, column] > sizes[column]:
                left -= np.outer(left[column], left[column]) / left[column, column]
                kept.append(column)
            elif variances[column] > sizes[column]:
                likeness = self.covariances[column, kept] ** 2 / variances[kept]
                found[column] = kept[int(likeness.argmax())]
            else:
                found[column] = None
        return found

    def vifs(self, columns: Sequence[int]) -> Floats:
        """The variance inflation factor of each column after the intercept's."""
        covariances = self.covariances[np.ix_(columns[1:], columns[1:])]
        vifs: Floats = np.diag(np.linalg.inv(covariances)) * np.diag(covariances)
        return vifs

    def fit(self, columns: list[int], start: Floats | None = None) -> Fit:
        observed, steps, largest = (
            each[columns] for each in (self._observed, self._steps, self._largest)
        )
        first = self._first.of(columns)
        whiten = np.linalg.inv(np.linalg.cholesky(first.information))
        coefficients = accepted = self._start[columns] if start is None else start
        best, step, covariance = -np.inf, np.zeros(len(columns)), whiten.T @ whiten

        def ended(ending: Ending, direction: Floats) -> Fit:
            culprit = columns[1 + int(np.abs(direction[1:]).argmax())]
            return Fit(ending, columns, accepted, covariance, culprit)

        for taken in range(MOST_FIT_STEPS):
            sums = first if start is None and not taken else self._sums(columns, coefficients)
            likelihood = float(coefficients @ observed) - sums.cost
            if likelihood < best - 2 * steps[0]:
                coefficients = (coefficients + accepted) / 2
                continue
            best, accepted = likelihood, coefficients
            shares, axes = np.linalg.eigh(whiten @ sums.information @ whiten.T)
            axes = whiten.T @ axes
            if shares[0] < 1e-13:
                return ended(Ending.SEPARATED, axes[:, 0])
            covariance, slope = axes / shares @ axes.T, observed - sums.expected
            step = covariance @ slope
            if slope @ step <= steps**2 @ np.diag(covariance):
                blur = np.linalg.norm(covariance * steps, axis=1) * largest
                if shares[0] < _LITTLE_INFORMATION and blur.max() > _MUCH_BLUR:
                    return ended(Ending.SEPARATED, axes[:, 0])
                return Fit(Ending.CONVERGED, columns, coefficients + step, covariance)
            longest = max(_LONGEST_MOVE, np.abs(coefficients * largest)[1:].max())
            coefficients = coefficients + step * min(1, longest / np.abs(step * largest).max())
        return ended(Ending.OUT_OF_STEPS, step)
