"""A small table with every kind of column, and ways to save and compare it."""

import numpy as np
import pandas as pd
import pytest

from fedwarren.jobs.errors import FedwarrenError
from fedwarren.workers.protocols.dataset import Kind, column_key
from fedwarren.workers.tables import open_dataset
from fedwarren.workers.tables.source import DatasetSource

FRAME = pd.DataFrame(
    {
        "id": ["007", "7", "123456789012345678", "123456789012345679", "André"],
        "age": [31, 45, 28, 52, 39],
        "income": [1234.5, -0.1, np.nan, 98765.432, 2.675],
        "city": ["Köln", "São Paulo, SP", None, "Genève", "Köln"],
        "opened": ["2024-01-31", "2023-12-01", "2022-06-15", None, "2021-02-03"],
        "paid": ["yes", "no", "no", "yes", "no"],
    }
)
MEANING = {
    "id": FRAME["id"].tolist(),
    "age": [31, 45, 28, 52, 39],
    "income": [1234.5, -0.1, None, 98765.432, 2.675],
    "city": ["Köln", "São Paulo, SP", None, "Genève", "Köln"],
    "opened": "dates",
    "paid": ["yes", "no", "no", "yes", "no"],
}


def opened(path, **keys):
    return open_dataset(DatasetSource(path=path, **keys))


def saved(folder, content, name="table.csv", **keys):
    """The dataset in a file of this text or these bytes."""
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return opened(folder / name, **keys)


def values(dataset, column):
    """A column as a list, by its kind, with None for missing."""
    kind = dataset.kind(column)
    if kind is Kind.DATE:
        return "dates"
    if kind is Kind.TEXT:
        codes, words = dataset.categories(column)
        return [None if code < 0 else words[code] for code in codes]
    return [None if np.isnan(number) else number for number in dataset.numbers(column).tolist()]


def meaning(dataset):
    found = {key: values(dataset, key) for key in map(column_key, dataset.columns) if key != "id"}
    return {"id": dataset.ids(["id"]).to_pylist(), **found}


def refusal(action, *arguments, **keys):
    with pytest.raises(FedwarrenError) as caught:
        action(*arguments, **keys)
    return caught.value
