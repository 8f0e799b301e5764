"""Why a scorecard cannot be fitted or used."""

from fedwarren.jobs.errors import Fault, Reason

NOTHING_TO_FIT = Reason(
    "nothing-to-fit",
    Fault.BAD_INPUT,
    "No feature passed `select` and `drop`, so there is nothing to fit. Loosen them, or run the "
    "job as `kind: binning` to see each feature's IV.",
)
SEPARATED = Reason(
    "separated",
    Fault.BAD_INPUT,
    "Perfect separation: '{column}' parts events from non-events, so its coefficient has no "
    "finite value, and no other feature is left. Check that it does not hold the label.",
)
NO_CONVERGENCE = Reason(
    "no-convergence",
    Fault.BAD_INPUT,
    "The fit did not converge in 40 steps; the coefficient of '{column}' was moving most. "
    "`exclude` that feature, or `merge` bins that have few rows.",
)
MODEL_TOO_LARGE = Reason(
    "model-too-large",
    Fault.BAD_INPUT,
    "A scorecard may start from 500 features, and take 100 fits and 400 steps to drop some. "
    "Select fewer, with `top`, `max_corr` or a higher `min_iv`.",
)
NO_POINTS = Reason(
    "no-points",
    Fault.BAD_INPUT,
    "This job fitted no model, so its bins have no points. Run it as `kind: scorecard`, or "
    "encode them as bin numbers or WOE.",
)
