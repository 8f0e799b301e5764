"""Public credit tables, cut into the parties' files line by line, against the oracle."""

import gzip
import io
from functools import partial

import numpy as np
import pandas as pd
import pytest

from fedwarren.jobs.errors.binning import SMALL_CLASS
from fedwarren.jobs.spec.binning import BinningJob
from fedwarren.jobs.spec.disclosure import Disclosure
from fedwarren.workers.protocols.binning import STEPS
from fedwarren.workers.protocols.steps import Context
from fedwarren.workers.tables import open_dataset
from fedwarren.workers.tables.source import DatasetSource
from tests.support.binning_oracle import assert_same_tables, expected_tables
from tests.support.jobs import guard
from tests.support.parties import run_parties
from tests.support.real_data import real_table, splits
from tests.support.transport import raises

GERMAN = [f"a{number}" for number in range(1, 21)] + ["risk"]
HMEQ = {"label": "BAD", "select": {"max_missing": 0.2, "max_corr": 0.3, "top": 5}}
SAS = {"encoding": "utf-8-sig", "na_values": [".".rjust(12)]}

# The files, the job, the column to sort by, and the settings for pandas.
TABLES = {
    "uci": (
        ["credit/UCI_Credit_Card.csv"],
        {"id": "ID", "label": "default.payment.next.month", "categorical": ["EDUCATION"]},
        "BILL_AMT1",
        {},
    ),
    "german": (
        ["credit/german.data"],
        {"label": "risk", "event": 2, "merge": "chi"},
        "a5",
        {"sep": " ", "names": GERMAN},
    ),
    "hmeq": (["credit/hmeq.csv"], HMEQ | {"merge": "monotonic"}, "LOAN", {}),
    "hmeq-sas": (["credit/hmeq_sas_export.csv"], HMEQ | {"encode": "woe"}, "VALUE", SAS),
    "bank": (
        ["credit/bank-additional.csv"],
        {"label": "y", "special": {"pdays": [999], "job": ["unknown"]}, "merge": "best"},
        "euribor3m",
        {"sep": ";"},
    ),
    "breast": (
        ["fate/breast_homo_guest.csv", "fate/breast_homo_host.csv"],
        {"id": "id", "label": "y", "select": {"max_corr": 0.9}},
        "x0",
        {},
    ),
    "default-credit": (
        [f"fate/default_credit_homo_{party}.csv" for party in ("guest", "host_1", "host_2")],
        {"id": "id", "label": "y", "bins": 20},
        "x11",
        {},
    ),
}


# Listed twice, each table is split both at random and in order.
@pytest.mark.parametrize(
    ("table", "names", "is_sorted"),
    dict.fromkeys(splits([*TABLES] * 2, ["ab", "abc", "abcde"], [False, True])),
)
def test_a_real_table_gives_the_pooled_tables(table, names, is_sorted, tmp_path):
    files, fields, sort_by, settings = TABLES[table]
    headers = 0 if "names" in settings else 1
    texts = [gzip.decompress(real_table(name).read_bytes()).splitlines(True) for name in files]
    header, lines = texts[0][:headers], [line for text in texts for line in text[headers:]]
    pooled = pd.read_csv(io.BytesIO(b"".join(header + lines)), **settings)
    shuffled = np.random.default_rng(0).permutation(len(lines))
    order = np.argsort(pooled[sort_by].to_numpy()) if is_sorted else shuffled
    rows = dict(zip(names, np.array_split(order, len(names)), strict=True))
    job = {"kind": "binning", "dataset": "rows", **fields}

    def play(parties, allowed):
        path = tmp_path / f"{parties.name}.csv"
        path.write_bytes(b"".join(header + [lines[row] for row in rows[parties.name]]))
        source = DatasetSource(
            path=path, separator=settings.get("sep"), names=settings.get("names")
        )
        context = Context(parties, {"rows": open_dataset(source)}, {"rows": guard()}, allowed)
        return STEPS.run(BinningJob(parties=list(names), **job), context)

    frames = {name: {"rows": pooled.iloc[rows[name]]} for name in names}
    floor, allowed = 10, frozenset()
    if any(own["rows"][job["label"]].value_counts().min() < floor for own in frames.values()):
        # Sorting by a strong feature has left some party with a handful of one class.
        with raises(SMALL_CLASS):
            run_parties(names, partial(play, allowed=allowed), resume=True)
        floor, allowed = 1, frozenset([Disclosure.SMALL_BINS])
    expected = expected_tables(job, frames, floor)
    if "id" in job:
        for tables in expected.values():
            tables["binned"][job["id"]] = tables["binned"][job["id"]].astype(str)
    for name, outcome in run_parties(names, partial(play, allowed=allowed), resume=True).items():
        assert_same_tables(outcome.tables, expected[name])
        assert not set(outcome.tables["own_bins"]["count"].to_pylist()) & set(range(1, floor))
