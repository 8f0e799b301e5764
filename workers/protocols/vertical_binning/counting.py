"""A shard's features, from their values to shares of their events. No count is opened here."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.jobs.errors.transport import BAD_MESSAGE
from fedwarren.jobs.spec.bin_fields import MAX_BINS
from fedwarren.jobs.spec.vertical_binning import VerticalBinningJob
from fedwarren.workers.mpc.channel import Channel
from fedwarren.workers.mpc.histogram import Progress, Shares, count_marked, offer_bins
from fedwarren.workers.mpc.ot import Session
from fedwarren.workers.mpc.prg import Bits
from fedwarren.workers.protocols.binning.bins import Codes, FeatureBins, Ints
from fedwarren.workers.protocols.steps import Context, State
from fedwarren.workers.protocols.vertical_binning.own_bins import CommonRows, bin_column


@dataclass(frozen=True, repr=False)
class HeldFeature:
    """What one party holds of a feature. Arrays have an entry for each of `bins.numbers`."""

    bins: FeatureBins
    # The events in each bin: a share of them, unless the feature is the label party's.
    events: Shares
    # The people in each bin, if the feature is this party's.
    rows: Ints | None = None

    def to_state(self) -> State:
        return vars(self) | {"bins": self.bins.model_dump(mode="json")}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(FeatureBins.model_validate(state["bins"]), state["events"], state["rows"])


def work(job: VerticalBinningJob, context: Context, plan: State, shard: int) -> State:
    """By owner, what this party holds of the shard's features."""
    context.charge_vertical(False)
    parties, progress = context.parties, partial(context.progress, "count")
    common = CommonRows(context.datasets[job.dataset], plan["rows"])
    features, places = [], []
    with context.phase("search"):
        for fields in (unbinned := plan["features"][shard :: job.shards]):
            feature, codes = bin_column(job, common, FeatureBins(**fields), plan["floor"])
            features.append(feature)
            places.append(_from_zero(feature, codes))
            context.progress("search", len(features) / len(unbinned))

    with context.phase("count"):
        held = {}
        if parties.name == job.label_party:
            is_event = plan["is_event"].view(np.bool_)
            held = {
                owner: _count_with(parties.channels[owner], is_event, progress)
                for owner in sorted(parties.channels)
            }
            events = [
                np.bincount(at, is_event, len(feature.numbers)).astype(np.uint32)
                for feature, at in zip(features, places, strict=True)
            ]
        else:
            events = _offer(job, parties.channels[job.label_party], features, places, progress)
        held[parties.name] = [
            HeldFeature(feature, own, np.bincount(at, minlength=len(feature.numbers)))
            for feature, own, at in zip(features, events, places, strict=True)
        ]
    return {owner: [column.to_state() for column in columns] for owner, columns in held.items()}


def _from_zero(feature: FeatureBins, codes: Codes) -> Codes:
    """Each row's place in `feature.numbers`."""
    places: Codes = codes.astype(np.min_scalar_type(-len(feature.numbers))) - feature.numbers.start
    return places


def _offer(
    job: VerticalBinningJob,
    channel: Channel,
    features: list[FeatureBins],
    places: list[Codes],
    progress: Progress,
) -> list[Shares]:
    """An owner's side of counting the events in its bins.

    Inputs: the owner gives each person's bins, and the label party who had the event.
    Learns: the label party gets each feature's name, type and number of bins, and with
        `publish_cuts` its cuts or categories. Each gets shares of the events in every bin.
    Follows: see `offer_bins`.
    """
    shown = features if job.publish_cuts else list(map(_without_values, features))
    channel.send_value("vertical/bins", [feature.model_dump(mode="json") for feature in shown])
    sizes = [len(feature.numbers) for feature in features]
    return offer_bins(Session.on(channel), places, sizes, progress) if features else []


def _count_with(channel: Channel, is_event: Bits, progress: Progress) -> list[HeldFeature]:
    """The label party's side. Inputs, Learns and Follows are those of `_offer`."""
    features = channel.receive_value("vertical/bins", list[FeatureBins])
    if any(not 0 < f.numbers.stop <= MAX_BINS + 1 or len(f.special) > MAX_BINS for f in features):
        raise FedwarrenError(BAD_MESSAGE, party=channel.peer)
    sizes = [len(feature.numbers) for feature in features]
    shares = count_marked(Session.on(channel), is_event, sizes, progress) if features else []
    return list(map(HeldFeature, features, shares))


def _without_values(feature: FeatureBins) -> FeatureBins:
    """As many bins, with their numbers for cuts and categories. Special values are the job's."""
    if feature.cuts is not None:
        return feature.model_copy(update={"cuts": list(map(float, range(len(feature.cuts))))})
    return feature.model_copy(update={"categories": {str(n): n for n in range(feature.other)}})
