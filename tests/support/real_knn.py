"""The public tables as KNN jobs."""

import numpy as np
import pandas as pd

from tests.support.real_data import real_table

# name: (files, id, label, task)
TABLES = {
    "breast": (
        ["fate/breast_hetero_guest.csv", "fate/breast_hetero_host.csv"],
        "id",
        "y",
        "classify",
    ),
    "default_credit": (
        ["fate/default_credit_hetero_guest.csv", "fate/default_credit_hetero_host.csv"],
        "id",
        "y",
        "classify",
    ),
    "motor": (
        [f"fate/motor_hetero_{part}.csv" for part in ("guest", "host_1", "host_2")],
        "idx",
        "motor_speed",
        "regress",
    ),
    "letter": (["knn/letter-recognition.data"], None, "0", "classify"),
    "housing": (["knn/housing.csv"], None, "median_house_value", "regress"),
}


def real_job(name, parties, queries):
    """A job and its frames: the columns in `parties` runs, rows shuffled, some ids dropped."""
    files, id, label, task = TABLES[name]
    tables = [
        pd.read_csv(
            real_table(file),
            header=None if name == "letter" else 0,
            index_col=id,
        ).rename(columns=str)
        for file in files
    ]
    labels = tables[0].pop(label)
    table = pd.concat([t.add_prefix(f"t{i}_") for i, t in enumerate(tables)], axis=1)
    # Where the files are already split that many ways, keep their split.
    edges = np.cumsum([t.shape[1] for t in tables])[:-1] if len(tables) == parties else parties
    asked = table.sample(queries, random_state=0).index
    frames = {}
    for seed, columns in enumerate(np.array_split(np.array(table.columns), edges)):
        own = table[list(columns)].assign(id=table.index, **({} if seed else {"y": labels}))
        frames["abcd"[seed]] = {
            "train": own.drop(asked).sample(frac=0.9, random_state=seed),
            "query": own.loc[asked].sample(frac=1, random_state=seed),
        }
    job = {"kind": "knn", "parties": list(frames), "label_party": "a", "id": "id", "label": "y"}
    return job | {"train": "train", "query": "query", "k": 5, "task": task}, frames
