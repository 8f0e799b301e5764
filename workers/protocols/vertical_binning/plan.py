"""Finding the common people, and each party's features."""

import numpy as np
from numpy.typing import NDArray

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.binning import CUTS_ON_TEXT, NO_FEATURES
from fedwarren.jobs.errors.vertical_binning import SMALL_OVERLAP, UNKNOWN_FEATURE
from fedwarren.jobs.spec.fields import column_key, column_keys
from fedwarren.jobs.spec.vertical_binning import VerticalBinningJob
from fedwarren.workers.arrays import from_numpy
from fedwarren.workers.mpc.leading_pair import set_up_transfers
from fedwarren.workers.mpc.together import together
from fedwarren.workers.protocols.binning.bins import FeatureBins
from fedwarren.workers.protocols.binning.labels import EVENT, UNLABELLED, plain_outcomes
from fedwarren.workers.protocols.binning.plan import check_sizes
from fedwarren.workers.protocols.binning.rules import with_special
from fedwarren.workers.protocols.binning.shard import own_guard
from fedwarren.workers.protocols.comparable import check_has_rows, check_id_formats
from fedwarren.workers.protocols.dataset import Dataset, Kind
from fedwarren.workers.protocols.kept_alignment import KeptAlignment
from fedwarren.workers.protocols.own_columns import choose_columns
from fedwarren.workers.protocols.steps import Context, State


def prepare(job: VerticalBinningJob, context: Context) -> State:
    """Align the parties on the common people who have a label.

    Inputs: each party gives its ids and its floor. The label party gives only its labelled ids.
    Learns: what `KeptAlignment`, `check_id_formats` and `_check_columns` show, and the floors.
    Follows: see `KeptAlignment`.
    """
    parties, dataset = context.parties, context.datasets[job.dataset]
    has_labels = parties.name == job.label_party
    check_sizes(job, context.allowed)
    with context.phase("read"):
        check_has_rows(dataset)
        ids = dataset.ids(job.id)
        named, categorical = job.features.get(parties.name), column_keys(job.categorical)
        names, dates = choose_columns(dataset, named, [*job.id, job.label], categorical)
        features = [_unbinned(job, dataset, name) for name in names]
        outcomes = plain_outcomes(dataset, job.label, job.event) if has_labels else None
        offered: NDArray[np.int64] = np.arange(dataset.rows)
        if outcomes is not None and UNLABELLED in outcomes:
            offered = np.flatnonzero(outcomes != UNLABELLED)
            ids = ids.take(from_numpy(offered))

    with context.phase("align"):
        kept = KeptAlignment(context, job.dataset, job.id, job.label_party, job.label, ids)
        floor = own_guard(context, job.dataset).floor
        *_, floors = together(
            parties,
            lambda: _check_columns(job, context, names),
            lambda: check_id_formats(parties, [dataset]),
            kept.look_back,
            lambda: set_up_transfers(parties, job.label_party),
            lambda: parties.share_value("vertical/floor", floor, int),
        )
        rows = offered[kept.rows()]
    # Every overlap under the floor ends alike, or a table of one id would test that id.
    if len(rows) < max(floors.values()):
        raise FedwarrenError(SMALL_OVERLAP)
    return {
        "rows": rows,
        "is_event": None if outcomes is None else (outcomes[rows] == EVENT).view(np.uint8),
        # Where WOE is shared, a bin also speaks of the label party's people.
        "floor": max(floors.values()) if job.share_woe else floors[parties.name],
        "features": [feature.model_dump(mode="json") for feature in features],
        "dates": dates,
    }


def _unbinned(job: VerticalBinningJob, dataset: Dataset, name: str) -> FeatureBins:
    """A feature with its type and special values, which depend on no other party's rows."""
    kind, rule = dataset.kind(name), job.rule_for(name)
    is_categorical = column_key(name) in column_keys(job.categorical)
    if kind is Kind.MIXED and not is_categorical:
        dataset.numbers(name)  # raises, with the file and row
    holds_numbers = kind in (Kind.NUMERIC, Kind.EMPTY)
    if rule.cuts is not None and not holds_numbers:
        raise FedwarrenError(CUTS_ON_TEXT, column=name)
    cuts: list[float] | None = [] if holds_numbers and not is_categorical else None
    feature = FeatureBins(name=name, holds_numbers=holds_numbers, cuts=cuts)
    return with_special(feature, job.special_for(name), rule)


def _check_columns(job: VerticalBinningJob, context: Context, features: list[str]) -> None:
    """Refuse a job with no feature anywhere, or that says how to treat a column that nobody has.

    Inputs: each party gives whether it has a feature, and which of those columns it offers.
    Learns: the label party gets them.
    Follows: no paper; they are sent as they are.
    """
    parties, own = context.parties, column_keys(context.datasets[job.dataset].columns)
    holds = [bool(features), *(column_key(column) in own for column in job.treated)]
    if parties.name != job.label_party:
        parties.channels[job.label_party].send("vertical/columns", np.array(holds, np.uint8))
        return
    shape = (len(holds),)
    said = [each.receive("vertical/columns", np.uint8, shape) for each in parties.channels.values()]
    has_features, *are_held = np.vstack([holds, *said]).max(axis=0)
    for column, is_held in zip(job.treated, are_held, strict=True):
        if not is_held:
            raise FedwarrenError(UNKNOWN_FEATURE, column=column)
    if not has_features:
        raise FedwarrenError(NO_FEATURES)
