"""Choosing the model's features and fitting them. Every party makes the same choices."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.scorecard import MODEL_TOO_LARGE, NO_CONVERGENCE
from fedwarren.jobs.errors.transport import BAD_MESSAGE
from fedwarren.jobs.spec.scorecard import Dropping
from fedwarren.workers.mpc.channel import Parties
from fedwarren.workers.mpc.parameters import IV_DIGITS, MOST_FITS, MOST_POOLED_STEPS
from fedwarren.workers.protocols.binning.bins import Floats
from fedwarren.workers.protocols.binning.counted_bins import CountedBins
from fedwarren.workers.protocols.binning.labels import EVENT, NON_EVENT
from fedwarren.workers.protocols.scorecard.columns import Columns, Sums
from fedwarren.workers.protocols.scorecard.newton import Ending, Fit, Regression
from fedwarren.workers.protocols.scorecard.pooling import PooledSums

SEPARATION = "separation"
_CONSTANT = "collinear: its WOE is the same in every row"
_VIF_DIGITS = 6


@dataclass(frozen=True)
class FittedModel:
    """Arrays have an entry for the intercept, and then one for each feature."""

    features: list[str]
    coefficients: Floats
    std_errors: Floats
    vifs: Floats

    @property
    def p_values(self) -> Floats:
        scores = np.abs(self.coefficients / self.std_errors)
        return np.array([math.erfc(score / math.sqrt(2)) for score in scores])


def fault_of(tally: CountedBins) -> str | None:
    """Why no model can hold this feature, if its bins alone show that."""
    woe, mass = tally.bins.woe_table(), tally.mass
    events, non_events = (woe[mass[:, outcome] > 0] for outcome in (EVENT, NON_EVENT))
    if np.ptp(np.append(events, non_events)) < 10.0**-IV_DIGITS:
        return _CONSTANT
    if events.min() >= non_events.max() or events.max() <= non_events.min():
        return f"{SEPARATION}: its bins part events from non-events, so no coefficient is finite"
    return None


class Selection:
    """Drops features one at a time. `ivs` are in the order of the columns after the intercept."""

    def __init__(self, columns: Columns, pooled: PooledSums, ivs: Sequence[float]) -> None:
        self._columns, self._pooled = columns, pooled
        self.steps = self.fits = 0
        # Why each feature was dropped.
        self.dropped: dict[str, str] = {}
        self._kept = list(range(len(columns.names)))
        self._ranked = sorted(self._kept[1:], key=lambda at: -round(ivs[at - 1], IV_DIGITS))
        self._regression = Regression(
            self._sums, columns.observed, pooled.steps, columns.largest, columns.log_odds
        )

    def run(self, rules: Dropping) -> FittedModel | None:
        """None if no feature is left."""
        self._drop_collinear(rules.max_vif)
        start = None
        while self._kept[1:]:
            self.fits += 1
            if self.fits > MOST_FITS:
                raise FedwarrenError(MODEL_TOO_LARGE)
            fit = self._regression.fit(list(self._kept), start)
            if fit.ending is Ending.OUT_OF_STEPS:
                raise FedwarrenError(NO_CONVERGENCE, column=self._columns.names[fit.culprit])
            if fit.ending is Ending.SEPARATED:
                why = "with the others it parts events from non-events, or very nearly"
                self._drop(fit.culprit, f"{SEPARATION}: {why}")
                start = None
                continue
            model = self._model(fit)
            if (worst := _worst(model, rules)) is None:
                return model
            column = fit.columns[worst[0]]
            self._drop(column, worst[1])
            start = fit.start_without(column)
        return None

    def _sums(self, columns: Sequence[int], coefficients: Floats) -> Sums:
        self.steps += 1
        if self.steps > MOST_POOLED_STEPS:
            raise FedwarrenError(MODEL_TOO_LARGE)
        return self._pooled.sums(columns, coefficients)

    def _drop(self, column: int, reason: str) -> None:
        self._kept.remove(column)
        self._ranked.remove(column)
        self.dropped[self._columns.names[column]] = reason

    def _drop_collinear(self, max_vif: float | None) -> None:
        """It needs no fit. Of features that are alike, the one with the lower IV goes."""
        found = self._regression.collinear(self._ranked, self._pooled.precision.collinear)
        for column, likest in found.items():
            why = "collinear: it follows from features of higher IV, chiefly "
            self._drop(column, _CONSTANT if likest is None else why + self._columns.names[likest])
        while max_vif is not None and self._ranked:
            weakest_first = self._ranked[::-1]
            vifs = self._regression.vifs([0, *weakest_first]).round(_VIF_DIGITS)
            if vifs.max() <= max_vif:
                break
            self._drop(weakest_first[vifs.argmax()], f"max_vif: VIF above {max_vif:g}")

    def _model(self, fit: Fit) -> FittedModel:
        to_woe = self._columns.to_woe[np.ix_(fit.columns, fit.columns)]
        variances = np.diag(to_woe @ fit.covariance @ to_woe.T) / self._columns.mean_weight
        return FittedModel(
            [self._columns.names[column] for column in fit.columns[1:]],
            to_woe @ fit.coefficients,
            np.sqrt(variances),
            np.append(0, self._regression.vifs(fit.columns)),
        )


def _worst(model: FittedModel, rules: Dropping) -> tuple[int, str] | None:
    """The place of the coefficient to drop next, and why. A higher WOE means more events."""
    coefficients, p_values = model.coefficients[1:], model.p_values[1:]
    if rules.wrong_sign and coefficients.min() < 0:
        return 1 + int(coefficients.argmin()), "wrong_sign: its coefficient was negative"
    if rules.max_p_value is not None and p_values.max() > rules.max_p_value:
        return 1 + int(p_values.argmax()), f"max_p_value: p-value above {rules.max_p_value:g}"
    return None


def agree_on(model: FittedModel, parties: Parties) -> FittedModel:
    """Take the first party's last digits, which may differ from one processor to another.

    Inputs: each party gives the model that it worked out from the same pooled sums.
    Learns: nothing new.
    Follows: no paper; the numbers are sent as they are.
    """
    own = np.concatenate([model.coefficients, model.std_errors, model.vifs])
    said = parties.share_value("scorecard/model", own.tolist(), list[float])
    for party, numbers in said.items():
        if len(numbers) != len(own) or not np.allclose(numbers, own, 1e-4, 1e-6):
            raise FedwarrenError(BAD_MESSAGE, f"{party} arrived at another model.", party=party)
    coefficients, std_errors, vifs = np.reshape(said[parties.names[0]], (3, -1))
    return replace(model, coefficients=coefficients, std_errors=std_errors, vifs=vifs)
