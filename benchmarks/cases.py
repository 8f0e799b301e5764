"""Seeded jobs to time, each with a check of its answer against the pooled table."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from fedwarren.trial.demo.pooled import pooled_bins
from tests.support.workloads import assert_pooled_answer

Job = dict[str, Any]
Frames = dict[str, dict[str, pd.DataFrame]]
TablesOf = Callable[[str], dict[str, pd.DataFrame]]


@dataclass
class Case:
    job: Job
    frames: Frames
    # The default oracle handles every field and every tie, and is too slow for large tables.
    check: Callable[[Job, Frames, TablesOf], None] = assert_pooled_answer
    stored_as: str = "parquet"
    # Files that already hold `frames`.
    files: dict[str, dict[str, Path]] = field(default_factory=dict)


def knn(
    rows: int, queries: int, columns: int = 10, parties: str = "ab", classes: int = 2, **fields: Any
) -> Case:
    """Normal columns. Each party has the rows in its own order, and some that no other has."""
    rng = np.random.default_rng(0)
    frames: Frames = {party: {} for party in parties}
    for name, count in (("train", rows), ("query", queries)):
        values = rng.standard_normal((len(parties), count, columns))
        score = values.sum(axis=(0, 2)) + rng.standard_normal(count)
        for party, own in zip(parties, values, strict=True):
            frame = pd.DataFrame(own).add_prefix(f"{party}_")
            frame.insert(0, "id", [f"{name}{number:08d}" for number in range(count)])
            if name == "train":
                if party == "a":
                    frame["y"] = pd.qcut(score, classes, labels=False) if classes else score
                strangers = frame.iloc[: count // 100].assign(id=lambda f, p=party: p + f["id"])
                frame = pd.concat([frame, strangers])
            frames[party][name] = frame.sample(frac=1, random_state=rng)
    job = {"kind": "knn", "parties": list(parties), "label_party": "a", "id": "id", "label": "y"}
    job |= {"train": "train", "query": "query", "task": "classify" if classes else "regress"}
    return Case(job | {"k": 5} | fields, frames, _check_knn)


def leave_one_out(rows: int) -> Case:
    case = knn(rows, 1)
    frames = {party: {"train": own["train"]} for party, own in case.frames.items()}
    return Case(case.job | {"query": "train"}, frames)


def _check_knn(job: Job, frames: Frames, tables_of: TablesOf) -> None:
    train, queries = (
        pd.concat([own[name].set_index("id") for own in frames.values()], axis=1, join="inner")
        for name in ("train", "query")
    )
    labels = train.pop("y")
    ours = tables_of("a")["predictions"].set_index("id").loc[queries.index]
    assert (ours["status"] == "ok").all()
    if job.get("protocol", "exact") != "exact":
        return  # approximate by design: knn_protocols.py measures how
    kind = KNeighborsClassifier if job["task"] == "classify" else KNeighborsRegressor
    deviation = train.std(ddof=0)
    model = kind(np.ravel(job["k"])[0], algorithm="brute").fit(train / deviation, labels)
    np.testing.assert_allclose(ours["prediction"], model.predict(queries / deviation), atol=1e-9)
    if job["task"] == "classify":
        np.testing.assert_allclose(ours.filter(like="p_"), model.predict_proba(queries / deviation))


def binning(
    rows: int, columns: int = 20, parties: str = "ab", stored_as: str = "parquet", ties: bool = True
) -> Case:
    """Skewed floats. With `ties`, every other column is a small count instead."""
    rng, frames = np.random.default_rng(0), {}
    for place, party in enumerate(parties):
        table = {
            f"x{column}": rng.poisson(1 + column % 10 + place / 2, rows)
            if ties and column % 2
            else rng.lognormal(place / 2, 1, rows)
            for column in range(columns)
        }
        table["y"] = (np.log(table["x0"]) + rng.logistic(size=rows) > 2).astype(np.int64)
        frames[party] = pd.DataFrame({"id": np.arange(rows) + place * rows, **table})
    return binning_of(frames, stored_as)


def binning_of(frames: dict[str, pd.DataFrame], stored_as: str = "parquet") -> Case:
    job = {"kind": "binning", "parties": list(frames), "dataset": "rows", "id": "id", "label": "y"}
    tables = {party: {"rows": frame} for party, frame in frames.items()}
    return Case(job | {"bins": 10}, tables, _check_binning, stored_as)


def _check_binning(job: Job, frames: Frames, tables_of: TablesOf) -> None:
    results = {party: tables_of(party) for party in frames}

    def pooled(column: str) -> np.ndarray:
        return np.concatenate([own["rows"][column] for own in frames.values()])

    labels, bins = pooled("y"), results["a"]["bins"].set_index("feature")
    for name in frames["a"]["rows"].columns.drop(["id", "y"]):
        expected = pooled_bins(pooled(name).astype(float), job["bins"])
        ours = np.concatenate([tables["binned"][name] for tables in results.values()])
        np.testing.assert_array_equal(ours, expected)
        counts = np.bincount(2 * expected + labels, minlength=2 * expected.max() + 2).reshape(-1, 2)
        shares = (counts + 0.5 * (counts == 0).any(axis=1, keepdims=True)) / counts.sum(axis=0)
        woe = np.log(shares[:, 1] / shares[:, 0])
        np.testing.assert_allclose(bins.loc[[name], "woe"], woe, atol=1e-12)


def vertical_binning(rows: int, columns: int = 50) -> Case:
    """Normal columns at b. Each party has its own order of rows, and 1% that the other lacks."""
    rng, frames = np.random.default_rng(0), {}
    values = rng.standard_normal((columns, rows))
    tables = {"a": {"y": (values[0] + rng.logistic(size=rows) > 1).astype(np.int64)}}
    tables["b"] = {f"x{number}": column for number, column in enumerate(values)}
    for party, table in tables.items():
        frame = pd.DataFrame({"id": [f"id{number:08d}" for number in range(rows)], **table})
        strangers = frame.iloc[: rows // 100].assign(id=lambda f, p=party: p + f["id"])
        frames[party] = {"rows": pd.concat([frame, strangers]).sample(frac=1, random_state=rng)}
    job = {"kind": "vertical_binning", "parties": ["a", "b"], "label_party": "a", "id": "id"}
    return Case(job | {"dataset": "rows", "label": "y", "bins": 10}, frames, _check_vertical)


def _check_vertical(job: Job, frames: Frames, tables_of: TablesOf) -> None:
    """Noise exceeds 50 in one count in 10**11."""
    joined, bins = frames["a"]["rows"].merge(frames["b"]["rows"], on="id"), tables_of("a")["bins"]
    for name in frames["b"]["rows"].columns.drop("id"):
        expected = pooled_bins(joined[name].to_numpy(), job["bins"])
        counts = np.bincount(2 * expected + joined["y"]).reshape(-1, 2)
        ours = bins[(bins["feature"] == name) & (bins["bin"] >= 0)]
        np.testing.assert_allclose(ours[["non_events", "events"]], counts, atol=50)


def alignment(*sizes: int) -> Case:
    """Fourteen-character ids in CSV files. Half of the smallest set is common to all."""
    rng, common = np.random.default_rng(0), min(sizes) // 2
    numbers = rng.choice(10**12, sum(sizes), replace=False)
    ids = "id" + pd.Series(numbers).astype(str).str.zfill(12)
    frames = {}
    for party, size, start in zip("abcd", sizes, np.cumsum([0, *sizes]), strict=False):
        own = pd.concat([ids[:common], ids[start + common : start + size]])
        frames[party] = {"ids": own.sample(frac=1, random_state=rng).to_frame("id")}
    job = {"kind": "align", "parties": list(frames), "dataset": "ids", "id": "id"}
    return Case(job, frames, stored_as="csv")


def with_text(case: Case, columns: int = 5) -> Case:
    """The case with text columns added at every party, and checked by the general oracle."""
    rng, words = np.random.default_rng(1), [f"word {number}" for number in range(12)]
    for own in case.frames.values():
        for frame in own.values():
            for column in range(columns):
                frame[f"text{column}"] = rng.choice(words, len(frame))
    return Case(case.job, case.frames, stored_as=case.stored_as)
