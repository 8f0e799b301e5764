"""A binning job from end to end."""

from collections.abc import Sequence

import numpy as np

from fedwarren.jobs.spec.bin_fields import Screening
from fedwarren.jobs.spec.binning import BinningJob
from fedwarren.jobs.spec.fields import column_key, column_keys
from fedwarren.workers.mpc.pool import Pool
from fedwarren.workers.protocols.binning.bins import Bins, Codes, Floats
from fedwarren.workers.protocols.binning.counted_bins import CountedBins
from fedwarren.workers.protocols.binning.disclosed import list_disclosures
from fedwarren.workers.protocols.binning.labels import UNLABELLED, plain_outcomes
from fedwarren.workers.protocols.binning.own_tables import own_features, own_periods
from fedwarren.workers.protocols.binning.periods import read_periods
from fedwarren.workers.protocols.binning.plan import Plan, agree_on_plan
from fedwarren.workers.protocols.binning.screening import find_rejections, must_round_correlations
from fedwarren.workers.protocols.binning.shard import Shard, own_guard
from fedwarren.workers.protocols.binning.sorted_column import HeadStart
from fedwarren.workers.protocols.binning.tables import Description, flag_features, make_tables
from fedwarren.workers.protocols.binning.weights import read_weights
from fedwarren.workers.protocols.dataset import Dataset
from fedwarren.workers.protocols.steps import Context, Outcome, State, Steps


def prepare(job: BinningJob, context: Context) -> State:
    head_start: HeadStart = {}
    plan = agree_on_plan(job, context, head_start)
    return plan.model_dump(mode="json") | {"head_start": head_start}


def work(job: BinningJob, context: Context, state: State, shard: int) -> State:
    plan = Plan.model_validate(state)
    features = plan.features[shard :: job.shards]
    head_start = state.pop("head_start", {})
    tallies = Shard(job, context, plan, features, head_start).run() if features else []
    return {tally.bins.name: tally.to_state() for tally in tallies}


def finish(job: BinningJob, context: Context, state: State, parts: Sequence[State]) -> Outcome:
    with context.phase("count"):
        return Screened(job, context, state, parts).outcome()


class Screened:
    """The shards' features, described and screened. A scorecard goes on from here."""

    def __init__(
        self, job: BinningJob, context: Context, state: State, parts: Sequence[State]
    ) -> None:
        self._job, self._context, self._plan = job, context, Plan.model_validate(state)
        by_name = {name: tally for part in parts for name, tally in part.items()}
        self._descriptions = [
            Description(
                CountedBins.from_state(by_name[f.name]), job.label is not None, job.publish_cuts
            )
            for f in self._plan.features
        ]
        self.tallies = [description.tally for description in self._descriptions]
        self.ivs = [description.summary["iv"] for description in self._descriptions]
        rules = job.select or Screening()
        self._is_rounded = must_round_correlations(own_guard(context, job.dataset), rules)
        # Why each feature is rejected, or None.
        self.reasons = find_rejections(
            Pool(context.parties), rules, self.tallies, self.ivs, self._is_rounded
        )

    def outcome(self) -> Outcome:
        job, plan, tallies = self._job, self._plan, self.tallies
        dataset = self._context.datasets[job.dataset]
        tables = make_tables(self._descriptions, self.reasons)
        bins = Bins(id=job.id, encode=job.encode, features=[tally.bins for tally in tallies])
        tables["binned"] = bins.binned(dataset, [tally.codes for tally in tallies])
        tables["own_features"] = own_features(tallies)
        if job.period is not None:
            periods = read_periods(dataset, job.period)
            tables["own_periods"] = own_periods(tallies, periods, *labelled_rows(job, dataset))
        facts: State = {
            "model": bins.model_dump(mode="json") if job.publish_cuts else None,
            "floor": own_guard(self._context, job.dataset).floor,
            "moved_rows": {tally.bins.name: tally.moved_rows for tally in tallies},
            "dropped_cuts": {tally.bins.name: tally.dropped for tally in tallies if tally.dropped},
            "merged_cuts": {t.bins.name: t.merged_away for t in tallies if t.merged_away},
            "date_columns": plan.dates,
            "mostly_other": [tally.bins.name for tally in tallies if tally.is_mostly_other],
            **flag_features(self._descriptions),
        }
        if self._is_rounded:
            facts["rounded_correlations"] = True
        if job.compare is not None:
            facts["moved_compare_rows"] = {t.bins.name: t.moved_compare_rows for t in tallies}
        disclosed = list_disclosures(job, plan, self._context.allowed)
        return Outcome(tables, dataset.rows, disclosed, facts)


def labelled_rows(job: BinningJob, dataset: Dataset) -> tuple[Codes, Floats | None]:
    """Each row's outcome and weight, from whichever of the two columns the dataset has."""
    held = column_keys(dataset.columns)
    label, weight = (c if c and column_key(c) in held else None for c in (job.label, job.weight))
    if label is None:
        return np.full(dataset.rows, UNLABELLED, np.int8), None
    outcomes = plain_outcomes(dataset, label, job.event)
    return outcomes, read_weights(dataset, weight, outcomes) if weight else None


STEPS = Steps(prepare, work, finish)
