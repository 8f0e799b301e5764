"""A KNN job from start to finish: align, search each shard of the queries, write the tables."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from fedwarren.jobs.errors.service import FEW_FEATURES_REFUSED
from fedwarren.jobs.spec.knn import KnnJob
from fedwarren.workers.mpc.channel import Parties
from fedwarren.workers.mpc.leading_pair import set_up_transfers
from fedwarren.workers.mpc.together import together
from fedwarren.workers.protocols.alignment import align
from fedwarren.workers.protocols.comparable import check_has_rows, check_id_formats, own_unit
from fedwarren.workers.protocols.dataset import column_key
from fedwarren.workers.protocols.kept_alignment import KEPT_DISCLOSED, KeptAlignment
from fedwarren.workers.protocols.knn.added import added_by_partners
from fedwarren.workers.protocols.knn.batches import agree_on_batches, batches_from
from fedwarren.workers.protocols.knn.consent import Consent
from fedwarren.workers.protocols.knn.disclosed import disclosed, disclosures
from fedwarren.workers.protocols.knn.exact import add_passes, search_exact
from fedwarren.workers.protocols.knn.features import (
    Rows,
    Sample,
    Space,
    build_space,
    check_categorical,
    check_features,
    choose_features,
)
from fedwarren.workers.protocols.knn.labels import LabelCoding, labelled_rows
from fedwarren.workers.protocols.knn.metrics import metrics_table, scores_alone
from fedwarren.workers.protocols.knn.queries import find_listed, offered_ids
from fedwarren.workers.protocols.knn.tables import (
    actuals_table,
    neighbours_table,
    predictions_table,
    with_lacking,
)
from fedwarren.workers.protocols.knn.tally import Neighbours, Targets, tally_for
from fedwarren.workers.protocols.knn.transforms import search_transformed
from fedwarren.workers.protocols.knn.variety import names_few, rests_on_few
from fedwarren.workers.protocols.steps import Context, Outcome, State, Steps


def prepare(job: KnnJob, context: Context) -> State:
    """Find the training rows and the queries that every party holds.

    Inputs: each party gives its ids. The label party gives only its labelled training rows, and
        only the queries that the job asks for.
    Learns: what `align` shows, for both sets of ids, and what `KeptAlignment`,
        `check_id_formats`, `check_features`, `check_categorical`, `Consent` and `agree_on_batches`
        open.
    Follows: claim 2 of CN114358311A.
    """
    parties, has_labels = context.parties, context.parties.name == job.label_party
    train, query = context.datasets[job.train], context.datasets[job.query]
    with context.phase("read"):
        check_has_rows(train)
        train_ids = train.ids(job.id)
        query_ids = train_ids if job.query == job.train else query.ids(job.id)
        features = choose_features(job, parties.name, train)
        for column in features["numeric"] + features["text"]:
            query.kind(column)  # a missing column fails now, before anything is disclosed
        for column in features["numeric"]:
            own_unit([train, query], column)
        has_few = not has_labels and names_few(job, features, [train, query])
        offered, asked = np.arange(train.rows), np.arange(query.rows)
        lacking: list[str] = []
        if has_labels:
            offered = labelled_rows(job, train)
            asked, lacking = find_listed(job, query, query_ids)

    with context.phase("align"):
        own_ids = offered_ids(train_ids, offered)
        kept = KeptAlignment(context, job.train, job.id, job.label_party, job.label, own_ids)
        _, consent, *_ = together(
            parties,
            lambda: check_id_formats(parties, [train, query]),
            lambda: Consent(job, context),
            lambda: check_features(job, parties, features),
            kept.look_back,
            lambda: set_up_transfers(parties, job.label_party),
        )
        if has_few:
            consent.require(FEW_FEATURES_REFUSED)
        check_categorical(job, parties, train)
        train_rows = offered[kept.rows()]
        consent.check_overlap(len(train_rows))
        if _asks_for_training_rows(job, parties, len(offered) == train.rows):
            query_rows = train_rows
        else:
            asked_ids = offered_ids(query_ids, asked, decoys=len(lacking))
            query_rows = asked[align(parties, asked_ids, job.label_party)]
        own_rows = np.full(len(query_rows), -1)
        if job.query == job.train:
            own_rows = _places(train_rows, train.rows)[query_rows]
        consent.check_k(len(train_rows), own_rows)
        training, classes, has_truth = Sample(train, train_rows), 0, False
        if has_labels:
            coding = LabelCoding.fit(job, training)
            classes = coding.class_count
            if column_key(job.label) in map(column_key, query.columns):
                # Labels that can't be scored fail now, not after the search.
                has_truth = not np.isnan(coding.encode(Sample(query, query_rows))).all()
            consent.check_labels(coding.encode(training))
        elif not has_few and rests_on_few(job, features, training, query, consent.floor):
            consent.require(FEW_FEATURES_REFUSED)
        classes, needs = consent.agree(classes, len(train_rows))

    # Each k of a list opens as much as a job of its own would.
    context.charge_queries(len(job.ids or query_rows) * len(job.k))
    batches = agree_on_batches(parties, job, len(train_rows), len(query_rows))
    rows = {"train": train_rows, "queries": query_rows, "own": own_rows, "asked": asked}
    labels = {"classes": classes, "has_truth": has_truth, "floor": consent.floor, "needs": needs}
    return {"features": features, "lacking": lacking, "batches": batches, **labels, **rows}


def _asks_for_training_rows(job: KnnJob, parties: Parties, offers_all: bool) -> bool:
    """Whether the queries are just the training rows, and so are aligned already.

    Inputs: the label party gives whether all of its rows have a label.
    Learns: everyone gets that, as it would from the numbers of ids in two alignments.
    Follows: no paper; it is sent as it is.
    """
    if job.query != job.train or job.ids is not None:
        return False
    return all(parties.share_value("knn/all-labelled", offers_all, bool).values())


def work(job: KnnJob, context: Context, plan: State, shard: int) -> State:
    """Answer one shard of the queries."""
    parties, has_labels = context.parties, context.parties.name == job.label_party
    count = plan["batches"][context.is_resumed]
    ahead = 1 if count == plan["batches"][1] else plan["batches"][1] // count + 2
    parts = context.begin_batches(plan, count, ahead)
    mine = np.array_split(np.arange(len(plan["queries"])), job.shards)[shard]
    train = Sample(context.datasets[job.train], plan["train"])
    queries = Sample(context.datasets[job.query], plan["queries"][mine])
    with context.phase("read"):
        space = build_space(job, parties.name, plan["features"], train, queries, plan["own"][mine])
        values = LabelCoding.fit(job, train).encode(train) if has_labels else None
        targets = Targets(plan["classes"], values)

    for batch in batches_from(sum(part["size"] for part in parts), len(mine), count):
        parts.append(_search(job, context, space, targets, batch))
        context.end_batch(parts[-1], ahead)

    part = _joined(parts)
    if plan["has_truth"] and (plan["features"]["numeric"] or plan["features"]["text"]):
        with context.phase("count"):
            part["alone"] = scores_alone(job, space, targets)
    return part


def _search(job: KnnJob, context: Context, whole: Space, targets: Targets, batch: range) -> State:
    space, total = whole.of_queries(np.arange(batch.start, batch.stop)), len(whole.queries) or 1

    def progress(done: float) -> None:
        context.progress("search", (batch.start + done * len(batch)) / total)

    with context.phase("search", batch.start / total):
        if job.protocol == "exact":
            tally = tally_for(job, targets, len(space.queries))
            passes = search_exact(context.parties, job, space, tally, progress)
        else:
            tally, passes = Neighbours(job, targets, len(space.queries)), []
            search_transformed(context.parties, job, space, tally, progress)

    part: State = {"passes": passes, "size": len(batch)}
    if context.parties.name == job.label_party:
        part["scores"] = tally.scores
        if job.neighbours and isinstance(tally, Neighbours):
            part |= {"rows": tally.rows, "distances": tally.distances}
    return part


def _joined(parts: Sequence[State]) -> State:
    """One part from those of consecutive queries."""
    arrays = [name for name in parts[0] if name not in ("passes", "size")]
    joined: State = {name: np.concatenate([part[name] for part in parts]) for name in arrays}
    return joined | {"passes": add_passes(part["passes"] for part in parts)}


def finish(job: KnnJob, context: Context, plan: State, parts: Sequence[State]) -> Outcome:
    """Build the label party's tables. Nothing is sent."""
    facts = {
        "own_rows": context.datasets[job.train].rows,
        "training_rows": len(plan["train"]),
        "matched_queries": len(plan["queries"]),
        "features": plan["features"]["numeric"] + plan["features"]["text"],
        "date_columns": plan["features"]["dates"],
        "queries_by_pass": add_passes(part["passes"] for part in parts),
        "floor": plan["floor"],
        "disclosures": disclosures(job, plan["needs"]),
    }
    tables: dict[str, pa.Table] = {}
    if context.parties.name == job.label_party:
        with context.phase("count"):
            tables, facts["added"] = _tables(job, context, plan, parts)
    sentences = [*disclosed(job, plan["needs"]), KEPT_DISCLOSED]
    return Outcome(tables, len(plan["train"]), sentences, facts)


def _tables(
    job: KnnJob, context: Context, plan: State, parts: Sequence[State]
) -> tuple[dict[str, pa.Table], list[State]]:
    """The tables, and what the partners added to each measure."""
    train = Sample(context.datasets[job.train], plan["train"])
    queries = Sample(context.datasets[job.query], plan["queries"])
    asked = Sample(queries.dataset, plan["asked"])
    matched = _places(queries.rows, queries.dataset.rows)[asked.rows]
    joined = _joined(parts)
    coding, scores = LabelCoding.fit(job, train), joined["scores"]

    predictions = predictions_table(job, coding, asked, matched, scores[:, 0])
    tables = {"predictions": with_lacking(job, predictions, plan["lacking"])}
    added = []
    if plan["has_truth"]:
        targets, truth = Targets(plan["classes"], coding.encode(train)), coding.encode(queries)
        tables["metrics"] = metrics_table(job, targets, truth, scores, joined.get("alone"))
        if "alone" in joined:
            added = added_by_partners(job, truth, scores, joined["alone"])
        tables["actuals"] = with_lacking(job, actuals_table(job, coding, asked), plan["lacking"])
    if job.neighbours:
        rows, distances = joined["rows"], joined["distances"]
        tables["neighbours"] = neighbours_table(job, train, asked, matched, rows, distances)
    return tables, added


def _places(rows: Rows, count: int) -> Rows:
    """For each of `count` rows, where it stands in `rows`, or -1."""
    places = np.full(count, -1)
    places[rows] = np.arange(len(rows))
    return places


STEPS = Steps(prepare, work, finish)
