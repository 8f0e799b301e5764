"""Writes the trial's synthetic tables into each party's folder."""

from pathlib import Path

from fedwarren.trial.demo.data import (
    BANK_FEATURES,
    TELCO_FEATURES,
    part_of,
    synthetic_people,
    write_csv,
)

LABELLED = ["defaulted", *BANK_FEATURES]

for seed, (party, columns) in enumerate({"bank_a": LABELLED, "bank_b": TELCO_FEATURES}.items()):
    tables = {
        # Different people with the same columns, for binning.
        "loans": (synthetic_people(5000, 100_000 * (seed + 1), wealth=0, seed=seed), LABELLED),
        # The same people with different columns, for KNN.
        "customers": (synthetic_people(5000, 0, wealth=0, seed=2), columns),
        "applicants": (synthetic_people(100, 5000, wealth=0, seed=3), columns),
    }
    for name, (people, own) in tables.items():
        write_csv(Path(party, f"{name}.csv"), part_of(people, slice(None), own))
