"""What each KNN protocol costs and gives away, on the public tables, with two parties and k=5."""

import json
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.cases import Case
from benchmarks.harness import print_row, private_broker, running
from fedwarren.jobs.spec.disclosure import Disclosure
from fedwarren.jobs.spec.knn import KnnJob
from fedwarren.workers.protocols.knn import STEPS
from fedwarren.workers.protocols.knn.nominate import Buckets, public_permutations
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
        members = Buckets(public_permutations(len(truth)), knn_pass.buckets).members
        body = arrays_sent(received["a", "b"], "fetch/entries")[0]
        width = -(-knn_pass.distance_bits // 8)
        first_query = body.reshape(len(members), -1, width)[:, : knn_pass.buckets]
        entries = first_query @ 256.0 ** np.arange(width)
        seen, truth = entries.ravel(), truth[members].ravel()
    return float(pd.Series(seen).corr(pd.Series(truth), method="spearman"))


def main() -> None:
    with private_broker() as broker:
        columns = ["True neighbours found", "Accuracy or R²", "Seconds", "MB", "Rank correlation"]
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
                            f"{run['seconds']:.2f}",
                            f"{(run['bytes_sent'] + run['bytes_received']) / 1e6:,.1f}",
                            f"{rank_correlation(case, pooled, protocol):.3f}",
                        ]
                    )


if __name__ == "__main__":
    main()
