"""Small KNN jobs, and a way to run them."""

import numpy as np
import pandas as pd

from fedwarren.jobs.spec.disclosure import Disclosure
from fedwarren.workers.protocols.knn import STEPS
from tests.support.jobs import run_job
from tests.support.knn_oracle import assert_predictions

JOB = {"kind": "knn", "label_party": "a", "train": "train", "query": "query", "id": "id"}
JOB |= {"label": "y", "k": 3}


def deal(train, labels, queries, owners, query_labels=None):
    """Give column i of the matrices to party `owners[i]`. Party a has the labels."""
    frames = {party: {} for party in sorted({"a", "b", *owners})}
    for name, matrix, y in (("train", train, labels), ("query", queries, query_labels)):
        matrix = pd.DataFrame(matrix)
        for party, own in frames.items():
            columns = {f"x{i}": matrix[i] for i, owner in enumerate(owners) if owner == party}
            own[name] = pd.DataFrame({"id": [f"{name}{i}" for i in range(len(matrix))], **columns})
        if y is not None:
            frames["a"][name]["y"] = y
    return frames


def gaussian(rows, queries, owners="aabb", classes=3, seed=0):
    rng = np.random.default_rng(seed)
    train, asked = (rng.standard_normal((count, len(owners))) for count in (rows, queries))
    labels, truth = (
        np.floor(classes / (1 + np.exp(-x.sum(axis=1)))).astype(int) if classes else x.sum(axis=1)
        for x in (train, asked)
    )
    return deal(train, labels, asked, owners, truth)


def run(frames, received=None, allow=tuple(Disclosure), guards=None, **fields):
    """The label party's tables, as DataFrames, and its facts."""
    job = JOB | fields
    outcomes = run_job(STEPS, job, frames, allow, received, guards)
    outcome = outcomes.pop(job["label_party"])
    assert all(other.tables == {} for other in outcomes.values())
    return {name: table.to_pandas() for name, table in outcome.tables.items()}, outcome.facts


def check(frames, **fields):
    """Run a job, and compare its predictions with the pooled answer."""
    tables, facts = run(frames, **fields)
    assert_predictions(tables["predictions"], JOB | fields, frames)
    return tables, facts
