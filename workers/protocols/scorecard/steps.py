"""A scorecard job from end to end. Up to its screening, it is a binning job."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
from threadpoolctl import threadpool_limits

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.scorecard import MODEL_TOO_LARGE, NOTHING_TO_FIT, SEPARATED
from fedwarren.jobs.spec.disclosure import Disclosure
from fedwarren.jobs.spec.fields import column_key, column_keys
from fedwarren.jobs.spec.scorecard import Scale, ScorecardJob
from fedwarren.workers.arrays import from_numpy
from fedwarren.workers.mpc.parameters import MOST_MODEL_FEATURES
from fedwarren.workers.protocols.binning.bins import Codes, Floats
from fedwarren.workers.protocols.binning.counted_bins import CountedBins
from fedwarren.workers.protocols.binning.points import SCORE, score
from fedwarren.workers.protocols.binning.steps import Screened, labelled_rows, prepare, work
from fedwarren.workers.protocols.binning.tables import to_table
from fedwarren.workers.protocols.dataset import Dataset
from fedwarren.workers.protocols.scorecard.alone import Alone
from fedwarren.workers.protocols.scorecard.columns import Columns
from fedwarren.workers.protocols.scorecard.measures import Scored, measure
from fedwarren.workers.protocols.scorecard.model import (
    SEPARATION,
    FittedModel,
    Selection,
    agree_on,
    fault_of,
)
from fedwarren.workers.protocols.scorecard.pooling import PooledSums
from fedwarren.workers.protocols.steps import Context, Outcome, State, Steps

COEFFICIENTS = pa.schema(
    {"feature": pa.string()}
    | dict.fromkeys(["coefficient", "std_error", "p_value", "vif"], pa.float64())
)
POINTS = pa.schema({"feature": pa.string(), "bin": pa.int64(), "points": pa.float64()})


def finish(job: ScorecardJob, context: Context, state: State, parts: Sequence[State]) -> Outcome:
    with context.phase("count"):
        screened = Screened(job, context, state, parts)
    # The blocks are small, and on a busy machine BLAS threads wait for each other at every one.
    with context.phase("fit"), threadpool_limits(1, "blas"):
        labelled = labelled_rows(job, context.datasets[job.dataset])
        model, facts = _fit(job, context, screened, *labelled)
        places = [at for at, reason in enumerate(screened.reasons) if reason is None]
        for at, coefficient in zip(places, model.coefficients[1:], strict=True):
            screened.tallies[at] = _with_points(
                screened.tallies[at], coefficient, model, job.points
            )
        tallies = [screened.tallies[at] for at in places]
        tables = {"coefficients": _coefficients(model), "points": _points(tallies)}
        tables |= _own_tables(job, context, tallies, *labelled)
        outcome = screened.outcome()
    rounded = "" if Disclosure.SMALL_BINS in context.allowed else "rounded "
    sums = (
        f"Each party learned {rounded}pooled sums over the labelled rows at {facts['fit_steps']} "
        "steps of the fit, which show how the selected features' bins go together."
    )
    return Outcome(
        outcome.tables | tables, outcome.rows, [*outcome.disclosed, sums], outcome.facts | facts
    )


def _fit(
    job: ScorecardJob, context: Context, screened: Screened, outcomes: Codes, weights: Floats | None
) -> tuple[FittedModel, State]:
    """Fit the selected features, and add the reasons for dropping any to `screened`."""
    reasons = screened.reasons
    selected = {screened.tallies[at].bins.name: at for at, why in enumerate(reasons) if not why}
    if len(selected) > MOST_MODEL_FEATURES:
        raise FedwarrenError(MODEL_TOO_LARGE)
    dropped = {
        name: why for name, at in selected.items() if (why := fault_of(screened.tallies[at]))
    }
    model, facts = None, {}
    if places := [at for name, at in selected.items() if name not in dropped]:
        tallies = [screened.tallies[at] for at in places]
        columns = Columns(tallies)
        pooled = PooledSums(context, columns, tallies, outcomes, weights)
        selection = Selection(columns, pooled, [screened.ivs[at] for at in places])
        model = selection.run(job.drop)
        dropped |= selection.dropped
        facts = {"fits": selection.fits, "fit_steps": selection.steps}
    if model is None:
        for name, reason in dropped.items():
            if reason.startswith(SEPARATION):
                raise FedwarrenError(SEPARATED, column=name)
        raise FedwarrenError(NOTHING_TO_FIT)
    for name, reason in dropped.items():
        reasons[selected[name]] = reason
    return agree_on(model, context.parties), facts | {"dropped_features": dropped}


def _scale(scale: Scale) -> tuple[float, float]:
    """The score at even odds, and the points that it loses for each unit of log-odds."""
    factor = scale.pdo / math.log(2)
    return scale.base - factor * math.log(scale.odds), factor


def _with_points(
    tally: CountedBins, coefficient: float, model: FittedModel, scale: Scale
) -> CountedBins:
    even, factor = _scale(scale)
    share = (even - factor * model.coefficients[0]) / len(model.features)
    points = (share - factor * coefficient * tally.bins.woe_table()).tolist()
    by_bin = dict(zip(tally.bins.numbers, points, strict=True))
    return replace(tally, bins=tally.bins.model_copy(update={"points": by_bin}))


def _coefficients(model: FittedModel) -> pa.Table:
    names, vifs = ["(intercept)", *model.features], [None, *model.vifs[1:]]
    cells = zip(names, model.coefficients, model.std_errors, model.p_values, vifs, strict=True)
    rows = [dict(zip(COEFFICIENTS.names, row, strict=True)) for row in cells]
    return to_table(rows, COEFFICIENTS)


def _points(tallies: Sequence[CountedBins]) -> pa.Table:
    """The listed bins and, if rows were moved, the others too, since they may hold some."""
    rows = [
        {"feature": tally.bins.name, "bin": number, "points": tally.bins.points[number]}
        for tally in tallies
        for number in dict.fromkeys(
            [*tally.bins.woe, *([] if tally.is_exact else tally.bins.numbers)]
        )
    ]
    return to_table(rows, POINTS)


def _own_tables(
    job: ScorecardJob,
    context: Context,
    tallies: Sequence[CountedBins],
    outcomes: Codes,
    weights: Floats | None,
) -> dict[str, pa.Table]:
    """Score and measure this party's rows, each in its true bins. Nothing here is sent."""
    alone, features = Alone(tallies, outcomes, weights), [tally.bins for tally in tallies]
    even, factor = _scale(job.points)

    def scored(name: str, codes: list[Codes], outcomes: Codes, weights: Floats | None) -> Scored:
        scores = score(features, codes)
        probabilities = np.exp(-np.logaddexp(0, (scores - even) / factor))
        return Scored(name, scores, probabilities, alone.log_odds(codes), outcomes, weights)

    datasets = [scored(job.dataset, [tally.codes for tally in tallies], outcomes, weights)]
    tables = {"scores": _scores(job.id, context.datasets[job.dataset], datasets[0])}
    if job.test is not None:
        test = context.datasets[job.test]
        if job.test != job.dataset:
            codes = [feature.assign(test) for feature in features]
            datasets.append(scored(job.test, codes, *labelled_rows(job, test)))
        tables["test_scores"] = _scores(job.id, test, datasets[-1])
    return tables | measure(datasets) | {"own_correlations": alone.correlations()}


def _scores(id: str | None, dataset: Dataset, rows: Scored) -> pa.Table:
    has_id = id and column_key(id) in column_keys(dataset.columns)
    ids = {id: dataset.id_column(id)} if id and has_id else {}
    numbers = {"probability": rows.probabilities, SCORE: rows.scores}
    return pa.table(ids | {name: from_numpy(values) for name, values in numbers.items()})


STEPS = Steps[ScorecardJob](prepare, work, finish)
