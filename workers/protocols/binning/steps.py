"""A binning job from end to end."""

from collections.abc import Sequence

from fedwarren.jobs.spec.bin_fields import Screening
from fedwarren.jobs.spec.binning import BinningJob
from fedwarren.workers.mpc.pool import Pool
from fedwarren.workers.protocols.binning.bins import Bins
from fedwarren.workers.protocols.binning.counted_bins import CountedBins
from fedwarren.workers.protocols.binning.disclosed import list_disclosures
from fedwarren.workers.protocols.binning.plan import Plan, agree_on_plan
from fedwarren.workers.protocols.binning.screening import find_rejections
from fedwarren.workers.protocols.binning.shard import Shard, own_guard
from fedwarren.workers.protocols.binning.tables import Description, make_tables
from fedwarren.workers.protocols.steps import Context, Outcome, State, Steps


def prepare(job: BinningJob, context: Context) -> State:
    return agree_on_plan(job, context).model_dump(mode="json")


def work(job: BinningJob, context: Context, state: State, shard: int) -> State:
    plan = Plan.model_validate(state)
    features = plan.features[shard :: job.shards]
    tallies = Shard(job, context, plan, features).run() if features else []
    return {tally.bins.name: tally.to_state() for tally in tallies}


def finish(job: BinningJob, context: Context, state: State, parts: Sequence[State]) -> Outcome:
    plan = Plan.model_validate(state)
    dataset = context.datasets[job.dataset]
    by_name = {name: tally for part in parts for name, tally in part.items()}
    with context.phase("count"):
        descriptions = [
            Description(
                CountedBins.from_state(by_name[f.name]), job.label is not None, job.publish_cuts
            )
            for f in plan.features
        ]
        tallies = [description.tally for description in descriptions]
        ivs = [description.summary["iv"] for description in descriptions]
        reasons = find_rejections(Pool(context.parties), job.select or Screening(), tallies, ivs)
        tables = make_tables(descriptions, reasons)
        bins = Bins(id=job.id, encode=job.encode, features=[tally.bins for tally in tallies])
        tables["binned"] = bins.binned(dataset, [tally.codes for tally in tallies])
    facts: State = {
        "model": bins.model_dump(mode="json") if job.publish_cuts else None,
        "floor": own_guard(context, job.dataset).floor,
        "moved_rows": {tally.bins.name: tally.moved_rows for tally in tallies},
        "dropped_cuts": {tally.bins.name: tally.dropped for tally in tallies if tally.dropped},
        "merged_cuts": {t.bins.name: t.merged_away for t in tallies if t.merged_away},
        "date_columns": plan.dates,
        "mostly_other": [tally.bins.name for tally in tallies if tally.is_mostly_other],
    }
    if job.compare is not None:
        facts["moved_compare_rows"] = {t.bins.name: t.moved_compare_rows for t in tallies}
    return Outcome(tables, dataset.rows, list_disclosures(job, plan), facts)


STEPS = Steps(prepare, work, finish)
