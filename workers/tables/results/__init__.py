"""A job's tables and run.json, stored all at once or not at all.

Every party stages its results, one records the decision, and then all commit. Only staging and
reading load pyarrow.
"""

from fedwarren.workers.tables.results.folder import (
    FolderResults,
    read_results,
    read_run,
    replacing,
    write_table,
)
from fedwarren.workers.tables.results.store import Results, ResultStore, describe_tables
from fedwarren.workers.tables.source import ResultsTarget

__all__ = [
    "ResultStore",
    "Results",
    "ResultsTarget",
    "describe_tables",
    "open_results",
    "read_results",
    "read_run",
    "replacing",
    "write_table",
]


def open_results(target: ResultsTarget, party: str) -> ResultStore:
    """The store of one party's results."""
    if target.path is not None:
        return FolderResults(target.path, party, target.format)
    from fedwarren.workers.tables.results.database import DatabaseResults

    return DatabaseResults(target.url or "", party)
