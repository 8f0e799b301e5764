"""The jobs whose messages are frozen. Add a kind's here, and run `python -m tests.wire.freeze`.

Tables come from arithmetic and not from a generator, whose stream may change with numpy.
"""

import numpy as np
import pandas as pd


def column(rows, seed):
    """Whole numbers below 1009, in no order."""
    return (np.arange(rows) + 17 * seed) ** 3 * (2 * seed + 101) % 1009


def people(start, stop):
    return [f"p{number}" for number in range(start, stop)]


def binning(parties, **fields):
    job = {"kind": "binning", "dataset": "rows", "label": "y", "bins": 3, "compare": "rows"}
    job |= {"merge": "monotonic", "select": {"min_iv": 0, "max_corr": 0.9}}
    frames = {}
    for seed, party in enumerate(parties):
        x, z, noise = (column(120, 3 * seed + at) for at in range(3))
        table = {"x": x, "z": (x + z) / 8, "town": np.array(["north", "south"])[z % 2]}
        frames[party] = {"rows": pd.DataFrame({**table, "y": (x + noise > 1000).astype(int)})}
    return job | fields, frames, []


def knn(parties, allow=(), rows=600, **fields):
    job = {"kind": "knn", "label_party": "a", "train": "train", "query": "query", "id": "id"}
    job |= {"label": "y", "k": 3}
    frames = {}
    for seed, party in enumerate(parties):
        table = pd.DataFrame({f"{party}{at}": column(rows + 4, 3 * seed + at) for at in range(3)})
        table["id"] = people(0, rows + 4)
        if party == "a":
            table["y"] = column(rows + 4, 20) % 3
        frames[party] = {"train": table[:rows], "query": table[rows:]}
    return job | fields, frames, allow


def vertical_binning(parties, allow=(), **fields):
    _, frames, _ = knn(parties, rows=150)
    job = {"kind": "vertical_binning", "label_party": "a", "dataset": "train", "id": "id"}
    # With no feature rejected, the noise changes no reason that is sent back.
    job |= {"label": "y", "event": 1, "select": {"min_iv": 0}}
    return job | fields, frames, allow


def align(parties):
    frames = {
        party: {"rows": pd.DataFrame({"id": people(5 * at, 40 + 10 * at)})}
        for at, party in enumerate(parties)
    }
    return {"kind": "align", "dataset": "rows", "id": "id"}, frames, []


# By name: a job, `frames[party][dataset]` and the disclosures that all allow, as for `run_job`.
CASES = {
    "binning-2": binning("ab"),
    "binning-3": binning("abc"),
    "binning-2-unpublished": binning("ab", publish_cuts=False),
    "scorecard-2": binning("ab", kind="scorecard"),
    "scorecard-3": binning("abc", kind="scorecard"),
    "knn-2": knn("ab"),
    "knn-3": knn("abc"),
    "knn-2-regress": knn("ab", ["neighbours"], task="regress"),
    "knn-2-neighbours": knn("ab", ["neighbours"], neighbours=True),
    "knn-2-bin-mean": knn("ab", ["transformed-distances"], protocol="bin_mean"),
    "knn-3-bin-mean": knn("abc", ["transformed-distances"], protocol="bin_mean"),
    "vertical-binning-2": vertical_binning("ab"),
    "vertical-binning-3-shared": vertical_binning("abc", ["label-counts"], share_woe=True),
    "align-2": align("ab"),
    "align-3": align("abc"),
}
