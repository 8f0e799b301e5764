"""Small vertical binning jobs, and a way to run them."""

import numpy as np
import pandas as pd

from fedwarren.workers.protocols.vertical_binning import STEPS
from tests.support.jobs import run_job

JOB = {"kind": "vertical_binning", "label_party": "bank", "dataset": "people", "id": "id"}
JOB |= {"label": "bad"}
EXACT = ["exact-counts"]


def people(rows=600, seed=0):
    """Three parties' tables, each shuffled and lacking some people."""
    rng = np.random.default_rng(seed)
    risk = rng.normal(size=rows)

    def with_gaps(values, share=0.1):
        return pd.Series(values).mask(rng.random(rows) < share)

    plans = np.array(["basic", "family", "gold"])[np.digitize(risk + rng.normal(size=rows), [0, 1])]
    columns = {
        "bank": {
            "bad": with_gaps(1.0 * (risk + rng.normal(size=rows) > 0.7), 0.05),
            "age": rng.integers(18, 80, rows),
        },
        "telco": {
            "bill": with_gaps((risk + rng.normal(size=rows)).round(2)),
            "late": np.where(rng.random(rows) < 0.1, -9, rng.poisson(np.exp(risk / 2))),
            "plan": with_gaps(np.where(np.arange(rows) % 100 == 7, "secret", plans)),
            "age": rng.integers(18, 80, rows),
        },
        "insurer": {"claims": rng.poisson(np.exp(risk - 1)), "flat": np.ones(rows)},
    }
    ids = [f"p{number}" for number in range(rows)]
    return {
        party: pd.DataFrame({"id": ids, **own}).sample(frac=0.9, random_state=seed + place)
        for place, (party, own) in enumerate(columns.items())
    }


def pair(rows=600):
    return {party: table for party, table in people(rows).items() if party != "insurer"}


def run(tables, allow=(), received=None, guards=None, **fields):
    frames = {party: {"people": table.reset_index(drop=True)} for party, table in tables.items()}
    return run_job(STEPS, JOB | fields, frames, allow, received, guards)


def table_of(outcome, name, party=None):
    table = outcome.tables[name].to_pandas()
    return table if party is None else table[table["party"] == party].reset_index(drop=True)
