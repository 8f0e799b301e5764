"""Datasets in, results out.

The imports are inside the functions so that reading a config, which needs only `source`, loads
no numerical library.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

    from workers.tables.dataset import TableDataset
    from workers.tables.source import DatasetSource


def open_dataset(source: "DatasetSource") -> "TableDataset":
    """The dataset in a file, a folder of Parquet files or a query."""
    from workers.tables.dataset import TableDataset
    from workers.tables.readers import read_source

    return TableDataset(read_source(source), source.missing, source.rename)


def dataset_from_frame(frame: "pd.DataFrame") -> "TableDataset":
    """The dataset in a DataFrame, with all of its rows and without its index."""
    from workers.tables.dataset import TableDataset
    from workers.tables.readers.frame import read_frame

    return TableDataset(read_frame(frame))
