"""Seeded tables that suit every kind of job, jobs on them, and the check of their results."""

import numpy as np
import pandas as pd

from tests.support import binning_oracle, knn_oracle


def make_tables(parties, rows=300, queries=20, seed=0):
    """`loans` has the same columns at every party; `people` and `asked` have the same people."""
    random = np.random.default_rng(seed)

    def table(ids, columns):
        values = {name: random.normal(size=len(ids)).round(3) for name in columns}
        return pd.DataFrame({"id": ids, **values, "bad": random.integers(0, 2, len(ids))})

    def loans(ids):
        # Each value has many people, so no series of jobs leaves a small group.
        values = {name: random.permutation(len(ids)) % 8 / 4 for name in ["age", "debt", "pay"]}
        return table(ids, []).assign(**values)[["id", *values, "bad"]]

    tables = {}
    for party in parties:
        ids = [f"p{number}" for number in random.permutation(rows * 11 // 10)[:rows]]
        own = [f"{party}_{number}" for number in range(3)]
        tables[party] = {
            "loans": loans([f"{party}{n}" for n in range(min(rows, 1000))]),
            "people": table(ids, own),
            "asked": table([f"q{number}" for number in random.permutation(queries)], own),
        }
    return tables


def binning(parties, **fields):
    job = {"kind": "binning", "parties": list(parties), "dataset": "loans"}
    return job | {"id": "id", "label": "bad", "bins": 5, **fields}


def knn(parties, **fields):
    job = {"kind": "knn", "parties": list(parties), "label_party": parties[0], "k": 3}
    features = {party: [f"{party}_{number}" for number in range(3)] for party in parties}
    job |= {"train": "people", "query": "asked", "features": features}
    return job | {"id": "id", "label": "bad", **fields}


def align(parties, **fields):
    return {"kind": "align", "parties": list(parties), "dataset": "people", "id": "id", **fields}


def assert_pooled_answer(job, tables, results_of):
    """Check what `results_of(party)` gives, DataFrames by name, against the plaintext oracle."""
    frames = {party: tables[party] for party in job["parties"]}
    if job["kind"] == "binning":
        for party, expected in binning_oracle.expected_tables(job, frames).items():
            binning_oracle.assert_same_tables(results_of(party), expected)
    elif job["kind"] == "knn":
        knn_oracle.assert_predictions(results_of(job["label_party"])["predictions"], job, frames)
    else:
        own = {party: datasets[job["dataset"]] for party, datasets in frames.items()}
        common = sorted(set.intersection(*(set(frame["id"]) for frame in own.values())))
        for party, frame in own.items():
            expected = frame.set_index("id").loc[common].reset_index()
            pd.testing.assert_frame_equal(results_of(party)["aligned"], expected, check_dtype=False)
