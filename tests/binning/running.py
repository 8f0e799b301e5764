"""Shorthand for running binning jobs on DataFrames."""

import numpy as np
import pandas as pd

from fedwarren.workers.protocols.binning import STEPS
from tests.support.binning_oracle import assert_same_tables, expected_tables
from tests.support.jobs import run_job


def arrange(parts, later=None):
    """`frames[party][dataset]` for parties a, b, c and so on."""
    frames = {
        party: {"rows": pd.DataFrame(part)} for party, part in zip("abcde", parts, strict=False)
    }
    for party, part in zip(frames, later or [], strict=False):
        frames[party]["later"] = pd.DataFrame(part)
    return frames


def run(job, parts, later=None, allow=(), received=None, guards=None):
    job = {"kind": "binning", "dataset": "rows", **job}
    return run_job(STEPS, job, arrange(parts, later), allow, received, guards)


def check(job, parts, later=None, allow=()):
    """Run a job, compare every party's tables with the oracle's, and return the outcomes."""
    outcomes = run(job, parts, later, allow)
    floor = 1 if "small-bins" in allow else 10
    expected = expected_tables({"dataset": "rows", **job}, arrange(parts, later), floor)
    for party, outcome in outcomes.items():
        assert_same_tables(outcome.tables, expected[party])
        for name in ("bins", "features"):
            assert outcome.tables[name].equals(outcomes["a"].tables[name])
    return outcomes


def split(frame, parties, seed=None):
    """Consecutive slices of the rows, shuffled first if there is a seed."""
    if seed is not None:
        frame = frame.sample(frac=1, random_state=seed)
    return [frame.iloc[rows] for rows in np.array_split(np.arange(len(frame)), parties)]


def column(outcomes, table, name, party="a"):
    return outcomes[party].tables[table][name].to_pylist()


def loans(rows, seed=0):
    """Made-up credit data with ties, gaps, a sentinel and rare categories."""
    rng = np.random.default_rng(seed)
    income, age = rng.lognormal(10, 1, rows), rng.integers(18, 80, rows)
    late = rng.poisson(0.6, rows)
    risk = 0.8 * late - 0.7 * np.log(income) + 5.5 + ((age - 45) / 25) ** 2
    jobs = ["clerk", "driver", "nurse", "owner", "unknown", "pilot", "diver"]
    return pd.DataFrame(
        {
            "customer": np.arange(rows) + seed * rows,
            "income": np.where(rng.random(rows) < 0.15, np.nan, income),
            "spending": income * rng.uniform(0.5, 0.7, rows),
            "age": age,
            "late": np.where(rng.random(rows) < 0.1, -9, late),
            "job": rng.choice(jobs, rows, p=[0.3, 0.25, 0.2, 0.13, 0.11, 0.005, 0.005]),
            "bad": (risk + rng.logistic(size=rows) > 0).astype(int),
        }
    )
