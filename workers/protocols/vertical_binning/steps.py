"""A vertical binning job from end to end."""

from collections.abc import Sequence

import pyarrow as pa

from fedwarren.jobs.spec.bin_fields import Screening
from fedwarren.jobs.spec.disclosure import Disclosure
from fedwarren.jobs.spec.vertical_binning import VerticalBinningJob
from fedwarren.workers.mpc.parameters import NOISE_SCALE
from fedwarren.workers.mpc.pool import Pool
from fedwarren.workers.protocols.binning.bins import Bins, Ints
from fedwarren.workers.protocols.binning.screening import find_rejections
from fedwarren.workers.protocols.binning.tables import Description
from fedwarren.workers.protocols.steps import Context, Outcome, State, Steps
from fedwarren.workers.protocols.vertical_binning import opening
from fedwarren.workers.protocols.vertical_binning.counting import HeldFeature, work
from fedwarren.workers.protocols.vertical_binning.disclosed import list_disclosures
from fedwarren.workers.protocols.vertical_binning.plan import prepare
from fedwarren.workers.protocols.vertical_binning.steady import steady, time_allowed
from fedwarren.workers.protocols.vertical_binning.tables import (
    ONE_CLASS,
    Feature,
    label_tables,
    own_bins_table,
)

# A party's tables, and more facts for its run.json.
Findings = tuple[dict[str, pa.Table], State]


def finish(
    job: VerticalBinningJob, context: Context, plan: State, parts: Sequence[State]
) -> Outcome:
    """Open the counts. This is the only step that does, so shards draw no noise of their own."""
    name, is_noisy = context.parties.name, Disclosure.EXACT_COUNTS not in context.allowed
    columns = {owner: _in_order(parts, owner) for owner in job.parties if owner in parts[0]}
    context.charge_vertical(True)
    with context.phase("count"):
        if name == job.label_party:
            has_both = 0 < plan["is_event"].sum() < len(plan["rows"])
            tables, facts = _as_label_party(job, context, columns, is_noisy, bool(has_both))
        else:
            tables, facts = _as_owner(job, context, columns[name], is_noisy)
    facts |= {
        "floor": plan["floor"],
        "noise": NOISE_SCALE if is_noisy else 0,
        "date_columns": plan["dates"],
        "dropped_cuts": _dropped_cuts(job, columns[name]),
    }
    return Outcome(tables, len(plan["rows"]), list_disclosures(job, context.allowed), facts)


def _in_order(parts: Sequence[State], owner: str) -> list[HeldFeature]:
    """An owner's features in its own order, from the shards among which they were dealt."""
    dealt = [part[owner] for part in parts]
    count = sum(map(len, dealt))
    return [HeldFeature.from_state(dealt[at % len(dealt)][at // len(dealt)]) for at in range(count)]


def _as_label_party(
    job: VerticalBinningJob,
    context: Context,
    columns: dict[str, list[HeldFeature]],
    is_noisy: bool,
    has_both_classes: bool,
) -> Findings:
    """Without `share_woe`, all that depends on the labels comes after the last message."""
    channels, counts = context.parties.channels, dict[str, list[Ints]]()
    for owner, held in columns.items():
        if owner in channels:
            counts[owner] = opening.receive_counts(channels[owner], held)
        else:
            counts[owner] = [_own_counts(column) for column in held]
    with steady(time_allowed(job, (column.bins for held in columns.values() for column in held))):
        features = [
            Feature(owner, column, each, is_noisy and owner in channels)
            for owner, held in columns.items()
            for column, each in zip(held, counts[owner], strict=True)
        ]
        # Noise would give a label of one class a second.
        for feature in features:
            feature.has_woe &= has_both_classes
        described = [feature.describe(job) for feature in features]
        reasons = _screen(job, context, features, described)
        findings = _findings(job, job.label_party, features, described, reasons)
    for owner in channels if job.share_woe else []:
        its = [reason for f, reason in zip(features, reasons, strict=True) if f.owner == owner]
        opening.send_back(channels[owner], counts[owner], its)
    return findings


def _as_owner(
    job: VerticalBinningJob, context: Context, columns: list[HeldFeature], is_noisy: bool
) -> Findings:
    name, channel = context.parties.name, context.parties.channels[job.label_party]
    opening.send_counts(channel, columns, is_noisy)
    if not job.share_woe:
        features = [Feature(name, column, None, is_noisy) for column in columns]
        return {"own_bins": own_bins_table([feature.describe(job) for feature in features])}, {}
    counts, reasons = opening.take_back(channel, columns)
    features = [Feature(name, *pair, is_noisy) for pair in zip(columns, counts, strict=True)]
    for feature, reason in zip(features, reasons, strict=True):
        feature.has_woe &= reason != ONE_CLASS
    return _findings(job, name, features, [feature.describe(job) for feature in features], reasons)


def _own_counts(column: HeldFeature) -> Ints:
    assert column.rows is not None
    events = column.events.astype(column.rows.dtype)
    return opening.as_counts(events, column.rows - events)


def _screen(
    job: VerticalBinningJob, context: Context, features: list[Feature], described: list[Description]
) -> list[str | None]:
    """With no `max_corr`, which the job refuses, screening sends nothing."""
    judged = [each for feature, each in zip(features, described, strict=True) if feature.has_woe]
    tallies, ivs = [each.tally for each in judged], [each.summary["iv"] for each in judged]
    found = iter(find_rejections(Pool(context.parties), job.select or Screening(), tallies, ivs))
    return [next(found) if feature.has_woe else ONE_CLASS for feature in features]


def _dropped_cuts(job: VerticalBinningJob, columns: list[HeldFeature]) -> dict[str, list[float]]:
    dropped = {
        bins.name: sorted({*(job.rule_for(bins.name).cuts or [])} - {*(bins.cuts or [])})
        for bins in (column.bins for column in columns)
    }
    return {name: cuts for name, cuts in dropped.items() if cuts}


def _findings(
    job: VerticalBinningJob,
    party: str,
    features: list[Feature],
    described: list[Description],
    reasons: list[str | None],
) -> Findings:
    own = [each for f, each in zip(features, described, strict=True) if f.owner == party]
    tables = label_tables(features, described, reasons) | {"own_bins": own_bins_table(own)}
    selected: dict[str, list[str]] = {}
    for feature, reason in zip(features, reasons, strict=True):
        if reason is None:
            selected.setdefault(feature.owner, []).append(feature.tally.bins.name)
    model = Bins(
        id=job.id[0] if len(job.id) == 1 else None, features=[each.tally.bins for each in own]
    )
    return tables, {
        "selected": selected,
        "one_class": bool(features) and not any(feature.has_woe for feature in features),
        "not_merged": [f.tally.bins.name for f in features if f.is_too_large_to_merge],
        **({"model": model.model_dump(mode="json")} if own else {}),
    }


STEPS = Steps(prepare, work, finish)
