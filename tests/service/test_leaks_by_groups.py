"""An asker who chooses the binning job and its own table, against a partner's real daemons."""

import itertools

import numpy as np
import pandas as pd
import pytest

from tests.support.federation import Federation

PEOPLE = 1000


def customers(numbers, months=1):
    """Each person has one address, one salary and one label, on a row for each month."""
    who = np.repeat(numbers, months)
    labels = np.random.default_rng(0).integers(0, 2, 2 * PEOPLE)
    columns = {"email": [f"person{n}@example.org" for n in who], "salary": 1000.0 + who}
    return pd.DataFrame({"id": who, **columns, "bad": labels[who]})


@pytest.fixture(scope="module")
def federation(tmp_path_factory, rabbitmq_urls):
    theirs, shared = np.arange(PEOPLE), np.arange(400, 400 + PEOPLE)
    padded = customers(shared, 12).assign(id=range(12 * PEOPLE))
    tables = {
        "asker": {"loans": padded, "monthly": customers(shared)},
        "bank": {"loans": customers(theirs), "monthly": customers(theirs, 12)},
    }
    folder = tmp_path_factory.mktemp("groups")
    for party, own in tables.items():
        own["same_loans"] = folder / "data" / f"{party}-loans.parquet"
    with Federation(folder, tables, next(rabbitmq_urls)) as federation:
        federation.start()
        yield federation


def ask(federation, dataset="loans", **fields):
    """The `bins` table as the asker can work it out for the bank alone."""
    job = {"kind": "binning", "parties": ["asker", "bank"], "dataset": dataset, "label": "bad"}
    tables = federation.tables("asker", federation.run(job | fields))
    bins = tables["bins"]
    bins[["count", "events"]] -= tables["own_bins"][["count", "events"]]
    return bins


def test_addresses_that_the_asker_names_show_none_of_the_banks_labels(federation):
    emails = ask(federation, id="id", features=["email"])
    assert len(emails) == PEOPLE + 1
    assert emails.loc[emails["count"] > 0, ["kind", "count"]].values.tolist() == [["other", PEOPLE]]


def test_monthly_rows_do_not_make_the_bank_name_its_addresses_or_bin_its_ids(federation):
    bins = ask(federation, "monthly")
    assert set(bins["feature"]) == {"email", "salary"}
    assert bins.loc[bins["feature"] == "email", "kind"].tolist() == ["other"]


def test_shifted_cuts_show_no_label_across_restarts_replicas_shards_and_names(federation):
    running_counts = set()
    for shift in range(10):
        if shift == 3:
            federation.running("bank")[0].kill()
            federation.start("bank", "bank")
        cuts = [1400 + shift + 10 * step for step in range(50)]
        fields = {"cuts": {"salary": cuts}, "shards": 1 + shift % 2}
        bins = ask(federation, "same_loans" if shift % 3 == 1 else "loans", **fields).query(
            "feature == 'salary'"
        )
        running_counts |= set(bins["count"].cumsum())
    gaps = [high - low for low, high in itertools.pairwise(sorted({0, *running_counts}))]
    assert len(gaps) >= 50 and min(gaps) >= 10
