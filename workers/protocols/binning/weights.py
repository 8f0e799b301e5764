"""Sample weights: reading them, what they may show, and adding them up."""

import math
from collections.abc import Sequence

import numpy as np

from fedwarren.jobs.errors import FedwarrenError, Reason
from fedwarren.jobs.errors.binning import BAD_WEIGHT
from fedwarren.jobs.spec.disclosure import Disclosure
from fedwarren.workers.mpc.parameters import REAL_SUM_BITS
from fedwarren.workers.mpc.pool import Pool
from fedwarren.workers.protocols.binning.bins import Codes, Floats
from fedwarren.workers.protocols.binning.labels import EVENT, NON_EVENT, UNLABELLED
from fedwarren.workers.protocols.dataset import Dataset
from fedwarren.workers.protocols.steps import Context

MOST_WEIGHT = 1e15
# Added to a float's exponent, it gives a positive number.
_EXPONENT_BIAS = 1100


def read_weights(dataset: Dataset, column: str, outcomes: Codes) -> Floats:
    """Each row's weight, with 0 for a row that has no label. Such a row's cell may be empty."""
    weights, is_labelled = dataset.numbers(column), outcomes != UNLABELLED
    is_bad = (weights < 0) | (weights > MOST_WEIGHT) | (np.isnan(weights) & is_labelled)
    if is_bad.any():
        problem = "is no weight. A weight is a finite number that is not negative, up to 1e15."
        raise dataset.error(BAD_WEIGHT, column, int(is_bad.argmax()), problem)
    return np.where(is_labelled, weights, 0.0)


def class_weights(weights: Floats, outcomes: Codes) -> list[float] | None:
    """The weight of the non-events and of the events, or None if either varies.

    A class with no rows is left out.
    """
    classes = [weights[outcomes == outcome] for outcome in (NON_EVENT, EVENT)]
    held = [each for each in classes if len(each)]
    return None if any(map(np.ptp, held)) else [float(each[0]) for each in held]


def require_varied_weights(context: Context, refusal: Reason) -> None:
    disclosure = Disclosure.VARIED_WEIGHTS
    if disclosure not in context.allowed:
        unwilling = [name for name, own in context.offers.items() if disclosure not in own]
        party = min(unwilling, key=lambda name: name != context.parties.name, default=None)
        raise FedwarrenError(refusal, party=party, column=disclosure.value)


def add_weights(pool: Pool, own: Sequence[Floats]) -> list[Floats]:
    """Add everyone's weighted counts, to a float's precision whatever their scale.

    Inputs: each party gives, for each feature, the weight of each class in each bin.
    Learns: everyone gets the sums, and the power of two above the heaviest party's total.
    Follows: `Pool.largest` for a common unit, and then `Pool.add`.
    """
    total = float(own[0].sum())
    key = np.array([math.frexp(total)[1] + _EXPONENT_BIAS if total else 0], np.uint64)
    shift = REAL_SUM_BITS + _EXPONENT_BIAS - int(pool.largest("binning/weight-unit", key)[0])
    units = [np.rint(np.ldexp(each, shift)).astype(np.int64) for each in own]
    return [np.ldexp(sums, -shift) for sums in pool.add_each("binning/weights", units)]
