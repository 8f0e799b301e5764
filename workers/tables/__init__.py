"""Datasets in, results out.

The imports are inside the functions so that reading a config, which needs only `source`, loads
no numerical library.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

    from fedwarren.workers.tables.dataset import TableDataset
    from fedwarren.workers.tables.source import DatasetSource


def open_dataset(
    source: "DatasetSource", expected: Sequence[str] = (), for_first_bins: bool = False
) -> "TableDataset":
    """The dataset in a file, a folder of Parquet files or a query.

    `expected` are columns by which its header is known. They must come from the party's own
    policy: a job that chose them could make a person's row the header. `for_first_bins` reads
    cells as they were read when version 1 of the bins was made.
    """
    from fedwarren.workers.tables.dataset import TableDataset
    from fedwarren.workers.tables.readers import read_source

    return TableDataset(read_source(source, expected), source, for_first_bins)


def dataset_from_frame(frame: "pd.DataFrame", for_first_bins: bool = False) -> "TableDataset":
    """The dataset in a DataFrame, with all of its rows and without its index."""
    from fedwarren.workers.tables.dataset import TableDataset
    from fedwarren.workers.tables.readers.frame import read_frame
    from fedwarren.workers.tables.source import Meaning

    return TableDataset(read_frame(frame), Meaning(), for_first_bins)
