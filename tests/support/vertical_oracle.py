"""Vertical binning done plainly: join the tables, and bin as binning's oracle does."""

import functools
from collections import Counter

import pandas as pd

from tests.support import binning_oracle as plain


def expected_tables(job, tables, floor=10):
    """The label party's `bins` and `features`, exact and with every cut, for `tables[party]`."""
    indexed = {party: table.set_index(job["id"]) for party, table in tables.items()}
    label = indexed[job["label_party"]][job["label"]].dropna()
    common = functools.reduce(
        pd.Index.intersection, (t.index for t in indexed.values()), label.index
    )
    labels = plain._labels(job, indexed[job["label_party"]].loc[common])
    bins, features = [], []
    for party, table in indexed.items():
        for name in job.get("features", {}).get(party, [c for c in table if c != job["label"]]):
            cells = plain._cells(table.loc[common, name])
            frequent = {c for c, n in Counter(cells).items() if n >= floor and c is not None}
            rule = plain.Rule(job, name, cells, frequent, floor)
            numbers = rule.numbers(cells)
            if job.get("merge", "none") != "none":
                new = rule.merge(job, numbers, labels)
                numbers = [new.get(number, number) for number in numbers]
            rows = plain._bin_rows(job, name, rule, numbers, labels, True)
            rows.sort(key=lambda row: max(0, -row["bin"]))  # missing and special bins come last
            bins += [{"party": party, **row} for row in rows]
            features.append({"party": party, **plain._feature_row(job, name, rows), "exact": True})
    plain._screen(job.get("select", {}), features, {})
    return {"bins": pd.DataFrame(bins), "features": pd.DataFrame(features)}
