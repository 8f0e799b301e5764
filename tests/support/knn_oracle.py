"""KNN on the pooled table, written from the manual. It shares no code with the product."""

from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass
class Pooled:
    """The joined tables, sorted by id as text, with each party's columns ready for distances."""

    job: dict
    labels: pd.Series
    query_ids: list
    train: dict
    queries: dict
    deviations: dict

    def partial(self, party, query):
        """One party's distances from query number `query`, in extended precision."""
        gaps = np.abs(self.train[party] - self.queries[party][query]) / self.deviations[party]
        distances = (gaps if self.job.get("metric") == "manhattan" else gaps**2).sum(axis=1)
        if self.job["train"] == self.job["query"]:
            distances[self.labels.index == self.query_ids[query]] = np.inf
        return distances

    def distances(self, query):
        return sum(self.partial(party, query) for party in self.train)

    def matrices(self):
        """The scaled training rows and queries, as scikit-learn wants them."""
        return [
            np.hstack([side[party] / self.deviations[party] for party in side]).astype(float)
            for side in (self.train, self.queries)
        ]


def as_list(value):
    return value if isinstance(value, list) else [value]


def id_index(frame, columns):
    return pd.Index(["\x1f".join(row) for row in frame[as_list(columns)].astype(str).to_numpy()])


def pool(job, frames):
    """Join `frames[party][dataset]` as the job describes."""
    indexed = {
        party: {name: f.set_axis(id_index(f, job["id"])) for name, f in datasets.items()}
        for party, datasets in frames.items()
    }

    def common(dataset):
        return sorted(set.intersection(*(set(own[dataset].index) for own in indexed.values())))

    labels = indexed[job["label_party"]][job["train"]].loc[common(job["train"]), job["label"]]
    labels = labels.dropna()
    query_ids = common(job["query"])
    if "ids" in job:
        wanted = {"\x1f".join(map(str, as_list(parts))) for parts in job["ids"]}
        query_ids = [id for id in query_ids if id in wanted]

    train, queries, deviations = {}, {}, {}
    for party, own in indexed.items():
        rows, asked = own[job["train"]].loc[labels.index], own[job["query"]].loc[query_ids]
        default = [c for c in rows.columns if c not in [*as_list(job["id"]), job["label"]]]
        columns = []
        for name in job.get("features", {}).get(party, default):
            if pd.api.types.is_numeric_dtype(rows[name]) and name not in job.get("categorical", []):
                columns += _number(rows[name], asked[name], job.get("scale", "standard"))
            else:
                categories = rows[name].dropna().unique()
                columns += [(rows[name] == c, asked[name] == c, 1) for c in categories]
        wide = np.longdouble
        train[party] = np.array([c[0] for c in columns], wide).reshape(len(columns), len(rows)).T
        queries[party] = np.array([c[1] for c in columns], wide).reshape(len(columns), len(asked)).T
        deviations[party] = np.array([c[2] for c in columns], wide)
    return Pooled(job, labels, query_ids, train, queries, deviations)


def _number(rows, asked, scale):
    if rows.isna().all() or (scale == "standard" and rows.nunique() == 1):
        return []
    rows, asked = (side.to_numpy(float).astype(np.longdouble) for side in (rows, asked))
    origin = rows[~np.isnan(rows)][0]
    rows, asked = rows - origin, asked - origin
    deviation = np.nanstd(rows) if scale == "standard" else 1
    filled = [np.where(np.isnan(side), np.nanmean(rows), side) for side in (rows, asked)]
    return [(*filled, deviation)]


def nearest(distances, k, scale="standard"):
    """The k nearest rows. Scaled distances within the oracle's own rounding count as equal."""
    rows = np.flatnonzero(distances <= np.partition(distances, k - 1)[k - 1] * (1 + 1e-9))
    rows = rows[np.argsort(distances[rows], kind="stable")]
    ordered = distances[rows]
    is_farther = np.diff(ordered, prepend=0) > (1e-16 * ordered if scale == "standard" else 0)
    return rows[np.lexsort([rows, np.cumsum(is_farther)])][:k]


def score(pooled, rows, distances):
    """A query's prediction, and for `classify` its p_<class> columns."""
    labels, weights = pooled.labels.to_numpy()[rows], np.ones(len(rows))
    if pooled.job.get("weights") == "distance":
        lengths = distances[rows] ** (1 if pooled.job.get("metric") == "manhattan" else 0.5)
        weights = (lengths == 0) * 1.0 if (lengths == 0).any() else (1 / lengths).astype(float)
    if pooled.job.get("task") == "regress":
        return {"prediction": np.average(labels, weights=weights)}
    votes = {c: weights[labels == c].sum() / weights.sum() for c in sorted(pooled.labels.unique())}
    names = {c: int(c) if isinstance(c, float) else c for c in votes}
    return {"prediction": max(votes, key=votes.get)} | {
        f"p_{names[c]}": v for c, v in votes.items()
    }


def predict(pooled, k=None, distances_of=None):
    """The predictions for every matched query, indexed by id."""
    k = k or as_list(pooled.job.get("k", 5))[0]
    records = []
    for query in range(len(pooled.query_ids)):
        distances = (distances_of or pooled.distances)(query)
        rows = nearest(distances, k, pooled.job.get("scale", "standard"))
        records.append(score(pooled, rows, distances))
    return pd.DataFrame(records, index=pooled.query_ids)


def assert_predictions(predictions, job, frames, distances_of=None):
    """Check the product's `predictions` table, a DataFrame, against the pooled answer."""
    pooled = pool(job, frames)
    expected = predict(pooled, distances_of=distances_of and (lambda q: distances_of(pooled, q)))
    got = predictions.set_axis(id_index(predictions, job["id"]))
    asked = id_index(frames[job["label_party"]][job["query"]], job["id"])
    if "ids" in job:
        asked = asked[asked.isin(["\x1f".join(map(str, as_list(parts))) for parts in job["ids"]])]
    assert list(got.index) == list(asked)
    assert sorted(got.index[got["status"] == "ok"]) == pooled.query_ids
    assert got.loc[got["status"] == "unmatched", "prediction"].isna().all()
    assert set(got["status"]) <= {"ok", "unmatched"}
    for column in expected:
        ours, theirs = got.loc[expected.index, column], expected[column]
        if pd.api.types.is_float_dtype(theirs):
            tolerance = 1e-6 if job.get("weights") == "distance" else 1e-12
            floor = tolerance * theirs.abs().max()
            np.testing.assert_allclose(ours.astype(float), theirs, rtol=tolerance, atol=floor)
        else:
            assert list(ours) == list(theirs)
