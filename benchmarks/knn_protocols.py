"""What each KNN protocol costs and gives away, on the public tables, with two parties and k=5."""

import json
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.cases import Case
from benchmarks.harness import print_row, private_broker, running
from fedwarren.jobs.spec.disclosure import Disclosure
from fedwarren.jobs.spec.knn import KnnJob
from fedwarren.workers.mpc.fetch import Layout
from fedwarren.workers.protocols.knn import STEPS
from fedwarren.workers.protocols.knn.passes import plan_passes
from tests.support.jobs import run_job
from tests.support.knn_oracle import Pooled, assert_predictions, pool
from tests.support.messages import arrays_sent
from tests.support.real_knn import TABLES, real_job

PROTOCOLS = ["exact", "bin_mean", "rank_weighted", "dispersion_weighted"]
QUERIES = 100


def share_found(neighbours: pd.DataFrame, pooled: Pooled) -> float:
    """The share of the neighbours found that are as near as the true k-th."""
    by_query = neighbours.astype({"id": str, "neighbour": str}).groupby("id")["neighbour"]
    hits = []
    for query, id in enumerate(pooled.query_ids):
        distances = pooled.distances(query)
        rows = pooled.labels.index.get_indexer(by_query.get_group(id))
        hits.append(distances[rows] <= np.sort(distances)[len(rows) - 1] + 1e-9)
    return float(np.mean(hits))


def rank_correlation(case: Case, pooled: Pooled, protocol: str) -> float:
    """Spearman's, between b's distances from the first query and what a receives for those rows."""
    received: dict[Any, list[bytes]] = {}
    job = case.job | {"protocol": protocol}
    run_job(STEPS, job, case.frames, list(Disclosure), received)
    truth = pooled.partial("b", 0).astype(float)
    if protocol != "exact":
        seen = arrays_sent(received["a", "b"], "knn/transformed")[0][0]
    else:
        knn_pass = next(plan_passes(KnnJob.model_validate(job), len(truth), QUERIES))
        layout, width = Layout(len(truth), knn_pass.buckets), knn_pass.distance_bits
        tables = next(layout.groups(QUERIES)).stop
        slots, body = (
            next(layout.runs(tables, 1)).stop,
            arrays_sent(received["a", "b"], "fetch/entries"),
        )
        bits = np.unpackbits(body[0].view(np.uint8), bitorder="little")
        entries = bits[: slots * tables * layout.width * width].reshape(slots, tables, -1, width)
        seen = (entries[:, 0] @ 2.0 ** np.arange(width)).ravel()[: len(truth)]
        truth = truth[: len(seen)]
    return float(pd.Series(seen).corr(pd.Series(truth), method="spearman"))


def main() -> None:
    with private_broker() as broker:
        columns = ["True neighbours found", "Accuracy or R²", "MB", "Rank correlation"]
        print_row(["Table", "Protocol", *columns], is_header=True)
        for name in TABLES:
            case = Case(*real_job(name, 2, QUERIES))
            pooled = pool(case.job, case.frames)
            with running(case, broker) as federation:
                for protocol in PROTOCOLS:
                    job = case.job | {"protocol": protocol}
                    job_id = federation.run(job)
                    tables = federation.tables("a", job_id)
                    if protocol == "exact":
                        assert_predictions(tables["predictions"], job, case.frames)
                    run = json.loads(
                        (federation.result_folder("a", job_id) / "run.json").read_text()
                    )
                    shown = federation.tables("a", federation.run(job | {"neighbours": True}))
                    score = tables["metrics"].query("metric in ('accuracy', 'r2')")["value"].item()
                    print_row(
                        [
                            f"{name}, {len(pooled.labels):,} rows" if protocol == "exact" else "",
                            f"`{protocol}`",
                            f"{share_found(shown['neighbours'], pooled):.0%}",
                            f"{score:.2f}",
                            f"{(run['bytes_sent'] + run['bytes_received']) / 1e6:,.1f}",
                            f"{rank_correlation(case, pooled, protocol):.3f}",
                        ]
                    )


if __name__ == "__main__":
    main()
