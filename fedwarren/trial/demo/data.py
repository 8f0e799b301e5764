"""Seeded synthetic credit data. It describes no real person."""

import csv
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Table = dict[str, NDArray[Any]]

BANK_FEATURES = ["age", "income", "card_use", "late_payments"]
TELCO_FEATURES = ["months_as_customer", "monthly_bill", "days_overdue"]


def synthetic_people(count: int, first_id: int, wealth: float, seed: int) -> Table:
    """People whose bank and telco records each show part of their risk."""
    rng = np.random.default_rng(seed)
    debt, care, noise = rng.standard_normal((3, count))
    income = np.round(rng.lognormal(10.4 + wealth - 0.2 * debt, 0.4), 2)
    income[rng.random(count) < 0.06] = np.nan
    risk = 1.6 * debt - 2.2 * care - 1.8 + rng.logistic(size=count)
    return {
        "customer": np.array([f"C{number:06d}" for number in range(first_id, first_id + count)]),
        "defaulted": (risk > 0).astype(np.int64),
        "age": np.clip(np.rint(43 + 12 * noise), 18, 90).astype(np.int64),
        "income": income,
        "card_use": np.round(1 / (1 + np.exp(0.6 - debt - 0.3 * rng.standard_normal(count))), 4),
        "late_payments": rng.poisson(np.exp(0.6 * debt - 0.2 * care - 0.7)),
        "months_as_customer": np.rint(rng.lognormal(3.4 + 0.5 * care, 0.3)).astype(np.int64),
        "monthly_bill": np.round(rng.lognormal(3.5, 0.3, count), 2),
        "days_overdue": rng.poisson(np.exp(1.5 - 0.7 * care)),
    }


def part_of(people: Table, rows: slice, columns: list[str]) -> Table:
    return {name: people[name][rows] for name in ["customer", *columns]}


def write_csv(path: Path, table: Mapping[str, NDArray[Any]]) -> Path:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(table)
        for row in zip(*(column.tolist() for column in table.values()), strict=True):
            writer.writerow(cell if cell == cell else "" for cell in row)  # NaN is left empty
    return path
